// A model's settings, read by type. Every error names the key and where its value came from.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/numbers.hpp"
#include "tilefeed/recipe.hpp"

namespace tilefeed::detail {

/// JSON text, and what to call it in a message.
struct JsonFile {
  std::string name;
  std::string text = "{}";
};

/// What a model is saved as. Any part may be empty.
struct ModelFiles {
  JsonFile image;      ///< preprocessor_config.json.
  JsonFile processor;  ///< processor_config.json. Its `image_processor` object replaces `image`.
  JsonFile model;      ///< config.json.
  JsonFile tokenizer;  ///< tokenizer_config.json, which may be the only one to name the `processor_class`.
};

/// transformers' `SizeDict`. 0 stands for a key that is absent.
struct SizeDict {
  int width = 0;
  int height = 0;
  int shortest_edge = 0;
  int longest_edge = 0;
  int max_width = 0;
  int max_height = 0;
  int min_pixels = 0;
  int max_pixels = 0;
};

/// What a `size` that is one number means, unless the config has `default_to_square`.
enum class BareSize { square, shortest_edge };

/// A key's value is the first of: the caller's override, what was imposed or adopted, the image config, the default.
/// A null is a value. Keys may be paths: "size.longest_edge", "processor.patch_size", "model.vision_config.patch_size".
/// The getters throw std::invalid_argument for a value that is absent, null, of another type or out of range.
class Config {
 public:
  /// @throws std::invalid_argument if a file is not a JSON object. `image` may be a list, its `transforms`.
  /// `nested_key` is where processor_config.json keeps the settings.
  Config(const ModelFiles& files, std::string_view overrides, const std::string& nested_key = "image_processor");
  ~Config();
  Config(const Config&) = delete;
  Config& operator=(const Config&) = delete;

  /// Adds the class's defaults, as a JSON object. An earlier default for a key stays.
  void set_defaults(std::string_view object);
  /// Adds what the model's `Processor` passes in every call, as a JSON object.
  void impose(std::string_view object);
  /// Imposes the value at `path` as `key`, if it is set.
  void adopt(std::string_view key, std::string_view path);

  /// Whether the key has a value other than null.
  [[nodiscard]] bool is_set(std::string_view key) const;
  [[nodiscard]] bool is_overridden(std::string_view key) const;
  /// How many values a list has, or 0 for anything else. A path names one by its index, as in "size.0".
  [[nodiscard]] std::size_t length(std::string_view key) const;
  /// Those of an object, or none for anything else.
  [[nodiscard]] std::vector<std::string> keys(std::string_view key) const;
  /// A `do_*` switch. Null or absent is off.
  [[nodiscard]] bool flag(std::string_view key) const;
  [[nodiscard]] bool is_number(std::string_view key) const;
  /// A switch that is `usual` if it is null or absent. `effective` has it only if it is not, or if it is overridden.
  [[nodiscard]] bool flag_or(std::string_view key, bool usual) const;
  [[nodiscard]] int integer(std::string_view key, int least = 1, int most = kMaxSide) const;
  [[nodiscard]] double number(std::string_view key) const;
  [[nodiscard]] std::string text(std::string_view key) const;
  [[nodiscard]] std::vector<double> numbers(std::string_view key) const;
  [[nodiscard]] bool is_list_of_one(std::string_view key) const;
  /// One number, alone or in a list, or a list of three.
  [[nodiscard]] std::array<double, 3> channels(std::string_view key) const;
  /// A list of three bytes. As in transformers, one number is the red of a colour with no green or blue.
  [[nodiscard]] std::array<int, 3> colour(std::string_view key) const;
  /// A number, [height, width], or one of transformers' dict forms. Qwen's edges are areas, and need a higher `most`.
  [[nodiscard]] SizeDict size(std::string_view key, BareSize bare = BareSize::square, int most = kMaxSide) const;
  /// As `size`, but it must give a height and a width.
  [[nodiscard]] Size extent(std::string_view key) const;
  /// A list of [height, width], not empty.
  [[nodiscard]] std::vector<Size> extents(std::string_view key) const;
  /// `resample`.
  [[nodiscard]] Filter filter() const;

  /// Whose bits are asked for. A class's Pillow and torchvision versions sometimes read their settings differently.
  [[nodiscard]] Match match() const { return match_; }
  void set_match(Match match) { match_ = match; }

  /// Sets the `Processor` class to assume if no file names one.
  void assume_processor(std::string_view name);
  /// The model's `Processor` class, or "".
  [[nodiscard]] std::string processor_class() const;

  /// What messages call the image config.
  [[nodiscard]] const std::string& name() const;
  /// Throws std::invalid_argument: "<file>: <key> is <value>; <need>".
  [[noreturn]] void reject(std::string_view key, std::string_view need) const;
  /// The same for a value that the stock class takes. Throws Lacking.
  [[noreturn]] void lack(std::string_view key, std::string_view need) const;
  /// For a `Processor` that might pass settings of its own. Throws std::invalid_argument.
  [[noreturn]] void reject_processor(std::string_view supported) const;

  /// The keys that were asked for or have a default, with their values, as a JSON object.
  /// @throws std::invalid_argument if an override is none of them, and so would change nothing.
  [[nodiscard]] std::string effective() const;

 private:
  [[nodiscard]] std::string complaint(std::string_view key, std::string_view need) const;

  struct Layers;
  std::unique_ptr<Layers> layers_;
  Match match_ = Match::pillow13;
};

}  // namespace tilefeed::detail
