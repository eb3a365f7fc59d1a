// JPEG through libjpeg-turbo, whose defaults (slow integer DCT, fancy upsampling) are what Pillow uses.
#include <algorithm>
#include <cstdio>  // jpeglib.h needs FILE and size_t first.

// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "io/codec.hpp"
#include "io/codecs/canvas.hpp"
#include "io/codecs/error_trap.hpp"
#include "io/orientation.hpp"

#ifndef LIBJPEG_TURBO_VERSION
#error "tilefeed needs libjpeg-turbo: the pixels of other JPEG libraries differ from Pillow's"
#endif

namespace tilefeed::io {
namespace {

constexpr std::string_view kXmpPrefix{"http://ns.adobe.com/xap/1.0/\0", 29};

/// Encoders write about ten scans. Each costs a pass over the image, however few bytes it takes in the file.
constexpr int kMaxScans = 500;

/// What libjpeg's callbacks reach through `client_data`.
struct Client {
  ErrorTrap trap;
  std::array<char, 1 << 16> exif{};  ///< The EXIF segments joined together, up to the length that libexif reads.
  std::size_t exif_bytes = 0;
  std::string_view xmp;
  std::string_view file;
  std::array<char, JMSG_LENGTH_MAX> damage{};  ///< The first warning that tells of wrong pixels.
};

ErrorTrap& trap_of(j_common_ptr info) { return static_cast<Client*>(info->client_data)->trap; }

[[noreturn]] void on_error(j_common_ptr info) {
  std::array<char, JMSG_LENGTH_MAX> detail{};
  info->err->format_message(info, detail.data());
  switch (info->err->msg_code) {
    case JWRN_JPEG_EOF:
      trap_of(info).fail("the JPEG is truncated", detail.data());
    case JERR_BAD_PRECISION:
    case JERR_SOF_UNSUPPORTED:
    case JERR_CONVERSION_NOTIMPL:
      trap_of(info).fail("this kind of JPEG is not supported", detail.data());
    case JERR_IMAGE_TOO_BIG:
    case JERR_OUT_OF_MEMORY:
      trap_of(info).fail("the JPEG is too large", detail.data());
    default:
      trap_of(info).fail("the JPEG is damaged", detail.data());
  }
}

/// Some cameras pad a scan with one repeated byte. Other bytes left over mean that the decoder lost its place.
bool skipped_only_padding(const jpeg_decompress_struct& info, std::string_view file) {
  if (info.input_scan_number == 0) return true;
  const std::string_view read = file.substr(0, file.size() - info.src->bytes_in_buffer);
  const std::size_t count = std::min<std::size_t>(info.err->msg_parm.i[0], read.size());
  const std::string_view skipped = read.substr(read.size() - count);
  return skipped.empty() || skipped.find_first_not_of(skipped.back()) == std::string_view::npos;
}

/// To libjpeg a cut-off file is only a warning. Pillow refuses that, and reads on after any other.
void on_message(j_common_ptr info, int /*level*/) {
  Client& client = *static_cast<Client*>(info->client_data);
  switch (info->err->msg_code) {
    case JWRN_JPEG_EOF:
      on_error(info);
    case JWRN_EXTRANEOUS_DATA:
      if (skipped_only_padding(*reinterpret_cast<j_decompress_ptr>(info), client.file)) break;
      [[fallthrough]];
    case JWRN_ARITH_BAD_CODE:
    case JWRN_BOGUS_PROGRESSION:
    case JWRN_HIT_MARKER:
    case JWRN_HUFF_BAD_CODE:
    case JWRN_MUST_RESYNC:
      if (client.damage[0] == '\0') info->err->format_message(info, client.damage.data());
      break;
    default:
      break;
  }
}

void on_progress(j_common_ptr info) {
  if (reinterpret_cast<j_decompress_ptr>(info)->input_scan_number > kMaxScans) {
    trap_of(info).fail("the JPEG is damaged", "it has too many scans");
  }
}

/// Reads a segment in place. `jpeg_save_markers` takes time quadratic in their number.
boolean on_app1(j_decompress_ptr info) {
  Client& client = *static_cast<Client*>(info->client_data);
  jpeg_source_mgr& source = *info->src;
  const JOCTET* bytes = source.next_input_byte;
  const std::size_t length = source.bytes_in_buffer < 2 ? 2 : std::max(bytes[0] << 8 | bytes[1], 2);
  if (length > source.bytes_in_buffer) client.trap.fail("the JPEG is truncated", "it ends in its metadata");
  source.next_input_byte += length;
  source.bytes_in_buffer -= length;

  const std::string_view segment(reinterpret_cast<const char*>(bytes) + 2, length - 2);
  if (segment.starts_with(kXmpPrefix)) client.xmp = segment;
  if (segment.starts_with(kExifPrefix)) {
    client.exif_bytes += segment.copy(client.exif.data() + client.exif_bytes, client.exif.size() - client.exif_bytes,
                                      kExifPrefix.size());
  }
  return TRUE;
}

/// libjpeg's state, which points into itself.
struct Decompressor : Client {
  jpeg_error_mgr errors{};
  jpeg_progress_mgr progress{.progress_monitor = on_progress};
  jpeg_decompress_struct info{};

  Decompressor() = default;
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  ~Decompressor() { jpeg_destroy_decompress(&info); }

  /// Reads up to the first scan, and gives the size.
  Size open(std::string_view bytes) {
    file = bytes;
    info.err = jpeg_std_error(&errors);
    errors.error_exit = on_error;
    errors.emit_message = on_message;
    info.client_data = static_cast<Client*>(this);
    trap.run([&] {
      jpeg_create_decompress(&info);
      info.progress = &progress;
      jpeg_mem_src(&info, reinterpret_cast<const unsigned char*>(file.data()), file.size());
      jpeg_set_marker_processor(&info, JPEG_APP0 + 1, on_app1);
      jpeg_read_header(&info, TRUE);
    });
    return {.width = static_cast<int>(info.image_width), .height = static_cast<int>(info.image_height)};
  }
};

std::vector<Header> read_jpeg_headers(Source& source, const ReadOptions& /*options*/) {
  // Metadata of any length precedes the size, so this tries ever longer prefixes of the file.
  for (std::uint64_t bytes = 1 << 14;; bytes *= 8) {
    const std::string_view beginning = source.view(0, bytes);
    try {
      Decompressor jpeg;
      const Size size = jpeg.open(beginning);
      return {{.size = size, .orientation = find_orientation({jpeg.exif.data(), jpeg.exif_bytes}, jpeg.xmp)}};
    } catch (const DecodeError&) {
      if (bytes >= source.size()) throw;
    }
  }
}

/// Pillow takes all four components as inverted, which is how Adobe writes them.
void inverted_cmyk_to_rgb(std::span<const std::uint8_t> cmyk, std::uint8_t* rgb) {
  for (std::size_t at = 0; at < cmyk.size(); at += 4) {
    for (int channel = 0; channel < 3; ++channel) *rgb++ = (cmyk[at + channel] * cmyk[at + 3] + 127) / 255;
  }
}

DecodedImage read_jpeg_pixels(Source& source, const Header& header, const ReadOptions& options) {
  Decompressor jpeg;
  expect_size(header, jpeg.open(source.whole()));
  jpeg_decompress_struct& info = jpeg.info;
  const bool gray = info.num_components == 1;
  const bool cmyk = info.num_components == 4;
  if (!gray) info.out_color_space = cmyk ? JCS_CMYK : JCS_RGB;

  // Every block takes a bit at least, unless it is coded arithmetically.
  const std::uint64_t blocks = std::uint64_t{info.comp_info[0].width_in_blocks} * info.comp_info[0].height_in_blocks;
  if (info.arith_code == FALSE) expect_enough_data("JPEG", blocks, source.size(), 8);
  Canvas canvas(header.size, gray ? 1 : 3, options);
  std::vector<std::uint8_t> cmyk_row(cmyk ? std::size_t{4} * info.image_width : 0);
  jpeg.trap.run([&] {
    jpeg_start_decompress(&info);
    while (info.output_scanline < info.output_height) {
      std::uint8_t* row = canvas.row(static_cast<int>(info.output_scanline));
      JSAMPROW target = cmyk ? cmyk_row.data() : row;
      jpeg_read_scanlines(&info, &target, 1);
      if (cmyk) inverted_cmyk_to_rgb(cmyk_row, row);
    }
  });
  try {
    jpeg.trap.run([&] { jpeg_finish_decompress(&info); });
    canvas.note_damage(jpeg.damage.data());
  } catch (const DecodeError&) {  // Every row has been read, and Pillow asks for no more.
    canvas.note_damage(jpeg.damage.data());
    canvas.note_damage("it does not end with a JPEG's end marker");
  }
  return canvas.finish();
}

}  // namespace

const Codec kJpeg{.read_headers = read_jpeg_headers, .read_pixels = read_jpeg_pixels};

}  // namespace tilefeed::io
