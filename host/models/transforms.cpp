// Reads a list of torchvision's transforms. Each is an object with its `type` and the arguments of its constructor.
#include <fmt/ranges.h>

#include <algorithm>

#include "models/pipeline.hpp"

namespace tilefeed::detail {
namespace {

/// Far above any model's.
constexpr std::size_t kMaxSteps = 32;

/// What torchvision holds between two steps. It only ever moves down this list.
enum class Stage { image, bytes, floats, normalized };

constexpr std::array<std::string_view, 4> kStageNames{"a PIL image", "a tensor of bytes", "a tensor of floats",
                                                      "a normalised tensor"};

class Reader {
 public:
  explicit Reader(const Config& config) : config_(config) {}

  Pipeline read() &&;

 private:
  struct Kind {
    std::string_view type;
    Stage first;  ///< The stages at which it is exact.
    Stage last;
    void (Reader::*read)();
    std::vector<std::string_view> arguments{};
  };

  static const std::vector<Kind>& kinds();
  [[nodiscard]] const Kind& kind() const;

  [[nodiscard]] std::string key(std::string_view argument) const { return fmt::format("{}.{}", step_, argument); }
  [[nodiscard]] int side_or_zero(std::string_view argument) const {
    return config_.is_set(key(argument)) ? config_.integer(key(argument)) : 0;
  }
  [[nodiscard]] Filter filter() const {
    const std::string name = key("interpolation");
    return config_.is_set(name) ? read_interpolation(config_, name) : Filter::bilinear;
  }

  /// A number, or a list of the height and perhaps the width.
  [[nodiscard]] Size extent() const {
    const std::vector<std::string> sides = keys_of_list(config_, key("size"), {1, 2});
    return {config_.integer(sides.back()), config_.integer(sides.front())};
  }

  [[nodiscard]] BorderFill fill() const {
    if (const std::string mode = key("padding_mode"); config_.is_set(mode) && config_.text(mode) != "constant") {
      config_.reject(mode, "it must be constant");
    }
    std::array<int, 3> colour{};
    if (config_.is_set(key("fill"))) {
      const std::vector<std::string> parts = keys_of_list(config_, key("fill"), {1, 3});
      for (std::size_t c = 0; c < 3; ++c) colour[c] = config_.integer(parts[c % parts.size()], 0, 255);
    }
    if (stage_ >= Stage::floats && colour != kBlackBorder) config_.reject(key("fill"), "on floats it must be 0");
    return stage_ == Stage::normalized ? std::nullopt : BorderFill(colour);
  }

  void add_resize(std::function<Size(Size)> target) {
    // A tensor is resized as torchvision's second API does it, which keeps to bytes.
    const bool is_tensor = stage_ == Stage::bytes;
    const Filter chosen = filter();
    if (is_tensor && (chosen == Filter::box || chosen == Filter::hamming ||
                      (chosen == Filter::nearest && config_.text(key("interpolation")) == "nearest"))) {
      config_.reject(key("interpolation"), "on a tensor it must be bilinear, bicubic, lanczos or nearest-exact");
    }
    if (is_tensor && config_.is_set(key("antialias")) && !config_.flag(key("antialias"))) {
      config_.reject(key("antialias"), "on a tensor it must be true");
    }
    pipeline_.steps.emplace_back([=, target = std::move(target)](Frame& frame, Match match) {
      frame.resize(target(frame.size()), chosen, is_tensor ? Match::torchvision : match);
    });
  }

  void resize() {
    const int longest = side_or_zero("max_size");
    if (config_.length(key("size")) == 2) {
      if (longest != 0) config_.reject(key("max_size"), "it needs a size that is one number");
      add_resize([size = extent()](Size) { return size; });
      pipeline_.is_fixed = true;
      return;
    }
    const int shortest = longest == 0 || config_.is_set(key("size")) ? extent().height : 0;
    if (longest != 0 && longest <= shortest) config_.reject(key("max_size"), "it must be greater than size");
    add_resize([=](Size source) { return with_short_side(source, shortest, longest); });
  }

  void resize_keep_ratio() {
    const double longest = config_.is_set(key("longest")) ? config_.number(key("longest")) : 0;
    if (longest < 0 || longest > 1) config_.reject(key("longest"), "it must be from 0 to 1");
    add_resize([longest, box = extent(), least = side_or_zero("min_size")](Size source) {
      const Size size = keeping_ratio(source, box, longest);
      return Size{std::max(size.width, least), std::max(size.height, least)};
    });
  }

  void centre_crop() {
    pipeline_.steps.emplace_back(
        [size = extent(), border = fill()](Frame& frame, Match) { frame.centre_crop(size, border); });
    pipeline_.is_fixed = true;
  }

  void pad() {
    const std::vector<std::string> parts = keys_of_list(config_, key("padding"), {1, 2, 4});
    std::array<int, 4> sides{};  // Left, top, right and bottom. One below 0 crops.
    for (std::size_t i = 0; i < 4; ++i) sides[i] = config_.integer(parts[i % parts.size()], -kMaxSide);
    pipeline_.steps.emplace_back([sides, border = fill()](Frame& frame, Match) {
      const auto [left, top, right, bottom] = sides;
      frame.reframe({-left, -top, left + frame.size().width + right, top + frame.size().height + bottom}, border);
    });
  }

  void to_rgb() {}  // Every image is read as RGB.

  void to_bytes() { stage_ = Stage::bytes; }

  void divide() {
    pipeline_.rescale = 1.0 / 255;
    stage_ = Stage::floats;
  }

  void to_dtype() {
    const std::string dtype = config_.text(key("dtype"));
    if (dtype == (stage_ == Stage::bytes ? "uint8" : "float32")) return;
    if (dtype != "float32") config_.reject(key("dtype"), "it must be float32");
    // This one multiplies in float32, which gives other bits than the division.
    if (config_.flag(key("scale"))) pipeline_.rescale = static_cast<float>(1.0 / 255);
    stage_ = Stage::floats;
  }

  void convert_dtype() {
    const Stage before = stage_;
    to_dtype();
    if (stage_ != before) divide();
  }

  void normalize() {
    pipeline_.mean = read_per_channel(config_, key("mean"));
    pipeline_.deviation = read_per_channel(config_, key("std"));
    stage_ = Stage::normalized;
  }

  const Config& config_;
  std::string step_;  ///< The key of the step that is being read.
  Stage stage_ = Stage::image;
  Pipeline pipeline_{.steps = {}, .rescale = 1};
};

const std::vector<Reader::Kind>& Reader::kinds() {
  using enum Stage;
  // Never destroyed, since other threads may outlive `main`.
  static const auto* const all = new std::vector<Kind>{
      {"Resize", image, bytes, &Reader::resize, {"size", "interpolation", "max_size", "antialias"}},
      {"ResizeKeepRatio", image, image, &Reader::resize_keep_ratio, {"size", "interpolation", "longest", "min_size"}},
      {"CenterCrop", image, normalized, &Reader::centre_crop, {"size"}},
      {"CenterCropOrPad", image, normalized, &Reader::centre_crop, {"size", "fill", "padding_mode"}},
      {"Pad", image, normalized, &Reader::pad, {"padding", "fill", "padding_mode"}},
      {"RGB", image, floats, &Reader::to_rgb},
      {"ToTensor", image, image, &Reader::divide},
      {"PILToTensor", image, bytes, &Reader::to_bytes},
      {"ToDtype", bytes, normalized, &Reader::to_dtype, {"dtype", "scale"}},
      {"ConvertImageDtype", bytes, normalized, &Reader::convert_dtype, {"dtype"}},
      {"Normalize", floats, floats, &Reader::normalize, {"mean", "std"}}};
  return *all;
}

const Reader::Kind& Reader::kind() const {
  const auto found = std::ranges::find(kinds(), config_.text(key("type")), &Kind::type);
  if (found == kinds().end()) {
    std::vector<std::string_view> types(kinds().size());
    std::ranges::transform(kinds(), types.begin(), &Kind::type);
    config_.reject(key("type"), fmt::format("it must be one of {}", fmt::join(types, ", ")));
  }
  if (stage_ < found->first || stage_ > found->last) {
    config_.reject(key("type"), fmt::format("here it would get {}, on which it is not supported",
                                            kStageNames[static_cast<std::size_t>(stage_)]));
  }
  for (const std::string& argument : config_.keys(step_)) {
    if (argument == "type" || std::ranges::count(found->arguments, argument) != 0) continue;
    config_.reject(key(argument), fmt::format("{} takes only [{}]", found->type, fmt::join(found->arguments, ", ")));
  }
  return *found;
}

Pipeline Reader::read() && {
  const std::size_t count = config_.length("transforms");
  if (count < 1 || count > kMaxSteps) {
    config_.reject("transforms", fmt::format("it must be a list of 1 to {} steps", kMaxSteps));
  }
  for (std::size_t i = 0; i < count; ++i) {
    step_ = fmt::format("transforms.{}", i);
    (this->*kind().read)();
  }
  return std::move(pipeline_);
}

RecipeData read_transforms(Config& config) { return pipeline_recipe(config, Reader(config).read()); }

}  // namespace

const ModelSpec& transforms_spec() {
  static const auto* const spec = new ModelSpec{.classes = {},
                                                .summary = {},
                                                .defaults = {},
                                                .read = read_transforms,
                                                .normalizes_itself = true,
                                                .float_images = {false, false}};
  return *spec;
}

}  // namespace tilefeed::detail
