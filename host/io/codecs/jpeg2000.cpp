// JPEG 2000 through OpenJPEG, as a JP2 file or a bare codestream. Its samples become bytes as in Pillow.
#include <fmt/core.h>
#include <openjpeg.h>

#include <algorithm>
#include <climits>
#include <memory>

#include "io/codec.hpp"
#include "io/codecs/canvas.hpp"

namespace tilefeed::io {
namespace {

/// OpenJPEG's state, whose callbacks point to it.
class Jpeg2000Reader {
 public:
  /// Reads the header.
  explicit Jpeg2000Reader(Source& source)
      : source_(source),
        codec_(opj_create_decompress(source.view(0, 1) == "\xff" ? OPJ_CODEC_J2K : OPJ_CODEC_JP2), opj_destroy_codec) {
    if (!stream_ || !codec_) throw std::bad_alloc();
    opj_stream_set_user_data(stream_.get(), this, nullptr);
    opj_stream_set_user_data_length(stream_.get(), source.size());
    opj_stream_set_read_function(stream_.get(), on_read);
    opj_stream_set_skip_function(stream_.get(), [](OPJ_OFF_T count, void* self) {
      static_cast<Jpeg2000Reader*>(self)->position_ += count;
      return count;
    });
    opj_stream_set_seek_function(stream_.get(), [](OPJ_OFF_T offset, void* self) {
      static_cast<Jpeg2000Reader*>(self)->position_ = offset;
      return OPJ_TRUE;
    });
    opj_set_error_handler(codec_.get(), on_error, this);
    opj_dparameters_t parameters;
    opj_set_default_decoder_parameters(&parameters);
    check(opj_setup_decoder(codec_.get(), &parameters));
    opj_image_t* image = nullptr;
    const OPJ_BOOL status = opj_read_header(stream_.get(), codec_.get(), &image);
    image_.reset(image);
    check(status);
  }
  Jpeg2000Reader(const Jpeg2000Reader&) = delete;
  Jpeg2000Reader& operator=(const Jpeg2000Reader&) = delete;

  [[nodiscard]] const opj_image_t& image() const { return *image_; }
  [[nodiscard]] Size size() const {
    const auto side = [](OPJ_UINT32 length) { return static_cast<int>(std::min<OPJ_UINT32>(length, INT_MAX)); };
    return {side(image_->x1 - image_->x0), side(image_->y1 - image_->y0)};
  }
  void decode() { check(opj_decode(codec_.get(), stream_.get(), image_.get())); }

 private:
  static OPJ_SIZE_T on_read(void* target, OPJ_SIZE_T count, void* self) {
    Jpeg2000Reader& reader = *static_cast<Jpeg2000Reader*>(self);
    const std::size_t got = reader.source_.copy(reader.position_, {static_cast<char*>(target), count});
    reader.position_ += got;
    return got == 0 ? static_cast<OPJ_SIZE_T>(-1) : got;
  }

  static void on_error(const char* message, void* self) {
    auto& first = static_cast<Jpeg2000Reader*>(self)->first_error_;
    const std::string_view text = message;
    if (first[0] == '\0') text.copy(first.data(), std::min(text.find('\n'), first.size() - 1));
  }

  void check(OPJ_BOOL status) const {
    if (status == OPJ_FALSE)
      throw DecodeError(fmt::format("the JPEG 2000 is damaged or truncated ({})", first_error_.data()));
  }

  Source& source_;
  std::uint64_t position_ = 0;
  std::array<char, 200> first_error_{};
  std::unique_ptr<opj_stream_t, decltype(&opj_stream_destroy)> stream_{opj_stream_create(1 << 16, OPJ_TRUE),
                                                                       opj_stream_destroy};
  std::unique_ptr<opj_codec_t, decltype(&opj_destroy_codec)> codec_;
  std::unique_ptr<opj_image_t, decltype(&opj_image_destroy)> image_{nullptr, opj_image_destroy};
};

/// Refuses what Pillow cannot read, or reads as another picture.
void check_components(const opj_image_t& image) {
  const auto refuse = [](const char* kind) {
    throw DecodeError(fmt::format("a JPEG 2000 with {} is not supported", kind));
  };
  if (image.numcomps > 4) refuse("more than four components");
  if (image.color_space == OPJ_CLRSPC_EYCC) refuse("e-YCC colour");
  for (const opj_image_comp_t& each : std::span(image.comps, image.numcomps)) {
    if (each.prec < 1 || each.prec > 16) refuse("more than 16 bits");
    if (each.dx == 1 && each.dy == 1) continue;
    if (image.numcomps < 3 ||
        (image.x0 % each.dx | image.x1 % each.dx | image.y0 % each.dy | image.y1 % each.dy) != 0) {
      refuse("subsampling that does not divide its sides, or of gray,");
    }
  }
}

/// Scales a row of a component to `bits`, and puts it in every `stride`th Sample. As in Pillow, the brightest deep
/// samples round up past the top, and wrap to 0.
template <class Sample>
void read_row(const opj_image_comp_t& component, int y, std::size_t width, std::size_t stride, Sample* target) {
  const int excess = static_cast<int>(component.prec) - 8 * static_cast<int>(sizeof(Sample));
  const unsigned offset =
      (component.sgnd != 0 ? 1U << (component.prec - 1) : 0) + (excess > 0 ? 1U << (excess - 1) : 0);
  const int down = std::max(excess, 0);
  const int up = std::max(-excess, 0);
  const OPJ_INT32* samples = component.data + std::size_t{y / component.dy} * component.w;
  const auto read = [&](auto column_of) {
    for (std::size_t x = 0; x < width; ++x) target[x * stride] = (samples[column_of(x)] + offset) >> down << up;
  };
  if (component.dx == 1) return read([](std::size_t x) { return x; });
  read([step = component.dx](std::size_t x) { return x / step; });
}

/// Pillow's conversion, whose terms have six bits of fraction.
void ycbcr_to_rgb(std::span<std::uint8_t> pixels, std::size_t stride) {
  const auto term = [](double weight, int chroma) {
    return static_cast<int>(weight * (chroma - 128) * 64 + 0.5);
  };  // NOLINT(bugprone-incorrect-roundings)
  for (std::size_t at = 0; at < pixels.size(); at += stride) {
    const int luma = pixels[at];
    const int blue = pixels[at + 1];
    const int red = pixels[at + 2];
    pixels[at] = std::clamp(luma + (term(1.402, red) >> 6), 0, 255);
    pixels[at + 1] = std::clamp(luma + ((term(-0.34414, blue) + term(-0.71414, red)) >> 6), 0, 255);
    pixels[at + 2] = std::clamp(luma + (term(1.772, blue) >> 6), 0, 255);
  }
}

/// Where the file does not say, Pillow takes subsampled colour for YCbCr.
bool is_ycbcr(const opj_image_t& image) {
  if (image.numcomps < 3) return false;
  if (image.color_space != OPJ_CLRSPC_UNKNOWN && image.color_space != OPJ_CLRSPC_UNSPECIFIED)
    return image.color_space == OPJ_CLRSPC_SYCC;
  const auto is_subsampled = [&](int index) { return image.comps[index].dx != 1 || image.comps[index].dy != 1; };
  return !is_subsampled(0) && (is_subsampled(1) || is_subsampled(2));
}

std::vector<Header> read_jpeg2000_headers(Source& source, const ReadOptions& /*options*/) {
  const Jpeg2000Reader reader(source);
  check_components(reader.image());
  return {{.size = reader.size()}};
}

DecodedImage read_jpeg2000_pixels(Source& source, const Header& header, const ReadOptions& options) {
  Jpeg2000Reader reader(source);
  expect_size(header, reader.size());
  reader.decode();
  const opj_image_t& image = reader.image();
  check_components(image);
  const std::size_t count = image.numcomps;
  if (std::ranges::any_of(std::span(image.comps, count), [](const auto& each) { return each.data == nullptr; })) {
    throw DecodeError("the JPEG 2000 is truncated (it ends before its first pixel)");
  }

  const std::size_t width = header.size.width;
  Canvas canvas(header.size, count < 3 ? 1 : 3, options);
  std::vector<std::uint16_t> gray16(count == 1 && image.comps[0].prec > 8 ? width : 0);
  std::vector<std::uint8_t> with_extra(count % 2 == 0 ? count * width : 0);
  for (int y = 0; y < header.size.height; ++y) {
    if (!gray16.empty()) {
      read_row(image.comps[0], y, width, 1, gray16.data());
      std::ranges::transform(gray16, canvas.row(y), [&](unsigned sample) { return canvas.narrow_gray16(sample); });
      continue;
    }
    std::uint8_t* row = with_extra.empty() ? canvas.row(y) : with_extra.data();
    for (std::size_t index = 0; index < count; ++index) read_row(image.comps[index], y, width, count, row + index);
    if (is_ycbcr(image)) ycbcr_to_rgb({row, count * width}, count);
    if (count == 4 && image.color_space == OPJ_CLRSPC_CMYK) {
      cmyk_to_rgb(row, width, canvas.row(y));
    } else if (!with_extra.empty()) {
      canvas.put_with_alpha(y, row);
    }
  }
  return canvas.finish();
}

}  // namespace

const Codec kJpeg2000{.read_headers = read_jpeg2000_headers, .read_pixels = read_jpeg2000_pixels};

}  // namespace tilefeed::io
