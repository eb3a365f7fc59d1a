// `preprocess --video` and `plan --video`.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <nlohmann/json.hpp>
#include <ostream>

#include "base/error.hpp"
#include "cli/clip_file.hpp"
#include "cli/commands.hpp"
#include "cli/input_files.hpp"
#include "cli/terminal.hpp"
#include "io/tensor_writer.hpp"
#include "plan/clips.hpp"

namespace tilefeed::cli {
namespace {

using nlohmann::ordered_json;

/// Frames go to the back end this many at a time, or as many more as fill a step.
constexpr std::size_t kFramesACall = 16;

std::string json_text(const ordered_json& value) {
  return value.dump(-1, ' ', false, ordered_json::error_handler_t::replace);
}

VideoRecipe video_recipe_for(const ModelOptions& model) {
  if (model.output.layout != Layout::native)
    detail::refuse("--layout is not for --video, which has only the native one");
  return VideoRecipe::from_config(model.name, overrides_of(model));
}

VideoPlan plan_for(const VideoRecipe& recipe, const ModelOptions& model, std::span<const Clip> clips) {
  return make_video_plan(recipe, clips, {model.output.dtype, model.output.padded});
}

/// Puts the clip's name before a refusal.
VideoPlan plan_alone(const VideoRecipe& recipe, const ModelOptions& model, const std::string& name, const Clip& clip) {
  try {
    return plan_for(recipe, model, {&clip, 1});
  } catch (const std::invalid_argument& error) {
    detail::refuse("{}: {}", name, error.what());
  }
}

/// From WxHxFRAMES.
std::optional<Clip> clip_of_size(const std::string& input, double fps) {
  std::array<int, 3> numbers{};
  const char* at = input.data();
  const char* end = at + input.size();
  for (int& number : numbers) {
    if (&number != numbers.data() && (at == end || std::tolower(static_cast<unsigned char>(*at++)) != 'x'))
      return std::nullopt;
    const auto [after, error] = std::from_chars(at, end, number);
    if (error != std::errc()) return std::nullopt;
    at = after;
  }
  return at == end ? std::optional(Clip{{numbers[0], numbers[1]}, numbers[2], fps}) : std::nullopt;
}

std::string describe_clip(const std::string& input, const Clip& clip, const VideoPlan& planned, bool as_json) {
  const ClipInfo& info = planned.clips.front();
  if (!as_json) {
    return fmt::format("{}: {} of {}x{} -> {} of {}x{}, {} video tokens, {} bytes", printable(input),
                       counted(clip.frames, "frame"), clip.size.width, clip.size.height, info.frames.size(),
                       info.tile.width, info.tile.height,
                       info.tokens == 0 ? "no count of" : std::to_string(info.tokens), info.bytes);
  }
  return json_text({{"input", input},
                    {"width", clip.size.width},
                    {"height", clip.size.height},
                    {"length", clip.frames},
                    {"fps", clip.fps == 0 ? ordered_json() : ordered_json(clip.fps)},
                    {"frames", info.frames},
                    {"timestamps", info.timestamps},
                    {"tile_width", info.tile.width},
                    {"tile_height", info.tile.height},
                    {"grid", {info.steps, info.rows, info.cols}},
                    {"tokens", info.tokens == 0 ? ordered_json() : ordered_json(info.tokens)},
                    {"bytes", info.bytes},
                    {"shape", planned.plan.shape()}});
}

void write_clip(const ClipFile& file, const ClipInfo& info, const Plan& plan, const Backend& backend, int threads,
                io::TensorWriter& writer) {
  const io::BufferPool buffers(backend.gpu, std::size_t{1} << 30);
  std::vector<io::DecodedPage> waiting;
  std::size_t next = info.first_image;
  const auto take = [&](io::DecodedPage frame) {
    waiting.push_back(std::move(frame));
    ++next;
    const bool is_last = next == info.first_image + info.frames.size();
    const bool ends_step = is_last || plan.images()[next].offset_bytes != plan.images()[next - 1].offset_bytes;
    if (!is_last && !(ends_step && waiting.size() >= kFramesACall)) return;
    const std::size_t first = next - waiting.size();
    const Plan part = detail::part_of_clip(plan, first, waiting.size());
    std::vector<ImageView> views;
    for (const io::DecodedPage& each : waiting) views.push_back(each.view);
    const std::shared_ptr<std::byte> memory = buffers.take(part.output_bytes());
    backend.run(part, views, {memory.get(), part.output_bytes()});
    writer.write(0, plan.images()[first].offset_bytes, {memory.get(), part.output_bytes()});
    waiting.clear();
  };
  file.read(info.frames,
            {.threads = threads, .pages_ahead = kFramesACall + std::size_t{2} * threads, .gpu = backend.gpu}, take);
}

}  // namespace

void PlanCommand::run_video(std::ostream& out) const {
  const VideoRecipe recipe = video_recipe_for(model);
  std::string lines;  // Held back, so that a bad input leaves no partial answer in a pipe.
  for (const std::string& name : inputs) {
    const std::optional<Clip> sized = clip_of_size(name, video.fps);
    const Clip clip = sized ? *sized : ClipFile(name, video.fps, input.file).clip();
    lines.append(describe_clip(name, clip, plan_alone(recipe, model, name, clip), json)).push_back('\n');
  }
  out << lines;
}

void PreprocessCommand::run_video(std::ostream& out) const {
  const VideoRecipe recipe = video_recipe_for(model);
  std::vector<ClipFile> opened;
  std::vector<Clip> clips;
  ordered_json sources = ordered_json::array();
  for (const std::string& name : files) {
    const ClipFile& file = opened.emplace_back(name, video.fps, input.file, threads);
    InputFiles(file.files()).refuse_as_output(output);
    clips.push_back(file.clip());
    const ClipInfo info = plan_alone(recipe, model, name, file.clip()).clips.front();
    sources.push_back({{"source", std::filesystem::absolute(name).string()},
                       {"frames", info.frames},
                       {"timestamps", info.timestamps}});
  }
  const auto [plan, infos] = plan_for(recipe, model, clips);
  io::TensorFile target(
      output, plan,
      json_text(
          {{"version", 1}, {"clips", sources}, {"settings", {{"processor", ordered_json::parse(recipe.settings())}}}}));
  if (target.bytes() > max_output_bytes) {
    detail::refuse("{} would be too large: {} bytes, and --max-output-bytes is {}", output, target.bytes(),
                   max_output_bytes);
  }
  const Backend backend = open_backend(device, threads);
  io::TensorWriter writer(std::move(target));
  for (std::size_t i = 0; i < opened.size(); ++i)
    write_clip(opened[i], infos[i], plan, backend, io::thread_count(threads), writer);
  writer.commit();
  out << printable(fmt::format("{}: {} [{}] from {} of {}, on {}", output, plan.tensors().front().name,
                               fmt::join(plan.shape(), ", "), counted(plan.images().size(), "frame"),
                               counted(clips.size(), "clip"), backend.name))
      << '\n';
}

}  // namespace tilefeed::cli
