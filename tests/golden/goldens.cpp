#include "golden/goldens.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "plan/recipe_data.hpp"

namespace tilefeed::test {
namespace {

using nlohmann::json;

constexpr const char* kFolder = TILEFEED_GOLDEN_DIR;
constexpr std::array kMatches{std::pair{"pillow13", Match::pillow13}, std::pair{"pillow12", Match::pillow12},
                              std::pair{"torchvision", Match::torchvision}};

std::ifstream open(const std::filesystem::path& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error(fmt::format("cannot read {}", path.string()));
  return file;
}

std::map<std::string, json> read_models() {
  std::map<std::string, json> models;
  for (const auto& entry : std::filesystem::directory_iterator(std::filesystem::path(kFolder) / "cases")) {
    models[entry.path().stem()] = json::parse(open(entry.path()));
  }
  return models;
}

std::vector<json> read_expected(const std::string& model, const std::string& kind) {
  std::ifstream file = open(fmt::format("{}/expected/{}.{}.jsonl", kFolder, model, kind));
  std::vector<json> rows;
  for (std::string line; std::getline(file, line);) rows.push_back(json::parse(line));
  return rows;
}

RecipeSource recipe_of(const json& model, const std::string& variant, Match match) {
  return {model.at("config").dump(), {.overrides = model.at("variants").at(variant).dump(), .match = match}};
}

bool has_cases(const json& model, const std::string& match) {
  const json& cases = model.at("cases");
  return std::any_of(cases.begin(), cases.end(), [&](const json& each) {
    const json matches = each.value("matches", json{"pillow13", "torchvision"});
    return std::find(matches.begin(), matches.end(), match) != matches.end();
  });
}

std::optional<std::int64_t> optional_count(const json& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<std::int64_t>());
}

GeometryRow geometry_row(const json& row, const json& columns) {
  constexpr std::size_t kFirstSideOutput = 6;
  GeometryRow result{.size = {row.at(0), row.at(1)}};
  if (row.size() == 2) return result;
  result.expected = {.shape = row.at(2),
                     .tokens = optional_count(row.at(3)),
                     .resized_widths = row.at(4),
                     .resized_heights = row.at(5)};
  for (std::size_t i = kFirstSideOutput; i < columns.size(); ++i) {
    row.at(i).get_to(result.expected->side_outputs[columns[i]]);
  }
  return result;
}

DigestCase digest_case(const json& row) {
  const std::map<std::string, DType> dtypes{{"f32", DType::f32}, {"f16", DType::f16}, {"bf16", DType::bf16}};
  DigestCase result{
      .name = row.at("name"),
      .options = {.dtype = dtypes.at(row.at("dtype")), .padded = true, .images_per_sample = row.at("samples")},
      .channels = row.at("channels"),
      .pattern = row.at("pattern"),
      .shape = row.at("shape"),
      .tokens = optional_count(row.at("tokens")),
      .sha256 = row.at("sha256")};
  row.value("further_tensors", json::object()).get_to(result.further_tensors);
  for (const json& size : row.at("sizes")) result.sizes.push_back({size.at(0), size.at(1)});
  for (const auto& [name, output] : row.at("side_outputs").items()) result.side_outputs[name] = output.dump();
  return result;
}

}  // namespace

std::vector<DigestCase> digest_cases() {
  std::vector<DigestCase> cases;
  for (const auto& [model_name, model] : read_models()) {
    for (const auto& [match_name, match] : kMatches) {
      if (!has_cases(model, match_name)) continue;
      for (const json& row : read_expected(model_name, match_name)) {
        DigestCase& added = cases.emplace_back(digest_case(row));
        added.name = fmt::format("{}_{}_{}", model_name, added.name, match_name);
        added.recipe = recipe_of(model, row.at("variant"), match);
      }
    }
  }
  return cases;
}

std::map<std::string, RecipeSource> preset_sources() {
  std::map<std::string, RecipeSource> sources;
  for (const auto& [model_name, model] : read_models()) {
    const json variants = model.value("presets", json::object());
    for (const auto& [preset, variant] : variants.items()) sources[preset] = recipe_of(model, variant, Match::pillow13);
  }
  return sources;
}

std::vector<GeometryTable> geometry_tables() {
  std::vector<GeometryTable> tables;
  for (const auto& [model_name, model] : read_models()) {
    json columns;
    for (const json& row : read_expected(model_name, "geometry")) {
      if (row.is_object()) {
        const std::string variant = row.at("variant");
        columns = row.at("columns");
        tables.push_back({fmt::format("{} ({})", model_name, variant), recipe_of(model, variant, Match::pillow13), {}});
      } else {
        tables.back().rows.push_back(geometry_row(row, columns));
      }
    }
  }
  return tables;
}

std::vector<ResizeCase> resize_cases() {
  std::vector<ResizeCase> cases;
  for (const auto& [match_name, match] : kMatches) {
    if (match == Match::torchvision) continue;
    for (const json& row : read_expected("resize", match_name)) {
      cases.push_back({.match = match,
                       .size = {row.at("size").at(0), row.at("size").at(1)},
                       .target = {row.at("target").at(0), row.at("target").at(1)},
                       .channels = row.at("channels"),
                       .pattern = row.at("pattern"),
                       .sha256 = row.at("sha256")});
    }
  }
  return cases;
}

std::vector<std::uint8_t> make_image(const std::string& pattern, Size size, int channels) {
  const std::uint32_t width = size.width;
  std::vector<std::uint8_t> bytes(std::size_t{width} * size.height * channels);
  const bool noise = pattern == "noise";
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (noise) {
      const std::uint32_t mixed = (i + 1) * 0x9E3779B1U;
      bytes[i] = (mixed ^ (mixed >> 15)) * 0x85EBCA77U >> 24;
    } else {
      const std::size_t pixel = i / channels;
      bytes[i] = (pixel % width / 7 + pixel / width / 5) % 2 * 255;
    }
  }
  return bytes;
}

SideValues side_values(const Plan& plan, const SideValues& expected) {
  SideValues values;
  for (const SideOutput& output : plan.side_outputs()) {
    if (expected.contains(output.name)) values[output.name] = output.values;
  }
  return values;
}

std::string describe(const SideOutput& output) {
  constexpr std::size_t kMaxListed = 64;
  const char* type = detail::name_of(output.type);
  json values = json::array();
  if (output.values.size() * output.repeat <= kMaxListed) {
    for (const std::int64_t value : output.values) values.insert(values.end(), output.repeat, value);
  } else {
    std::vector<std::byte> bytes(output.bytes());
    output.write(bytes);
    values = sha256(bytes);
  }
  return json{{"shape", output.shape}, {"type", type}, {"values", values}}.dump();
}

std::string sha256(std::span<const std::byte> bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace tilefeed::test
