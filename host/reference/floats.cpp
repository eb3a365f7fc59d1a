#include "reference/floats.hpp"

#include <cmath>

#include "program/float_taps.hpp"
#include "reference/weights.hpp"

namespace tilefeed::detail::plainly {
namespace {

/// For each kept output.
std::vector<std::vector<FloatTap>> taps_of(const Pass& pass) {
  const Kernel picks = pass.filter == Filter::nearest ? kernel_of(pass) : Kernel{};
  std::vector<std::vector<FloatTap>> taps;
  for (int output = pass.first; output < pass.first + pass.count; ++output) {
    taps.push_back(picks.taps.empty() ? float_taps(pass, output) : std::vector{FloatTap{picks.taps[output].first, 1}});
  }
  return taps;
}

Plane blur_plane(Plane& in, const Blur& blur) {
  const std::vector<double> weights = blur_weights(blur);
  return plane_of(in.size(), [&](int x, int y) {
    const auto at = [&](int offset) -> double {
      return blur.axis == Axis::x ? in.at(reflect(x + offset, in.size().width, true), y)
                                  : in.at(x, reflect(y + offset, in.size().height, true));
    };
    double sum = at(0) * weights[0];
    for (int d = blur.radius; d > 0; --d) sum += (at(-d) + at(d)) * weights[d];
    return sum;
  });
}

Plane resample(Plane& in, const Pass& pass) {
  const bool along_x = pass.axis == Axis::x;
  const auto all_taps = taps_of(pass);
  const Size size = along_x ? Size{pass.count, in.size().height} : Size{in.size().width, pass.count};
  return plane_of(size, [&](int x, int y) {
    const std::vector<FloatTap>& taps = all_taps[along_x ? x : y];
    const auto count = static_cast<int>(taps.size());
    float sum = -0.0F;  // Adding this changes no number, not even the sign of a zero.
    for (int i = 0; i < count; ++i) {
      const float input = along_x ? in.at(taps[i].input, y) : in.at(x, taps[i].input);
      const auto weight = static_cast<float>(taps[i].weight);
      sum = i <= unfused_taps(count) ? sum + input * weight : std::fma(input, weight, sum);
    }
    return sum;
  });
}

Plane resample_at_once(Plane& in, const Pass& across, const Pass& down) {
  const auto columns = taps_of(across);
  const auto rows = taps_of(down);
  return plane_of({across.count, down.count}, [&](int x, int y) -> double {
    if (across.arithmetic == Arithmetic::scipy_zoom || across.arithmetic == Arithmetic::opencv) {
      double sum = 0;
      for (const FloatTap& row : rows[y]) {
        for (const FloatTap& column : columns[x]) sum += in.at(column.input, row.input) * row.weight * column.weight;
      }
      return across.arithmetic == Arithmetic::opencv ? std::floor(sum + 0.5) : sum;
    }
    float sum = -0.0F;
    for (const int corner : {1, 0, 2, 3}) {
      const FloatTap& row = rows[y][corner / 2];
      const FloatTap& column = columns[x][corner % 2];
      sum = std::fma(in.at(column.input, row.input), static_cast<float>(row.weight * column.weight), sum);
    }
    return sum;
  });
}

}  // namespace

Plane resample_floats(Plane plane, std::span<const Blur> blurs, std::span<const Pass> passes) {
  for (const Blur& blur : blurs) plane = blur_plane(plane, blur);
  for (auto pass = passes.begin(); pass != passes.end(); ++pass) {
    if (is_at_once(pass->arithmetic)) {
      plane = resample_at_once(plane, pass[0], pass[1]);
      ++pass;
    } else {
      plane = resample(plane, *pass);
    }
  }
  return plane;
}

}  // namespace tilefeed::detail::plainly
