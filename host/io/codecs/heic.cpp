// HEIC through libheif, as pillow-heif reads it: the primary image, which libheif crops and turns upright.
// Distributions link libheif to x265, which is under the GPL. So it is not linked, but loaded for the first HEIC file.
#include <dlfcn.h>
#include <fmt/core.h>
#include <libheif/heif.h>

#include <cstring>
#include <memory>

#include "io/codec.hpp"
#include "io/codecs/canvas.hpp"
#include "io/locations.hpp"

namespace tilefeed::io {
namespace {

constexpr const char* kHowToGetIt =
    "`pip install pillow-heif` gives it to Python and to pip's tilefeed command, and elsewhere TILEFEED_HEIF names the "
    "library";
/// The oldest that is known to round, and to assemble a phone's tiles, as pillow-heif's does.
constexpr std::uint32_t kExactVersion = 0x01'17'00'00;

void* load_library() {
  void* library = dlopen(chosen_library("TILEFEED_HEIF", locations().heif_library).c_str(), RTLD_LAZY);
  if (library == nullptr) throw DecodeError(fmt::format("reading HEIC needs libheif ({}); {}", dlerror(), kHowToGetIt));
  // This loads the plugins, where the decoders are such.
  if (void* init = dlsym(library, "heif_init")) reinterpret_cast<heif_error (*)(void*)>(init)(nullptr);
  return library;
}

template <class Function>
Function* find(const char* name) {
  static void* const library = load_library();
  void* function = dlsym(library, name);
  if (function == nullptr) throw DecodeError(fmt::format("this libheif is too old, since it lacks {}", name));
  return reinterpret_cast<Function*>(function);
}

#define TILEFEED_HEIF(name) find<decltype(heif_##name)>("heif_" #name)

void check_heif(const heif_error& error) {
  if (error.code == heif_error_Ok) return;
  const char* cause = error.subcode == heif_suberror_End_of_data     ? "truncated"
                      : error.code == heif_error_Unsupported_feature ? "of a kind that is not supported"
                                                                     : "damaged";
  throw DecodeError(fmt::format("the HEIC is {} ({})", cause, error.message));
}

template <class Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;
template <class Object>
using OwnedConst = std::unique_ptr<Object, void (*)(const Object*)>;

/// `file` must outlive it.
struct Primary {
  Owned<heif_context> context{TILEFEED_HEIF(context_alloc)(), TILEFEED_HEIF(context_free)};
  OwnedConst<heif_image_handle> handle{nullptr, TILEFEED_HEIF(image_handle_release)};

  explicit Primary(std::string_view file) {
    check_heif(TILEFEED_HEIF(context_read_from_memory_without_copy)(context.get(), file.data(), file.size(), nullptr));
    heif_image_handle* found = nullptr;
    check_heif(TILEFEED_HEIF(context_get_primary_image_handle)(context.get(), &found));
    handle.reset(found);
  }

  [[nodiscard]] Size size() const {
    return {TILEFEED_HEIF(image_handle_get_width)(handle.get()), TILEFEED_HEIF(image_handle_get_height)(handle.get())};
  }
};

std::vector<Header> read_heic_headers(Source& source, const ReadOptions& /*options*/) {
  return {{.size = Primary(source.whole()).size()}};
}

DecodedImage read_heic_pixels(Source& source, const Header& header, const ReadOptions& options) {
  const Primary primary(source.whole());
  expect_size(header, primary.size());
  const bool has_alpha = TILEFEED_HEIF(image_handle_has_alpha_channel)(primary.handle.get()) != 0;
  if (has_alpha && TILEFEED_HEIF(image_handle_is_premultiplied_alpha)(primary.handle.get()) != 0) {
    throw DecodeError("a HEIC with premultiplied alpha is not supported");
  }
  const Owned<heif_decoding_options> settings(TILEFEED_HEIF(decoding_options_alloc)(),
                                              TILEFEED_HEIF(decoding_options_free));
  settings->convert_hdr_to_8bit = 1;
  heif_image* decoded = nullptr;
  check_heif(TILEFEED_HEIF(decode_image)(primary.handle.get(), &decoded, heif_colorspace_RGB,
                                         has_alpha ? heif_chroma_interleaved_RGBA : heif_chroma_interleaved_RGB,
                                         settings.get()));
  const OwnedConst<heif_image> image(decoded, TILEFEED_HEIF(image_release));
  const Size size{TILEFEED_HEIF(image_get_width)(decoded, heif_channel_interleaved),
                  TILEFEED_HEIF(image_get_height)(decoded, heif_channel_interleaved)};
  if (size != header.size) throw DecodeError("the HEIC is damaged (its picture is not of the size that it states)");

  int stride = 0;
  const std::uint8_t* row = TILEFEED_HEIF(image_get_plane_readonly)(decoded, heif_channel_interleaved, &stride);
  Canvas canvas(size, 3, options);
  for (int y = 0; y < size.height; ++y, row += stride) {
    if (has_alpha) {
      canvas.put_with_alpha(y, row);
    } else {
      std::memcpy(canvas.row(y), row, canvas.row_bytes());
    }
  }
  DecodedImage page = canvas.finish();
  if (TILEFEED_HEIF(get_version_number)() < kExactVersion) {
    page.warnings.push_back({DecodeWarning::Kind::inexact,
                             fmt::format("libheif {} may give other pixels than 1.23, which is the reference's; {}",
                                         TILEFEED_HEIF(get_version)(), kHowToGetIt)});
  }
  return page;
}

}  // namespace

const Codec kHeic{.read_headers = read_heic_headers, .read_pixels = read_heic_pixels};

}  // namespace tilefeed::io
