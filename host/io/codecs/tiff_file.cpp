#include "io/codecs/tiff_file.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <memory>

#include "tilefeed/decode.hpp"

namespace tilefeed::io {
namespace {

/// The file's header, with another offset for its first directory.
std::string header_naming(Source& source, std::uint64_t directory) {
  const bool big_tiff = source.view(2, 2).find('+') != std::string_view::npos;
  const int offset_bytes = big_tiff ? 8 : 4;  // This is also the position of the offset in the header.
  std::string header(source.view(0, offset_bytes));
  const bool big_endian = header.starts_with('M');
  for (int at = 0; at < offset_bytes; ++at) {
    header += static_cast<char>(directory >> 8 * (big_endian ? offset_bytes - 1 - at : at));
  }
  return header;
}

}  // namespace

TiffFile::TiffFile(Source& source, const char* mode, std::uint64_t directory)
    : source_(source), header_(directory == 0 ? "" : header_naming(source, directory)) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                 TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);
  const auto no_write = [](thandle_t, void*, tmsize_t) -> tmsize_t { return 0; };
  const auto no_close = [](thandle_t) { return 0; };
  const auto size = [](thandle_t self) -> toff_t { return static_cast<TiffFile*>(self)->source_.size(); };
  tiff_ = TIFFClientOpenExt("TIFF", mode, this, on_read, no_write, on_seek, no_close, size, nullptr, nullptr,
                            options.get());
  if (tiff_ == nullptr) throw DecodeError(failure());
}

void TiffFile::forget_problems() {
  problem_[0] = '\0';
  passed_end_ = false;
}

std::string TiffFile::failure() const {
  return fmt::format("the TIFF is {} ({})", passed_end_ ? "truncated" : "damaged",
                     problem().empty() ? "it cannot be read" : problem());
}

void TiffFile::fail_in_block(std::uint32_t block) {
  if (TIFFGetStrileOffset(tiff_, block) + TIFFGetStrileByteCount(tiff_, block) > source_.size()) passed_end_ = true;
  throw DecodeError(failure());
}

tmsize_t TiffFile::on_read(thandle_t self, void* target, tmsize_t count) {
  TiffFile& file = *static_cast<TiffFile*>(self);
  const auto got = static_cast<tmsize_t>(
      file.source_.copy(file.position_, {static_cast<char*>(target), static_cast<std::size_t>(count)}));
  if (file.position_ < file.header_.size()) file.header_.copy(static_cast<char*>(target), got, file.position_);
  file.position_ += got;
  if (got < count) file.passed_end_ = true;
  return got;
}

toff_t TiffFile::on_seek(thandle_t self, toff_t offset, int origin) {
  TiffFile& file = *static_cast<TiffFile*>(self);
  file.position_ = offset + (origin == SEEK_CUR ? file.position_ : origin == SEEK_END ? file.source_.size() : 0);
  return file.position_;
}

int TiffFile::on_error(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* format, va_list arguments) {
  auto& problem = static_cast<TiffFile*>(self)->problem_;
  if (problem[0] == '\0') static_cast<void>(std::vsnprintf(problem.data(), problem.size(), format, arguments));
  return 1;  // The process-wide handler, which prints, is not called.
}

/// Most warnings are about tags and do no harm. Those from the decoders named here mean that pixels are wrong.
int TiffFile::on_warning(TIFF* tiff, void* self, const char* module, const char* format, va_list arguments) {
  const std::string_view name = module != nullptr ? module : "";
  const bool pixels =
      name.starts_with("Fax") || name == "JPEGLib" || name == "PackBitsDecode" ||
      (name == "JPEGPreDecode" && std::string_view(format).starts_with("Improper JPEG strip/tile size"));
  return pixels ? on_error(tiff, self, module, format, arguments) : 1;
}

}  // namespace tilefeed::io
