// What the C API's tests share.
#pragma once

#include <memory>

#include "support/support.hpp"
#include "tilefeed/tilefeed.h"

namespace tilefeed::test {

template <class Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle*)>;

/// Calls `function` with `arguments` and room for an error, and throws its message if it fails.
template <class Function, class... Arguments>
void call(Function function, Arguments... arguments) {
  tilefeed_error error{};
  if (function(arguments..., &error) != TILEFEED_OK) throw std::runtime_error(error.message);
}

template <class Handle, class Function, class... Arguments>
Owned<Handle> made(void (*free)(Handle*), Function function, Arguments... arguments) {
  Handle* handle = nullptr;
  call(function, arguments..., &handle);
  return {handle, free};
}

template <class Info, class Function, class... Arguments>
Info filled(Function function, Arguments... arguments) {
  Info info{.struct_size = sizeof info};
  call(function, arguments..., &info);
  return info;
}

/// The recipe is freed before the plan is used.
inline Owned<tilefeed_plan> c_plan(const char* model, const std::vector<tilefeed_size>& sizes,
                                   const tilefeed_plan_options* options = nullptr,
                                   const tilefeed_recipe_options* settings = nullptr) {
  const auto recipe = made(tilefeed_recipe_free, tilefeed_recipe_from_config, model, settings);
  return made(tilefeed_plan_free, tilefeed_plan_images, recipe.get(), sizes.data(), sizes.size(), options);
}

inline tilefeed_image c_image(const Image& image, tilefeed_format format = TILEFEED_RGB) {
  const ImageView view = image.view();
  return {sizeof(tilefeed_image),
          view.data,
          {view.size.width, view.size.height},
          format,
          TILEFEED_HOST,
          view.row_stride_bytes,
          view.plane_stride_bytes};
}

inline Bytes c_output(const Owned<tilefeed_plan>& plan, const std::vector<tilefeed_image>& images) {
  Bytes output(filled<tilefeed_plan_info>(tilefeed_plan_describe, plan.get()).output_bytes);
  call(tilefeed_run_cpu, plan.get(), images.data(), images.size(), output.data(), output.size(), 2);
  return output;
}

}  // namespace tilefeed::test
