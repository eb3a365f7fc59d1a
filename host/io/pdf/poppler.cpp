// PDF through Poppler's pdfinfo and pdftoppm. Poppler is under the GPL, so it is run and not linked.
//
// Starting pdftoppm can cost more than a page, so one process renders a *run* of consecutive pages into a pipe. It
// works ahead of its reader, so an error or a delay cannot be pinned on one page. A run that has either is given up,
// and its pages are rendered one to a process.
#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "io/codecs/bytes.hpp"
#include "io/pdf/child.hpp"
#include "io/pdf/idle.hpp"
#include "io/pdf/renderers.hpp"

namespace tilefeed::io {
namespace {

/// Beside a page that takes longer, starting a process costs nothing.
constexpr double kSecondsInARun = 2;
constexpr std::size_t kMostPasswordBytes = 32;  // The tools cut off the rest.

/// The file is the tool's standard input, so its name is never an argument. Opened as /dev/stdin it can seek, with a
/// position of its own; given as `-`, Poppler would copy all of it.
std::unique_ptr<Child> start(std::vector<std::string> arguments, const Source& source, const PdfOptions& options) {
  if (const std::string password = options.password.substr(0, kMostPasswordBytes); !password.empty()) {
    arguments.insert(arguments.end(), {"-opw", password, "-upw", password});
  }
  arguments.emplace_back("/dev/stdin");
  if (std::unique_ptr<Child> child = Child::start(arguments, source.descriptor())) return child;
  throw DecodeError(fmt::format(
      "reading a PDF needs Poppler's {}, which is not on PATH; install it with `apt install poppler-utils`, "
      "`dnf install poppler-utils` or `conda install -c conda-forge poppler`",
      arguments[0]));
}

/// For a tool whose output has ended. Throws the cause, unless it succeeded and its output `is_whole`.
void check_ending(Child& child, std::string_view tool, bool is_whole, const PdfOptions& options) {
  const auto [exit_code, signal] = child.wait();
  if (signal != 0) throw DecodeError(fmt::format("{} was ended by signal {}", tool, signal));
  if (exit_code == 0 && is_whole) return;
  const std::string messages = child.messages();
  if (messages.find("Incorrect password") != std::string::npos) {
    if (options.password.size() <= kMostPasswordBytes) fail_locked(options);
    throw DecodeError(fmt::format("the PDF is locked, and Poppler takes only {} bytes of a password; PDFium takes more",
                                  kMostPasswordBytes));
  }
  if (const std::string error = first_poppler_error(messages); !error.empty()) {
    throw DecodeError(fmt::format("the PDF is damaged or truncated ({})", error));
  }
  throw DecodeError(fmt::format("{} failed with status {} ({})", tool, exit_code,
                                messages.substr(0, std::min<std::size_t>(messages.find('\n'), 200))));
}

struct Run {
  std::unique_ptr<Child> child;
  std::uint64_t file_id = 0;
  std::uint64_t next_page = 0;
  std::uint64_t last_page = 0;
  bool is_given_up = false;  ///< It is kept only to say so to the pages that are left.
  std::vector<char> pixels{};

  /// From `header`'s page through `more`. No page is rendered larger than the largest of them is promised to be.
  Run(const Source& source, const Header& header, std::span<const Header> more, const ReadOptions& options)
      : file_id(options.file_id), next_page(header.position), last_page(header.position + more.size()) {
    Size most = header.size;
    for (const Header& each : more)
      most = {std::max(most.width, each.size.width), std::max(most.height, each.size.height)};
    child = start({"pdftoppm", "-f", std::to_string(next_page), "-l", std::to_string(last_page), "-r",
                   fmt::format("{:.12f}", header.dpi), "-cropbox", "-W", std::to_string(most.width), "-H",
                   std::to_string(most.height)},
                  source, *options.pdf);
  }

  /// The next page, or nothing if the output ends first. pdfinfo rounds to six digits, so the promised size can be a
  /// pixel more than the rendered one.
  std::optional<Pixmap> read(Size promised, double seconds) {
    constexpr std::size_t kMostHeadBytes = 32;
    std::string head;
    for (char letter = 0; std::ranges::count(head, '\n') < 3 && head.size() < kMostHeadBytes; head += letter) {
      if (child->read({&letter, 1}, seconds) == 0) return std::nullopt;
    }
    const std::optional<Size> size = parse_pixmap_head(head);
    if (!size) throw DecodeError("pdftoppm's output is not an 8-bit pixmap");
    const int missing_columns = promised.width - size->width;
    const int missing_rows = promised.height - size->height;
    if (std::min(missing_columns, missing_rows) < 0 || std::max(missing_columns, missing_rows) > 1) {
      throw DecodeError(fmt::format("pdftoppm rendered {}x{} pixels instead of {}x{}", size->width, size->height,
                                    promised.width, promised.height));
    }
    pixels.resize(std::size_t{3} * size->width * size->height);
    if (child->read(pixels, seconds) < pixels.size()) return std::nullopt;
    return Pixmap{unsigned_data({pixels.data(), pixels.size()}), *size};
  }
};

DecodedImage render_alone(const Source& source, const Header& header, const ReadOptions& options) {
  Run run(source, header, {}, options);
  const std::optional<Pixmap> pixmap = run.read(header.size, options.pdf->timeout_seconds);
  char more = 0;
  if (run.child->read({&more, 1}, options.pdf->timeout_seconds) != 0)
    throw DecodeError("pdftoppm wrote more than the page");
  check_ending(*run.child, "pdftoppm", pixmap.has_value(), *options.pdf);
  return page_from(pixmap.value(), header, options, first_poppler_error(run.child->messages()));
}

/// Gives nothing, and gives the run up, unless the page came quickly and without an error.
std::optional<DecodedImage> render_in(Run& run, const Header& header, const ReadOptions& options) {
  std::optional<Pixmap> pixmap;
  try {
    pixmap = run.read(header.size, std::min(options.pdf->timeout_seconds, kSecondsInARun));
  } catch (const DecodeError&) {  // If the fault is this page's, rendering it alone reports it.
  }
  if (pixmap && first_poppler_error(run.child->messages()).empty()) return page_from(*pixmap, header, options);
  run.child->end();
  run.pixels = {};
  run.is_given_up = true;
  return std::nullopt;
}

/// The run that has reached this page, or a new one if more pages will be wanted, or nothing.
std::unique_ptr<Run> run_for(const Source& source, const Header& header, const ReadOptions& options) {
  const auto is_here = [&](const Run& run) {
    return run.file_id == options.file_id && run.next_page == header.position;
  };
  if (std::unique_ptr<Run> run = Idle<Run>::all().take(is_here)) return run;
  const auto differs = [&](const Header& each) { return each.dpi != header.dpi; };
  const std::span more(options.upcoming.begin(), std::ranges::find_if(options.upcoming, differs));
  return more.empty() ? nullptr : std::make_unique<Run>(source, header, more, options);
}

}  // namespace

std::vector<PagePoints> poppler_page_sizes(const Source& source, const ReadOptions& options) {
  const std::unique_ptr<Child> child =
      start({"pdfinfo", "-f", "1", "-l", std::to_string(INT_MAX)}, source, *options.pdf);
  std::string text;
  std::vector<char> block(1 << 16);
  while (const std::size_t count = child->read(block, options.pdf->timeout_seconds)) text.append(block.data(), count);
  check_ending(*child, "pdfinfo", !text.empty(), *options.pdf);
  return parse_pdfinfo(text);
}

DecodedImage render_with_poppler(const Source& source, const Header& header, const ReadOptions& options) {
  std::optional<DecodedImage> page;
  if (std::unique_ptr<Run> run = run_for(source, header, options)) {
    if (!run->is_given_up) page = render_in(*run, header, options);
    if (run->next_page++ < run->last_page) Idle<Run>::all().keep(std::move(run));
  }
  return page ? std::move(*page) : render_alone(source, header, options);
}

void forget_in_poppler(std::uint64_t file_id) noexcept {
  while (Idle<Run>::all().take([file_id](const Run& run) { return run.file_id == file_id; })) {
  }
}

}  // namespace tilefeed::io
