// Recognises a file by its first bytes.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "io/codec.hpp"

namespace tilefeed::io {
namespace {

using namespace std::string_view_literals;

struct Format {
  std::string_view name;
  std::string_view magic;        ///< `?` stands for any byte.
  const Codec* codec = nullptr;  ///< None for a format that is known only to be refused by name.
  std::string_view library{};    ///< What a build needs for the codec, if that is optional.
};

// The build leaves out each of these codecs whose library it does not find.
#ifdef TILEFEED_AVIF
constexpr const Codec* kAvifIfBuilt = &kAvif;
#else
constexpr const Codec* kAvifIfBuilt = nullptr;
#endif
#ifdef TILEFEED_HEIC
constexpr const Codec* kHeicIfBuilt = &kHeic;
#else
constexpr const Codec* kHeicIfBuilt = nullptr;
#endif
#ifdef TILEFEED_JPEG2000
constexpr const Codec* kJpeg2000IfBuilt = &kJpeg2000;
#else
constexpr const Codec* kJpeg2000IfBuilt = nullptr;
#endif

constexpr std::array kFormats{
    Format{"PNG", "\x89PNG\r\n\x1a\n", &kPng},
    Format{"JPEG", "\xff\xd8\xff", &kJpeg},
    Format{"WebP", "RIFF????WEBP", &kWebp},
    Format{"TIFF", "II*\0"sv, &kTiff},
    Format{"TIFF", "MM\0*"sv, &kTiff},
    Format{"TIFF", "II+\0"sv, &kTiff},
    Format{"TIFF", "MM\0+"sv, &kTiff},
    Format{"GIF", "GIF8?a", &kGif},
    Format{"BMP", "BM?????????????\0\0\0"sv, &kBmp},
    Format{"PDF", "%PDF-", &kPdf},
    Format{"AVIF", "????ftypavi", kAvifIfBuilt, "libavif"},
    Format{"AVIF", "????ftypm?f1????avi", kAvifIfBuilt, "libavif"},
    Format{"AVIF", "????ftypm?f1????????avi", kAvifIfBuilt, "libavif"},
    Format{"HEIC", "????ftyphe", kHeicIfBuilt, "libheif"},
    Format{"HEIC", "????ftypm?f1", kHeicIfBuilt, "libheif"},
    Format{"MP4 or QuickTime video", "????ftyp"},
    Format{"JPEG 2000", "????jP  \r\n", kJpeg2000IfBuilt, "OpenJPEG"},
    Format{"JPEG 2000", "\xff\x4f\xff\x51", kJpeg2000IfBuilt, "OpenJPEG"},
    Format{"JPEG XL", "????JXL \r\n"},
    Format{"JPEG XL", "\xff\x0a"},
    Format{"JPEG XR", "II\xbc"},
    Format{"Photoshop's PSD", "8BPS"},
    Format{"DjVu", "AT&TFORM"},
    Format{"PostScript", "%!PS"},
    Format{"PAM", "P7\n"},
    Format{"Floating-point PFM", "Pf\n"},
    Format{"Floating-point PFM", "PF\n"},
    Format{"A ZIP archive or an office document", "PK\3\4"},
};

bool agree(std::string_view head, std::string_view magic) {
  return std::ranges::equal(head.substr(0, magic.size()), magic.substr(0, head.size()),
                            [](char byte, char wanted) { return wanted == '?' || byte == wanted; });
}

bool is_pnm(std::string_view head) {
  return head.size() >= 3 && head[0] == 'P' && head[1] >= '1' && head[1] <= '6' &&
         std::isspace(static_cast<unsigned char>(head[2])) != 0;
}

}  // namespace

const Codec& codec_for(std::string_view head) {
  if (head.empty()) throw DecodeError("the file is empty");
  if (is_pnm(head)) return kPnm;
  for (const Format& format : kFormats) {
    if (!agree(head, format.magic)) continue;
    if (head.size() < format.magic.size()) {
      if (format.codec == nullptr || !format.library.empty()) continue;  // Their signatures start with any bytes.
      throw DecodeError(fmt::format("the {} is truncated (it ends in its signature)", format.name));
    }
    if (format.codec != nullptr) return *format.codec;
    const std::string why = format.library.empty() ? "" : fmt::format(" by this build, which lacks {}", format.library);
    throw DecodeError(fmt::format("{} is not supported{}; convert it to PNG, JPEG or PDF", format.name, why));
  }

  std::string text(head);
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  const auto has = [&](std::string_view word) { return text.find(word) != std::string::npos; };
  if (has("%pdf-")) return kPdf;  // Readers allow a mail or HTTP header in front.
  if (has("<!doctype html") || has("<html")) throw DecodeError("not an image but an HTML page; did a download fail?");
  if (has("<svg")) throw DecodeError("SVG is not supported; convert it to PNG or PDF");
  if (text.starts_with("version https://git-lfs")) {
    throw DecodeError("not an image but a Git LFS pointer; `git lfs pull` fetches the file");
  }
  throw DecodeError(
      "not an image that tilefeed reads; it reads JPEG, PNG, WebP, TIFF, BMP, GIF, PNM, AVIF, HEIC, JPEG 2000 and PDF");
}

void expect_enough_data(std::string_view format, std::uint64_t needed, std::uint64_t stored_bytes,
                        std::uint64_t most_per_byte) {
  if (needed / most_per_byte <= stored_bytes) return;
  throw DecodeError(
      fmt::format("the {} is truncated (its {} bytes of data cannot hold an image of its size)", format, stored_bytes));
}

}  // namespace tilefeed::io
