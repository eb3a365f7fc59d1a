#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <ostream>

#include "cli/commands.hpp"
#include "models/class_table.hpp"
#include "models/video_spec.hpp"

namespace tilefeed::cli {

void ModelsCommand::run(std::ostream& out) const {
  if (classes && video) {
    for (const detail::VideoSpec& spec : detail::video_specs()) out << spec.name << "VideoProcessor\n";
    return;
  }
  if (classes) {
    out << detail::class_table();
    return;
  }
  if (!model.name.empty()) {
    out << (video ? nlohmann::json::parse(VideoRecipe::from_config(model.name, overrides_of(model)).settings()).dump(2)
                  : Model(model).settings())
        << '\n';
    return;
  }
  std::vector<Preset> list = video ? video_presets() : presets();
  if (!video) list.push_back({"square", "kopitiam's nearest-neighbour stretch, as patch rows"});
  for (const Preset& preset : list) out << fmt::format("{:<23}{}\n", preset.name, preset.models);
}

}  // namespace tilefeed::cli
