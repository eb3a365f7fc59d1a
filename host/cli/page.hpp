// The commands' input pages.
#pragma once

#include <string>
#include <vector>

#include "cli/model.hpp"
#include "io/batches/page_list.hpp"

namespace tilefeed::cli {

/// The flags that decide which pages are read, and how.
struct InputOptions {
  io::FileOptions file;
  std::vector<PageRange> pages;
};

using Page = io::InputPage;

/// The warning's text, with the page's name and the flag that would fix it.
std::string describe(const Page& page, const DecodeWarning& warning);

/// The pixels that the model's stock processor resizes. It prints the warnings on standard error.
DecodedImage decode_aloud(const Page& page, const Model& model);

/// Reads every header, so that a missing or foreign file stops a command before its work starts.
std::vector<Page> open_pages(const std::vector<std::string>& paths, const InputOptions& options = {});

/// One plan for all the pages. If the model refuses one of them, the message has its name.
Plan plan_pages(const Model& model, std::span<const Page> pages);

/// For the end of a run with `--keep-going`. If there are failures, it lists them and throws.
void fail_if_any(std::span<const BatchFailure> failures, std::size_t pages_done);

/// As in "1 page" and "2 pages".
std::string counted(std::size_t count, const char* noun);

}  // namespace tilefeed::cli
