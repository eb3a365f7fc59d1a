#include "bench/pages.hpp"

#include <cstring>
#include <random>

#include "models/registry.hpp"

namespace tilefeed::bench {

const std::vector<Workload>& workloads() {
  constexpr Size kLandscape{kA4.height, kA4.width};
  constexpr Size kLetter{2550, 3300};  // At 300 dpi.
  constexpr Size kPhoto{4032, 3024};
  constexpr Size kVga{640, 480};
  constexpr Size kScreenshot{1080, 2400};  // Its first resize runs the vertical pass first.
  static const Recipe smolvlm = Recipe::smolvlm();
  static const std::vector<Workload> table{
      {"smolvlm/a4", smolvlm, {kA4}},
      {"smolvlm/a4_landscape", smolvlm, {kLandscape}},
      {"smolvlm/a4_gray", smolvlm, {kA4}, PixelFormat::gray},
      {"smolvlm/letter", smolvlm, {kLetter}},
      {"smolvlm/photo", smolvlm, {kPhoto}},
      {"smolvlm/vga", smolvlm, {kVga}},
      {"smolvlm/screenshot", smolvlm, {kScreenshot}},
      {"smolvlm/ragged", smolvlm, {kA4, kVga, kLetter, {1920, 1080}, kScreenshot, kLandscape, kPhoto, {1023, 997}}},
      {"qwen2.5-vl/a4", Recipe::from_config("qwen2.5-vl"), {kA4}, PixelFormat::rgb, {Layout::native}},
      {"siglip/photo", Recipe::from_config("siglip"), {kPhoto}, PixelFormat::rgb, {Layout::native}},
      {"clip/photo", Recipe::from_config("clip"), {kPhoto}, PixelFormat::rgb, {Layout::native}},
  };
  return table;
}

const std::vector<Workload>& class_workloads() {
  static const std::vector<Workload> table = [] {
    std::vector<Workload> all;
    for (const detail::ModelSpec& spec : detail::model_specs()) {
      const std::string name(spec.classes.front());
      if (name == "TimmWrapper") continue;  // It has no defaults.
      const std::string config =
          R"({"do_crop_margin": false, "torch_threads": 2, "image_processor_type": ")" + name + R"(ImageProcessor"})";
      all.push_back({"class/" + name, Recipe::from_json(config), {kA4}, PixelFormat::rgb, {Layout::native}});
    }
    return all;
  }();
  return table;
}

std::vector<Size> Workload::batch_sizes(std::size_t pages) const {
  std::vector<Size> batch(pages);
  for (std::size_t i = 0; i < pages; ++i) batch[i] = sizes[i % sizes.size()];
  return batch;
}

std::vector<std::uint8_t> noise_pixels(Size size, PixelFormat format) {
  const std::size_t bytes = static_cast<std::size_t>(size.width) * size.height * (format == PixelFormat::gray ? 1 : 3);
  std::vector<std::uint8_t> pixels(bytes + 3);
  std::mt19937 random(7);
  for (std::size_t at = 0; at < bytes; at += 4) {
    const auto word = static_cast<std::uint32_t>(random());
    std::memcpy(&pixels[at], &word, 4);
  }
  pixels.resize(bytes);
  return pixels;
}

std::uint64_t checksum(std::span<const std::byte> bytes) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < bytes.size() / 4; ++i) {
    std::uint32_t word = 0;
    std::memcpy(&word, &bytes[4 * i], 4);
    sum += word * (2 * i + 1);
  }
  return sum;
}

}  // namespace tilefeed::bench
