// Image files to pixels. Link `tilefeed::io` for these; all are safe to call from several threads at once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <stdexcept>
#include <vector>

#include "tilefeed/image.hpp"

namespace tilefeed {

/// A file is missing, unreadable, empty, not a supported image, truncated, damaged or too large.
class DecodeError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct DecodeOptions {
  /// A larger image is refused from its header, before any pixel is allocated. The default is Pillow's limit.
  std::int64_t max_pixels = 178'956'970;
};

/// Upright pixels in packed rows.
struct DecodedImage {
  Size size;
  PixelFormat format = PixelFormat::rgb;  ///< `gray` or `rgb`.
  std::vector<std::uint8_t> pixels;

  /// Valid as long as `pixels` is.
  [[nodiscard]] ImageView view() const { return {.data = pixels.data(), .size = size, .format = format}; }
};

/// Decodes a PNG or a JPEG, recognised by its content, to the pixels of transformers' `load_image`: turned by the
/// orientation tag, with alpha dropped and colour profiles ignored. A gray file stays gray.
/// @throws DecodeError, naming the cause and the path.
DecodedImage decode_image(const std::filesystem::path& path, const DecodeOptions& options = {});
DecodedImage decode_image(std::span<const std::byte> file, const DecodeOptions& options = {});

/// The size that `decode_image` gives. Decodes no pixel, so it does not notice damage among them.
/// @throws DecodeError, naming the cause and the path.
Size read_image_size(const std::filesystem::path& path, const DecodeOptions& options = {});
Size read_image_size(std::span<const std::byte> file, const DecodeOptions& options = {});

}  // namespace tilefeed
