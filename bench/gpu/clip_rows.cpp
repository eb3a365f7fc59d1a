// A clip whose frames are on the device already, as a hardware decoder leaves them.
#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "bench/gpu/table.hpp"
#include "bench/gpu/timer.hpp"
#include "tilefeed/tilefeed.hpp"

namespace tilefeed::bench {
namespace {

Figures measure_clip(Device& device, const std::string& model, const Clip& clip, DType dtype) {
  const Plan plan =
      make_video_plan(VideoRecipe::from_config(model, R"({"do_sample_frames": false})"), {&clip, 1}, {dtype}).plan;
  const std::size_t frame_bytes = std::size_t{3} * clip.size.width * clip.size.height;
  std::vector<std::uint8_t> pixels(frame_bytes * clip.frames);
  std::ranges::generate(pixels, std::minstd_rand(1));  // NOLINT(bugprone-random-generator-seed)
  DeviceBuffer input(pixels.size());
  input.upload(std::as_bytes(std::span(pixels)), device.stream());
  const auto frames_at = [&](const void* start, Memory memory) {
    std::vector<ImageView> frames;
    for (int i = 0; i < clip.frames; ++i)
      frames.push_back(
          {static_cast<const std::uint8_t*>(start) + frame_bytes * i, clip.size, PixelFormat::rgb, memory});
    return frames;
  };

  const CudaPlan ready = device.preprocessor().prepare(plan, device.stream());
  const DeviceBuffer workspace(std::max<std::size_t>(ready.workspace_bytes(), 1));
  const DeviceBuffer output(plan.output_bytes());
  const std::vector<ImageView> frames = frames_at(input.span().data(), Memory::device);
  const auto queue = [&](std::size_t) { ready.run(frames, output.span(), workspace.span(), device.stream()); };
  queue(0);
  std::vector<std::byte> expected(plan.output_bytes());
  std::vector<std::byte> actual(plan.output_bytes());
  run_cpu(plan, frames_at(pixels.data(), Memory::host), expected);
  output.download(actual, device.stream());
  if (actual != expected) throw std::runtime_error("the output differs from the CPU's");
  Figures figures{.note = fmt::format("exact; {} bytes of workspace", ready.workspace_bytes())};
  if (!device.timed()) return figures;

  // A clip is several times the L2 cache, so it needs no buffers to take turns with.
  const std::size_t moved_bytes = pixels.size() + plan.output_bytes();
  figures.microseconds = device_microseconds(device, 1, queue) / clip.frames;
  figures.copy_microseconds = copy_microseconds(device, moved_bytes, input.span()) / clip.frames;
  figures.copy_bytes = static_cast<double>(moved_bytes) / clip.frames;
  return figures;
}

}  // namespace

void add_clip_rows(Device& device) {
  for (const std::string model : {"qwen3-vl", "smolvlm"}) {
    for (const Clip clip : {Clip{{1920, 1080}, 64}, Clip{{640, 360}, 768}}) {
      for (const DType dtype : {DType::f32, DType::bf16}) {
        add_row(fmt::format("clip/{}/{}x{}/{}/frames:{}", model, clip.size.width, clip.size.height,
                            dtype == DType::f32 ? "f32" : "bf16", clip.frames),
                [=, &device] { return measure_clip(device, model, clip, dtype); });
      }
    }
  }
}

}  // namespace tilefeed::bench
