#include "tilefeed/decode.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <string>
#include <system_error>

#include "io/codec.hpp"
#include "io/file.hpp"
#include "io/orientation.hpp"

namespace tilefeed {
namespace {

using namespace std::string_view_literals;

struct Format {
  std::string_view name;
  std::string_view magic;
  std::size_t magic_offset = 0;
  const io::Codec* codec = nullptr;  ///< None for a format that is known only to be refused by name.
};

constexpr std::array kFormats{
    Format{"PNG", "\x89PNG\r\n\x1a\n", 0, &io::kPng},
    Format{"JPEG", "\xff\xd8\xff", 0, &io::kJpeg},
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
constexpr std::size_t kMagicBytes = 16;

const io::Codec& codec_for(std::string_view file) {
  if (file.empty()) throw DecodeError("the file is empty");
  for (const Format& format : kFormats) {
    if (!file.substr(std::min(format.magic_offset, file.size())).starts_with(format.magic)) continue;
    if (format.codec != nullptr) return *format.codec;
    throw DecodeError(fmt::format("{} is not supported; convert it to PNG or JPEG", format.name));
  }
  throw DecodeError("not an image that tilefeed reads; the content is neither PNG nor JPEG");
}

io::Header checked_header(const io::Codec& codec, std::string_view file, const DecodeOptions& options) {
  const io::Header header = codec.read_header(file);
  const auto [width, height] = header.size;
  if (std::int64_t{width} * height > options.max_pixels || std::max(width, height) > kMaxSide) {
    throw DecodeError(fmt::format("{}x{} is too large; the limit is {} pixels, and {} a side", width, height,
                                  options.max_pixels, kMaxSide));
  }
  return header;
}

DecodedImage decode(std::string_view file, const DecodeOptions& options) {
  const io::Codec& codec = codec_for(file);
  const io::Header header = checked_header(codec, file, options);
  return io::turn_upright(codec.read_pixels(file), header.orientation);
}

Size measure(std::string_view file, const DecodeOptions& options) {
  const io::Header header = checked_header(codec_for(file), file, options);
  return io::upright_size(header.size, header.orientation);
}

[[noreturn]] void throw_errno() { throw DecodeError(std::generic_category().message(errno)); }

std::string read_image_file(const std::filesystem::path& path) {
  constexpr std::size_t kStepBytes = 1 << 18;
  const io::File file(std::fopen(path.c_str(), "rbe"));
  if (!file) throw_errno();
  std::string bytes;
  const auto read_more = [&](std::size_t count) {
    const std::size_t start = bytes.size();
    bytes.resize(start + count);
    bytes.resize(start + std::fread(&bytes[start], 1, count, file.get()));
    if (std::ferror(file.get()) != 0) throw_errno();
  };
  read_more(kMagicBytes);
  codec_for(bytes);  // Refuses a video or a disk image before the rest of it is read.
  while (std::feof(file.get()) == 0) read_more(kStepBytes);
  return bytes;
}

template <class Reader>
auto from_path(Reader reader, const std::filesystem::path& path, const DecodeOptions& options) {
  try {
    return reader(read_image_file(path), options);
  } catch (const DecodeError& error) {
    throw DecodeError(fmt::format("{}: {}", path.string(), error.what()));
  }
}

std::string_view as_chars(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace

DecodedImage decode_image(const std::filesystem::path& path, const DecodeOptions& options) {
  return from_path(decode, path, options);
}

DecodedImage decode_image(std::span<const std::byte> file, const DecodeOptions& options) {
  return decode(as_chars(file), options);
}

Size read_image_size(const std::filesystem::path& path, const DecodeOptions& options) {
  return from_path(measure, path, options);
}

Size read_image_size(std::span<const std::byte> file, const DecodeOptions& options) {
  return measure(as_chars(file), options);
}

}  // namespace tilefeed
