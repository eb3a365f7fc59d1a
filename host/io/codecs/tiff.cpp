// TIFF through libtiff. Opening walks the chain of directories once; a page is then found by its directory's offset.
#include <fmt/core.h>

#include <cstring>
#include <utility>

#include "io/codec.hpp"
#include "io/codecs/tiff_layout.hpp"
#include "io/orientation.hpp"

namespace tilefeed::io {
namespace {

int orientation_of(const TiffFile& file) {
  std::uint16_t orientation = 0;
  if (TIFFGetField(file.get(), TIFFTAG_ORIENTATION, &orientation) != 0) return orientation;
  std::uint32_t count = 0;
  const char* xmp = nullptr;
  return TIFFGetField(file.get(), TIFFTAG_XMLPACKET, &count, &xmp) != 0 ? find_orientation({}, {xmp, count}) : 1;
}

Header header_of(const TiffFile& file) {
  try {
    return {.size = read_tiff_layout(file).size,
            .orientation = orientation_of(file),
            .position = TIFFCurrentDirOffset(file.get())};
  } catch (const DecodeError& error) {
    return {.error = error.what()};
  }
}

/// Not a reduced copy of another directory's picture, nor its mask.
bool is_page(const TiffFile& file) {
  return (file.tag<std::uint32_t>(TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0;
}

std::vector<Header> read_tiff_headers(Source& source, const ReadOptions& /*options*/) {
  TiffFile file(source, "rmO");  // Unmapped, and without the tables of strips.
  const Header first = header_of(file);
  std::vector<Header> headers;
  while (true) {
    if (is_page(file)) headers.push_back(header_of(file));
    if (TIFFLastDirectory(file.get()) != 0) break;
    file.forget_problems();
    if (TIFFReadDirectory(file.get()) == 0) {
      // The lost rest of the file counts as one bad page. A chain that loops loses nothing, and is only a warning.
      if (!file.problem().empty()) headers.push_back({.error = file.failure()});
      break;
    }
  }
  // Where the full picture hides in a subdirectory, as in a camera's raw file, Pillow too gives the first one.
  return headers.empty() ? std::vector{first} : headers;
}

/// Reads strips or tiles, of one plane or of all, into bands: whole rows of interleaved components.
class BandReader {
 public:
  BandReader(TiffFile& file, const TiffLayout& layout)
      : file_(file), layout_(layout), tiled_(TIFFIsTiled(file.get()) != 0) {
    const auto [width, height] = layout.size;
    const std::uint64_t block_width = tiled_ ? file.tag<std::uint32_t>(TIFFTAG_TILEWIDTH) : width;
    const std::uint64_t block_height = tiled_
                                           ? file.tag<std::uint32_t>(TIFFTAG_TILELENGTH)
                                           : std::min<unsigned>(file.tag<std::uint32_t>(TIFFTAG_ROWSPERSTRIP), height);
    // A small page may lie in a tile of a customary size, but a tile may not evade the limit on pixels.
    if (block_width * block_height > std::max(std::uint64_t{4} * width * height, std::uint64_t{1} << 24)) {
      throw DecodeError(fmt::format("its tiles of {}x{} are too large for the page", block_width, block_height));
    }
    const std::uint64_t block_row_bits = block_width * layout.bits * (layout.planar ? 1 : layout.components);
    block_width_ = block_width;
    block_row_bytes_ = (block_row_bits + 7) / 8;
    const auto expected = tiled_ ? TIFFTileRowSize64(file.get()) : TIFFScanlineSize64(file.get());
    if (block_width * block_height == 0 || block_row_bytes_ != expected ||
        (block_row_bits % 8 != 0 && std::cmp_less(block_width, width))) {
      throw DecodeError("the TIFF is damaged (its strips or tiles have an impossible size)");
    }
    band_height_ = static_cast<int>(std::min<std::uint64_t>(block_height, height));
    if (tiled_ || layout.planar) block_.resize(block_row_bytes_ * block_height);
  }

  [[nodiscard]] int band_height() const { return band_height_; }
  [[nodiscard]] std::size_t row_bytes() const { return bytes_of(layout_.size.width); }

  void read(int top, int rows, std::uint8_t* band) {
    if (block_.empty()) {
      read_block(0, top, 0, {band, rows * row_bytes()});
      return;
    }
    const std::size_t width = layout_.size.width;
    for (int plane = 0; plane < (layout_.planar ? layout_.components : 1); ++plane) {
      for (std::size_t left = 0; left < width; left += block_width_) {
        read_block(left, top, plane, std::span(block_).first(tiled_ ? block_.size() : rows * block_row_bytes_));
        for (int row = 0; row < rows; ++row) {
          place(&block_[row * block_row_bytes_], std::min(block_width_, width - left), plane,
                band + row * row_bytes() + bytes_of(left));
        }
      }
    }
  }

 private:
  [[nodiscard]] std::size_t bytes_of(std::size_t pixels) const {
    return (pixels * layout_.components * layout_.bits + 7) / 8;
  }

  void read_block(std::uint32_t left, std::uint32_t top, int plane, std::span<std::uint8_t> target) {
    TIFF* tiff = file_.get();
    const std::uint32_t block =
        tiled_ ? TIFFComputeTile(tiff, left, top, 0, plane) : TIFFComputeStrip(tiff, top, plane);
    const auto decode = tiled_ ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    if (decode(tiff, block, target.data(), std::ssize(target)) != std::ssize(target)) file_.fail_in_block(block);
  }

  void place(const std::uint8_t* components, std::size_t pixels, int plane, std::uint8_t* target) const {
    if (!layout_.planar) {
      std::memcpy(target, components, bytes_of(pixels));
      return;
    }
    const std::size_t size = layout_.bits / 8;
    const std::size_t stride = size * layout_.components;
    for (std::size_t byte = 0; byte < size; ++byte) {
      for (std::size_t x = 0; x < pixels; ++x) target[x * stride + plane * size + byte] = components[x * size + byte];
    }
  }

  TiffFile& file_;
  const TiffLayout& layout_;
  bool tiled_;
  int band_height_ = 0;
  std::size_t block_width_ = 0;
  std::size_t block_row_bytes_ = 0;
  std::vector<std::uint8_t> block_;  ///< Empty if a strip is a band as it stands.
};

void read_bands(TiffFile& file, const TiffLayout& layout, Canvas& canvas) {
  BandReader reader(file, layout);
  std::vector<std::uint8_t> band(layout.is_plain() ? 0 : reader.band_height() * reader.row_bytes());
  for (int top = 0; top < layout.size.height; top += reader.band_height()) {
    const int rows = std::min(reader.band_height(), layout.size.height - top);
    reader.read(top, rows, layout.is_plain() ? canvas.row(top) : band.data());
    if (layout.is_plain()) continue;
    for (int row = 0; row < rows; ++row) put_tiff_row(layout, &band[row * reader.row_bytes()], top + row, canvas);
  }
}

/// Subsampled YCbCr and the old kind of JPEG, for which Pillow uses this interface too.
void read_through_rgba(TiffFile& file, Size size, Canvas& canvas) {
  std::vector<std::uint32_t> words(std::size_t{1} * size.width * size.height);
  // Asked for the file's own orientation, libtiff flips nothing.
  if (TIFFReadRGBAImageOriented(file.get(), size.width, size.height, words.data(),
                                file.tag<std::uint16_t>(TIFFTAG_ORIENTATION), 1) == 0) {
    throw DecodeError(file.failure());
  }
  std::uint8_t* component = canvas.row(0);
  for (const std::uint32_t word : words) {
    *component++ = TIFFGetR(word);
    *component++ = TIFFGetG(word);
    *component++ = TIFFGetB(word);
  }
}

/// Strips may share their data, so this counts each one's, and not the file's size.
void check_amount_of_data(const TiffFile& file, const TiffLayout& layout, std::uint64_t file_bytes) {
  std::uint64_t most_per_byte = kMostLzwPerByte;  // No less than JPEG's.
  switch (file.tag<std::uint16_t>(TIFFTAG_COMPRESSION)) {
    case COMPRESSION_NONE:
      most_per_byte = 1;
      break;
    case COMPRESSION_PACKBITS:
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE:
    case COMPRESSION_LZW:
    case COMPRESSION_JPEG:
      break;
    default:
      return;  // A fax needs one bit for a row of any width, and the newer kinds hardly more.
  }
  TIFF* tiff = file.get();
  std::uint64_t stored = 0;
  const std::uint32_t blocks = TIFFIsTiled(tiff) != 0 ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
  for (std::uint32_t block = 0; block < blocks; ++block) {
    const std::uint64_t left = file_bytes - std::min(TIFFGetStrileOffset(tiff, block), file_bytes);
    // libtiff reads an uncompressed strip whatever its count says.
    stored += most_per_byte == 1 ? left : std::min(TIFFGetStrileByteCount(tiff, block), left);
  }
  expect_enough_data("TIFF", std::uint64_t{1} * layout.size.width * layout.size.height * layout.bits / 8, stored,
                     most_per_byte);
}

DecodedImage read_tiff_pixels(Source& source, const Header& header, const ReadOptions& options) {
  TiffFile file(source, "rm", header.position);
  const TiffLayout layout = read_tiff_layout(file);
  expect_size(header, layout.size);
  check_amount_of_data(file, layout, source.size());
  Canvas canvas =
      layout.palette ? Canvas(layout.size, *layout.palette, options) : Canvas(layout.size, layout.channels(), options);
  file.forget_problems();
  if (layout.ycbcr && (!layout.jpeg || layout.planar)) {
    read_through_rgba(file, layout.size, canvas);
  } else {
    if (layout.ycbcr) TIFFSetField(file.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    read_bands(file, layout, canvas);
  }
  canvas.note_damage(file.problem());
  return canvas.finish();
}

}  // namespace

const Codec kTiff{.read_headers = read_tiff_headers, .read_pixels = read_tiff_pixels};

}  // namespace tilefeed::io
