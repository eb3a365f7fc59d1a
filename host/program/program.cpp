#include "program/program.hpp"

#include <span>
#include <type_traits>

namespace tilefeed::detail {
namespace {

template <class T>
void append(std::string& key, std::span<const T> items) {
  static_assert(std::has_unique_object_representations_v<T>, "padding bytes would make equal programs differ");
  const std::size_t count = items.size();
  key.append(reinterpret_cast<const char*>(&count), sizeof count);
  key.append(reinterpret_cast<const char*>(items.data()), items.size_bytes());
}

}  // namespace

std::string key_of(const ImageProgram& program) {
  std::string key;
  for (const auto& [content, canvas, colour, rect, destination] : program.placements) {
    append<int>(key, std::array{static_cast<int>(content), canvas, colour[0], colour[1], colour[2], rect.x, rect.y,
                                rect.width, rect.height});
    append<Destination>(key, {&destination, 1});
  }
  for (const Canvas& canvas : program.canvases) {
    const Rect& region = canvas.region;
    append<int>(key, std::array{canvas.parent.value_or(-1), region.x, region.y, region.width, region.height});
    append<Pass>(key, canvas.passes);
    if (!canvas.inset) continue;
    const auto& [window, turned, mirrored, colour] = *canvas.inset;
    append<int>(key, std::array<int, 9>{window.x, window.y, window.width, window.height, turned, mirrored, colour[0],
                                        colour[1], colour[2]});
  }
  return key;
}

}  // namespace tilefeed::detail
