#include <utility>

#include "c/boundary.hpp"
#include "c/handles.hpp"

using namespace tilefeed;
using namespace tilefeed::c;

namespace {

constexpr std::array kDTypes{DType::f32, DType::f16, DType::bf16, DType::u8};

PlanOptions plan_options(const tilefeed_plan_options* given) {
  const auto options = read_struct<tilefeed_plan_options>(given, "options");
  const auto samples = span_of(options.images_per_sample, options.sample_count, "images_per_sample");
  return {.dtype = chosen(kDTypes, options.dtype, "dtype"),
          .layout = chosen(std::array{Layout::native, Layout::chw, Layout::patches}, options.layout, "layout"),
          .padded = options.padded != 0,
          .images_per_sample = {samples.begin(), samples.end()}};
}

std::int32_t constant_for(DType dtype) {
  return static_cast<std::int32_t>(std::ranges::find(kDTypes, dtype) - kDTypes.begin());
}

std::int32_t constant_for(SideType type) {
  switch (type) {
    case SideType::i64:
      return TILEFEED_I64;
    case SideType::i32:
      return TILEFEED_I32;
    case SideType::boolean:
      return TILEFEED_BOOL;
    case SideType::f32:
      break;
  }
  return TILEFEED_F32;
}

}  // namespace

tilefeed_status tilefeed_plan_images(const tilefeed_recipe* recipe, const tilefeed_size* sizes, size_t count,
                                     const tilefeed_plan_options* options, tilefeed_plan** plan,
                                     tilefeed_error* error) {
  return make_handle(plan, error, [&] {
    std::vector<Size> all;
    for (const tilefeed_size size : span_of(sizes, count, "sizes")) all.push_back({size.width, size.height});
    return tilefeed_plan{make_plan(required(recipe, "recipe")->recipe, all, plan_options(options))};
  });
}

tilefeed_status tilefeed_plan_clips(const tilefeed_video_recipe* recipe, const tilefeed_clip* clips, size_t count,
                                    const tilefeed_plan_options* options, tilefeed_plan** plan, tilefeed_error* error) {
  return make_handle(plan, error, [&] {
    const PlanOptions how = plan_options(options);
    if (how.layout != Layout::native || !how.images_per_sample.empty())
      refuse("clips have only the native layout, and no images_per_sample");
    std::vector<Clip> all;
    for (const tilefeed_clip& clip : read_structs(clips, count, "clips")) {
      if (!std::in_range<int>(clip.frames)) refuse("clip {} cannot have {} frames", all.size(), clip.frames);
      all.push_back({{clip.size.width, clip.size.height}, static_cast<int>(clip.frames), clip.fps, clip.duration});
    }
    VideoPlan made = make_video_plan(required(recipe, "recipe")->recipe, all, {how.dtype, how.padded});
    return tilefeed_plan{made.plan, std::move(made.clips)};
  });
}

void tilefeed_plan_free(tilefeed_plan* plan) { delete plan; }

tilefeed_status tilefeed_plan_describe(const tilefeed_plan* plan, tilefeed_plan_info* info, tilefeed_error* error) {
  return guarded(error, [&] {
    const Plan& whole = required(plan, "plan")->plan;
    std::int64_t tokens = 0;
    for (const ImageInfo& image : whole.images()) tokens += image.tokens;  // A frame has none of its own.
    for (const ClipInfo& clip : plan->clips) tokens += clip.tokens;
    write_struct(info,
                 {.output_bytes = whole.output_bytes(),
                  .image_count = whole.images().size(),
                  .clip_count = plan->clips.size(),
                  .tensor_count = whole.tensors().size(),
                  .tokens = tokens},
                 "info");
  });
}

tilefeed_status tilefeed_plan_image(const tilefeed_plan* plan, size_t index, tilefeed_image_info* info,
                                    tilefeed_error* error) {
  return guarded(error, [&] {
    const ImageInfo& image = item_at(required(plan, "plan")->plan.images(), index, "image");
    write_struct(info,
                 {.resized = {image.resized.width, image.resized.height},
                  .tile = {image.tile.width, image.tile.height},
                  .rows = image.rows,
                  .cols = image.cols,
                  .tiles = image.tiles,
                  .tokens = image.tokens,
                  .offset_bytes = image.offset_bytes,
                  .bytes = image.bytes},
                 "info");
  });
}

tilefeed_status tilefeed_plan_clip(const tilefeed_plan* plan, size_t index, tilefeed_clip_info* info,
                                   tilefeed_error* error) {
  return guarded(error, [&] {
    const ClipInfo& clip = item_at(required(plan, "plan")->clips, index, "clip");
    write_struct(info,
                 {.frame_count = clip.frames.size(),
                  .frames = clip.frames.data(),
                  .timestamps = clip.timestamps.empty() ? nullptr : clip.timestamps.data(),
                  .tile = {clip.tile.width, clip.tile.height},
                  .grid = {clip.steps, clip.rows, clip.cols},
                  .tokens = clip.tokens,
                  .offset_bytes = clip.offset_bytes,
                  .bytes = clip.bytes},
                 "info");
  });
}

tilefeed_status tilefeed_plan_tensor(const tilefeed_plan* plan, size_t index, tilefeed_tensor_info* info,
                                     tilefeed_error* error) {
  return guarded(error, [&] {
    const TensorInfo& tensor = item_at(required(plan, "plan")->plan.tensors(), index, "tensor");
    write_struct(info,
                 {.name = tensor.name.c_str(),
                  .dtype = constant_for(tensor.dtype),
                  .rank = static_cast<std::int32_t>(tensor.shape.size()),
                  .shape = tensor.shape.data(),
                  .offset_bytes = tensor.offset_bytes,
                  .bytes = tensor.bytes},
                 "info");
  });
}

tilefeed_status tilefeed_plan_side_count(const tilefeed_plan* plan, size_t* count, tilefeed_error* error) {
  return guarded(error, [&] { *required(count, "count") = required(plan, "plan")->sides().size(); });
}

tilefeed_status tilefeed_plan_side(const tilefeed_plan* plan, size_t index, tilefeed_tensor_info* info,
                                   tilefeed_error* error) {
  return guarded(error, [&] {
    const SideOutput& side = item_at(required(plan, "plan")->sides(), index, "side output");
    write_struct(info,
                 {.name = side.name.c_str(),
                  .dtype = constant_for(side.type),
                  .rank = static_cast<std::int32_t>(side.shape.size()),
                  .shape = side.shape.data(),
                  .bytes = side.bytes()},
                 "info");
  });
}

tilefeed_status tilefeed_plan_write_side(const tilefeed_plan* plan, size_t index, void* output, size_t output_bytes,
                                         tilefeed_error* error) {
  return guarded(error, [&] {
    item_at(required(plan, "plan")->sides(), index, "side output").write(bytes_of(output, output_bytes, "output"));
  });
}
