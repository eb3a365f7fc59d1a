#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "io/codec.hpp"

namespace tilefeed::io {
namespace {

using namespace std::string_view_literals;

struct Format {
  std::string_view name;
  std::string_view magic;
  std::size_t magic_offset = 0;
  const Codec* codec = nullptr;  ///< None for a format that is known only to be refused by name.
};

constexpr std::array kFormats{
    Format{"PNG", "\x89PNG\r\n\x1a\n", 0, &kPng},
    Format{"JPEG", "\xff\xd8\xff", 0, &kJpeg},
    Format{"WebP", "WEBP", 8},
    Format{"TIFF", "II*\0"sv},
    Format{"TIFF", "MM\0*"sv},
    Format{"GIF", "GIF8"},
    Format{"BMP", "BM"},
    Format{"PDF", "%PDF-"},
    Format{"HEIC", "ftyphei", 4},
    Format{"AVIF", "ftypavi", 4},
    Format{"JPEG 2000", "jP  \r\n", 4},
};

}  // namespace

const Codec& codec_for(std::string_view file) {
  if (file.empty()) throw DecodeError("the file is empty");
  for (const Format& format : kFormats) {
    if (!file.substr(std::min(format.magic_offset, file.size())).starts_with(format.magic)) continue;
    if (format.codec != nullptr) return *format.codec;
    throw DecodeError(fmt::format("{} is not supported; convert it to PNG or JPEG", format.name));
  }
  throw DecodeError("not an image that tilefeed reads; the content is neither PNG nor JPEG");
}

}  // namespace tilefeed::io
