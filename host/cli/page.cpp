#include "cli/page.hpp"

namespace tilefeed::cli {

Page::Page(std::string path) : path_(std::move(path)) {
  std::error_code reported_by_the_decoder;
  if (std::filesystem::is_regular_file(path_, reported_by_the_decoder)) {
    size_ = read_image_size(path_);
  } else {
    size_ = piped_.emplace(decode_image(path_)).size;
  }
}

DecodedImage Page::take_pixels() {
  if (piped_) return std::move(*piped_);
  DecodedImage image = decode_image(path_);
  if (image.size != size_) throw DecodeError(path_ + ": the file changed while tilefeed was running");
  return image;
}

std::vector<Page> open_pages(const std::vector<std::string>& paths) { return {paths.begin(), paths.end()}; }

Plan plan_pages(const Model& model, std::span<const Page> pages) {
  std::vector<Size> sizes;
  sizes.reserve(pages.size());
  for (const Page& page : pages) sizes.push_back(page.size());
  try {
    return model.plan(sizes);
  } catch (const std::invalid_argument&) {
    for (const Page& page : pages) static_cast<void>(model.plan(page.name(), page.size()));
    throw;  // No one page is at fault.
  }
}

}  // namespace tilefeed::cli
