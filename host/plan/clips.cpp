#include "plan/clips.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "plan/batch.hpp"
#include "plan/layout.hpp"

namespace tilefeed {
namespace detail {
namespace {

/// Over nine hours at 30 a second. A plan lists each frame that it keeps.
constexpr int kMaxFrames = 1 << 20;

std::vector<int> sampled_frames(const VideoData& video, Clip clip) {
  if (clip.frames < 1 || clip.frames > kMaxFrames) refuse("it must have from 1 to {} frames", kMaxFrames);
  if (!std::isfinite(clip.fps + clip.duration) || std::min(clip.fps, clip.duration) < 0) {
    refuse("its rate is {} and its duration {}; each must be positive, or 0 if it is not known", clip.fps,
           clip.duration);
  }
  if (clip.duration == 0 && clip.fps != 0) clip.duration = clip.frames / clip.fps;
  std::vector<int> frames;
  if (video.sampler) {
    frames = video.sampler(clip);
  } else {
    frames.resize(clip.frames);
    std::iota(frames.begin(), frames.end(), 0);
  }
  if (frames.empty()) refuse("the model samples none of its frames");
  if (const auto [first, last] = std::ranges::minmax(frames); first < 0 || last >= clip.frames) {
    refuse("the model samples frame {}, which it does not have", first < 0 ? first : last);
  }
  return frames;
}

/// The plan for one step, as if it showed a single frame.
Plan plan_step(const VideoData& video, Size size, int frames, DType dtype) {
  Recipe recipe = video.frame;
  if (video.rule.geometry) {
    RecipeData sized = recipe.data();
    sized.tensors.front().geometry = [&](Size source, Match) { return video.rule.geometry(source, frames); };
    recipe = Recipe(std::move(sized));
  }
  const bool pads_patches = recipe.data().tensors.front().batching.padding == Padding::patches;
  return make_plan(recipe, {&size, 1}, {.dtype = dtype, .padded = pads_patches});
}

/// The step's program, for a frame that fills `copies` of the step's places, and is followed by `zeros` whole frames.
std::shared_ptr<const ImageProgram> frame_program(const Plan& step, int copies, std::int64_t zeros) {
  auto program = std::make_shared<ImageProgram>(*step.workload().work.front().program);
  for (Placement& placement : program->placements) {
    placement.destination.copies = copies;
    if (copies == 1) placement.destination.copy_stride = 0;
  }
  const TileOrder& order = step.data().recipe.data().tensors.front().order;
  const Size tile = step.images().front().tile;
  place_zeros(program->placements, tile, zeros, order, tile_elements(tile, order));
  program->key = key_of(*program);
  return program;
}

struct Planned {
  ClipInfo info;
  Plan step;
  int padding_steps = 0;
};

Planned plan_clip(const VideoData& video, const Clip& clip, DType dtype) {
  ClipInfo info{.source = clip.size, .frames = sampled_frames(video, clip)};
  const auto count = static_cast<int>(info.frames.size());
  Plan step = plan_step(video, clip.size, count, dtype);
  for (const int frame : info.frames) {
    if (clip.fps != 0) info.timestamps.push_back(frame / clip.fps);
  }
  const RecipeData& frame = video.frame.data();
  info.tile = step.images().front().tile;
  info.steps = ceil_div(count, frame.tensors.front().order.copies);
  if (frame.patch_size != 0) {
    info.rows = info.tile.height / frame.patch_size;
    info.cols = info.tile.width / frame.patch_size;
  }
  const std::int64_t frame_tokens = step.images().front().tokens;
  info.tokens = video.rule.tokens ? video.rule.tokens(info, frame_tokens) : frame_tokens * info.steps;
  return {std::move(info), std::move(step)};
}

/// The message of one image's refusal starts with its place and its size, which the clip's own says already.
[[noreturn]] void refuse_clip(std::size_t index, const Clip& clip, const std::invalid_argument& error) {
  std::string_view cause = error.what();
  if (cause.starts_with("image 0")) cause.remove_prefix(std::min(cause.find(": ") + 2, cause.size()));
  const std::string message =
      fmt::format("clip {} ({} frames of {}x{}): {}", index, clip.frames, clip.size.width, clip.size.height, cause);
  if (dynamic_cast<const Lacking*>(&error) != nullptr) throw Lacking(message);
  throw std::invalid_argument(message);
}

void pad_to_longest(std::span<Planned> clips) {
  const int most = std::ranges::max_element(clips, {}, [](const Planned& each) { return each.info.steps; })->info.steps;
  for (Planned& clip : clips) {
    if (clip.info.tile != clips.front().info.tile)
      lack("the clips' frames differ in size, so they cannot be padded to one tensor");
    clip.padding_steps = most - clip.info.steps;
  }
}

/// Clips that are not joined and not alike give one dimension.
std::vector<std::int64_t> shape_of(std::span<const Planned> clips, bool is_joined, std::size_t elements) {
  const auto own_shape = [](const Planned& clip) {
    std::vector<std::int64_t> shape = clip.step.shape();
    shape.front() *= clip.info.steps + clip.padding_steps;
    return shape;
  };
  std::vector<std::int64_t> shape = own_shape(clips.front());
  for (const Planned& clip : clips.subspan(1)) {
    const std::vector<std::int64_t> own = own_shape(clip);
    if (!std::equal(shape.begin() + (is_joined ? 1 : 0), shape.end(), own.begin() + (is_joined ? 1 : 0))) {
      if (is_joined) refuse("the clips' frames have different numbers of patches, so they make no one tensor");
      return {static_cast<std::int64_t>(elements)};
    }
    if (is_joined) shape.front() += own.front();
  }
  if (!is_joined) shape.insert(shape.begin(), std::ssize(clips));
  return shape;
}

/// Adds an image, its part and its work for each of the clip's frames. The frames of a step all have the step's part.
void append_frames(PlanData& plan, Planned& clip, const std::shared_ptr<const Values>& values) {
  TensorInfo& tensor = plan.tensors.front();
  const std::size_t step_bytes = clip.step.output_bytes();
  if (static_cast<double>(step_bytes) * (clip.info.steps + clip.padding_steps) >
      kMaxOutputBytes - static_cast<double>(tensor.bytes)) {
    refuse("the batch's output is more than 2^62 bytes");
  }
  const Destination& whole_step = clip.step.workload().work.front().program->placements.front().destination;
  const auto places = static_cast<int>(whole_step.copies);
  const std::size_t place_bytes = whole_step.copy_stride * element_bytes(tensor.dtype);
  const auto count = static_cast<int>(clip.info.frames.size());
  const int last_copies = clip.info.steps * places - count + 1;
  const auto usual = frame_program(clip.step, 1, 0);
  const auto last =
      last_copies == 1 && clip.padding_steps == 0 ? usual : frame_program(clip.step, last_copies, clip.padding_steps);

  clip.info.first_image = plan.images.size();
  clip.info.offset_bytes = tensor.bytes;
  clip.info.bytes = step_bytes * (clip.info.steps + clip.padding_steps);
  ImageInfo image = clip.step.images().front();
  image.tokens = 0;  // They belong to the clip.
  for (int frame = 0; frame < count; ++frame) {
    const bool is_last = frame == count - 1;
    image.tile_offset = std::ssize(plan.images);
    image.offset_bytes = tensor.bytes + frame / places * step_bytes;
    image.bytes = step_bytes * (is_last ? 1 + clip.padding_steps : 1);
    const std::size_t skipped = frame % places * place_bytes;
    plan.workload.work.push_back({.source = static_cast<int>(plan.images.size()),
                                  .program = is_last ? last : usual,
                                  .values = values,
                                  .offset_bytes = image.offset_bytes + skipped,
                                  .bytes = image.bytes - skipped});
    plan.workload.sources.push_back(image.source);
    tensor.parts.push_back({image.tile, 1, image.tile_offset, image.offset_bytes, image.bytes});
    plan.images.push_back(image);
  }
  tensor.bytes += clip.info.bytes;
}

/// A plan's recipe gives its side outputs, so this one gives those of these clips, and none of an image's.
Recipe recipe_for_plan(const VideoData& video, const std::vector<ClipInfo>& clips, bool padded) {
  RecipeData data = video.frame.data();
  data.tensors.front().batching = {};
  data.side_outputs = nullptr;
  if (video.rule.side_outputs) {
    data.side_outputs = [of = video.rule.side_outputs, clips, padded](const PlanData&) { return of(clips, padded); };
  }
  return Recipe(std::move(data));
}

}  // namespace

Plan part_of_clip(const Plan& plan, std::size_t first, std::size_t count) {
  const PlanData& whole = plan.data();
  const auto slice = [&](const auto& all) { return std::vector(all.begin() + first, all.begin() + first + count); };
  const std::size_t start = whole.images.at(first).offset_bytes;
  const ImageInfo& last = whole.images.at(first + count - 1);
  const std::size_t bytes = last.offset_bytes + last.bytes - start;
  PlanData part{.recipe = whole.recipe,
                .images = slice(whole.images),
                .tensors = {{.dtype = plan.dtype(), .bytes = bytes}},
                .workload = {.dtype = plan.dtype(),
                             .blend = whole.workload.blend,
                             .refuses_blend = whole.workload.refuses_blend,
                             .has_float_sources = whole.workload.has_float_sources,
                             .sources = slice(whole.workload.sources),
                             .buffers = {{0, bytes}},
                             .work = slice(whole.workload.work)}};
  for (Work& work : part.workload.work) {
    work.source -= static_cast<int>(first);
    work.offset_bytes -= start;
  }
  return Plan(std::move(part));
}

}  // namespace detail

const std::string& VideoRecipe::settings() const { return data_->frame.settings(); }

VideoPlan make_video_plan(const VideoRecipe& recipe, std::span<const Clip> clips, const VideoOptions& options) {
  using namespace detail;
  if (clips.empty()) refuse("the batch is empty; a plan needs at least one clip");
  const VideoData& video = recipe.data();
  std::vector<Planned> planned;
  for (const Clip& clip : clips) {
    try {
      planned.push_back(plan_clip(video, clip, options.dtype));
    } catch (const std::invalid_argument& error) {
      refuse_clip(planned.size(), clip, error);
    }
  }
  const bool padded = options.padded && video.rule.can_pad;
  if (padded) pad_to_longest(planned);

  const TensorRule& rule = video.frame.data().tensors.front();
  PlanData plan{.recipe = video.frame,
                .padded = padded,
                .tensors = {{.name = rule.name, .dtype = options.dtype}},
                .workload = planned.front().step.workload()};
  plan.workload.sources.clear();
  plan.workload.work.clear();
  std::vector<ClipInfo> infos;
  for (Planned& clip : planned) {
    append_frames(plan, clip, rule.values.at(static_cast<std::size_t>(options.dtype)));
    infos.push_back(clip.info);
  }
  TensorInfo& tensor = plan.tensors.front();
  tensor.shape = shape_of(planned, video.rule.is_joined, tensor.bytes / element_bytes(options.dtype));
  plan.workload.buffers = {{0, tensor.bytes}};
  plan.recipe = recipe_for_plan(video, infos, padded);
  return {Plan(std::move(plan)), std::move(infos)};
}

}  // namespace tilefeed
