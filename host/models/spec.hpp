// All that tilefeed knows of one of transformers' image processor classes. Each file in families/ lists a few of these.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "config/config.hpp"
#include "plan/recipe_data.hpp"

namespace tilefeed::detail {

/// A `model_type` in config.json, from which transformers picks the classes that no file names.
struct ModelType {
  std::string_view name;
  std::string_view processor{};  ///< Its `Processor` class, if that passes settings of its own.
};

/// A model that needs no file.
struct PresetSpec {
  std::string_view name;
  std::string_view models;           ///< Those that have these settings.
  std::string_view settings = "{}";  ///< A JSON object of what differs from the class's defaults.
};

/// The containers in which the stock class returns an output, before `return_tensors` stacks them.
enum class Form {
  array,
  arrays,             ///< A list over the first dimension.
  tiles,              ///< A list of all tiles, which may differ in size.
  tiles_by_image,     ///< A list with an array [tiles, ...] for each image.
  tiles_by_sample,    ///< A list with a list of tiles for each sample.
  numbers,            ///< Nested lists of Python's numbers.
  tuples,             ///< A list with a tuple of numbers for each image.
  numbers_by_sample,  ///< A list with a list of numbers for each sample.
  joined_tiles,       ///< As `tiles_by_image`, but `return_tensors` joins the arrays end to end.
  strip,              ///< The images' strips of patches, joined side by side.
  scales,             ///< For each sample, a list with the factor by which its first image's height changed.
  shapes,             ///< As `tuples`, but a class that has only a torchvision version gives each as a `torch.Size`.
  tensors,            ///< A list of torch's tensors over the first dimension, even in a Pillow class.
  /// A list with the mask of each image of a padded batch, which is 1 over `ImageInfo::resized`. It is made on the
  /// pixels' device, and the class has no other side output.
  masks,
  text,  ///< The stock class makes it from the further input of that name, whatever the images are.
};

/// One key of the stock class's result. It is left out if the plan has no tensor or side output of that name.
struct Output {
  std::string_view name;
  Form form = Form::array;
  std::optional<Form> unpadded_form{};  ///< If it differs when the batch is not padded.
  std::string_view only_if{};           ///< A setting that must be on.
  bool stays_a_list = false;            ///< `return_tensors` leaves it as it is.
  bool is_always_stacked = false;       ///< For `Form::masks`, which is then one tensor and no list.
};

/// When the stock class pads its batch, which is what `PlanOptions::padded` reproduces.
enum class Pads {
  never,
  always,
  if_do_pad,
  if_do_pad_or_no_such_setting,  ///< The class always padded before transformers gave it the switch.
};

/// How the stock class behaves where the plan does not say. Only `tilefeed.ImageProcessor` needs this.
struct StockClass {
  std::vector<Output> outputs{{"pixel_values", Form::tiles}};  ///< In the order of its keys.
  Pads pads = Pads::never;
  bool keeps_bytes = true;  ///< Pixels that are neither rescaled nor normalised stay uint8.
  /// Its tiles of padding are float32, so a batch of bytes that has any becomes float32.
  bool pads_with_floats = false;
  /// Settings that change the pixels only through the model's `Processor`, and that the class alone ignores.
  std::vector<std::string_view> processor_settings{};
  /// Settings that ask for more than pixels, such as OCR. While one is on, the stock class makes the other outputs.
  std::vector<std::string_view> left_to_stock{};
  /// Settings that the class reads from its attributes, so that a call's arguments do not change them.
  std::vector<std::string_view> attribute_settings{};
  bool has_own_blend = false;  ///< It blends alpha onto something other than white.
  /// Settings that the class reads both from a call and from its attributes. The recipe gets the latter as `own_NAME`.
  std::vector<std::string_view> twofold_settings{};
  bool converts_to_rgb = true;  ///< It heeds `do_convert_rgb`.
  /// Settings that its constructor translates into others, and that a call ignores.
  std::vector<std::string_view> constructor_settings{};
  /// Settings whose attribute, by being None or not, switches a step on or off whatever a call passes.
  std::vector<std::string_view> switched_by_attribute{};
  /// Arguments of a call that make the pixels in a way that tilefeed cannot.
  std::vector<std::string_view> refused_arguments{};
  bool returns_bare_pixels = false;  ///< A call returns `pixel_values` itself, and no mapping.
  bool counts_samples = false;       ///< It flattens a list of samples, but its outputs depend on their lengths.
};

/// With which of transformers' processors the class treats an image of floats as the base class does. Pillow's turn the
/// whole of it into bytes before anything else, and add no colour but black, and torchvision's resize and normalise the
/// floats.
struct FloatImages {
  bool with_pillow = true;
  bool with_torchvision = true;
};

struct ModelSpec {
  /// Class names without "ImageProcessor". The first is the installed class, and the others are older names for it.
  std::vector<std::string_view> classes;
  std::vector<ModelType> model_types{};
  std::string_view summary;  ///< Its geometry in a line, for the docs.
  /// JSON objects, of which an earlier one wins. Unless they say otherwise, an image is resized, rescaled by 1/255
  /// and normalised.
  std::vector<std::string_view> defaults;
  std::vector<PresetSpec> presets{};
  /// Reads the settings of the geometry. The registry then adds the match, the normalisation and `settings`.
  RecipeData (*read)(Config& config) = nullptr;
  /// transformers has no Pillow version of the class, so every match gives torchvision's bits.
  bool only_torchvision = false;
  /// The class is older than transformers' two kinds of processor. It uses Pillow, and its name does not end in `Pil`.
  bool is_legacy = false;
  /// It has none of transformers' common settings, as a torchvision pipeline does. `read` sets the normalisation.
  bool normalizes_itself = false;
  FloatImages float_images{};
  StockClass stock{};
};

inline constexpr std::string_view kHalfStatistics = R"({"image_mean": 0.5, "image_std": 0.5})";
inline constexpr std::string_view kImageNetStatistics =
    R"({"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]})";
inline constexpr std::string_view kClipStatistics =
    R"({"image_mean": [0.48145466, 0.4578275, 0.40821073], "image_std": [0.26862954, 0.26130258, 0.27577711]})";

/// The vision tower's patch size, from `patch_size` or config.json, or 0 if neither has it.
int read_tower_patch(Config& config);

/// The rescale factor, and the mean and std whose keys start with `prefix`.
Normalization read_normalization(const Config& config, const std::string& prefix = "");

}  // namespace tilefeed::detail
