// Reads what the tool wrote.
#pragma once

#include <nlohmann/json.hpp>

#include "cli/tool.hpp"

namespace tilefeed::test {

class Safetensors {
 public:
  explicit Safetensors(const std::string& path) {
    const std::string file = read_file(path);
    std::uint64_t length = 0;
    file.copy(reinterpret_cast<char*>(&length), sizeof length);
    EXPECT_EQ(length % 8, 0);
    header_ = nlohmann::json::parse(file.substr(sizeof length, length));
    data_ = file.substr(sizeof length + length);
  }

  [[nodiscard]] std::string type(const char* name) const {
    return header_.at(name).at("dtype").get<std::string>() + header_.at(name).at("shape").dump();
  }

  template <class Value>
  [[nodiscard]] std::vector<Value> values(const char* name) const {
    const auto [begin, end] = header_.at(name).at("data_offsets").get<std::array<std::size_t, 2>>();
    std::vector<Value> values((end - begin) / sizeof(Value));
    EXPECT_EQ(data_.copy(reinterpret_cast<char*>(values.data()), end - begin, begin), end - begin);
    return values;
  }

  [[nodiscard]] std::string metadata(const char* key) const { return header_.at("__metadata__").at(key); }

 private:
  nlohmann::json header_;
  std::string data_;
};

/// Against the reference back end, which the golden digests tie to transformers.
inline testing::AssertionResult holds(const Bytes& actual, const std::vector<std::string>& files, const Recipe& recipe,
                                      const PlanOptions& options) {
  std::vector<Image> images;
  for (const std::string& file : files) {
    const DecodedImage image = decode_image(file);
    images.push_back({.bytes = image.pixels, .layout = {.size = image.size, .format = image.format}});
  }
  const Plan plan = make_plan(recipe, sizes_of(images), options);
  return same_bits(plan, actual, reference_output(plan, images));
}

inline testing::AssertionResult holds(const Bytes& actual, const std::vector<std::string>& files,
                                      const SmolVlmSettings& settings, DType dtype) {
  return holds(actual, files, Recipe::smolvlm(settings), PlanOptions{.dtype = dtype});
}

}  // namespace tilefeed::test
