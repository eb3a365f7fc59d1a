#include "cli/sheet.hpp"

#include <png.h>
#include <strings.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <utility>

#include "base/error.hpp"
#include "io/atomic_file.hpp"
#include "plan/layout.hpp"
#include "program/values.hpp"
#include "program/workload.hpp"

namespace tilefeed::cli {
namespace {

using Colour = std::array<std::uint8_t, 3>;
using Elements = std::array<std::size_t, 3>;  // The index of a pixel's element in each channel.

constexpr int kTileGap = 8;
constexpr int kPanelGap = 32;
constexpr double kMostPixels = 1 << 28;
constexpr Colour kBackground{58, 96, 140};

/// A grid of tiles, which the placements that share its destination fill.
struct Panel {
  detail::Destination destination{};
  Size size{};
  Size tile{};
  std::size_t first_element = 0;  ///< Where its piece of work starts in the output.
  const detail::Values* values = nullptr;
};

void add_panels(const Plan& plan, const detail::Work& work, std::vector<Panel>& panels) {
  const detail::ImageProgram& program = *work.program;
  const TensorInfo& tensor = plan.tensors()[work.buffer];
  const Panel blank{.first_element = (tensor.offset_bytes + work.offset_bytes) / element_bytes(plan.dtype()),
                    .values = work.values.get()};
  std::map<std::int64_t, Panel> by_offset;
  for (const detail::Placement& placement : program.placements) {
    if (placement.content != detail::Content::canvas) continue;
    Panel& panel = by_offset.try_emplace(placement.destination.offset, blank).first->second;
    panel.destination = placement.destination;
    panel.tile = detail::tile_shown(plan.data(), work, placement.destination);
  }
  for (const detail::Placement& placement : program.placements) {
    const auto found = by_offset.find(placement.destination.offset);
    if (found == by_offset.end()) continue;  // Tiles of padding.
    Size& size = found->second.size;
    size = {std::max(size.width, placement.rect.x + placement.rect.width),
            std::max(size.height, placement.rect.y + placement.rect.height)};
  }
  for (const auto& [offset, panel] : by_offset) panels.push_back(panel);
}

int with_gaps(int position, int tile) { return position + (position / tile + 1) * kTileGap; }

template <class ColourOf>
Sheet draw(const Plan& plan, std::size_t image, const ColourOf& colour_of) {
  std::vector<Panel> panels;
  for (const detail::Work& work : plan.workload().work) {
    if (std::cmp_equal(work.source, image)) add_panels(plan, work, panels);
  }
  Sheet sheet{.size = {-kPanelGap, 0}};
  for (const Panel& panel : panels) {
    sheet.size = {sheet.size.width + kPanelGap + with_gaps(panel.size.width, panel.tile.width),
                  std::max(sheet.size.height, with_gaps(panel.size.height, panel.tile.height))};
  }
  const auto width = static_cast<std::size_t>(sheet.size.width);
  sheet.rgb.resize(3 * width * sheet.size.height);
  for (std::size_t i = 0; i < sheet.rgb.size(); ++i) sheet.rgb[i] = kBackground[i % 3];

  int left = 0;
  for (const auto& [to, size, tile, first_element, values] : panels) {
    const std::size_t first = first_element + to.offset;
    const std::size_t channel = to.channel_stride;
    for (int y = 0; y < size.height; ++y) {
      std::uint8_t* row = &sheet.rgb[3 * (with_gaps(y, tile.height) * width + left)];
      for (int x = 0; x < size.width; ++x) {
        const std::size_t red = first + to.y.offset(y) + to.x.offset(x);
        const Colour colour = colour_of(*values, Elements{red, red + channel, red + 2 * channel});
        std::ranges::copy(colour, row + std::size_t{3} * with_gaps(x, tile.width));
      }
    }
    left += with_gaps(size.width, tile.width) + kPanelGap;
  }
  return sheet;
}

class Reader {
 public:
  Reader(const detail::Values& values, std::span<const std::byte> tensor) : values_(values), tensor_(tensor) {}

  [[nodiscard]] std::array<std::uint32_t, 3> bits(const Elements& elements) const {
    const std::size_t bytes = element_bytes(values_.dtype);
    std::array<std::uint32_t, 3> words{};
    for (int c = 0; c < 3; ++c) std::memcpy(&words[c], &tensor_[elements[c] * bytes], bytes);
    return words;
  }

  /// The nearest 8-bit levels.
  [[nodiscard]] Colour colour(const Elements& elements) const {
    const detail::Normalization& n = values_.normalization;
    const std::array<std::uint32_t, 3> words = bits(elements);
    Colour levels{};
    for (int c = 0; c < 3; ++c) {
      double level = detail::bits_to_float(words[c], values_.dtype);
      if (values_.dtype != DType::u8) level = (level * n.std[c] + n.mean[c]) / n.rescale;
      levels[c] = static_cast<std::uint8_t>(std::fmin(std::fmax(level + 0.5, 0), 255));  // NaN becomes 0.
    }
    return levels;
  }

 private:
  const detail::Values& values_;
  std::span<const std::byte> tensor_;
};

}  // namespace

Sheet draw_tensor(const Plan& plan, std::size_t image, std::span<const std::byte> tensor) {
  return draw(plan, image, [&](const detail::Values& values, const Elements& elements) {
    return Reader(values, tensor).colour(elements);
  });
}

Sheet draw_differences(const Plan& plan, std::size_t image, std::span<const std::byte> actual,
                       std::span<const std::byte> expected) {
  return draw(plan, image, [&](const detail::Values& values, const Elements& elements) {
    const Reader theirs(values, actual);
    const Reader ours(values, expected);
    const Colour colour = ours.colour(elements);
    if (theirs.colour(elements) != colour) return Colour{220, 0, 0};
    if (theirs.bits(elements) != ours.bits(elements)) return Colour{255, 210, 0};
    const auto pale = static_cast<std::uint8_t>(170 + (colour[0] + colour[1] + colour[2]) / 9);
    return Colour{pale, pale, pale};
  });
}

void check_sheet_path(const std::filesystem::path& path) {
  if (strcasecmp(path.extension().c_str(), ".png") != 0)
    detail::refuse("{}: the picture's name must end in .png", path.string());
}

void check_sheet_size(const Plan& plan, std::size_t image) {
  for (const TensorInfo& tensor : plan.tensors()) {
    const TensorPart& info = tensor.parts.at(image);
    if (1.0 * info.tiles * (info.tile.width + kTileGap) * (info.tile.height + kTileGap) > kMostPixels) {
      detail::refuse("{} tiles of {}x{} are too large to draw", info.tiles, info.tile.width, info.tile.height);
    }
  }
}

void write_sheet(const Sheet& sheet, const std::filesystem::path& path) {
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(sheet.size.width),
                  .height = static_cast<png_uint_32>(sheet.size.height),
                  .format = PNG_FORMAT_RGB};
  png_alloc_size_t length = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::vector<std::byte> png(length);
  if (png_image_write_to_memory(&image, png.data(), &length, 0, sheet.rgb.data(), 0, nullptr) == 0) {
    throw std::runtime_error(fmt::format("{}: {}", path.string(), image.message));
  }
  io::AtomicFile file(path);
  file.write(std::span(png).first(length));
  file.commit();
}

}  // namespace tilefeed::cli
