// `compare --against`: someone else's tensor beside ours.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ostream>

#include "cli/commands.hpp"
#include "cli/sheet.hpp"
#include "cli/stored_tensor.hpp"
#include "cli/terminal.hpp"
#include "plan/batch.hpp"
#include "plan/error.hpp"
#include "tilefeed/compare.hpp"
#include "tilefeed/cpu.hpp"

namespace tilefeed::cli {
namespace {

std::vector<std::int64_t> squeezed(std::vector<std::int64_t> shape) {
  std::erase(shape, 1);
  return shape;
}

/// The tensor's type is its own, and it may be padded as a processor pads it without the flag saying so.
Plan plan_like(const StoredTensor& theirs, const std::string& path, ModelOptions model, std::span<const Page> pages) {
  model.output.dtype = theirs.dtype();
  Plan asked = plan_pages(Model(model), pages);
  if (squeezed(asked.shape()) == squeezed(theirs.shape())) return asked;
  if (!std::exchange(model.output.padded, true)) {
    try {
      Plan padded = plan_pages(Model(model), pages);
      if (squeezed(padded.shape()) == squeezed(theirs.shape())) return padded;
    } catch (const std::invalid_argument&) {  // These pages have no padded form, so the first shape is the one to name.
    }
  }
  detail::refuse("{}: its shape is [{}], but ours is [{}]; check --model, --layout and --pages", path,
                 fmt::join(theirs.shape(), ", "), fmt::join(asked.shape(), ", "));
}

}  // namespace

void CompareCommand::run_against(std::ostream& out) const {
  if (!draw.empty()) check_sheet_path(draw, files);
  const std::vector<Page> pages = open_pages(files, input);
  StoredTensor stored(against);
  const Plan plan = plan_like(stored, against, model, pages);
  const std::vector<std::byte> theirs = stored.read();

  std::vector<std::byte> ours(plan.output_bytes());
  for (std::size_t i = 0; i < pages.size(); ++i) {
    const DecodedImage image = pages[i].take_pixels();
    const ImageView view = image.view();
    run_cpu(detail::part_of(plan, i), {&view, 1}, std::span(ours).subspan(plan.images()[i].offset_bytes));
  }
  const Comparison comparison = compare(plan, theirs, ours);
  out << printable(against) << ": " << comparison << '\n' << std::flush;

  const int shown = comparison.first ? comparison.first->image : 0;
  if (!draw.empty()) {
    check_sheet_size(plan, shown);
    write_sheet(draw_differences(plan, shown, theirs, ours), draw);
  }
  if (comparison.equal()) return;
  const std::size_t values = ours.size() / element_bytes(plan.dtype());
  throw std::runtime_error(fmt::format("{:.3g}% of the values in {} differ, first in {}",
                                       100.0 * comparison.differing / values, against, pages[shown].name()));
}

}  // namespace tilefeed::cli
