// GIF through giflib: the first frame on its screen.
#include <fmt/core.h>
#include <gif_lib.h>

#include <algorithm>
#include <exception>
#include <memory>

#include "io/codec.hpp"
#include "io/codecs/bytes.hpp"
#include "io/codecs/canvas.hpp"
#include "io/codecs/gif_lzw.hpp"

namespace tilefeed::io {
namespace {

[[noreturn]] void fail_truncated() { throw DecodeError("the GIF is truncated (it ends before its last pixel)"); }

/// Holds giflib's state, which points back to this object.
class Reader {
 public:
  explicit Reader(Source& source) : source_(source) {}
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() { DGifCloseFile(gif_, nullptr); }

  /// Reads up to the first frame's pixels, and gives the size. Pillow widens a screen that the frame overhangs.
  Size open() {
    int error = 0;
    gif_ = DGifOpen(this, on_read, &error);
    if (gif_ == nullptr) fail(error);
    for (GifRecordType record = UNDEFINED_RECORD_TYPE; record != IMAGE_DESC_RECORD_TYPE;) {
      // Like Pillow, this skips stray bytes between the records.
      if (DGifGetRecordType(gif_, &record) == GIF_ERROR && gif_->Error != D_GIF_ERR_WRONG_RECORD) fail(gif_->Error);
      if (record == TERMINATE_RECORD_TYPE) fail(D_GIF_ERR_NO_IMAG_DSCR);
      if (record == EXTENSION_RECORD_TYPE) read_extension();
    }
    check(DGifGetImageDesc(gif_));
    if (frame().Width < 1 || frame().Height < 1) fail(D_GIF_ERR_IMAGE_DEFECT);
    return {.width = std::max(gif_->SWidth, frame().Left + frame().Width),
            .height = std::max(gif_->SHeight, frame().Top + frame().Height)};
  }

  [[nodiscard]] const GifImageDesc& frame() const { return gif_->Image; }

  /// The palette index that fills the screen around the frame.
  [[nodiscard]] std::uint8_t backdrop() const { return std::max(clear_index_, 0); }

  [[nodiscard]] Palette palette() const {
    const ColorMapObject* map = frame().ColorMap != nullptr ? frame().ColorMap : gif_->SColorMap;
    Palette palette;
    bool identity = true;
    for (int index = 0; map != nullptr && index < map->ColorCount; ++index) {
      const auto [red, green, blue] = map->Colors[index];
      palette.colors[index] = {.red = red, .green = green, .blue = blue};
      identity = identity && red == index && green == index && blue == index;
    }
    if (identity) palette = gray_ramp(8);  // Pillow then takes an index as a gray, also beyond the map.
    if (clear_index_ != NO_TRANSPARENT_COLOR) palette.colors[clear_index_].alpha = 0;
    return palette;
  }

  [[nodiscard]] std::optional<Color> key() const {
    return clear_index_ == NO_TRANSPARENT_COLOR ? std::nullopt : std::optional(palette().colors[clear_index_]);
  }

  /// The frame's indices, in the order in which its rows are stored. giflib has read the size of the codes last.
  std::unique_ptr<std::uint8_t[]> read_indices() {
    const int index_bits = *unsigned_data(source_.view(position_ - 1, 1));
    std::string codes;
    for (std::string_view rest = source_.view(position_, source_.size()); !rest.empty() && rest[0] != 0;) {
      const std::string_view block = rest.substr(1, *unsigned_data(rest));
      codes += block;
      rest.remove_prefix(1 + block.size());
    }
    const std::size_t count = std::size_t{1} * frame().Width * frame().Height;
    expect_enough_data("GIF", count, codes.size(), kMostLzwPerByte);
    auto indices = std::make_unique_for_overwrite<std::uint8_t[]>(count + kLzwSlackBytes);
    if (!expand_lzw(codes, index_bits, {indices.get(), count + kLzwSlackBytes})) fail_truncated();
    return indices;
  }

 private:
  void read_extension() {
    int code = 0;
    GifByteType* block = nullptr;
    check(DGifGetExtension(gif_, &code, &block));
    GraphicsControlBlock control{};
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
        DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK) {
      clear_index_ = control.TransparentColor;
    }
    while (block != nullptr) check(DGifGetExtensionNext(gif_, &block));
  }

  static int on_read(GifFileType* gif, GifByteType* target, int count) noexcept {
    Reader& reader = *static_cast<Reader*>(gif->UserData);
    try {
      const std::string_view bytes = reader.source_.view(reader.position_, count);
      reader.position_ += bytes.copy(reinterpret_cast<char*>(target), count);
      if (std::ssize(bytes) == count) return count;
      fail_truncated();
    } catch (...) {
      reader.read_error_ = std::current_exception();
      return 0;
    }
  }

  void check(int status) const {
    if (status == GIF_ERROR) fail(gif_->Error);
  }

  [[noreturn]] void fail(int error) const {
    if (read_error_) std::rethrow_exception(read_error_);
    // With every read done, this is giflib's error for a code size that the standard does not allow.
    if (error == D_GIF_ERR_READ_FAILED) throw DecodeError("a GIF with codes of more than 8 bits is not supported");
    const char* detail = GifErrorString(error);
    throw DecodeError(fmt::format("the GIF is damaged ({})", detail != nullptr ? detail : "its pixels make no sense"));
  }

  Source& source_;
  std::uint64_t position_ = 0;
  std::exception_ptr read_error_;
  GifFileType* gif_ = nullptr;
  int clear_index_ = NO_TRANSPARENT_COLOR;
};

struct Pass {
  int first_row = 0;
  int stride = 1;
};

std::vector<Header> read_headers(Source& source, const ReadOptions& /*options*/) {
  return {{.size = Reader(source).open()}};
}

DecodedImage read_pixels(Source& source, const Header& header, const ReadOptions& options) {
  Reader reader(source);
  expect_size(header, reader.open());
  const GifImageDesc& frame = reader.frame();
  const auto stored = reader.read_indices();
  Canvas canvas(header.size, reader.palette(), options);
  if (const std::optional<Color> key = reader.key()) canvas.set_key(*key, *key);
  std::vector<std::uint8_t> indices(header.size.width, reader.backdrop());
  for (int y = 0; y < header.size.height; ++y) {
    if (y < frame.Top || y >= frame.Top + frame.Height) canvas.put_indices(y, indices.data());
  }
  const auto passes = frame.Interlace ? std::vector<Pass>{{0, 8}, {4, 8}, {2, 4}, {1, 2}} : std::vector<Pass>(1);
  const std::uint8_t* row = stored.get();
  for (const Pass pass : passes) {
    for (int y = pass.first_row; y < frame.Height; y += pass.stride, row += frame.Width) {
      std::copy_n(row, frame.Width, &indices[frame.Left]);
      canvas.put_indices(frame.Top + y, indices.data());
    }
  }
  return canvas.finish();
}

}  // namespace

const Codec kGif{.read_headers = read_headers, .read_pixels = read_pixels};

}  // namespace tilefeed::io
