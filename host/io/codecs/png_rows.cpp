#include "io/codecs/png_rows.hpp"

#include <libdeflate.h>
#include <png.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "base/system.hpp"
#include "io/codecs/bytes.hpp"

namespace tilefeed::io {
namespace {

// A pixel is a vector. Lanes beyond its bytes hold rubbish that the next pixel overwrites, so rows need slack.
constexpr std::size_t kSlackBytes = 8;
constexpr std::size_t kSpanBytes = 48;  // A whole number of pixels of any size.
using Bytes = std::uint8_t __attribute__((vector_size(8)));
using Lanes = std::int16_t __attribute__((vector_size(16)));

Lanes load(const std::uint8_t* at) {
  Bytes bytes;
  std::memcpy(&bytes, at, sizeof bytes);
  return __builtin_convertvector(bytes, Lanes);
}

Lanes magnitude(Lanes value) { return value > -value ? value : -value; }

Lanes paeth(Lanes left, Lanes up, Lanes corner) {
  const Lanes from_left = magnitude(up - corner);
  const Lanes from_up = magnitude(left - corner);
  const Lanes from_corner = magnitude((up - corner) + (left - corner));
  const Lanes other = from_up > from_corner ? corner : up;
  return from_left > (from_up < from_corner ? from_up : from_corner) ? other : left;
}

/// Where the pixel on the left repeats the one above it, Paeth predicts the pixel above. Most of a page is like that.
bool paeth_repeats_above(const std::uint8_t* filtered, const std::uint8_t* above, const std::uint8_t* row,
                         int pixel_bytes) {
  constexpr std::array<std::uint8_t, kSpanBytes> kZeros{};
  return std::memcmp(filtered, kZeros.data(), kSpanBytes) == 0 &&
         std::equal(row - pixel_bytes, row, above - pixel_bytes);
}

template <int kFilter>
void add_prediction(const std::uint8_t* filtered, const std::uint8_t* above, PngRows rows, std::uint8_t* row) {
  Lanes left{};
  Lanes corner{};
  for (std::size_t at = 0; at < rows.row_bytes;) {
    const std::size_t end = std::min(at + kSpanBytes, rows.row_bytes);
    if (kFilter == PNG_FILTER_VALUE_PAETH && at != 0 && end - at == kSpanBytes &&
        paeth_repeats_above(filtered + at, above + at, row + at, rows.pixel_bytes)) {
      std::memcpy(row + at, above + at, kSpanBytes);
      left = corner = load(above + end - rows.pixel_bytes);
      at = end;
    }
    for (; at < end; at += rows.pixel_bytes) {
      const Lanes up = load(above + at);
      if constexpr (kFilter == PNG_FILTER_VALUE_AVG) left = (left + up) >> 1;
      if constexpr (kFilter == PNG_FILTER_VALUE_PAETH) left = paeth(left, up, corner);
      left = (left + load(filtered + at)) & 255;
      corner = up;
      const Bytes bytes = __builtin_convertvector(left, Bytes);
      std::memcpy(row + at, &bytes, sizeof bytes);
    }
  }
}

/// `line` is the filter's type, then the filtered bytes.
void unfilter(const std::uint8_t* line, const std::uint8_t* above, PngRows rows, std::uint8_t* row) {
  const std::uint8_t* filtered = line + 1;
  switch (*line) {
    case PNG_FILTER_VALUE_NONE:
      std::memcpy(row, filtered, rows.row_bytes);
      break;
    case PNG_FILTER_VALUE_SUB:
      add_prediction<PNG_FILTER_VALUE_SUB>(filtered, above, rows, row);
      break;
    case PNG_FILTER_VALUE_UP:
      for (std::size_t at = 0; at < rows.row_bytes; ++at) row[at] = filtered[at] + above[at];
      break;
    case PNG_FILTER_VALUE_AVG:
      add_prediction<PNG_FILTER_VALUE_AVG>(filtered, above, rows, row);
      break;
    default:
      add_prediction<PNG_FILTER_VALUE_PAETH>(filtered, above, rows, row);
  }
}

/// Visits the content of each IDAT chunk at the start of `chunks`, however damaged.
template <class Visit>
void for_each_pixel_chunk(std::string_view chunks, const Visit& visit) {
  while (chunks.size() >= kPngHeadBytes && chunks.substr(4, 4) == "IDAT") {
    const std::string_view content = chunks.substr(kPngHeadBytes, png_get_uint_32(unsigned_data(chunks)));
    visit(content);
    chunks.remove_prefix(std::min(kPngHeadBytes + content.size() + kPngCrcBytes, chunks.size()));
  }
}

/// The content of the IDAT chunks, up to one that is cut off or fails its CRC.
std::string join_pixel_chunks(std::string_view chunks) {
  std::string stream;
  stream.reserve(chunks.size());
  while (chunks.size() >= kPngHeadBytes && chunks.substr(4, 4) == "IDAT") {
    const std::uint8_t* chunk = unsigned_data(chunks);
    const std::size_t length = png_get_uint_32(chunk);
    if (chunks.size() < kPngHeadBytes + length + kPngCrcBytes) break;
    if (libdeflate_crc32(0, chunk + 4, 4 + length) != png_get_uint_32(chunk + kPngHeadBytes + length)) break;
    stream += chunks.substr(kPngHeadBytes, length);
    chunks.remove_prefix(kPngHeadBytes + length + kPngCrcBytes);
  }
  return stream;
}

bool inflate(std::string_view stream, std::uint8_t* target, std::size_t bytes) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  return libdeflate_zlib_decompress(inflater.get(), stream.data(), stream.size(), target, bytes, nullptr) ==
         LIBDEFLATE_SUCCESS;
}

}  // namespace

std::size_t pixel_chunk_bytes(std::string_view chunks) {
  std::size_t bytes = 0;
  for_each_pixel_chunk(chunks, [&](std::string_view content) { bytes += content.size(); });
  return bytes;
}

std::optional<std::string> mended_pixel_chunk(std::string_view chunks, std::size_t bytes) {
  std::string stream;
  for_each_pixel_chunk(chunks, [&](std::string_view content) { stream += content; });
  if (std::max(stream.size(), bytes) > INT_MAX / 2) return std::nullopt;  // It would not fit a chunk.
  const auto lines = std::make_unique_for_overwrite<Bytef[]>(bytes);
  z_stream state{.next_in = reinterpret_cast<Bytef*>(stream.data()),
                 .avail_in = static_cast<uInt>(stream.size()),
                 .next_out = lines.get(),
                 .avail_out = static_cast<uInt>(bytes)};
  if (inflateInit(&state) != Z_OK) throw std::bad_alloc();
  const int status = ::inflate(&state, Z_NO_FLUSH);
  inflateEnd(&state);
  if (status < 0 || state.avail_out != 0) return std::nullopt;

  uLongf length = compressBound(bytes);
  std::string chunk = "....IDAT" + std::string(length + kPngCrcBytes, '\0');
  auto* start = reinterpret_cast<Bytef*>(chunk.data());
  if (compress2(start + kPngHeadBytes, &length, lines.get(), bytes, Z_NO_COMPRESSION) != Z_OK) throw std::bad_alloc();
  png_save_uint_32(start, length);
  png_save_uint_32(start + kPngHeadBytes + length, libdeflate_crc32(0, start + 4, 4 + length));
  return chunk.substr(0, kPngHeadBytes + length + kPngCrcBytes);
}

bool read_intact_png_rows(std::string_view chunks, PngRows rows, const PutRow& put) {
  const std::size_t line_bytes = 1 + rows.row_bytes;
  const std::size_t bytes = line_bytes * rows.count;
  const auto lines = std::make_unique_for_overwrite<std::uint8_t[]>(bytes + kSlackBytes);
  detail::prepare_fresh_memory(std::as_writable_bytes(std::span(lines.get(), bytes)));
  std::memset(&lines[bytes], 0, kSlackBytes);
  if (!inflate(join_pixel_chunks(chunks), lines.get(), bytes)) return false;
  for (std::size_t at = 0; at < bytes; at += line_bytes) {
    if (lines[at] >= PNG_FILTER_VALUE_LAST) return false;
  }

  std::vector<std::uint8_t> above(rows.row_bytes + kSlackBytes);
  std::vector<std::uint8_t> row(above.size());
  for (int y = 0; y < rows.count; ++y) {
    unfilter(&lines[y * line_bytes], above.data(), rows, row.data());
    put(y, row.data());
    row.swap(above);
  }
  return true;
}

}  // namespace tilefeed::io
