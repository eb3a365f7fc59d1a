#include "io/page_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "io/codecs/canvas.hpp"
#include "io/orientation.hpp"
#include "io/pdf/renderers.hpp"

namespace tilefeed::io {
namespace {

/// How far ahead a reader that goes through the pages in order is expected to go.
constexpr int kGuessedPages = 64;

Descriptor open_file(const std::string& path) {
  return Descriptor(TEMP_FAILURE_RETRY(open(path.c_str(), O_RDONLY | O_CLOEXEC)));
}

std::uint64_t new_file_id() {
  static std::atomic<std::uint64_t> count = 0;
  return ++count;
}

/// Whether the page that this thread decoded last is the one before.
bool continues_in_order(std::uint64_t file_id, int page) {
  thread_local std::pair<std::uint64_t, int> expected;
  return std::exchange(expected, {file_id, page + 1}) == std::pair(file_id, page);
}

}  // namespace

void FileOptions::check() const {
  if (!std::isfinite(decode.dpi) || decode.dpi <= 0)
    detail::refuse("dpi must be a positive number, not {}", decode.dpi);
  if (std::isnan(pdf.timeout_seconds) || pdf.timeout_seconds <= 0) {
    detail::refuse("the time limit of a PDF page must be a positive number of seconds, not {}", pdf.timeout_seconds);
  }
  if (pdf.password.find('\0') != std::string::npos) detail::refuse("the password has a null character");
}

template <class Work>
auto PageFile::named(int page, const Work& work) const {
  std::string cause;
  try {
    return work();
  } catch (const DecodeError& error) {
    cause = error.what();
  } catch (const std::bad_alloc&) {
    cause = "there is not enough memory to read it";
  }
  throw DecodeError(fmt::format("{}{}{}", name_.empty() ? "" : detail::bounded(name_) + ": ",
                                headers_.size() > 1 ? fmt::format("page {}: ", page + 1) : "", cause));
}

template <class Work>
auto PageFile::with_source(const Work& work) const {
  const Descriptor file = absolute_path_.empty() ? Descriptor() : open_file(absolute_path_);
  Source source = !absolute_path_.empty() ? Source(file) : codec_ == &kPdf ? Source(anonymous_) : Source(content_);
  return work(source);
}

PageFile::PageFile(std::string path, FileOptions options)
    : name_(std::move(path)), options_(std::move(options)), id_(new_file_id()) {
  options_.check();
  named(0, [this] { open_path(); });
}

PageFile::PageFile(std::string name, std::string_view content, std::shared_ptr<const void> owner, FileOptions options)
    : name_(std::move(name)),
      options_(std::move(options)),
      id_(new_file_id()),
      content_(content),
      owner_(std::move(owner)) {
  options_.check();
  named(0, [this] { open_content(); });
}

PageFile::~PageFile() {
  if (codec_ != &kPdf) return;
  forget_in_poppler(id_);
  forget_in_pdfium(id_);
}

void PageFile::open_content() {
  codec_ = &codec_for(content_.substr(0, kMagicBytes));
  if (codec_ == &kPdf) anonymous_ = anonymous_file(content_);
  Source source = codec_ == &kPdf ? Source(anonymous_) : Source(content_);
  headers_ = codec_->read_headers(source, read_options({}));
}

void PageFile::open_path() {
  const Descriptor file = open_file(name_);
  std::string head(kMagicBytes, '\0');
  head.resize(file.read(head));
  codec_ = &codec_for(head);  // Refuses a piped video or disk image before the rest of it is read.
  if (lseek(file.get(), 0, SEEK_CUR) < 0) {
    const auto piped = std::make_shared<std::string>(std::move(head));
    file.append_rest_to(*piped);
    content_ = *piped;
    owner_ = piped;
    open_content();
    return;
  }
  absolute_path_ = std::filesystem::absolute(name_);
  Source source(file);
  headers_ = codec_->read_headers(source, read_options({}));
}

ReadOptions PageFile::read_options(PageRequest request) const {
  return {options_.decode, std::move(request), &options_.pdf, id_};
}

int PageFile::orientation(const Header& header) const { return options_.decode.turn_upright ? header.orientation : 1; }

std::optional<std::string> PageFile::fault_of(const Header& header) const {
  if (!header.error.empty()) return header.error;
  const auto [width, height] = header.size;
  if (std::min(width, height) < 1) return fmt::format("the file is damaged (its size is {}x{})", width, height);
  if (std::int64_t{width} * height <= options_.decode.max_pixels && std::max(width, height) <= kMaxFileSide) return {};
  return fmt::format("{}x{} is too large; the limit is {} pixels, and {} a side", width, height,
                     options_.decode.max_pixels, kMaxFileSide);
}

const Header& PageFile::checked_header(int page) const {
  if (page < 0 || page >= page_count()) {
    throw std::out_of_range(fmt::format("page index {} is not in 0 to {}", page, page_count() - 1));
  }
  named(page, [&] {
    if (const std::optional<std::string> fault = fault_of(headers_[page])) throw DecodeError(*fault);
  });
  return headers_[page];
}

Size PageFile::page_size(int page) const {
  const Header& header = checked_header(page);
  return upright_size(header.size, orientation(header));
}

bool PageFile::gains_from_runs() const { return codec_ == &kPdf && options_.pdf.renderer == PdfRenderer::poppler; }

DecodedImage PageFile::read_stored(int page, PageRequest request) const {
  ReadOptions options = read_options(std::move(request));
  if (gains_from_runs()) {
    const auto rest = std::span(headers_).subspan(page + 1);
    const auto wanted = rest.first(std::min<std::size_t>(rest.size(), options.following.value_or(0)));
    options.upcoming = {wanted.begin(),
                        std::ranges::find_if(wanted, [&](const Header& each) { return fault_of(each).has_value(); })};
  }
  return with_source([&](Source& source) { return codec_->read_pixels(source, headers_[page], options); });
}

const Animator& PageFile::animator() const {
  if (codec_ == &kGif) return kGifAnimator;
  if (codec_ == &kPng) return kPngAnimator;
  if (codec_ == &kWebp) return kWebpAnimator;
  throw DecodeError("a clip is a folder of frames, or an animated GIF, WebP or PNG");
}

std::pair<Size, Timing> PageFile::time_frames() const {
  const Size size = checked_header(0).size;
  return {size, named(0, [&] { return with_source(animator().time); })};
}

void PageFile::play(const TakeFrame& take) const {
  const Size size = checked_header(0).size;
  named(0, [&] { with_source([&](Source& source) { animator().play(source, size, take); }); });
}

DecodedImage PageFile::decode(int page, PageRequest request) const {
  const int turn = orientation(checked_header(page));
  if (!request.following) request.following = continues_in_order(id_, page) ? kGuessedPages : 0;
  return named(page, [&] {
    if (!is_turned(turn)) return read_stored(page, std::move(request));
    const Allocate allocate = std::exchange(request.allocate, {});
    DecodedImage stored = read_stored(page, std::move(request));
    DecodedImage upright{
        .size = upright_size(stored.size, turn), .format = stored.format, .warnings = std::move(stored.warnings)};
    turn_upright(stored, turn, allocate_pixels(upright, allocate).data());
    return upright;
  });
}

}  // namespace tilefeed::io
