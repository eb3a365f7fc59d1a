#include "cpu/float_stages.hpp"

#include <algorithm>
#include <bit>
#include <memory>

#include "cpu/writer.hpp"
#include "program/inset.hpp"

namespace tilefeed::detail::cpu {
namespace {

const float* const* floats_in(const FloatStrip& strip) { return reinterpret_cast<const float* const*>(strip.in); }

float* floats_out(const FloatStrip& strip, int row) { return reinterpret_cast<float*>(strip.out[row]); }

int rows_of(const FloatStrip& strip) { return static_cast<int>(strip.out.size()); }

int widest_group(std::span<const int> begin, std::span<const int> end) {
  int widest = 0;
  for (std::size_t i = 0; i < begin.size(); ++i) {
    widest = std::max(widest, end[std::min(i + kFloatRows, end.size()) - 1] - begin[i]);
  }
  return widest;
}

FloatStage widening_stage(const Kernels& kernels, const Normalization& normalization, Size size) {
  const auto values = std::make_shared<const Values>(make_values(normalization, DType::f32));
  const std::array encoders{choose_encoder(kernels, *values, 0), choose_encoder(kernels, *values, 1),
                            choose_encoder(kernels, *values, 2)};
  // The encoders point into `values`.
  return {.size = size,
          .keeps_gray = keeps_gray(normalization),
          .compute = [values, encoders, size](const FloatStrip& strip) {
            const Encoder& encoder = encoders[strip.plane];
            for (int row = 0; row < rows_of(strip); ++row) {
              encoder.encode(encoder.coefficients, strip.in[row], size.width,
                             reinterpret_cast<std::byte*>(strip.out[row]), nullptr);
            }
          }};
}

FloatStage normalizing_stage(const Normalization& normalization, DType dtype, Size size) {
  const auto compute = [=, normalize = best_float_kernels().normalize](const FloatStrip& strip) {
    for (int row = 0; row < rows_of(strip); ++row) {
      normalize(normalization, strip.plane, dtype, floats_in(strip)[row], size.width,
                reinterpret_cast<std::byte*>(strip.out[row]));
    }
  };
  return {
      .size = size, .holds_floats = dtype == DType::f32, .keeps_gray = keeps_gray(normalization), .compute = compute};
}

FloatStage horizontal_blur(const Blur& blur, Size size) {
  const int radius = blur.radius;
  const auto compute = [=, weights = blur_weights(blur), kernel = best_float_kernels().blur](const FloatStrip& strip) {
    float* const mirrored = reinterpret_cast<float*>(strip.scratch) + radius;
    std::vector<const float*> shifted;
    for (int d = -radius; d <= radius; ++d) shifted.push_back(mirrored + d);
    for (int row = 0; row < rows_of(strip); ++row) {
      const float* const in = floats_in(strip)[row];
      std::copy_n(in, size.width, mirrored);
      for (int d = 1; d <= radius; ++d) {
        for (const int x : {-d, size.width - 1 + d}) mirrored[x] = in[reflected(x, size.width, true)];
      }
      kernel(weights, &shifted[radius], size.width, floats_out(strip, row));
    }
  };
  const std::size_t scratch = round_up(size.width + 2 * radius + kFloatRows, kFloatRows) * sizeof(float);
  return {.size = size, .compute = compute, .scratch_bytes = scratch};
}

FloatStage vertical_blur(const Blur& blur, Size size) {
  const int radius = blur.radius;
  const auto compute = [=, weights = blur_weights(blur), kernel = best_float_kernels().blur](const FloatStrip& strip) {
    const int first_input = std::max(strip.first - radius, 0);
    std::vector<const float*> rows;
    for (int y = strip.first - radius; y < strip.first + rows_of(strip) + radius; ++y) {
      rows.push_back(floats_in(strip)[reflected(y, size.height, true) - first_input]);
    }
    for (int row = 0; row < rows_of(strip); ++row) {
      kernel(weights, &rows[radius + row], size.width, floats_out(strip, row));
    }
  };
  FloatStage stage{.size = size, .compute = compute};
  for (int y = 0; y < size.height; ++y) {
    stage.begin.push_back(std::max(y - radius, 0));
    stage.end.push_back(std::min(y + radius + 1, size.height));
  }
  return stage;
}

FloatStage horizontal_stage(const Pass& pass, FloatWeights weights, int height) {
  const auto ring = std::bit_ceil<unsigned>(widest_group(weights.begin, weights.end) + 2 * kFloatRows);
  const int width = is_at_once(pass.arithmetic) ? 2 * round_up(pass.count, kFloatRows) : pass.count;
  auto compute = [ring, weights = std::move(weights),
                  kernel = best_float_kernels().horizontal](const FloatStrip& strip) {
    kernel(weights, floats_in(strip), {reinterpret_cast<float* const*>(strip.out.data()), strip.out.size()},
           reinterpret_cast<float*>(strip.scratch), static_cast<int>(ring));
  };
  return {.size = {width, height}, .compute = std::move(compute), .scratch_bytes = sizeof(float) * ring * kFloatRows};
}

/// All but `compute`.
FloatStage vertical_geometry(const Pass& pass, const FloatWeights& weights, int width) {
  return {.size = {width, pass.count},
          .compute = {},
          .begin = weights.begin,
          .end = weights.end,
          .y_scale = static_cast<double>(pass.out) / pass.in,
          .y_shift = static_cast<double>(-pass.first)};
}

FloatStage vertical_stage(const Pass& pass, FloatWeights weights, int width) {
  FloatStage stage = vertical_geometry(pass, weights, width);
  stage.compute = [width, weights = std::move(weights),
                   kernel = best_float_kernels().vertical](const FloatStrip& strip) {
    for (int row = 0; row < rows_of(strip); ++row) {
      kernel(weights, strip.first + row, floats_in(strip), weights.begin[strip.first], width, floats_out(strip, row));
    }
  };
  return stage;
}

/// It reads what `horizontal_stage` has picked for the pass with the weights `across`.
FloatStage at_once_stage(const Pass& pass, FloatWeights weights, const FloatWeights& across) {
  const auto width = static_cast<int>(across.taps.size());
  const std::size_t half = round_up(width, kFloatRows);
  std::vector<double> exact(2 * half);
  for (std::size_t i = 0; i < across.exact_values.size(); ++i) exact[i % 2 * half + i / 2] = across.exact_values[i];
  FloatStage stage = vertical_geometry(pass, weights, width);
  stage.compute = [=, weights = std::move(weights), rounded = std::vector<float>(exact.begin(), exact.end()),
                   kernel = best_float_kernels().at_once](const FloatStrip& strip) {
    for (int row = 0; row < rows_of(strip); ++row) {
      const std::size_t tap = std::size_t{2} * (strip.first + row);
      const float* const top = floats_in(strip)[weights.inputs[tap] - weights.begin[strip.first]];
      const float* const bottom = floats_in(strip)[weights.inputs[tap + 1] - weights.begin[strip.first]];
      kernel({.corners = {top, top + half, bottom, bottom + half},
              .row_weights = {weights.exact_values[tap], weights.exact_values[tap + 1]},
              .column_weights = {rounded.data(), &rounded[half]},
              .exact_column_weights = {exact.data(), &exact[half]},
              .arithmetic = pass.arithmetic},
             width, floats_out(strip, row));
    }
  };
  return stage;
}

}  // namespace

int FloatStage::most_inputs() const { return begin.empty() ? kFloatRows : widest_group(begin, end); }

std::vector<FloatStage> float_stages(const Kernels& kernels, const Floats& floats, std::span<const Pass> passes,
                                     Size size, bool reads_floats) {
  std::vector<FloatStage> stages;
  if (!reads_floats) {
    stages.push_back(widening_stage(kernels, floats.before, size));
  } else if (floats.before != kUnchanged) {
    stages.push_back(normalizing_stage(floats.before, DType::f32, size));
  }
  for (const Blur& blur : floats.blurs) {
    stages.push_back(blur.axis == Axis::x ? horizontal_blur(blur, size) : vertical_blur(blur, size));
  }
  FloatWeights across;
  for (const Pass& pass : passes) {
    FloatWeights weights = compute_float_weights(pass);
    if (pass.axis == Axis::x) {
      if (is_at_once(pass.arithmetic)) across = weights;
      stages.push_back(horizontal_stage(pass, std::move(weights), size.height));
    } else if (is_at_once(pass.arithmetic)) {
      stages.push_back(at_once_stage(pass, std::move(weights), across));
    } else {
      stages.push_back(vertical_stage(pass, std::move(weights), size.width));
    }
    size = stages.back().size;
  }
  return stages;
}

FloatStage rounding_stage(Size size) { return normalizing_stage(kUnchanged, DType::u8, size); }

}  // namespace tilefeed::detail::cpu
