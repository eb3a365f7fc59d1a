#include "tilefeed/decode.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "io/codec.hpp"
#include "io/orientation.hpp"

namespace tilefeed {
namespace {

io::Descriptor open_file(const std::filesystem::path& path) {
  return io::Descriptor(TEMP_FAILURE_RETRY(open(path.c_str(), O_RDONLY | O_CLOEXEC)));
}

DecodedImage first_page(const Document& document) {
  DecodedImage image = document.decode(0);
  if (document.page_count() > 1) {
    image.warnings.push_back({.kind = DecodeWarning::Kind::more_pages,
                              .message = fmt::format("only the first of {} pages is read", document.page_count())});
  }
  return image;
}

}  // namespace

struct Document::State {
  DecodeOptions options;
  std::string name;  ///< For messages; empty for bytes in memory.

  // The content is in the first of the following members that is set.
  std::filesystem::path path;  ///< Absolute, so that a change of directory does no harm.
  io::Descriptor anonymous;
  std::string_view bytes;

  std::string piped;  ///< What `bytes` points to if the file can be read only once.
  const io::Codec* codec = nullptr;
  std::vector<io::Header> headers;

  explicit State(const DecodeOptions& chosen) : options(chosen) {
    if (!std::isfinite(options.dpi) || options.dpi <= 0) {
      throw std::invalid_argument(fmt::format("dpi must be a positive number, not {}", options.dpi));
    }
  }

  void open_bytes(std::string_view file) {
    bytes = file;
    codec = &io::codec_for(bytes.substr(0, io::kMagicBytes));
    if (codec->needs_descriptor) anonymous = io::anonymous_file(bytes);
    io::Source source = source_in_memory();
    headers = codec->read_headers(source, options);
  }

  void open_path(const std::filesystem::path& given) {
    const io::Descriptor file = open_file(given);
    std::string head(io::kMagicBytes, '\0');
    head.resize(file.read(head));
    codec = &io::codec_for(head);  // Refuses a piped video or disk image before the rest of it is read.
    if (lseek(file.get(), 0, SEEK_CUR) < 0) {
      piped = std::move(head);
      file.append_rest_to(piped);
      open_bytes(piped);
      return;
    }
    path = std::filesystem::absolute(given);
    io::Source source(file);
    headers = codec->read_headers(source, options);
  }

  [[nodiscard]] io::Source source_in_memory() const {
    return codec->needs_descriptor ? io::Source(anonymous) : io::Source(bytes);
  }

  [[nodiscard]] DecodedImage read_pixels(const io::Header& header) const {
    const io::Descriptor file = path.empty() ? io::Descriptor() : open_file(path);
    io::Source source = path.empty() ? source_in_memory() : io::Source(file);
    return codec->read_pixels(source, header, options);
  }

  [[noreturn]] void fail(int page, std::string_view cause) const {
    throw DecodeError(fmt::format("{}{}{}", name.empty() ? "" : name + ": ",
                                  headers.size() > 1 ? fmt::format("page {}: ", page + 1) : "", cause));
  }

  [[nodiscard]] const io::Header& checked_header(int page) const {
    if (page < 0 || page >= std::ssize(headers)) {
      throw std::out_of_range(fmt::format("page index {} is not in 0 to {}", page, headers.size() - 1));
    }
    const io::Header& header = headers[page];
    if (!header.error.empty()) fail(page, header.error);
    const auto [width, height] = header.size;
    if (std::min(width, height) < 1) fail(page, fmt::format("the file is damaged (its size is {}x{})", width, height));
    if (std::int64_t{width} * height > options.max_pixels || std::max(width, height) > kMaxSide) {
      fail(page, fmt::format("{}x{} is too large; the limit is {} pixels, and {} a side", width, height,
                             options.max_pixels, kMaxSide));
    }
    return header;
  }

  [[nodiscard]] int orientation(const io::Header& header) const {
    return options.turn_upright ? header.orientation : 1;
  }
};

Document::Document(const std::filesystem::path& path, const DecodeOptions& options) {
  const auto state = std::make_shared<State>(options);
  state->name = path.string();
  try {
    state->open_path(path);
  } catch (const DecodeError& error) {
    state->fail(0, error.what());
  }
  state_ = state;
}

Document::Document(std::span<const std::byte> file, const DecodeOptions& options) {
  const auto state = std::make_shared<State>(options);
  state->open_bytes({reinterpret_cast<const char*>(file.data()), file.size()});
  state_ = state;
}

int Document::page_count() const { return static_cast<int>(state_->headers.size()); }

Size Document::page_size(int page) const {
  const io::Header& header = state_->checked_header(page);
  return io::upright_size(header.size, state_->orientation(header));
}

DecodedImage Document::decode(int page) const {
  const io::Header& header = state_->checked_header(page);
  try {
    return io::turn_upright(state_->read_pixels(header), state_->orientation(header));
  } catch (const DecodeError& error) {
    state_->fail(page, error.what());
  }
}

DecodedImage decode_image(const std::filesystem::path& path, const DecodeOptions& options) {
  return first_page(Document(path, options));
}

DecodedImage decode_image(std::span<const std::byte> file, const DecodeOptions& options) {
  return first_page(Document(file, options));
}

Size read_image_size(const std::filesystem::path& path, const DecodeOptions& options) {
  return Document(path, options).page_size(0);
}

Size read_image_size(std::span<const std::byte> file, const DecodeOptions& options) {
  return Document(file, options).page_size(0);
}

}  // namespace tilefeed
