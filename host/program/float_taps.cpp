#include "program/float_taps.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "program/filters.hpp"
#include "program/inset.hpp"
#include "program/pairwise_sum.hpp"

namespace tilefeed::detail {
namespace {

float scale_of(const Pass& pass) { return static_cast<float>(pass.in) / static_cast<float>(pass.out); }

float antialiasing_filter(Filter filter, float d) {
  if (d >= filter_radius(filter)) return 0;
  if (filter == Filter::bilinear) return 1 - d;
  if (filter == Filter::bicubic) {
    return d < 1 ? std::fma(std::fma(1.5F, d, -2.5F) * d, d, 1.0F)
                 : std::fma(std::fma(d - 5, d, 8.0F), d, -4.0F) * -0.5F;
  }
  // Only the first of Lanczos's two factors is computed in `float`.
  const float angle = d * std::numbers::pi_v<float>;
  return d == 0 ? 1 : static_cast<float>(std::sin(angle) / angle * sinc(d / 3.0));
}

std::vector<FloatTap> antialiased_taps(const Pass& pass, int output) {
  const float scale = scale_of(pass);
  const float stretch = std::max(scale, 1.0F);
  const auto support = static_cast<float>(filter_radius(pass.filter) * stretch);
  const auto shrink = static_cast<float>(1.0 / stretch);
  const auto center = static_cast<float>(scale * (output + 0.5));
  const int first = std::clamp(static_cast<int>(center - support + 0.5), 0, pass.in - 1);
  const int most = 2 * static_cast<int>(std::ceil(support)) + 1;
  const int end = std::min({static_cast<int>(center + support + 0.5), pass.in, first + most});
  std::vector<FloatTap> taps;
  taps.reserve(end - first);
  float total = 0;
  for (int input = first; input < end; ++input) {
    const auto distance = static_cast<float>((static_cast<float>(input) - center + 0.5) * shrink);
    const float weight = antialiasing_filter(pass.filter, std::abs(distance));
    taps.push_back({input, weight});
    total += weight;
  }
  for (FloatTap& tap : taps) tap.weight = static_cast<float>(tap.weight) / (total != 0 ? total : 1);
  return taps;
}

/// Where torch centres `output` when it does not antialias.
float aliased_position(const Pass& pass, int output) {
  const auto index = static_cast<float>(output);
  if (pass.in == pass.out) return index;
  if (pass.arithmetic == Arithmetic::torch_aligned || pass.arithmetic == Arithmetic::torch_aligned_at_once) {
    return pass.out == 1 ? 0 : static_cast<float>(pass.in - 1) / static_cast<float>(pass.out - 1) * index;
  }
  const bool is_fused = pass.filter == Filter::bicubic || pass.arithmetic == Arithmetic::torch_at_once;
  const float position =
      is_fused ? std::fma(scale_of(pass), index + 0.5F, -0.5F) : scale_of(pass) * (index + 0.5F) - 0.5F;
  return pass.filter == Filter::bicubic ? position : std::max(position, 0.0F);
}

std::vector<FloatTap> aliased_taps(const Pass& pass, int output) {
  const float position = aliased_position(pass, output);
  const int below = std::min(static_cast<int>(std::floor(position)), pass.in - 1);
  const float past = std::clamp(position - static_cast<float>(below), 0.0F, 1.0F);
  const auto tap = [&](int offset, float weight) {
    return FloatTap{std::clamp(below + offset, 0, pass.in - 1), weight};
  };
  if (is_at_once(pass.arithmetic)) return {tap(0, 1 - past), tap(pass.in == pass.out ? 0 : 1, past)};
  // The second product is the one that is rounded, so the sum starts with it.
  if (pass.filter == Filter::bilinear) return {tap(1, past), tap(0, 1 - past)};
  const auto near = [](float d) { return std::fma(1.25F, d, -2.25F) * d * d + 1; };
  const auto far = [](float d) { return std::fma(std::fma(-0.75F, d, 3.75F), d, -6.0F) * d + 3; };
  return {tap(0, near(past)), tap(-1, far(past + 1)), tap(1, near(1 - past)), tap(2, far(1 - past + 1))};
}

std::vector<FloatTap> zoom_taps(const Pass& pass, int output) {
  const double center = (output + 0.5) * (static_cast<double>(pass.in) / pass.out) - 0.5;
  const double position = pass.in == 1 ? 0 : std::abs(center);
  const auto below = static_cast<int>(position);
  const double weight = 1 - (position - below);
  return {{below, weight}, {reflected(below + 1, pass.in, true), 1 - weight}};
}

std::vector<FloatTap> opencv_taps(const Pass& pass, int output) {
  constexpr float kOne = 2048;
  const auto scale = static_cast<float>(static_cast<double>(pass.in) / pass.out);
  const float position = std::max((static_cast<float>(output) + 0.5F) * scale - 0.5F, 0.0F);
  const int below = std::min(static_cast<int>(position), pass.in - 1);
  const float weight = std::floor((position - static_cast<float>(below)) * kOne + 0.5F) / kOne;
  return {{below, 1 - weight}, {std::min(below + 1, pass.in - 1), weight}};
}

}  // namespace

std::vector<FloatTap> float_taps(const Pass& pass, int output) {
  switch (pass.arithmetic) {
    case Arithmetic::torch:
      return antialiased_taps(pass, output);
    case Arithmetic::scipy_zoom:
      return zoom_taps(pass, output);
    case Arithmetic::opencv:
      return opencv_taps(pass, output);
    default:
      return aliased_taps(pass, output);
  }
}

std::vector<double> blur_weights(const Blur& blur) {
  const double factor = -0.5 / (blur.sigma * blur.sigma);
  std::vector<double> weights(blur.radius + 1);
  for (int d = 0; d <= blur.radius; ++d) weights[d] = std::exp(factor * (static_cast<double>(d) * d));
  const auto term = [&](std::int64_t i) { return weights[std::abs(i)]; };
  const double total = pairwise_sum(term, -blur.radius, 2 * blur.radius + 1);
  for (double& weight : weights) weight /= total;
  return weights;
}

}  // namespace tilefeed::detail
