#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ostream>

#include "cli/commands.hpp"
#include "cli/page.hpp"
#include "io/tensor_writer.hpp"

namespace tilefeed::cli {

void PreprocessCommand::run(std::ostream& out) const {
  const Model planner(model);
  std::vector<Page> pages = open_pages(files);
  std::vector<Size> sizes;
  sizes.reserve(pages.size());
  for (const Page& page : pages) sizes.push_back(page.size());
  const Plan whole = planner.plan(sizes);
  io::TensorWriter writer(output, whole);
  const Backend backend = open_backend(device);

  // A batch's output is its images' outputs end to end, so memory need hold only one.
  std::vector<std::byte> tensor;
  for (Page& page : pages) {
    const Plan plan = planner.plan(page.name(), page.size());
    const DecodedImage image = page.take_pixels();
    const ImageView view = image.view();
    tensor.resize(plan.output_bytes());
    backend.run(plan, {&view, 1}, tensor);
    writer.append(tensor);
  }
  writer.commit();
  out << fmt::format("{}: pixel_values [{}] from {} image{}, on {}\n", output, fmt::join(whole.shape(), ", "),
                     pages.size(), pages.size() == 1 ? "" : "s", backend.name);
}

}  // namespace tilefeed::cli
