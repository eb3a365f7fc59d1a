#include "cpu/writer.hpp"

#include <hwy/cache_control.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "cpu/float_kernels.hpp"

namespace tilefeed::detail::cpu {
namespace {

bool equals_table(const Encoder& encoder, std::size_t element) {
  std::array<std::uint8_t, 256 + kLineBytes> components{};
  std::iota(components.begin(), components.begin() + 256, 0);
  std::array<std::uint32_t, 256> words{};
  const auto output = std::as_writable_bytes(std::span(words));
  LineBuffer buffer;
  encoder.encode(encoder.coefficients, components.data(), 256, output.data(), &buffer);
  buffer.flush();
  for (std::size_t i = 0; i < 256; ++i) {
    if (std::memcmp(&output[i * element], &encoder.coefficients.table[i], element) != 0) return false;
  }
  return true;
}

/// For destinations whose neighbours in a row are not neighbours in memory.
template <class Element>
void scatter(const std::uint32_t* table, const std::uint8_t* components, int count, std::byte* to,
             std::int64_t stride_bytes) {
  for (int i = 0; i < count; ++i) {
    const auto bits = static_cast<Element>(table[components[i]]);
    std::memcpy(to + i * stride_bytes, &bits, sizeof bits);
  }
}

template <std::size_t kBytes>
void spread(const std::byte* elements, int count, std::byte* to, std::int64_t stride) {
  for (int i = 0; i < count; ++i) std::memcpy(to + i * stride * kBytes, elements + i * kBytes, kBytes);
}

/// How many coordinates from `coordinate` on, `limit` at most, stay within one run of `axis.inner`.
int run_length(const AxisStrides& axis, int coordinate, int limit) {
  return std::min(limit, axis.inner - coordinate % axis.inner);
}

/// Calls `write(top, height, x, width, corner)` for each block of the placement's rows [first, first + count), from
/// left to right. A block has `most_rows` at most, and lies within one run of each axis. `top` counts from `first`, and
/// `corner` is the offset of the block's first element.
template <class Write>
void for_each_block(const Placement& placement, int first, int count, int most_rows, const Write& write) {
  const Destination& to = placement.destination;
  const Rect rect = placement.rect;
  for (int top = 0, height = 0; top < count; top += height) {
    const int y = rect.y + first + top;
    height = run_length(to.y, y, std::min(count - top, most_rows));
    const std::int64_t row_offset = to.offset + to.y.offset(y);
    for (int x = 0, width = 0; x < rect.width; x += width) {
      width = run_length(to.x, rect.x + x, rect.width - x);
      write(top, height, x, width, row_offset + to.x.offset(rect.x + x));
    }
  }
}

}  // namespace

void LineBuffer::flush() {
  const std::size_t end = reinterpret_cast<std::uintptr_t>(next) % kLineBytes;
  if (end > begin) std::memcpy(next - (end - begin), &bytes[begin], end - begin);
  begin = end;
}

Encoder choose_encoder(const Kernels& kernels, const Values& values, int channel) {
  const double rescale = values.normalization.rescale;
  const float mean = values.normalization.mean[channel];
  const float std = values.normalization.std[channel];
  const Coefficients coefficients{.scale = static_cast<float>(rescale / std),
                                  .shift = -mean / std,
                                  .rescale_high = static_cast<float>(rescale),
                                  .rescale_low = static_cast<float>(rescale - static_cast<float>(rescale)),
                                  .mean = mean,
                                  .std = std,
                                  .inverse_std = 1 / std,
                                  .table = values.table[channel].data()};
  for (const Formula formula : {Formula::affine, Formula::multiply, Formula::divide}) {
    const Encoder encoder{formula, kernels.encoder(values.dtype, formula), coefficients};
    if (equals_table(encoder, element_bytes(values.dtype))) return encoder;
  }
  return {Formula::table, kernels.encoder(values.dtype, Formula::table), coefficients};
}

int rows_per_block(const Destination& destination) {
  return destination.y.inner <= kMaxWriteRows ? destination.y.inner : 1;
}

Writer::Writer(const Kernels& kernels, const Values& values, int channels, bool streaming)
    : buffer_{.streaming = streaming},
      copy_(kernels.encoder(DType::u8, Formula::affine)),
      join_(kernels.join),
      dtype_(values.dtype),
      channels_(channels),
      element_bytes_(static_cast<std::int64_t>(element_bytes(values.dtype))) {
  for (int channel = 0; channel < channels_; ++channel) {
    encoders_[channel] = choose_encoder(kernels, values, channel);
    padding_tables_[channel].fill(values.padding[channel]);
    // Adding -0.0 changes no number, not even the sign of a zero.
    padding_[channel] = {Formula::affine,
                         kernels.encoder(values.dtype, Formula::affine),
                         {.scale = -0.0F,
                          .shift = bits_to_float(values.padding[channel], values.dtype),
                          .table = padding_tables_[channel].data()}};
  }
}

bool Writer::holds_pixels(const Destination& to) const {
  return channels_ == 3 && to.channel_stride == 1 && to.x.inner_stride == 3;
}

std::byte* Writer::reserve_rows(int rows, int width) {
  finished_pitch_ = round_up<std::int64_t>(width * element_bytes_, kLineBytes) + kLineBytes;
  finished_.resize(std::max<std::size_t>(finished_.size(), rows * finished_pitch_));
  return finished_.data();
}

template <class Finish>
void Writer::write_pixels(const Placement& placement, int first, int count, std::byte* output, const Finish& finish) {
  const Destination& to = placement.destination;
  const int held = std::min(count, rows_per_block(to));
  // One row of each plane, and then a block's rows of pixels.
  std::byte* const planes = reserve_rows(3 + 3 * held, placement.rect.width);
  const auto joined = [&](int row) { return planes + 3 * (1 + row) * finished_pitch_; };
  for_each_block(placement, first, count, held, [&](int top, int height, int x, int width, std::int64_t corner) {
    for (int row = 0; x == 0 && row < height; ++row) {
      const auto plane = [&](int channel) { return finish(channel, top + row, planes + channel * finished_pitch_); };
      join_({plane(0), plane(1), plane(2)}, static_cast<int>(element_bytes_), placement.rect.width, joined(row));
    }
    for (std::int64_t copy = 0; copy < to.copies; ++copy) {
      const std::int64_t start = corner + copy * to.copy_stride;
      for (int row = 0; row < height; ++row) {
        copy_run(joined(row) + 3 * element_bytes_ * x, 3 * width,
                 output + (start + row * to.y.inner_stride) * element_bytes_, 1);
      }
    }
  });
}

void Writer::write(const Placement& placement, int first, int count, const ChannelRows& rows, std::byte* output) {
  const Destination& to = placement.destination;
  const std::array<Encoder, 3>& encoders = placement.content == Content::zero ? padding_ : encoders_;
  if (holds_pixels(to)) {
    return write_pixels(placement, first, count, output, [&](int channel, int row, std::byte* room) {
      if (dtype_ == DType::u8) return rows[channel][row];
      encoders[channel].encode(encoders[channel].coefficients, rows[channel][row], placement.rect.width, room, nullptr);
      return reinterpret_cast<const std::uint8_t*>(room);
    });
  }
  for_each_block(placement, first, count, count, [&](int top, int height, int x, int width, std::int64_t corner) {
    for (int channel = 0; channel < channels_; ++channel) {
      write_block(encoders[channel], to, std::span(rows[channel]).subspan(top, height), x, width,
                  output + (corner + channel * to.channel_stride) * element_bytes_);
    }
  });
}

// A block is the part of one channel of a tile or patch that `rows` cover.
void Writer::write_block(const Encoder& encoder, const Destination& to, std::span<const std::uint8_t* const> rows,
                         int x, int width, std::byte* corner) {
  if (to.x.inner_stride == 1 && to.y.inner_stride == width && width <= kMaxGatherWidth) {
    constexpr int kPiece = 16;
    std::uint8_t* end = gathered_.data();
    for (const std::uint8_t* row : rows) {
      std::memcpy(end, row + x, kPiece);  // The next row overwrites any excess.
      if (width > kPiece) std::memcpy(end + kPiece, row + x + kPiece, kMaxGatherWidth - kPiece);
      end += width;
    }
    const auto count = static_cast<int>(end - gathered_.data());
    const std::int64_t bytes = count * element_bytes_;
    if (to.copies == 1 && (reinterpret_cast<std::uintptr_t>(corner) | bytes) % kLineBytes == 0) {
      return encoder.encode(encoder.coefficients, gathered_.data(), count, corner, &buffer_);  // Whole cache lines.
    }
    std::uint8_t* staged = stage(corner, bytes);
    encoder.encode(encoder.coefficients, gathered_.data(), count, reinterpret_cast<std::byte*>(staged), nullptr);
    for (std::int64_t copy = 1; copy < to.copies; ++copy) {
      std::uint8_t* const again = stage(corner + copy * to.copy_stride * element_bytes_, bytes);
      staged = static_cast<std::uint8_t*>(std::memmove(again, staged, bytes));
    }
    return;
  }
  const auto scatter_elements = element_bytes_ == 4   ? scatter<std::uint32_t>
                                : element_bytes_ == 2 ? scatter<std::uint16_t>
                                                      : scatter<std::uint8_t>;
  for (std::int64_t copy = 0; copy < to.copies; ++copy) {
    std::int64_t offset = copy * to.copy_stride;
    for (const std::uint8_t* row : rows) {
      std::byte* const start = corner + offset * element_bytes_;
      if (to.x.inner_stride == 1) {
        encoder.encode(encoder.coefficients, row + x, width, start, &buffer_);
      } else {
        scatter_elements(encoder.coefficients.table, row + x, width, start, to.x.inner_stride * element_bytes_);
      }
      offset += to.y.inner_stride;
    }
  }
}

// Joining short runs in the line buffer would read back fresh stores, which wait behind the streaming ones.
std::uint8_t* Writer::stage(std::byte* to, std::int64_t bytes) {
  if (to != staged_for_ + staged_bytes_ || staged_bytes_ + bytes > kMaxStagedBytes) {
    write_staged();
    staged_for_ = to;
  }
  return &staged_[std::exchange(staged_bytes_, staged_bytes_ + bytes)];
}

void Writer::write_staged() {
  if (staged_bytes_ != 0) copy_({}, staged_.data(), static_cast<int>(staged_bytes_), staged_for_, &buffer_);
  staged_bytes_ = 0;
}

void Writer::write_floats(const Placement& placement, const Normalization& normalization, int first, int count,
                          const ChannelRows& rows, std::byte* output) {
  const Destination& to = placement.destination;
  const auto normalize = best_float_kernels().normalize;
  const auto finish = [&](int channel, int row, std::byte* room) {
    normalize(normalization, channel, dtype_, reinterpret_cast<const float*>(rows[channel][row]), placement.rect.width,
              room);
    return reinterpret_cast<const std::uint8_t*>(room);
  };
  if (holds_pixels(to)) return write_pixels(placement, first, count, output, finish);
  const int held = std::min(count, rows_per_block(to));
  std::byte* const room = reserve_rows(held * channels_, placement.rect.width);
  const auto finished = [&](int channel, int row, int x) {
    return room + (row * channels_ + channel) * finished_pitch_ + x * element_bytes_;
  };
  for_each_block(placement, first, count, held, [&](int top, int height, int x, int width, std::int64_t corner) {
    for (int i = 0; x == 0 && i < height * channels_; ++i) {
      finish(i % channels_, top + i / channels_, finished(i % channels_, i / channels_, 0));
    }
    for (int channel = 0; channel < channels_; ++channel) {
      for (std::int64_t copy = 0; copy < to.copies; ++copy) {
        const std::int64_t start = corner + channel * to.channel_stride + copy * to.copy_stride;
        for (int row = 0; row < height; ++row) {
          copy_run(finished(channel, row, x), width, output + (start + row * to.y.inner_stride) * element_bytes_,
                   to.x.inner_stride);
        }
      }
    }
  });
}

void Writer::copy_run(const std::byte* elements, int count, std::byte* to, std::int64_t stride) {
  const auto bytes = static_cast<int>(count * element_bytes_);
  if (stride != 1) {
    (element_bytes_ == 4 ? spread<4> : spread<2>)(elements, count, to, stride);
  } else if (bytes <= kLineBytes) {
    std::memcpy(stage(to, bytes), elements, kLineBytes);  // The next run overwrites any excess.
  } else if (bytes <= kMaxShortRunBytes) {
    std::memcpy(stage(to, bytes), elements, bytes);
  } else {
    copy_({}, reinterpret_cast<const std::uint8_t*>(elements), bytes, to, &buffer_);
  }
}

void Writer::write_positions(const Placement& placement, int first, int count, std::byte* output) const {
  const Destination& to = placement.destination;
  for (int y = first; y < first + count; ++y) {
    for (int x = 0; x < placement.rect.width; ++x) {
      const std::int64_t index = to.offset + to.y.offset(placement.rect.y + y) + to.x.offset(placement.rect.x + x);
      for (const int channel : {0, 1}) {
        const std::uint32_t bits = float_to_bits(position_value(placement.content, channel, x, y), dtype_);
        std::memcpy(output + (index + channel * to.channel_stride) * element_bytes_, &bits, element_bytes_);
      }
    }
  }
}

void Writer::fill(const Placement& placement, int first, int count, std::byte* output) {
  if (is_position(placement.content)) {
    write_positions(placement, first, count, output);
    return;
  }
  std::array<std::vector<std::uint8_t>, 3> colours;
  ChannelRows rows{};
  for (int channel = 0; channel < channels_; ++channel) {
    const int colour = placement.content == Content::colour ? placement.colour[channel] : 0;
    colours[channel].assign(placement.rect.width + kLineBytes, static_cast<std::uint8_t>(colour));
    rows[channel].fill(colours[channel].data());
  }
  for (int row = 0; row < count; row += kMaxWriteRows) {
    write(placement, first + row, std::min(kMaxWriteRows, count - row), rows, output);
  }
}

void Writer::finish() {
  write_staged();
  buffer_.flush();
  hwy::FlushStream();
}

}  // namespace tilefeed::detail::cpu
