#include <fmt/core.h>

#include <ostream>

#include "cli/commands.hpp"
#include "cli/input_files.hpp"
#include "cli/sheet.hpp"
#include "cli/terminal.hpp"

namespace tilefeed::cli {

void PreviewCommand::run(std::ostream& out) const {
  check_sheet_path(output);
  const Model planner(model);
  const std::vector<Page> pages = open_pages({file}, input);
  InputFiles(pages).refuse_as_output(output);
  const Page& page = pages.at(0);
  if (pages.size() > 1) say(fmt::format("{} has {} pages, and this is the first", file, pages.size()));

  const Plan plan = planner.plan(page.name(), page.size);
  check_sheet_size(plan, 0);
  const DecodedImage image = decode_aloud(page, planner);
  const ImageView view = image.view();
  std::vector<std::byte> tensor(plan.output_bytes());
  open_backend(device).run(plan, {&view, 1}, tensor);
  write_sheet(draw_tensor(plan, 0, tensor), output);
  out << fmt::format("{}: {} from {}\n", printable(output), describe_tiles(plan), printable(page.name()));
}

}  // namespace tilefeed::cli
