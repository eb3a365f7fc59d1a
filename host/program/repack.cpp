// Highway compiles `drop_fourth_bytes` for each instruction set, and picks one at run time.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#include "program/repack.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "program/repack.cpp"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tilefeed::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Copies the first three bytes of four-byte pixels, and returns how many pixels it did. It leaves the last few to the
/// caller, and with `only_opaque` it also stops before a vector in which a fourth byte is not 255.
std::int64_t drop_fourth_bytes([[maybe_unused]] const std::uint8_t* from, [[maybe_unused]] std::int64_t count,
                               [[maybe_unused]] bool only_opaque, [[maybe_unused]] std::uint8_t* to) {
  std::int64_t done = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::CappedTag<std::uint8_t, 32> bytes;
  const hn::Repartition<std::uint32_t, decltype(bytes)> words;
  const auto pixels = static_cast<std::int64_t>(hn::Lanes(words));
  // One shuffle closes the gaps within each 16 bytes, and another closes the gap between them.
  alignas(16) static constexpr std::array<std::uint8_t, 16> kBytes{0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14};
  static constexpr std::array<std::int32_t, 8> kWideWords{0, 1, 2, 4, 5, 6, 0, 0};
  static constexpr std::array<std::int32_t, 8> kNarrowWords{0, 1, 2, 0};
  const auto byte_order = hn::LoadDup128(bytes, kBytes.data());
  const auto word_order = hn::SetTableIndices(words, (pixels == 8 ? kWideWords : kNarrowWords).data());
  const auto opaque = hn::Set(words, 0xff000000);
  // A store runs a third past its own pixels, so the loop ends while the next pixels can still overwrite that.
  for (; done + 2 * pixels <= count; done += pixels) {
    const auto in = hn::LoadU(bytes, from + 4 * done);
    if (only_opaque && !hn::AllTrue(words, hn::Eq(hn::And(hn::BitCast(words, in), opaque), opaque))) break;
    const auto out = hn::TableLookupLanes(hn::BitCast(words, hn::TableLookupBytes(in, byte_order)), word_order);
    hn::StoreU(hn::BitCast(bytes, out), bytes, to + 3 * done);
  }
#endif
  return done;
}

}  // namespace tilefeed::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tilefeed::detail {

HWY_EXPORT(drop_fourth_bytes);

namespace {

/// After the vector loop stops, this many pixels are done one by one before it is tried again.
constexpr std::int64_t kScalarPixels = 64;

/// Repacks pixels that are `pixel_stride` apart. `image` is a copy, so that the stores cannot alias it.
void repack_run(StridedImage image, const std::uint8_t* from, std::int64_t count, std::uint8_t* to) {
  const int bytes = image.repacked_pixel_bytes();
  const bool in_order = image.channels == 1 || image.channel_stride == bytes / 3;
  if (in_order && image.pixel_stride == bytes && !image.blends()) {
    std::memcpy(to, from, count * bytes);
    return;
  }
  const bool has_fourth_bytes =
      in_order && bytes == 3 && image.pixel_stride == 4 && (!image.blends() || image.alpha_offset == 3);
  for (std::int64_t x = 0; x < count;) {
    if (has_fourth_bytes) {
      x += HWY_DYNAMIC_DISPATCH(drop_fourth_bytes)(from + 4 * x, count - x, image.blends(), to + 3 * x);
    }
    for (const std::int64_t end = std::min(x + kScalarPixels, count); x < end; ++x) {
      repack_pixel(image, from + x * image.pixel_stride, to + x * bytes);
    }
  }
}

bool is_opaque(const StridedImage& image) {
  for (int y = 0; y < image.size.height; ++y) {
    const std::uint8_t* opacity = image.data + y * image.row_stride + image.alpha_offset;
    const std::int64_t width = image.size.width;
    std::uint8_t all = 255;
    if (image.pixel_stride == 4) {  // With a constant stride, the loop is vectorised.
      for (std::int64_t x = 0; x < width; ++x) all &= opacity[x * 4];
    } else {
      for (std::int64_t x = 0; x < width; ++x) all &= opacity[x * image.pixel_stride];
    }
    if (all != 255) return false;
  }
  return true;
}

}  // namespace

void repack(const StridedImage& image, std::int64_t first, std::int64_t count, std::uint8_t* to) {
  const std::int64_t width = image.size.width;
  const bool rows_adjoin = image.row_stride == width * image.pixel_stride;
  for (const std::int64_t end = first + count; first < end;) {
    const std::int64_t x = first % width;
    const std::int64_t run = rows_adjoin ? end - first : std::min(width - x, end - first);
    repack_run(image, image.data + first / width * image.row_stride + x * image.pixel_stride, run, to);
    first += run;
    to += run * image.repacked_pixel_bytes();
  }
}

HostViews::HostViews(const Workload& workload, std::span<const StridedImage> images) : views_(images.size()) {
  for (const Work& work : workload.work) {
    ImageView& view = views_[work.source];
    if (view.data != nullptr) continue;
    StridedImage image = images[work.source];
    if (image.blends() && is_opaque(image)) image.alpha = Alpha::drop;
    if (const auto direct = direct_view(image)) {
      view = *direct;
      continue;
    }
    std::uint8_t* copy =
        copies_.emplace_back(std::make_unique_for_overwrite<std::uint8_t[]>(image.repacked_bytes())).get();
    repack(image, 0, std::int64_t{image.size.width} * image.size.height, copy);
    view = image.repacked_view(copy);
  }
}

}  // namespace tilefeed::detail
#endif
