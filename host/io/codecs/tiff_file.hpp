#pragma once

#include <tiffio.h>

#include <array>
#include <cstdarg>
#include <string>

#include "io/codecs/source.hpp"

namespace tilefeed::io {

/// libtiff reading a Source, with its messages kept instead of printed.
class TiffFile {
 public:
  /// Opens the directory at an offset, or with 0 the first. libtiff walks the chain of directories to reach any other,
  /// even by its offset, so it is shown a header that names this one as the first.
  TiffFile(Source& source, const char* mode, std::uint64_t directory = 0);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;
  ~TiffFile() { TIFFClose(tiff_); }

  [[nodiscard]] TIFF* get() const { return tiff_; }

  /// A tag of one value, or TIFF's default for it, or else 0.
  template <class Value>
  [[nodiscard]] Value tag(std::uint32_t number) const {
    Value value{};
    TIFFGetFieldDefaulted(tiff_, number, &value);
    return value;
  }

  /// The first problem that libtiff reported since `forget_problems`, or empty.
  [[nodiscard]] std::string problem() const { return problem_.data(); }
  void forget_problems();

  /// Why the last call failed.
  [[nodiscard]] std::string failure() const;
  /// Notes whether a strip or tile that could not be read lies beyond the end, and throws.
  [[noreturn]] void fail_in_block(std::uint32_t block);

 private:
  static tmsize_t on_read(thandle_t self, void* target, tmsize_t count);
  static toff_t on_seek(thandle_t self, toff_t offset, int origin);
  static int on_error(TIFF* tiff, void* self, const char* module, const char* format, va_list arguments);
  static int on_warning(TIFF* tiff, void* self, const char* module, const char* format, va_list arguments);

  Source& source_;
  std::string header_;  ///< Replaces the first bytes of the source.
  std::uint64_t position_ = 0;
  bool passed_end_ = false;
  std::array<char, 256> problem_{};
  TIFF* tiff_ = nullptr;
};

}  // namespace tilefeed::io
