#include "models/class_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "models/registry.hpp"
#include "models/unsupported.hpp"

namespace tilefeed::detail {
namespace {

std::string quoted(const auto& items, auto name_of) {
  std::string text;
  for (const auto& item : items) text += fmt::format("{}`{}`", text.empty() ? "" : ", ", std::invoke(name_of, item));
  return text;
}

}  // namespace

std::string class_table() {
  std::vector<std::string> rows;
  for (const ModelSpec& spec : model_specs()) {
    rows.push_back(fmt::format("| {}{} | {} | {} | {} |\n", quoted(spec.classes, std::identity{}),
                               spec.only_torchvision ? " †"
                               : spec.is_legacy      ? " ‡"
                                                     : "",
                               quoted(spec.presets, &PresetSpec::name), spec.summary,
                               quoted(spec.stock.outputs, &Output::name)));
  }
  std::ranges::sort(rows);
  rows.emplace_back("\n† transformers has this class only for torchvision, so every match gives that one's bits.\n\n");
  rows.emplace_back("‡ transformers has this class only for Pillow, so it has no torchvision match.\n\n");
  rows.emplace_back("| Not supported | Because |\n| --- | --- |\n");
  for (const auto& [classes, reason] : unsupported_classes()) {
    rows.push_back(fmt::format("| {} | {} |\n", quoted(classes, std::identity{}), reason));
  }
  return fmt::format("| Class | Presets | Geometry | Outputs |\n| --- | --- | --- | --- |\n{}", fmt::join(rows, ""));
}

}  // namespace tilefeed::detail
