#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "plan/recipe_data.hpp"

namespace tilefeed::python {
namespace {

nb::tuple as_tuple(Size size) { return nb::make_tuple(size.width, size.height); }

nb::list list_presets() {
  nb::list result;
  for (const Preset& preset : presets()) result.append(nb::make_tuple(preset.name, preset.models));
  return result;
}

nb::list list_tensor_names(const Recipe& recipe) {
  nb::list result;
  for (const detail::TensorRule& tensor : recipe.data().tensors) result.append(tensor.name);
  return result;
}

Plan plan_batch(const Recipe& recipe, const std::vector<std::pair<int, int>>& pairs, DType dtype, Layout layout,
                bool padded, std::vector<int> images_per_sample) {
  std::vector<Size> sizes;
  sizes.reserve(pairs.size());
  for (const auto& [width, height] : pairs) sizes.push_back({width, height});
  return make_plan(recipe, sizes, {dtype, layout, padded, std::move(images_per_sample)});
}

nb::list list_images(const Plan& plan) {
  nb::list result;
  for (const ImageInfo& image : plan.images()) {
    result.append(nb::make_tuple(as_tuple(image.source), as_tuple(image.resized), as_tuple(image.tile), image.rows,
                                 image.cols, image.tiles, image.tokens, image.tile_offset, image.offset_bytes,
                                 image.bytes));
  }
  return result;
}

nb::list list_tensors(const Plan& plan) {
  nb::list result;
  for (const TensorInfo& tensor : plan.tensors())
    result.append(nb::make_tuple(tensor.name, tensor.shape, tensor.bytes));
  return result;
}

nb::list list_parts(const Plan& plan, std::size_t tensor) {
  nb::list result;
  for (const TensorPart& part : plan.tensors().at(tensor).parts) {
    result.append(nb::make_tuple(as_tuple(part.tile), part.tiles, part.tile_offset, part.offset_bytes, part.bytes));
  }
  return result;
}

/// An array that takes over the memory, since a mask can have millions of values.
auto as_array(std::vector<std::int64_t> values) {
  auto* kept = new std::vector(std::move(values));
  const nb::capsule owner(kept, [](void* each) noexcept { delete static_cast<std::vector<std::int64_t>*>(each); });
  return nb::ndarray<nb::numpy, std::int64_t>(kept->data(), {kept->size()}, owner);
}

nb::list list_side_outputs(const Plan& plan) {
  nb::list result;
  for (SideOutput& side : plan.side_outputs()) {
    const char* dtype = detail::name_of(side.type);
    result.append(nb::make_tuple(side.name, side.shape, as_array(std::move(side.values)), dtype, side.repeat));
  }
  return result;
}

}  // namespace

void bind_plans(nb::module_& module) {
  nb::enum_<Match>(module, "Match")
      .value("pillow13", Match::pillow13)
      .value("pillow12", Match::pillow12)
      .value("torchvision", Match::torchvision);
  nb::enum_<DType>(module, "DType")
      .value("float32", DType::f32)
      .value("float16", DType::f16)
      .value("bfloat16", DType::bf16)
      .value("uint8", DType::u8);
  nb::enum_<Layout>(module, "Layout")
      .value("native", Layout::native)
      .value("chw", Layout::chw)
      .value("patches", Layout::patches);

  nb::class_<Recipe>(module, "Recipe")
      .def("settings", &Recipe::settings)
      .def("match", [](const Recipe& recipe) { return recipe.data().match; })
      .def("stock_dtype", [](const Recipe& recipe) { return recipe.data().stock_dtype; })
      .def("whitens_key", [](const Recipe& recipe) { return recipe.data().whitens_key; })
      .def("tensor_names", list_tensor_names);
  module.def("presets", list_presets);
  module.def(
      "recipe_from_config",
      [](const std::filesystem::path& model, const std::string& overrides, Match match) {
        return Recipe::from_config(model, {overrides, match});
      },
      ReleaseGil());
  module.def("recipe_from_json", [](std::string_view json, const std::string& overrides, Match match) {
    return Recipe::from_json(json, {overrides, match});
  });

  nb::class_<Plan>(module, "Plan")
      .def("tensors", list_tensors)
      .def("parts", list_parts)
      .def("images", list_images)
      .def("side_outputs", list_side_outputs);
  module.def("make_plan", plan_batch, ReleaseGil());
}

}  // namespace tilefeed::python
