#include <fmt/core.h>

#include <ostream>

#include "cli/commands.hpp"

namespace tilefeed::cli {

void ModelsCommand::run(std::ostream& out) const {
  if (!model.name.empty()) {
    out << Model(model).settings() << '\n';
    return;
  }
  std::vector<Preset> list = presets();
  list.push_back({"square", "kopitiam's nearest-neighbour stretch, as patch rows"});
  for (const Preset& preset : list) out << fmt::format("{:<23}{}\n", preset.name, preset.models);
}

}  // namespace tilefeed::cli
