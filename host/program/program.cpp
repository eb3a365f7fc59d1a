#include "program/program.hpp"

#include <bit>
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

void append(std::string& key, const Normalization& normalization) {
  append<std::uint64_t>(key, std::bit_cast<std::array<std::uint64_t, 4>>(normalization));
}

void append(std::string& key, const Floats& floats) {
  append<int>(key, std::array<int, 2>{floats.after.has_value(),
                                      floats.standardizes ? static_cast<int>(*floats.standardizes) : -1});
  append(key, floats.before);
  if (floats.after) append(key, *floats.after);
  for (const Blur& blur : floats.blurs) append<std::uint64_t>(key, std::bit_cast<std::array<std::uint64_t, 2>>(blur));
}

}  // namespace

std::string key_of(const ImageProgram& program) {
  std::string key(1, program.has_float_source ? 'f' : 'b');
  for (const auto& [content, canvas, colour, rect, destination] : program.placements) {
    append<int>(key, std::array{static_cast<int>(content), canvas, colour[0], colour[1], colour[2], rect.x, rect.y,
                                rect.width, rect.height});
    append<Destination>(key, {&destination, 1});
  }
  for (const Canvas& canvas : program.canvases) {
    const Rect& region = canvas.region;
    const int blurs = canvas.floats ? static_cast<int>(canvas.floats->blurs.size()) : -1;
    append<int>(key, std::array{canvas.parent.value_or(-1), region.x, region.y, region.width, region.height, blurs});
    append<Pass>(key, canvas.passes);
    if (canvas.floats) append(key, *canvas.floats);
    if (!canvas.inset) continue;
    const auto& [window, turned, mirrored, colour, skips_edge] = *canvas.inset;
    append<int>(key, std::array<int, 10>{window.x, window.y, window.width, window.height, turned, mirrored, colour[0],
                                         colour[1], colour[2], skips_edge});
  }
  return key;
}

}  // namespace tilefeed::detail
