#include "c/boundary.hpp"
#include "c/handles.hpp"
#include "tilefeed/version.hpp"

using namespace tilefeed;
using namespace tilefeed::c;

namespace {

ConfigOptions config_options(const tilefeed_recipe_options* given) {
  const auto options = read_struct<tilefeed_recipe_options>(given, "options");
  return {.overrides = options.overrides != nullptr ? options.overrides : "{}",
          .match = chosen(std::array{Match::pillow13, Match::pillow12, Match::torchvision}, options.match, "match")};
}

}  // namespace

const char* tilefeed_version() { return version().data(); }  // It views a whole string literal.

tilefeed_status tilefeed_recipe_from_config(const char* model, const tilefeed_recipe_options* options,
                                            tilefeed_recipe** recipe, tilefeed_error* error) {
  return make_handle(recipe, error, [&] {
    return tilefeed_recipe{Recipe::from_config(required(model, "model"), config_options(options))};
  });
}

tilefeed_status tilefeed_recipe_from_json(const char* json, const tilefeed_recipe_options* options,
                                          tilefeed_recipe** recipe, tilefeed_error* error) {
  return make_handle(recipe, error, [&] {
    return tilefeed_recipe{Recipe::from_json(required(json, "json"), config_options(options))};
  });
}

const char* tilefeed_recipe_settings(const tilefeed_recipe* recipe) {
  return recipe != nullptr ? recipe->recipe.settings().c_str() : nullptr;
}

void tilefeed_recipe_free(tilefeed_recipe* recipe) { delete recipe; }

tilefeed_status tilefeed_video_recipe_from_config(const char* model, const tilefeed_recipe_options* options,
                                                  tilefeed_video_recipe** recipe, tilefeed_error* error) {
  return make_handle(recipe, error, [&] {
    return tilefeed_video_recipe{VideoRecipe::from_config(required(model, "model"), config_options(options).overrides)};
  });
}

tilefeed_status tilefeed_video_recipe_from_json(const char* json, const tilefeed_recipe_options* options,
                                                tilefeed_video_recipe** recipe, tilefeed_error* error) {
  return make_handle(recipe, error, [&] {
    return tilefeed_video_recipe{VideoRecipe::from_json(required(json, "json"), config_options(options).overrides)};
  });
}

void tilefeed_video_recipe_free(tilefeed_video_recipe* recipe) { delete recipe; }
