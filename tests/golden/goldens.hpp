// What the real processors gave, as make_goldens.py recorded it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tilefeed/plan.hpp"

namespace tilefeed::test {

using SideValues = std::map<std::string, std::vector<std::int64_t>>;

/// Made when a test runs, so that a config that is refused fails that test alone.
struct RecipeSource {
  std::string config;
  ConfigOptions options;

  [[nodiscard]] Recipe make() const { return Recipe::from_json(config, options); }
};

/// A shape and a SHA-256.
using TensorDigest = std::pair<std::vector<std::int64_t>, std::string>;

struct DigestCase {
  std::string name;
  RecipeSource recipe;
  PlanOptions options;  ///< Padded.
  std::vector<Size> sizes;
  int channels = 3;
  std::string pattern;
  std::vector<std::int64_t> shape;
  std::optional<std::int64_t> tokens;               ///< Of all the images. Nothing if the model has no prompt.
  std::map<std::string, std::string> side_outputs;  ///< As `describe` gives them.
  std::string sha256;
  std::map<std::string, TensorDigest> further_tensors;
};

/// Pillow's own `Image.resize`.
struct ResizeCase {
  Match match = Match::pillow13;
  Size size;
  Size target;
  int channels = 3;
  std::string pattern;
  std::vector<std::string> sha256;  ///< By Filter.
};

struct ExpectedGeometry {
  std::vector<std::int64_t> shape;  ///< Padded.
  std::optional<std::int64_t> tokens;
  std::vector<int> resized_widths;  ///< After each resize that changes the width, sorted.
  std::vector<int> resized_heights;
  SideValues side_outputs;
};

struct GeometryRow {
  Size size;
  std::optional<ExpectedGeometry> expected;  ///< Nothing if the processor refuses the size.
};

struct GeometryTable {
  std::string name;
  RecipeSource recipe;
  std::vector<GeometryRow> rows;
};

/// Each covers every model in cases/.
std::vector<DigestCase> digest_cases();
std::vector<GeometryTable> geometry_tables();
std::map<std::string, RecipeSource> preset_sources();

std::vector<ResizeCase> resize_cases();

/// Packed, interleaved pixels: the same bytes as `make_image` in make_goldens.py.
std::vector<std::uint8_t> make_image(const std::string& pattern, Size size, int channels);

/// The plan's side outputs that `expected` names.
SideValues side_values(const Plan& plan, const SideValues& expected);

/// Its shape, type and values, as JSON.
std::string describe(const SideOutput& output);

std::string sha256(std::span<const std::byte> bytes);

}  // namespace tilefeed::test
