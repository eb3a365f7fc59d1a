#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/model.hpp"
#include "tilefeed/decode.hpp"

namespace tilefeed::cli {

/// One input image, whose size is known before its pixels are needed.
class Page {
 public:
  /// @throws DecodeError
  explicit Page(std::string path);

  [[nodiscard]] const std::string& name() const { return path_; }
  [[nodiscard]] Size size() const { return size_; }
  /// Call it once.
  /// @throws DecodeError
  [[nodiscard]] DecodedImage take_pixels();

 private:
  std::string path_;
  Size size_;
  std::optional<DecodedImage> piped_;  ///< A pipe can be read only once, so it is decoded at the start.
};

/// Reads every header, so that a missing or foreign file stops a command before its work starts.
std::vector<Page> open_pages(const std::vector<std::string>& paths);

/// One plan for all the pages. If the model refuses one of them, the message has its name.
Plan plan_pages(const Model& model, std::span<const Page> pages);

}  // namespace tilefeed::cli
