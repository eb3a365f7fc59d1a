#include "io/orientation.hpp"

#include <libexif/exif-data.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <optional>
#include <string>

namespace tilefeed::io {
namespace {

std::optional<int> exif_orientation(std::string_view exif) {
  while (exif.starts_with(kExifPrefix)) exif.remove_prefix(kExifPrefix.size());
  if (exif.empty()) return std::nullopt;
  const std::string block = std::string(kExifPrefix).append(exif);
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(exif_data_new(), exif_data_unref);
  if (!data) throw std::bad_alloc();
  exif_data_unset_option(data.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);  // It would add and change tags.
  exif_data_load_data(data.get(), reinterpret_cast<const unsigned char*>(block.data()), block.size());

  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->size < exif_format_get_size(entry->format)) return std::nullopt;
  const ExifByteOrder order = exif_data_get_byte_order(data.get());
  switch (entry->format) {
    case EXIF_FORMAT_SHORT:
    case EXIF_FORMAT_SSHORT:
      return exif_get_sshort(entry->data, order);
    case EXIF_FORMAT_LONG:
    case EXIF_FORMAT_SLONG:
      return exif_get_slong(entry->data, order);
    default:
      return 1;
  }
}

/// The first match of Pillow's pattern, `tiff:Orientation(="|>)([0-9])`.
int xmp_orientation(std::string_view xmp) {
  constexpr std::string_view kName = "tiff:Orientation";
  for (auto at = xmp.find(kName); at != std::string_view::npos; at = xmp.find(kName)) {
    xmp.remove_prefix(at + kName.size());
    for (const std::string_view opening : {"=\"", ">"}) {
      if (!xmp.starts_with(opening) || xmp.size() == opening.size()) continue;
      const char digit = xmp[opening.size()];
      if (digit >= '0' && digit <= '9') return digit - '0';
    }
  }
  return 1;
}

bool swaps_axes(int orientation) { return orientation >= 5 && orientation <= 8; }

/// The upright pixel (x, y) is the stored pixel number `origin + x * per_x + y * per_y`.
struct Walk {
  std::int64_t origin = 0;
  std::int64_t per_x = 0;
  std::int64_t per_y = 0;
};

Walk walk_for(Size stored, int orientation) {
  const bool from_right = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool from_bottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const std::int64_t width = stored.width;
  Walk walk{.origin = (from_right ? width - 1 : 0) + (from_bottom ? (stored.height - 1) * width : 0),
            .per_x = from_right ? -1 : 1,
            .per_y = from_bottom ? -width : width};
  if (swaps_axes(orientation)) std::swap(walk.per_x, walk.per_y);
  return walk;
}

template <int kChannels>
void gather(const std::uint8_t* stored, Walk walk, Size size, std::uint8_t* upright) {
  constexpr int kStripWidth = 64;  // A quarter turn reads this many stored rows at a time, which stay in L1.
  const int strip = std::abs(walk.per_x) == 1 ? size.width : kStripWidth;
  for (int left = 0; left < size.width; left += strip) {
    const int right = std::min(left + strip, size.width);
    for (std::int64_t y = 0; y < size.height; ++y) {
      for (int x = left; x < right; ++x) {
        std::memcpy(upright + (y * size.width + x) * kChannels,
                    stored + (walk.origin + x * walk.per_x + y * walk.per_y) * kChannels, kChannels);
      }
    }
  }
}

}  // namespace

int find_orientation(std::string_view exif, std::string_view xmp) {
  const std::optional<int> tag = exif_orientation(exif);
  return tag ? *tag : xmp_orientation(xmp);
}

Size upright_size(Size stored, int orientation) {
  return swaps_axes(orientation) ? Size{.width = stored.height, .height = stored.width} : stored;
}

void turn_upright(const DecodedImage& stored, int orientation, std::uint8_t* upright) {
  const auto copy = stored.format == PixelFormat::gray ? gather<1> : gather<3>;
  copy(stored.pixels.data(), walk_for(stored.size, orientation), upright_size(stored.size, orientation), upright);
}

}  // namespace tilefeed::io
