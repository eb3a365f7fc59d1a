#include "models/mean_colour.hpp"

#include <algorithm>

namespace tilefeed::detail {

std::array<int, 3> read_mean_colour(const Config& config, std::string_view key, int otherwise) {
  if (!config.is_set(key)) return {otherwise, otherwise, otherwise};
  const std::vector<double> mean = config.numbers(key);
  const auto is_byte = [](double value) { return value * 255 > -1 && value * 255 < 256; };
  if (mean.size() != 3 || !std::ranges::all_of(mean, is_byte)) {
    config.reject(key, "it is also the colour of the border, so it must be three numbers from 0 to 1");
  }
  return {static_cast<int>(mean[0] * 255), static_cast<int>(mean[1] * 255), static_cast<int>(mean[2] * 255)};
}

}  // namespace tilefeed::detail
