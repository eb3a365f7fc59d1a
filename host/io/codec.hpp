// What a file format provides. A new one is a file in codecs/ and a row in codecs/formats.cpp.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/codecs/source.hpp"
#include "tilefeed/decode.hpp"

namespace tilefeed::io {

struct Header {
  Size size;                   ///< As stored, before turning.
  int orientation = 1;         ///< EXIF's numbering; anything but 2 to 8 is upright.
  std::uint64_t position = 0;  ///< How the codec finds the page again.
  double dpi = 0;              ///< The resolution that a PDF's renderer is asked for.
  std::string error;           ///< Why this page alone cannot be read.
  std::string damage;          ///< What is wrong with a page that can be read all the same.
};

/// Gives memory for a page's pixels, which the caller of the decoder owns.
using Allocate = std::function<std::uint8_t*(std::size_t bytes)>;

/// What a caller may ask of one page beyond its DecodeOptions.
struct PageRequest {
  Allocate allocate{};  ///< If it is set, the pixels go there, and `DecodedImage::pixels` stays empty.
  /// Turns every pixel of a PNG's or GIF's one transparent colour white, as transformers' `convert_to_rgb` does.
  bool whiten_key = false;
  /// How many of the pages after this one the same thread will decode next, if that is known.
  std::optional<int> following{};
};

struct ReadOptions : DecodeOptions, PageRequest {
  const PdfOptions* pdf = nullptr;
  std::uint64_t file_id = 0;                    ///< No other file that this process opens has the same.
  std::vector<std::uint8_t>* alphas = nullptr;  ///< If it is set, it gets the alpha of each pixel.
  std::span<const Header> upcoming;             ///< Those of the `following` pages that are within the limits.
};

/// Both functions throw DecodeError with the cause but no path.
struct Codec {
  /// One for each page, and at least one.
  std::vector<Header> (*read_headers)(Source& source, const ReadOptions& options);
  /// The pixels as stored. Called only once the header's size has passed the limits.
  DecodedImage (*read_pixels)(Source& source, const Header& header, const ReadOptions& options);
};

extern const Codec kAvif;
extern const Codec kBmp;
extern const Codec kGif;
extern const Codec kHeic;
extern const Codec kJpeg;
extern const Codec kJpeg2000;
extern const Codec kPdf;
extern const Codec kPng;
extern const Codec kPnm;
extern const Codec kTiff;
extern const Codec kWebp;

inline constexpr std::size_t kMagicBytes = 1024;

/// The codec for a file, from its first `kMagicBytes`. Names the format if it is not supported.
const Codec& codec_for(std::string_view head);

/// For a codec that reads the size again with the pixels, and before it allocates them.
inline void expect_size(const Header& header, Size size) {
  if (size != header.size) throw DecodeError("the file has changed since it was opened");
}

/// Refuses a file before its pixels are allocated if `stored_bytes` cannot expand to `needed`, when the format's best
/// compression gives `most_per_byte` of those for each.
void expect_enough_data(std::string_view format, std::uint64_t needed, std::uint64_t stored_bytes,
                        std::uint64_t most_per_byte);

inline constexpr std::uint64_t kMostDeflatedPerByte = 1032;  // 258 bytes from two bits.
inline constexpr std::uint64_t kMostLzwPerByte = 2731;       // 4096 bytes from twelve bits.

}  // namespace tilefeed::io
