// Pictures of a tensor: one image's tiles in their grid, with the thumbnail or the other crops beside it.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "tilefeed/plan.hpp"

namespace tilefeed::cli {

struct Sheet {
  Size size;
  std::vector<std::uint8_t> rgb;
};

/// Undoes the layout and the normalisation of one image's part of `tensor`.
Sheet draw_tensor(const Plan& plan, std::size_t image, std::span<const std::byte> tensor);

/// `expected` in pale gray, red where `actual` is nearer another 8-bit level, and yellow where only its bits differ.
Sheet draw_differences(const Plan& plan, std::size_t image, std::span<const std::byte> actual,
                       std::span<const std::byte> expected);

/// For use before the work starts.
/// @throws std::invalid_argument if `path` does not end in .png.
void check_sheet_path(const std::filesystem::path& path);
/// @throws std::invalid_argument if the image's tiles are too many pixels for a picture.
void check_sheet_size(const Plan& plan, std::size_t image);

/// @throws std::runtime_error, with the path.
void write_sheet(const Sheet& sheet, const std::filesystem::path& path);

}  // namespace tilefeed::cli
