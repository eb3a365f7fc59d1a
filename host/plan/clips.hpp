// From clips to work. A frame is the program of one image at another offset, and its place in a temporal patch is one
// of that program's copies.
#pragma once

#include "plan/recipe_data.hpp"
#include "tilefeed/video.hpp"

namespace tilefeed::detail {

/// Chooses frames. The clip's duration is filled in if its rate is known.
/// @throws std::invalid_argument for a clip that the stock class refuses.
using Sampler = std::function<std::vector<int>(const Clip& clip)>;

/// How clips become a model's tensor.
struct ClipRule {
  /// Makes one tensor of one tile. The `copies` of its order are the frames of a step.
  RecipeData frame;
  /// If set, it replaces the frame's geometry, for a class that sizes frames by how many there are.
  std::function<Geometry(Size source, int frames)> geometry{};
  /// The clips are joined along the first dimension. Otherwise they have a dimension of their own, if they are alike.
  bool is_joined = false;
  bool can_pad = false;
  bool takes_floats = true;  ///< It resizes and normalises frames of floats as the base class does.
  /// By default a clip has the tokens of one frame for each step.
  std::function<std::int64_t(const ClipInfo& clip, std::int64_t frame_tokens)> tokens{};
  std::function<std::vector<SideOutput>(std::span<const ClipInfo> clips, bool padded)> side_outputs{};
};

struct VideoData {
  ClipRule rule;
  Recipe frame;     ///< Of `rule.frame`, with its values.
  Sampler sampler;  ///< Empty to keep every frame.
};

/// A plan for `count` of a clip's frames from `first`, which are whole steps unless they end the clip. Its output is a
/// range of the whole plan's, which starts where the first one's part does.
Plan part_of_clip(const Plan& plan, std::size_t first, std::size_t count);

/// An int64 side output with `row_of(clip)` for each clip: a number, or an array.
template <class RowOf>
SideOutput per_clip(std::string name, std::span<const ClipInfo> clips, RowOf row_of) {
  using Row = std::invoke_result_t<RowOf, const ClipInfo&>;
  SideOutput output{.name = std::move(name), .shape = {std::ssize(clips)}, .values = {}};
  if constexpr (std::is_integral_v<Row>) {
    for (const ClipInfo& clip : clips) output.values.push_back(row_of(clip));
  } else {
    output.shape.push_back(std::tuple_size_v<Row>);
    for (const ClipInfo& clip : clips) {
      for (const std::int64_t value : row_of(clip)) output.values.push_back(value);
    }
  }
  return output;
}

}  // namespace tilefeed::detail
