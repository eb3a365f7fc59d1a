#include <fmt/core.h>

#include <ostream>

#include "cli/commands.hpp"
#include "models/class_table.hpp"

namespace tilefeed::cli {

void ModelsCommand::run(std::ostream& out) const {
  if (classes) {
    out << detail::class_table();
    return;
  }
  if (!model.name.empty()) {
    out << Model(model).settings() << '\n';
    return;
  }
  std::vector<Preset> list = presets();
  list.push_back({"square", "kopitiam's nearest-neighbour stretch, as patch rows"});
  for (const Preset& preset : list) out << fmt::format("{:<23}{}\n", preset.name, preset.models);
}

}  // namespace tilefeed::cli
