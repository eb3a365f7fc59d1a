// GIF through giflib: the first frame on its screen, or every frame of an animation.
#include <fmt/core.h>
#include <gif_lib.h>

#include <algorithm>
#include <exception>
#include <memory>

#include "io/animation.hpp"
#include "io/codecs/bytes.hpp"
#include "io/codecs/canvas.hpp"
#include "io/codecs/gif_lzw.hpp"
#include "io/codecs/screen.hpp"

namespace tilefeed::io {
namespace {

[[noreturn]] void fail_truncated_gif() { throw DecodeError("the GIF is truncated (it ends before its last pixel)"); }

/// Holds giflib's state, which points back to this object.
class GifReader {
 public:
  explicit GifReader(Source& source) : source_(source) {}
  GifReader(const GifReader&) = delete;
  GifReader& operator=(const GifReader&) = delete;
  ~GifReader() { DGifCloseFile(gif_, nullptr); }

  /// Reads up to the first frame's pixels, and gives the size. Pillow widens a screen that the frame overhangs.
  Size open() {
    int error = 0;
    gif_ = DGifOpen(this, on_read, &error);
    if (gif_ == nullptr) fail(error);
    if (!next_frame()) fail(D_GIF_ERR_NO_IMAG_DSCR);
    return {.width = std::max(gif_->SWidth, frame().Left + frame().Width),
            .height = std::max(gif_->SHeight, frame().Top + frame().Height)};
  }

  /// Reads up to the next frame's pixels, if there is one. The codes of this frame must have been read.
  bool next_frame() {
    clear_index_ = NO_TRANSPARENT_COLOR;
    hundredths_ = 0;
    for (GifRecordType record = UNDEFINED_RECORD_TYPE; record != IMAGE_DESC_RECORD_TYPE;) {
      if (gif_->ImageCount > 0 && position_ >= source_.size()) return false;  // It needs no terminator.
      // Like Pillow, this skips stray bytes between the records.
      if (DGifGetRecordType(gif_, &record) == GIF_ERROR && gif_->Error != D_GIF_ERR_WRONG_RECORD) fail(gif_->Error);
      if (record == TERMINATE_RECORD_TYPE) return false;
      if (record == EXTENSION_RECORD_TYPE) read_extension();
    }
    check(DGifGetImageDesc(gif_));
    if (frame().Width < 1 || frame().Height < 1) fail(D_GIF_ERR_IMAGE_DEFECT);
    return true;
  }

  [[nodiscard]] int hundredths_shown() const { return hundredths_; }
  [[nodiscard]] int disposal() const { return disposal_; }

  /// What a frame is cleared to: its transparent colour, or else the screen's background in its palette.
  [[nodiscard]] Color background() const {
    const ColorMapObject* map = frame().ColorMap != nullptr ? frame().ColorMap : gif_->SColorMap;
    const int index = clear_index_ != NO_TRANSPARENT_COLOR ? clear_index_
                      : gif_->SColorMap != nullptr         ? gif_->SBackGroundColor
                                                           : 0;
    return palette().colors[gif_->ImageCount > 1 && map != nullptr && index >= map->ColorCount ? 0 : index];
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

  /// The frame's compressed data, without the lengths of its blocks.
  std::string read_codes() {
    std::string codes;
    while (true) {
      const std::string_view block = source_.view(position_, 256);
      const std::size_t length = block.empty() ? 0 : *unsigned_data(block);
      position_ += 1 + length;
      if (length == 0) return codes;
      codes += block.substr(1, length);
    }
  }

  /// The frame's indices, in the order in which its rows are stored. giflib has read the size of the codes last.
  std::unique_ptr<std::uint8_t[]> read_indices() {
    const int index_bits = *unsigned_data(source_.view(position_ - 1, 1));
    const std::string codes = read_codes();
    const std::size_t count = std::size_t{1} * frame().Width * frame().Height;
    expect_enough_data("GIF", count, codes.size(), kMostLzwPerByte);
    auto indices = std::make_unique_for_overwrite<std::uint8_t[]>(count + kLzwSlackBytes);
    if (!expand_lzw(codes, index_bits, {indices.get(), count + kLzwSlackBytes})) fail_truncated_gif();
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
      hundredths_ = control.DelayTime;
      if (control.DisposalMode != DISPOSAL_UNSPECIFIED)
        disposal_ = control.DisposalMode;  // Else Pillow keeps the last.
    }
    while (block != nullptr) check(DGifGetExtensionNext(gif_, &block));
  }

  static int on_read(GifFileType* gif, GifByteType* target, int count) noexcept {
    GifReader& reader = *static_cast<GifReader*>(gif->UserData);
    try {
      const std::string_view bytes = reader.source_.view(reader.position_, count);
      reader.position_ += bytes.copy(reinterpret_cast<char*>(target), count);
      if (std::ssize(bytes) == count) return count;
      fail_truncated_gif();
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
  int hundredths_ = 0;
  int disposal_ = DISPOSAL_UNSPECIFIED;
};

/// For each row of a frame, from the top, its place among the stored rows.
std::vector<std::size_t> stored_rows(const GifImageDesc& frame) {
  using Passes = std::vector<std::pair<int, int>>;  // The first row, and the stride.
  std::vector<std::size_t> places(frame.Height);
  std::size_t next = 0;
  for (const auto& [first, stride] : frame.Interlace ? Passes{{0, 8}, {4, 8}, {2, 4}, {1, 2}} : Passes{{0, 1}}) {
    for (int y = first; y < frame.Height; y += stride) places[y] = next++;
  }
  return places;
}

std::vector<Header> read_gif_headers(Source& source, const ReadOptions& /*options*/) {
  return {{.size = GifReader(source).open()}};
}

DecodedImage read_gif_pixels(Source& source, const Header& header, const ReadOptions& options) {
  GifReader reader(source);
  expect_size(header, reader.open());
  const GifImageDesc& frame = reader.frame();
  const auto stored = reader.read_indices();
  Canvas canvas(header.size, reader.palette(), options);
  if (const std::optional<Color> key = reader.key()) canvas.set_key(*key, *key);
  std::vector<std::uint8_t> indices(header.size.width, reader.backdrop());
  for (int y = 0; y < header.size.height; ++y) {
    if (y < frame.Top || y >= frame.Top + frame.Height) canvas.put_indices(y, indices.data());
  }
  const std::vector<std::size_t> rows = stored_rows(frame);
  for (int y = 0; y < frame.Height; ++y) {
    std::copy_n(&stored[rows[y] * frame.Width], frame.Width, &indices[frame.Left]);
    canvas.put_indices(frame.Top + y, indices.data());
  }
  return canvas.finish();
}

Timing time_gif(Source& source) {
  GifReader reader(source);
  reader.open();
  Timing timing;
  do {
    ++timing.frames;
    timing.seconds += reader.hundredths_shown();
    reader.read_codes();
  } while (reader.next_frame());
  timing.seconds /= 100;
  return timing;
}

void play_gif(Source& source, Size size, const TakeFrame& take) {
  GifReader reader(source);
  expect_size({.size = size}, reader.open());
  Screen screen(size, reader.palette().colors[reader.backdrop()]);
  for (bool is_first = true; is_first || reader.next_frame(); is_first = false) {
    const GifImageDesc& frame = reader.frame();
    const Rect area{frame.Left, frame.Top, frame.Width, frame.Height};
    screen.check(area);
    // Pillow cannot go back to before the first frame, unless that is transparent.
    const bool restores = reader.disposal() >= DISPOSE_PREVIOUS && (!is_first || reader.key());
    if (restores) screen.save(area);
    const auto indices = reader.read_indices();
    screen.for_each(
        area, [&, rows = stored_rows(frame), colors = reader.palette().colors](std::uint8_t* pixel, int x, int y) {
          if (const Color color = colors[indices[rows[y] * area.width + x]]; color.alpha != 0)
            Screen::put(pixel, color);
        });
    if (!take(screen.rgb())) return;
    if (restores) screen.restore(area);
    if (reader.disposal() == DISPOSE_BACKGROUND) screen.fill(area, reader.background());
  }
}

}  // namespace

const Codec kGif{.read_headers = read_gif_headers, .read_pixels = read_gif_pixels};
const Animator kGifAnimator{.time = time_gif, .play = play_gif};

}  // namespace tilefeed::io
