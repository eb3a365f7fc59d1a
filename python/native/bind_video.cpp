#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "models/video_spec.hpp"

namespace tilefeed::python {
namespace {

/// Each clip is its width, height, frames, rate and duration.
nb::tuple plan_clips(const VideoRecipe& recipe, const std::vector<std::tuple<int, int, int, double, double>>& given,
                     DType dtype, bool padded) {
  std::vector<Clip> clips;
  for (const auto& [width, height, frames, fps, duration] : given)
    clips.push_back({{width, height}, frames, fps, duration});
  const VideoPlan planned = make_video_plan(recipe, clips, {dtype, padded});
  nb::list infos;
  for (const ClipInfo& clip : planned.clips) {
    infos.append(nb::make_tuple(nb::make_tuple(clip.source.width, clip.source.height),
                                nb::make_tuple(clip.tile.width, clip.tile.height), clip.frames, clip.timestamps,
                                nb::make_tuple(clip.steps, clip.rows, clip.cols), clip.tokens, clip.offset_bytes,
                                clip.bytes));
  }
  return nb::make_tuple(planned.plan, infos);
}

}  // namespace

void bind_video(nb::module_& module) {
  using detail::VideoSpec;
  nb::class_<VideoRecipe>(module, "VideoRecipe").def("frame", [](const VideoRecipe& recipe) {
    return recipe.data().frame;
  });
  module.def(
      "video_recipe_from_config",
      [](const std::filesystem::path& model, std::string_view overrides) {
        return VideoRecipe::from_config(model, overrides);
      },
      ReleaseGil());
  module.def("video_recipe_from_json", VideoRecipe::from_json);
  module.def("video_presets", [] {
    nb::list result;
    for (const Preset& preset : video_presets()) result.append(nb::make_tuple(preset.name, preset.models));
    return result;
  });
  module.def("make_video_plan", plan_clips);

  nb::class_<VideoSpec>(module, "VideoSpec")
      .def_ro("name", &VideoSpec::name)
      .def_ro("outputs", &VideoSpec::outputs)
      .def_ro("pads", &VideoSpec::pads);
  module.def("video_spec_of_class", detail::video_spec_of_class, nb::rv_policy::reference);
  module.def("why_no_video", detail::why_no_video);
}

}  // namespace tilefeed::python
