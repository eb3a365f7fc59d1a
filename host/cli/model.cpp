#include "cli/model.hpp"

#include "plan/error.hpp"

namespace tilefeed::cli {
namespace {

Recipe recipe_for(const ModelOptions& options) {
  if (options.name == "smolvlm") return Recipe::smolvlm({.split = !options.no_split, .match = options.match});
  detail::refuse("unknown model \"{}\"; the models are: smolvlm", options.name);
}

}  // namespace

Model::Model(const ModelOptions& options) : recipe_(recipe_for(options)), output_(options.output) {}

Plan Model::plan(std::span<const Size> sizes) const { return make_plan(recipe_, sizes, output_); }

Plan Model::plan(const std::string& name, Size size) const {
  try {
    return plan({&size, 1});
  } catch (const std::invalid_argument& error) {
    detail::refuse("{}: {}", name, error.what());
  }
}

}  // namespace tilefeed::cli
