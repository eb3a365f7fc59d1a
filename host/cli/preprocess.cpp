#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ostream>

#include "cli/commands.hpp"
#include "cli/page.hpp"
#include "io/tensor_writer.hpp"
#include "plan/batch.hpp"

namespace tilefeed::cli {

void PreprocessCommand::run(std::ostream& out) const {
  const Model planner(model);
  std::vector<Page> pages = open_pages(files);
  const Plan whole = plan_pages(planner, pages);
  io::TensorWriter writer(output, whole);
  const Backend backend = open_backend(device);

  // A batch's output is its images' outputs end to end, so memory need hold only one.
  std::vector<std::byte> tensor;
  for (std::size_t i = 0; i < pages.size(); ++i) {
    const Plan plan = detail::part_of(whole, i);
    const DecodedImage image = pages[i].take_pixels();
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
