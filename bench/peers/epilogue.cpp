// Splits and normalises for the CPU race's resizers, with the same instruction sets and stores as tilefeed.
#include <array>
#include <cstddef>
#include <cstdint>

#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/peers/epilogue.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tilefeed::bench::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t kTile = 512;
constexpr std::size_t kPlane = kTile * kTile;

template <int kPixelBytes>
void write_tile_row(const std::uint8_t* pixels, float* output) {
  const hn::ScalableTag<std::uint8_t> bytes;
  alignas(64) std::array<std::array<std::uint8_t, kTile>, 3> planes;
  for (std::size_t x = 0; x < kTile; x += hn::Lanes(bytes)) {
    std::array<hn::Vec<decltype(bytes)>, 4> samples{};
    if constexpr (kPixelBytes == 3) {
      hn::LoadInterleaved3(bytes, pixels + 3 * x, samples[0], samples[1], samples[2]);
    } else {
      hn::LoadInterleaved4(bytes, pixels + 4 * x, samples[0], samples[1], samples[2], samples[3]);
    }
    for (int channel = 0; channel < 3; ++channel) hn::Store(samples[channel], bytes, &planes[channel][x]);
  }
  const hn::ScalableTag<float> d;
  for (int channel = 0; channel < 3; ++channel) {
    for (std::size_t x = 0; x < kTile; x += hn::Lanes(d)) {
      const auto levels = hn::Load(hn::Rebind<std::uint8_t, decltype(d)>(), &planes[channel][x]);
      const auto values = hn::ConvertTo(d, hn::PromoteTo(hn::RebindToSigned<decltype(d)>(), levels));
      hn::Stream(hn::MulAdd(values, hn::Set(d, 2.0F / 255), hn::Set(d, -1.0F)), d, output + channel * kPlane + x);
    }
  }
}

void write_tiles(const std::uint8_t* pixels, std::size_t pixel_bytes, std::size_t width, std::size_t height,
                 float* output) {
  for (std::size_t y = 0; y < height; ++y) {
    for (std::size_t x = 0; x < width; x += kTile) {
      const std::size_t tile = y / kTile * (width / kTile) + x / kTile;
      (pixel_bytes == 3 ? write_tile_row<3> : write_tile_row<4>)(pixels + (y * width + x) * pixel_bytes,
                                                                 output + tile * 3 * kPlane + y % kTile * kTile);
    }
  }
  hwy::FlushStream();
}

}  // namespace tilefeed::bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tilefeed::bench {

HWY_EXPORT(write_tiles);

/// Packed RGB or RGBX pixels, with sides that are multiples of 512, become f32 tiles at `output`, aligned to 64 bytes.
extern "C" void write_peer_tiles(const std::uint8_t* pixels, std::size_t pixel_bytes, std::size_t width,
                                 std::size_t height, float* output) {
  HWY_DYNAMIC_DISPATCH(write_tiles)(pixels, pixel_bytes, width, height, output);
}

}  // namespace tilefeed::bench
#endif
