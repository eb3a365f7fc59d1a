#include "golden/goldens.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace tilefeed::test {
namespace {

using nlohmann::json;

constexpr const char* kFolder = TILEFEED_GOLDEN_DIR;
constexpr std::array kMatches{std::pair{"pillow13", Match::pillow13}, std::pair{"pillow12", Match::pillow12}};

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

Recipe recipe_of(const json& model, const std::string& variant, Match match) {
  json config = model.at("config");
  config.update(model.at("variants").at(variant));
  return Recipe::smolvlm({.longest_edge = config.at("size").at("longest_edge"),
                          .tile_size = config.at("max_image_size").at("longest_edge"),
                          .split = config.at("do_image_splitting"),
                          .mean = config.at("image_mean"),
                          .std = config.at("image_std"),
                          .match = match});
}

GeometryRow geometry_row(const json& row, const json& columns) {
  constexpr std::size_t kFirstSideOutput = 5;
  GeometryRow result{.size = {row.at(0), row.at(1)}};
  if (row.size() == 2) return result;
  result.expected = {.tiles = row.at(2), .resized_widths = row.at(3), .resized_heights = row.at(4)};
  for (std::size_t i = kFirstSideOutput; i < columns.size(); ++i) {
    row.at(i).get_to(result.expected->side_outputs[columns[i]]);
  }
  return result;
}

}  // namespace

std::vector<DigestCase> digest_cases() {
  const std::map<std::string, DType> dtypes{{"f32", DType::f32}, {"f16", DType::f16}, {"bf16", DType::bf16}};
  std::vector<DigestCase> cases;
  for (const auto& [model_name, model] : read_models()) {
    for (const auto& [match_name, match] : kMatches) {
      for (const json& row : read_expected(model_name, match_name)) {
        cases.push_back({.name = fmt::format("{}_{}_{}", model_name, row.at("name").get<std::string>(), match_name),
                         .recipe = recipe_of(model, row.at("variant"), match),
                         .dtype = dtypes.at(row.at("dtype")),
                         .size = {row.at("size").at(0), row.at("size").at(1)},
                         .channels = row.at("channels"),
                         .pattern = row.at("pattern"),
                         .shape = row.at("shape"),
                         .side_outputs = row.at("side_outputs"),
                         .sha256 = row.at("sha256")});
      }
    }
  }
  return cases;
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

std::string sha256(std::span<const std::byte> bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace tilefeed::test
