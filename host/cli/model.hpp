#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tilefeed/plan.hpp"

namespace tilefeed::cli {

/// The flags that decide the tensor, which every command takes.
struct ModelOptions {
  std::string name = "smolvlm";
  std::vector<std::string> overrides;  ///< KEY=VALUE.
  Match match = Match::pillow13;
  bool no_split = false;
  std::optional<int> size;  ///< Nothing means the model's own.
  std::optional<int> patch;
  PlanOptions output;
};

/// The settings that the flags override, as a JSON object. A value that is not JSON is a string.
std::string overrides_of(const ModelOptions& options);

/// Makes the plans that those flags ask for.
class Model {
 public:
  /// @throws std::invalid_argument if there is no such model, or it refuses a flag.
  explicit Model(const ModelOptions& options);

  /// The settings in effect, as indented JSON.
  [[nodiscard]] std::string settings() const;
  [[nodiscard]] bool whitens_key() const;
  [[nodiscard]] Plan plan(std::span<const Size> sizes) const;
  /// For one image, as a sample of its own.
  [[nodiscard]] Plan plan_alone(Size size) const;
  /// Like `plan_alone`, but the message of a refusal includes `name`.
  [[nodiscard]] Plan plan(const std::string& name, Size size) const;

 private:
  Recipe recipe_;
  PlanOptions output_;
};

/// The tiles of a plan's first image, as in "1 tile of 1024x1024 and 6 tiles of 768x768".
std::string describe_tiles(const Plan& plan);

}  // namespace tilefeed::cli
