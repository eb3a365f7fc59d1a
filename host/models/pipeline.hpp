// The steps of a torchvision pipeline, which come in any order and number, where a class of transformers has its own.
#pragma once

#include "models/spec.hpp"

namespace tilefeed::detail {

/// What a border holds: a colour that is normalised with the pixels, or nothing for 0.0 that is added afterwards.
using BorderFill = std::optional<std::array<int, 3>>;

inline constexpr BorderFill kBlackBorder = std::array{0, 0, 0};

/// An image between two steps. The methods throw std::invalid_argument for a result that a plan cannot hold.
class Frame {
 public:
  explicit Frame(Size source);

  [[nodiscard]] Size size() const { return size_; }
  /// It resizes the border too, which must not have 0.0 in it.
  void resize(Size target, Filter filter, Match match);
  /// Keeps `window`, and fills what of it lies outside the image. No colour may follow a fill of 0.0.
  void reframe(Rect window, const BorderFill& fill);
  /// torchvision rounds the offset of a crop to even, and puts the odd pixel of a border after the image.
  void centre_crop(Size target, const BorderFill& fill);
  [[nodiscard]] Geometry geometry() const;

 private:
  std::vector<Canvas> canvases_;  ///< Each is made from the one before, and the last is shown.
  Size size_;
  Size resized_;
  Rect picture_;   ///< Where the last canvas lies.
  Rect coloured_;  ///< The picture and its border of `colour_`. The rest is 0.0.
  std::array<int, 3> colour_{};
};

using PipelineStep = std::function<void(Frame& frame, Match match)>;

struct Pipeline {
  std::vector<PipelineStep> steps;
  bool is_fixed = false;  ///< Every image gets the same size.
  /// The default is `ToTensor`'s: a byte divided by 255 in float32 has the bits of its product with 1/255 in `double`.
  double rescale = 1.0 / 255;
  std::array<double, 3> mean{0, 0, 0};
  std::array<double, 3> deviation{1, 1, 1};
};

/// torchvision's `Resize` to one number. `longest` is its `max_size`. Either may be 0, for none.
Size with_short_side(Size source, int shortest, int longest = 0);

/// timm's `ResizeKeepRatio`. The image covers `box` if `longest` is 0, and fits in it if that is 1.
Size keeping_ratio(Size source, Size box, double longest);

/// The keys of a value that is a list of one of `lengths`, or else `key` alone.
std::vector<std::string> keys_of_list(const Config& config, const std::string& key,
                                      std::initializer_list<std::size_t> lengths);

/// A number, or a list of one or three.
std::array<double, 3> read_per_channel(const Config& config, const std::string& key);

/// One of torchvision's names for a filter.
Filter read_interpolation(const Config& config, const std::string& key);

/// Its spec must have `normalizes_itself`.
RecipeData pipeline_recipe(Config& config, Pipeline pipeline);

/// The spec of a config that lists its steps as `transforms`. It has no class, so the registry does not list it.
const ModelSpec& transforms_spec();

}  // namespace tilefeed::detail
