// `compare --against`: someone else's tensor beside ours.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ostream>

#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/input_files.hpp"
#include "cli/sheet.hpp"
#include "cli/stored_tensor.hpp"
#include "cli/terminal.hpp"
#include "plan/batch.hpp"
#include "tilefeed/compare.hpp"
#include "tilefeed/cpu.hpp"

namespace tilefeed::cli {
namespace {

std::vector<std::int64_t> squeezed(std::vector<std::int64_t> shape) {
  std::erase(shape, 1);
  return shape;
}

/// Makes a plan with the stored tensor's type and shape. If the shape does not match, it tries padding, which a
/// processor may have added although our flags do not ask for it.
Plan plan_like(const StoredTensor& theirs, const std::string& path, ModelOptions model, std::span<const Page> pages) {
  model.output.dtype = theirs.dtype();
  Plan asked = plan_pages(Model(model), pages);
  if (squeezed(asked.shape()) == squeezed(theirs.shape())) return asked;
  if (!std::exchange(model.output.padded, true)) {
    try {
      Plan padded = plan_pages(Model(model), pages);
      if (squeezed(padded.shape()) == squeezed(theirs.shape())) return padded;
    } catch (const std::invalid_argument&) {  // These pages cannot be padded, so the error names the unpadded shape.
    }
  }
  detail::refuse("{}: its shape is [{}], but ours is [{}]; check --model, --layout and --pages", path,
                 fmt::join(theirs.shape(), ", "), fmt::join(asked.shape(), ", "));
}

/// Reads the stored counterpart of `ours`, for a model that gives more than one tensor.
std::vector<std::byte> read_like(const TensorInfo& ours, const std::string& path) {
  StoredTensor theirs(path, ours.name, false);
  if (theirs.dtype() != ours.dtype) detail::refuse("{}: {} has another type than the first tensor", path, ours.name);
  if (squeezed(theirs.shape()) != squeezed(ours.shape)) {
    detail::refuse("{}: the shape of {} is [{}], but ours is [{}]", path, ours.name, fmt::join(theirs.shape(), ", "),
                   fmt::join(ours.shape, ", "));
  }
  return theirs.read();
}

/// Names the tensor that holds the element `index` of the output, if the plan has more than one.
std::string tensor_at(const Plan& plan, std::int64_t index) {
  if (plan.tensors().size() == 1) return "";
  const auto after = std::ranges::upper_bound(
      plan.tensors(), static_cast<std::size_t>(index) * element_bytes(plan.dtype()), {}, &TensorInfo::offset_bytes);
  return fmt::format(" ({})", std::prev(after)->name);
}

}  // namespace

void CompareCommand::run_against(std::ostream& out) const {
  if (!draw.empty()) check_sheet_path(draw);
  const std::vector<Page> pages = open_pages(files, input);
  InputFiles sources(pages);
  sources.add(against);
  sources.refuse_as_output(draw);
  const Model planner(model);
  StoredTensor first(against, planner.plan(pages[0].name(), pages[0].size).tensors().front().name, true);
  const Plan plan = plan_like(first, against, model, pages);
  std::vector<std::byte> theirs = first.read();
  for (const TensorInfo& tensor : std::span(plan.tensors()).subspan(1)) {
    theirs.resize(tensor.offset_bytes);
    std::ranges::copy(read_like(tensor, against), std::back_inserter(theirs));
  }

  std::vector<std::byte> ours(plan.output_bytes());
  for (std::size_t i = 0; i < pages.size(); ++i) {
    std::vector<std::span<std::byte>> parts;
    for (const TensorInfo& tensor : plan.tensors()) {
      parts.push_back(std::span(ours).subspan(tensor.offset_bytes + tensor.parts[i].offset_bytes));
    }
    const DecodedImage image = decode_aloud(pages[i], planner);
    run_cpu_to_buffers(detail::part_of(plan, i), std::array{image.view()}, parts);
  }
  const Comparison comparison = compare(plan, theirs, ours);
  out << printable(against) << ": " << comparison << '\n' << std::flush;

  const int shown = comparison.first ? comparison.first->image : 0;
  if (!draw.empty()) {
    check_sheet_size(plan, shown);
    write_sheet(draw_differences(plan, shown, theirs, ours), draw);
  }
  if (!comparison.first) return;
  const std::size_t values = ours.size() / element_bytes(plan.dtype());
  throw std::runtime_error(fmt::format("{:.3g}% of the values in {} differ, first in {}{}",
                                       100.0 * comparison.differing / values, against, pages[shown].name(),
                                       tensor_at(plan, comparison.first->index)));
}

}  // namespace tilefeed::cli
