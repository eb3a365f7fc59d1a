// PDF through Poppler's pdfinfo and pdftoppm. Poppler is under the GPL, so it is run and not linked.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <cmath>
#include <cstring>

#include "io/codec.hpp"
#include "io/codecs/canvas.hpp"
#include "io/codecs/process.hpp"

namespace tilefeed::io {
namespace {

constexpr auto kNowhere = std::string_view::npos;

struct Answer {
  Descriptor output;
  std::string error;  ///< The first error that Poppler read past, or empty.
};

std::string first_error(std::string_view messages) {
  const std::size_t word = messages.find("Error");
  if (word == kNowhere) return {};
  messages.remove_prefix(messages.rfind('\n', word) + 1);
  return std::string(messages.substr(0, std::min<std::size_t>(messages.find('\n'), 200)));
}

/// The file is the tool's standard input, so its name is never an argument. Opened as /dev/stdin it can seek, with a
/// position of its own; given as `-`, Poppler would copy all of it for every page.
Answer run_poppler(std::vector<std::string> arguments, const Source& source) {
  arguments.emplace_back("/dev/stdin");
  std::optional<Finished> run = run_process(arguments, source.descriptor());
  if (!run) {
    throw DecodeError(fmt::format(
        "reading a PDF needs Poppler's {}, which is not on PATH; install it with `apt install poppler-utils`, "
        "`dnf install poppler-utils` or `conda install -c conda-forge poppler`",
        arguments[0]));
  }
  if (run->signal != 0) throw DecodeError(fmt::format("{} was ended by signal {}", arguments[0], run->signal));
  Source errors(run->errors);
  const std::string_view messages = errors.view(0, 1 << 16);
  const std::string error = first_error(messages);
  if (run->exit_code == 0 && Source(run->output).size() != 0) return {.output = std::move(run->output), .error = error};
  if (messages.find("Incorrect password") != kNowhere) {
    throw DecodeError("the PDF is locked with a password; save a copy without it, as `qpdf --decrypt` does");
  }
  if (!error.empty()) throw DecodeError(fmt::format("the PDF is damaged or truncated ({})", error));
  throw DecodeError(fmt::format("{} failed with status {} ({})", arguments[0], run->exit_code,
                                messages.substr(0, messages.find('\n'))));
}

/// The number after the next `label`. Moves `text` past it.
double number_after(std::string_view& text, std::string_view label) {
  const std::size_t at = text.find(label);
  const std::size_t start = at == kNowhere ? at : text.find_first_not_of(' ', at + label.size());
  double number = 0;
  if (start != kNowhere) {
    const auto [end, error] = std::from_chars(&text[start], text.data() + text.size(), number);
    text.remove_prefix(end - text.data());
    if (error == std::errc() && std::isfinite(number)) return number;
  }
  throw DecodeError("the PDF is damaged (pdfinfo does not give the size of every page)");
}

int pixels_in(double points, double dpi) {
  constexpr double kRoundingError = 1e-6;  // 595.2 points at 150 dpi are 1240 pixels, not 1241.
  return static_cast<int>(std::clamp<double>(std::ceil(points * dpi / 72 - kRoundingError), 1, INT_MAX));
}

std::vector<Header> read_headers(Source& source, const DecodeOptions& options) {
  const Answer answer = run_poppler({"pdfinfo", "-f", "1", "-l", std::to_string(INT_MAX)}, source);
  Source output(answer.output);
  std::string_view text = output.whole();
  // The title and the like come first, and may hold any text, so this takes the last count.
  constexpr std::string_view kCount = "\nPages:";
  text.remove_prefix(std::min(text.rfind(kCount, text.rfind("\nEncrypted:")), text.size()));
  const double count = number_after(text, kCount);
  if (count < 1) throw DecodeError("the PDF is damaged (it has no pages)");

  std::vector<Header> headers;
  for (std::uint64_t page = 1; static_cast<double>(page) <= count; ++page) {
    Size size{.width = pixels_in(number_after(text, " size:"), options.dpi),
              .height = pixels_in(number_after(text, " x"), options.dpi)};
    if (std::fmod(number_after(text, " rot:"), 180) != 0) std::swap(size.width, size.height);
    headers.push_back({.size = size, .position = page});
  }
  return headers;
}

/// Gives nothing if `channels` is 1 and the page has colour. pdfinfo rounds to six digits, so the promised size can be
/// a pixel more than the rendered one. That edge is white.
std::optional<Canvas> read_rendered(Source& pixmap, Size rendered, Size promised, int channels) {
  const std::size_t width = rendered.width;
  const std::string head = fmt::format("P6\n{} {}\n255\n", width, rendered.height);
  if (pixmap.view(0, head.size()) != head) throw DecodeError("pdftoppm's output is not an 8-bit pixmap");
  Canvas canvas(promised, channels, {});
  if (rendered != promised) std::memset(canvas.row(0), 255, canvas.row_bytes() * promised.height);
  for (int y = 0; y < rendered.height; ++y) {
    const std::string_view rgb = pixmap.view(head.size() + 3 * width * y, 3 * width);
    if (rgb.size() < 3 * width) throw DecodeError("pdftoppm's output is truncated");
    std::uint8_t* row = canvas.row(y);
    if (channels == 3) {
      std::memcpy(row, rgb.data(), rgb.size());
      continue;
    }
    for (std::size_t x = 0; x < width; ++x) {
      if (rgb[3 * x] != rgb[3 * x + 1] || rgb[3 * x] != rgb[3 * x + 2]) return std::nullopt;
      row[x] = rgb[3 * x];
    }
  }
  return canvas;
}

DecodedImage read_pixels(Source& source, const Header& header, const DecodeOptions& options) {
  const auto [width, height] = header.size;
  const std::string page = std::to_string(header.position);
  const Answer answer = run_poppler({"pdftoppm", "-f", page, "-l", page, "-r", fmt::format("{:.12f}", options.dpi),
                                     "-cropbox", "-W", std::to_string(width), "-H", std::to_string(height)},
                                    source);
  Source output(answer.output);
  const Header pixmap = kPnm.read_headers(output, options).front();
  const int missing_columns = width - pixmap.size.width;
  const int missing_rows = height - pixmap.size.height;
  if (std::min(missing_columns, missing_rows) < 0 || std::max(missing_columns, missing_rows) > 1) {
    throw DecodeError(fmt::format("pdftoppm rendered {}x{} pixels instead of {}x{}", pixmap.size.width,
                                  pixmap.size.height, width, height));
  }
  std::optional<Canvas> canvas = read_rendered(output, pixmap.size, header.size, 1);
  if (!canvas) canvas = read_rendered(output, pixmap.size, header.size, 3);
  canvas->note_damage(answer.error);
  return canvas->finish();
}

}  // namespace

const Codec kPdf{.read_headers = read_headers, .read_pixels = read_pixels, .needs_descriptor = true};

}  // namespace tilefeed::io
