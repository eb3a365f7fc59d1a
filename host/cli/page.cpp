#include "cli/page.hpp"

#include "base/error.hpp"
#include "cli/terminal.hpp"

namespace tilefeed::cli {
namespace {

const char* remedy(DecodeWarning::Kind kind) {
  if (kind == DecodeWarning::Kind::alpha_dropped) return "; --background white blends it onto white";
  if (kind == DecodeWarning::Kind::gray16_clipped) return "; --gray16 scale keeps the picture";
  return "";
}

}  // namespace

std::string describe(const Page& page, const DecodeWarning& warning) {
  return fmt::format("warning: {}: {}{}", page.name(), warning.message, remedy(warning.kind));
}

DecodedImage decode_aloud(const Page& page, const Model& model) {
  DecodedImage image = page.file->decode(page.number - 1, {.whiten_key = model.whitens_key()});
  for (const DecodeWarning& warning : image.warnings) say(describe(page, warning));
  return image;
}

std::vector<Page> open_pages(const std::vector<std::string>& paths, const InputOptions& options) {
  io::PageList list = io::list_pages(paths, {.file = options.file, .pages = options.pages});
  for (const std::string& note : list.notes) say(note);
  return std::move(list.pages);
}

Plan plan_pages(const Model& model, std::span<const Page> pages) {
  std::vector<Size> sizes;
  sizes.reserve(pages.size());
  for (const Page& page : pages) sizes.push_back(page.size);
  try {
    return model.plan(sizes);
  } catch (const std::invalid_argument&) {
    for (const Page& page : pages) static_cast<void>(model.plan(page.name(), page.size));
    throw;  // No one page is at fault.
  }
}

void fail_if_any(std::span<const BatchFailure> failures, std::size_t pages_done) {
  if (failures.empty()) return;
  for (const auto& [source, number, message] : failures) {
    say(fmt::format("failed: {}{}", source.string(), number == 0 ? "" : fmt::format(", page {}", number)));
  }
  throw std::runtime_error(
      fmt::format("{}, and {} done", counted(failures.size(), "failure"), counted(pages_done, "page")));
}

std::string counted(std::size_t count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace tilefeed::cli
