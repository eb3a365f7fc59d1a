// The steps of transformers' base class: a resize, then perhaps a centre crop, then perhaps padding with 0.0.
#pragma once

#include "models/resize_step.hpp"
#include "plan/recipe_data.hpp"

namespace tilefeed::detail {

// Summaries and defaults that many such classes share.
inline constexpr std::string_view kOneResize = "One resize";
inline constexpr std::string_view kResizeAndCrop = "One resize and a centre crop";
inline constexpr std::string_view kSquare224 = R"({"size": {"height": 224, "width": 224}, "resample": 3})";
inline constexpr std::string_view kCrop224 = R"({"size": {"shortest_edge": 224}, "resample": 3, "do_center_crop": true,
                                                 "crop_size": {"height": 224, "width": 224}})";

/// What a centre crop to `kept` shows of an image of `size`. It reaches past a side that is too short.
Rect centre_window(Size size, Size kept, Match match);

/// Keeps the centre of `canvas`. A side shorter than the crop is centred on black.
Geometry centre_crop(const Canvas& canvas, Size tile, Match match);

/// `do_pad` and `pad_size`, which add 0.0 to the right of and below an image that is one tile.
class PadStep {
 public:
  explicit PadStep(const Config& config);

  /// Pads to `pad_size`, if that is set.
  void apply(Geometry& geometry) const;
  /// Without a `pad_size`, the size depends on the batch, so the plan does the padding.
  [[nodiscard]] Padding padding() const { return is_on_ ? Padding::largest_tile : Padding::none; }

 private:
  bool is_on_ = false;
  std::optional<Size> size_;
};

/// Makes the canvas that the crop is taken from.
using FirstStep = std::function<Canvas(Size source, Match match)>;

/// The steps that make one tile of an image, in the order in which they are added.
class OneView {
 public:
  using Step = std::function<void(Geometry& geometry, Match match)>;

  /// Starts from the image as it is.
  OneView();
  /// `is_fixed` says that `first` gives every image the same size.
  OneView(FirstStep first, bool is_fixed);
  /// Starts with the base class's resize.
  OneView(const Config& config, BareSize bare);
  /// Starts with a resize to `target(source)`, by the filter in `resample`.
  OneView(const Config& config, std::function<Size(Size source)> target, bool is_fixed = false);

  OneView& then(Step step);
  /// Keeps the centre, with black around a side that is too short. No padding with 0.0 may come before it.
  OneView& crop_to(Size size);
  /// Adds `do_center_crop` and `crop_size`.
  OneView& read_crop(const Config& config);
  /// Adds a `PadStep`.
  OneView& read_pad(const Config& config);
  /// Gives every image this many tokens, where it would have one for each patch.
  OneView& with_tokens(int tokens);
  /// As `with_tokens`, if the setting `key` has a value.
  OneView& read_tokens(const Config& config, std::string_view key);

  /// `patch` is 0 if it is not known.
  [[nodiscard]] RecipeData recipe(int patch, TileOrder order = {}) const;

 private:
  FirstStep first_;
  std::vector<Step> steps_;
  Batching batching_;
  std::optional<int> tokens_;
};

/// Reads the crop and the padding that follow `first`. `is_fixed` says that `first` gives every image the same size.
RecipeData read_crop_and_pad(Config& config, FirstStep first, bool is_fixed);

/// For a class that keeps all the steps of the base class.
template <BareSize kBare>
RecipeData read_one_view(Config& config) {
  const ResizeStep step(config, kBare);
  return read_crop_and_pad(config, std::bind_front(&ResizeStep::of, step), step.is_fixed());
}

}  // namespace tilefeed::detail
