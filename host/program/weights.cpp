#include "program/weights.hpp"

#include <pthread.h>

#include <algorithm>
#include <bit>
#include <mutex>

#include "base/lru_cache.hpp"
#include "program/fast_lanczos.hpp"
#include "program/filters.hpp"

namespace tilefeed::detail {
namespace {

/// A few hundred photo sizes.
constexpr std::size_t kCacheBytes = std::size_t{32} << 20;

/// Where torch's `nearest` modes read for `output`. The general exact kernel takes a half off, rounds, and adds it
/// back.
float torch_position(const Pass& pass, int output) {
  const float scale = static_cast<float>(pass.in) / static_cast<float>(pass.out);
  if (pass.arithmetic == Arithmetic::torch_floor) return static_cast<float>(output) * scale;
  const double position = (output + 0.5) * scale;
  if (pass.arithmetic == Arithmetic::torch_small_target) return static_cast<float>(position);
  return static_cast<float>(position - 0.5) + 0.5F;
}

Weights nearest_weights(const Pass& pass) {
  Weights weights{.stride = 1, .begin = {}, .end = {}, .values = std::vector(pass.count, 1 << kWeightBits)};
  const double scale = static_cast<double>(pass.in) / pass.out;
  double position = scale / 2;
  for (int i = 0; i < pass.first; ++i) position += scale;  // Pillow adds up; a product differs on ties.
  for (int i = 0; i < pass.count; ++i, position += scale) {
    if (pass.arithmetic == Arithmetic::kopitiam) position = (pass.first + i + 0.5) * pass.in / pass.out;
    if (pass.arithmetic == Arithmetic::torch || pass.arithmetic == Arithmetic::torch_small_target ||
        pass.arithmetic == Arithmetic::torch_floor) {
      position = torch_position(pass, pass.first + i);
    }
    weights.begin.push_back(std::min(static_cast<int>(position), pass.in - 1));
    weights.end.push_back(weights.begin.back() + 1);
  }
  return weights;
}

/// Output `i` by the match's own operations. `real` is scratch for one output's taps.
void weigh_exactly(const Pass& pass, int i, int bits, std::vector<double>& real, Weights& weights) {
  const double scale = static_cast<double>(pass.in) / pass.out;
  const double center = (pass.first + i + 0.5) * scale;
  const double shrink = 1 / std::max(scale, 1.0);
  const int taps = weights.end[i] - weights.begin[i];
  double sum = 0;
  for (int tap = 0; tap < taps; ++tap) {
    real[tap] = filter_value(pass.filter, (weights.begin[i] + tap - center + 0.5) * shrink, pass.arithmetic);
    sum += real[tap];
  }
  if (sum == 0) sum = 1;
  std::int32_t* values = weights.values.data() + static_cast<std::size_t>(i) * weights.stride;
  for (int tap = 0; tap < taps; ++tap) {
    const double scaled = real[tap] / sum * (1 << bits);
    values[tap] = static_cast<std::int32_t>(scaled + std::copysign(0.5, scaled));
  }
}

/// Scaled by 2^bits.
Weights weigh(const Pass& pass, int bits) {
  const double scale = static_cast<double>(pass.in) / pass.out;
  const double support = filter_radius(pass.filter) * std::max(scale, 1.0);
  Weights weights{.begin = std::vector<int>(pass.count), .end = std::vector<int>(pass.count), .values = {}};
  int most_taps = 1;
  for (int i = 0; i < pass.count; ++i) {
    const double center = (pass.first + i + 0.5) * scale;
    weights.begin[i] = std::max(static_cast<int>(center - support + 0.5), 0);
    weights.end[i] = std::min(static_cast<int>(center + support + 0.5), pass.in);
    most_taps = std::max(most_taps, weights.end[i] - weights.begin[i]);
  }
  weights.stride = most_taps;
  weights.values.resize(static_cast<std::size_t>(pass.count) * most_taps);

  std::vector<double> real(most_taps);
  if (pass.filter == Filter::lanczos) {
    for (const int i : weigh_lanczos_quickly(pass, bits, weights)) weigh_exactly(pass, i, bits, real, weights);
  } else {
    for (int i = 0; i < pass.count; ++i) weigh_exactly(pass, i, bits, real, weights);
  }
  return weights;
}

/// Lowers `bits` until every weight fits an `int16_t`.
Weights weigh_to_fit(const Pass& pass, int& bits) {
  while (true) {
    Weights weights = weigh(pass, bits);
    const auto largest = static_cast<std::uint32_t>(*std::ranges::max_element(weights.values));
    const int excess = static_cast<int>(std::bit_width(largest)) - std::numeric_limits<std::int16_t>::digits;
    if (excess <= 0) return weights;
    bits -= excess;
  }
}

/// torch scales the weights by the most that lets them fit 16 bits, over all outputs, kept or not.
Weights torch_weights(const Pass& pass) {
  Pass uncropped = pass;
  uncropped.first = 0;
  uncropped.count = 1;
  int bits = kWeightBits;
  weigh_to_fit(uncropped, bits);  // The edge usually has the largest weight, so that the rest are weighed only once.
  uncropped.count = pass.out;
  Weights weights = weigh_to_fit(uncropped, bits);

  const auto keep = [&pass](auto& items, std::ptrdiff_t per_output) {
    items = {items.begin() + pass.first * per_output, items.begin() + (pass.first + pass.count) * per_output};
  };
  keep(weights.begin, 1);
  keep(weights.end, 1);
  keep(weights.values, weights.stride);
  for (std::int32_t& value : weights.values) value <<= kWeightBits - bits;
  return weights;
}

/// Taps that fall off an edge are added to the edge's own. torch picks the scale by the largest of those running sums,
/// over all outputs, kept or not.
Weights aliased_weights(const Pass& pass) {
  const auto radius = static_cast<int>(filter_radius(pass.filter));
  const double scale = static_cast<double>(pass.in) / pass.out;
  Weights weights{.stride = std::min(2 * radius, pass.in), .begin = {}, .end = {}, .values = {}};
  std::vector<double> real;
  double largest = 0;
  for (int output = 0; output < pass.out; ++output) {
    double position = std::fma(scale, output + 0.5, -0.5);
    if (pass.filter == Filter::bilinear) position = std::max(position, 0.0);
    const int left = std::min(static_cast<int>(std::floor(static_cast<float>(position))), pass.in - 1);
    const double fraction = std::clamp(position - left, 0.0, 1.0);
    const int begin = std::max(left + 1 - radius, 0);
    std::array<double, 4> sums{};
    for (int step = 1 - radius; step <= radius; ++step) {
      double& sum = sums[std::clamp(left + step, 0, pass.in - 1) - begin];
      sum += aliased_filter_value(pass.filter, step - fraction);
      largest = std::max(largest, sum);
    }
    if (output < pass.first || output >= pass.first + pass.count) continue;
    weights.begin.push_back(begin);
    weights.end.push_back(std::min(left + radius + 1, pass.in));
    real.insert(real.end(), sums.begin(), sums.begin() + weights.stride);
  }
  int bits = kWeightBits;
  while (largest * (1 << bits) + 0.5 >= 1 << std::numeric_limits<std::int16_t>::digits) --bits;
  for (const double weight : real) {
    const auto fixed = static_cast<std::int32_t>(weight * (1 << bits) + std::copysign(0.5, weight));
    weights.values.push_back(fixed << (kWeightBits - bits));
  }
  return weights;
}

struct SharedCache {
  std::mutex mutex;
  LruCache<std::shared_ptr<const Weights>> entries{kCacheBytes};
};

SharedCache& shared_cache() {
  static auto* const cache = new SharedCache;  // Never destroyed: other threads may outlive `main`.
  return *cache;
}

// Holding the lock across a fork keeps the child from inheriting it locked by a thread that it does not have.
[[maybe_unused]] const int kForkHandlers = pthread_atfork(
    [] { shared_cache().mutex.lock(); }, [] { shared_cache().mutex.unlock(); }, [] { shared_cache().mutex.unlock(); });

}  // namespace

Weights compute_weights(const Pass& pass) {
  if (pass.filter == Filter::nearest) return nearest_weights(pass);
  if (pass.arithmetic == Arithmetic::torch_aliased) return aliased_weights(pass);
  return pass.arithmetic == Arithmetic::torch ? torch_weights(pass) : weigh(pass, kWeightBits);
}

std::shared_ptr<const Weights> cached_weights(const Pass& pass) {
  Pass either_axis = pass;
  either_axis.axis = Axis::x;
  const std::string_view key(reinterpret_cast<const char*>(&either_axis), sizeof either_axis);
  SharedCache& cache = shared_cache();
  {
    const std::lock_guard lock(cache.mutex);
    if (const auto* found = cache.entries.find(key)) return *found;
  }
  auto weights = std::make_shared<const Weights>(compute_weights(pass));
  const std::size_t bytes = (weights->values.size() + 2 * weights->begin.size()) * sizeof(int);
  if (bytes > kCacheBytes) return weights;
  const std::lock_guard lock(cache.mutex);
  return cache.entries.insert(std::string(key), std::move(weights), bytes);
}

}  // namespace tilefeed::detail
