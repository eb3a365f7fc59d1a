// The only file of the library that includes nlohmann/json, which is slow to compile.
#include "config/config.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "base/error.hpp"

namespace tilefeed::detail {
namespace {

using nlohmann::json;

/// Copying and printing a value recurse.
constexpr int kMaxDepth = 64;
constexpr std::size_t kMaxShown = 80;

struct Layer {
  std::string name;
  json values = json::object();
};

struct Found {
  json value;
  const Layer* layer = nullptr;  ///< Null if the key is absent.
};

bool nests_within(const json& value, int depth) {  // NOLINT(misc-no-recursion): `depth` bounds it.
  if (!value.is_structured()) return true;
  bool within = depth > 0;
  for (const json& child : value) within = within && nests_within(child, depth - 1);
  return within;
}

/// Python's `json` writes the bare words NaN, Infinity and -Infinity, which JSON does not allow. As strings they parse,
/// so they are refused only where a number is read.
std::string quote_non_finite(std::string_view text) {
  constexpr std::array<std::string_view, 3> kWords{"NaN", "Infinity", "-Infinity"};
  std::string result;
  result.reserve(text.size());
  for (bool in_string = false; !text.empty();) {
    const auto starts_text = [text](std::string_view word) { return text.starts_with(word); };
    const auto* word = in_string ? kWords.end() : std::ranges::find_if(kWords, starts_text);
    if (word != kWords.end()) {
      result += fmt::format(R"("{}")", *word);
      text.remove_prefix(word->size());
      continue;
    }
    const std::string_view next = text.substr(0, in_string && text[0] == '\\' ? 2 : 1);  // An escape is two bytes.
    if (next == "\"") in_string = !in_string;
    result += next;
    text.remove_prefix(next.size());
  }
  return result;
}

/// A list of objects is taken as the value of `list_key`, if that is given.
Layer parse_layer(const std::string& name, std::string_view text, const char* list_key = nullptr) {
  Layer layer{name};
  try {
    layer.values = json::parse(quote_non_finite(text));
  } catch (const json::exception& error) {
    const std::string_view message = error.what();
    refuse("{}: not valid JSON in UTF-8: {}", name, message.substr(message.find(' ') + 1, 3 * kMaxShown));
  }
  if (list_key != nullptr && layer.values.is_array() && !layer.values.empty() && layer.values.front().is_object()) {
    json list = std::exchange(layer.values, json::object());
    layer.values[list_key] = std::move(list);
  }
  if (!layer.values.is_object())
    refuse("{}: it holds a JSON {}; it must hold an object", name, layer.values.type_name());
  if (!nests_within(layer.values, kMaxDepth)) refuse("{}: it is nested more than {} deep", name, kMaxDepth);
  return layer;
}

/// "a.b.c" is "a" and "b.c".
std::pair<std::string, std::string_view> split_path(std::string_view path) {
  const std::size_t dot = path.find('.');
  return {std::string(path.substr(0, dot)), dot == std::string_view::npos ? "" : path.substr(dot + 1)};
}

Found descend(const json& root, const Layer* layer, std::string_view path) {
  const json* value = &root;
  while (!path.empty()) {
    const auto [head, rest] = split_path(path);
    if (value->is_array()) {
      std::size_t index = value->size();
      std::from_chars(head.data(), head.data() + head.size(), index);
      if (index >= value->size()) return {};
      value = &value->at(index);
    } else {
      if (!value->contains(head)) return {};
      value = &value->at(head);
    }
    path = rest;
  }
  return {*value, layer};
}

/// 0 if `value` is not a whole number from 1 to `most`.
int positive(const json& value, int most) {
  const double number = value.is_number() ? value.get<double>() : 0;
  return number >= 1 && number <= most && number == std::floor(number) ? static_cast<int>(number) : 0;
}

/// Nothing if the keys are not one of transformers' sets, or a value is out of range.
std::optional<SizeDict> size_from_object(const json& object, int most) {
  using Field = std::pair<const char*, int SizeDict::*>;
  static const std::vector<std::vector<Field>> forms{
      {{"height", &SizeDict::height}, {"width", &SizeDict::width}},
      {{"shortest_edge", &SizeDict::shortest_edge}},
      {{"longest_edge", &SizeDict::longest_edge}},
      {{"shortest_edge", &SizeDict::shortest_edge}, {"longest_edge", &SizeDict::longest_edge}},
      {{"max_height", &SizeDict::max_height}, {"max_width", &SizeDict::max_width}},
      {{"min_pixels", &SizeDict::min_pixels}, {"max_pixels", &SizeDict::max_pixels}}};
  const auto keys = std::count_if(object.begin(), object.end(), [](const json& value) { return !value.is_null(); });
  for (const std::vector<Field>& form : forms) {
    SizeDict size;
    bool matches = std::ssize(form) == keys;
    for (const auto& [key, field] : form) {
      size.*field = positive(object.value(key, json()), most);
      matches = matches && size.*field != 0;
    }
    if (matches) return size;
  }
  return std::nullopt;
}

}  // namespace

struct Config::Layers {
  Layer overrides;
  Layer imposed{"the model's Processor"};
  Layer image;
  Layer defaults;
  Layer processor;
  Layer model;
  Layer tokenizer;
  std::map<std::string, Found> adopted;
  std::set<std::string> asked;
  std::string assumed_processor;

  [[nodiscard]] Found whole_value(const std::string& key) const {
    if (overrides.values.contains(key)) return {overrides.values.at(key), &overrides};
    if (adopted.contains(key)) return adopted.at(key);
    for (const Layer* layer : {&imposed, &image, &defaults}) {
      if (layer->values.contains(key)) return {layer->values.at(key), layer};
    }
    return {};
  }

  /// With overrides such as "size.longest_edge" applied.
  [[nodiscard]] Found patched_value(const std::string& key) const {
    Found found = whole_value(key);
    for (const auto& [path, value] : overrides.values.items()) {
      const auto [head, rest] = split_path(path);
      if (head != key || rest.empty()) continue;
      if (!found.value.is_object()) found.value = json::object();
      found.value[std::string(rest)] = value;
      found.layer = &overrides;
    }
    return found;
  }

  Found find(std::string_view path) {
    const auto [head, rest] = split_path(path);
    if (head == "processor") return descend(processor.values, &processor, rest);
    if (head == "model") return descend(model.values, &model, rest);
    asked.insert(head);
    const Found found = patched_value(head);
    return descend(found.value, found.layer, rest);
  }
};

Config::Config(const ModelFiles& files, std::string_view overrides, const std::string& nested_key)
    : layers_(std::make_unique<Layers>()) {
  Layers& all = *layers_;
  all.overrides = parse_layer("the overrides", overrides);
  all.image = parse_layer(files.image.name, files.image.text, "transforms");
  all.processor = parse_layer(files.processor.name, files.processor.text);
  all.model = parse_layer(files.model.name, files.model.text);
  all.tokenizer = parse_layer(files.tokenizer.name, files.tokenizer.text);
  if (all.image.values.contains(nested_key) && all.processor.values.empty()) all.processor = all.image;
  if (const json nested = all.processor.values.value(nested_key, json()); nested.is_object()) {
    all.image = {all.processor.name, nested};
  } else if (!nested.is_null()) {
    reject("processor." + nested_key, "it must be an object");
  } else if (all.image.name.empty()) {
    refuse("{}: it has no {}, and there is no preprocessor_config.json", all.processor.name, nested_key);
  }
  all.defaults.name = all.image.name;
}

Config::~Config() = default;

void Config::set_defaults(std::string_view object) {
  json merged = json::parse(object);
  merged.update(layers_->defaults.values);
  layers_->defaults.values = std::move(merged);
}

void Config::impose(std::string_view object) {
  const json values = json::parse(object);
  for (const auto& item : values.items()) layers_->adopted.erase(item.key());
  layers_->imposed.values.update(values);
}

void Config::adopt(std::string_view key, std::string_view path) {
  if (Found found = layers_->find(path); !found.value.is_null()) layers_->adopted[std::string(key)] = std::move(found);
}

bool Config::is_set(std::string_view key) const { return !layers_->find(key).value.is_null(); }

bool Config::is_overridden(std::string_view key) const { return layers_->find(key).layer == &layers_->overrides; }

std::size_t Config::length(std::string_view key) const {
  const json value = layers_->find(key).value;
  return value.is_array() ? value.size() : 0;
}

std::vector<std::string> Config::keys(std::string_view key) const {
  const json value = layers_->find(key).value;
  std::vector<std::string> names;
  if (!value.is_object()) return names;
  for (const auto& item : value.items()) names.push_back(item.key());
  return names;
}

bool Config::flag(std::string_view key) const {
  const json value = layers_->find(key).value;
  if (value.is_boolean()) return value;
  if (!value.is_null() && value != 0 && value != 1) reject(key, "it must be true or false");
  return value == 1;
}

bool Config::is_number(std::string_view key) const { return layers_->find(key).value.is_number(); }

bool Config::flag_or(std::string_view key, bool usual) const {
  const bool value = is_set(key) ? flag(key) : usual;
  if (value == usual && !is_overridden(key)) layers_->asked.erase(std::string(key));
  return value;
}

int Config::integer(std::string_view key, int least, int most) const {
  const json value = layers_->find(key).value;
  const double number = value.is_number() ? value.get<double>() : least - 1.0;
  if (number < least || number > most || number != std::floor(number)) {
    reject(key, fmt::format("it must be a whole number from {} to {}", least, most));
  }
  return static_cast<int>(number);
}

double Config::number(std::string_view key) const {
  const json value = layers_->find(key).value;
  if (!value.is_number()) reject(key, "it must be a number");
  return value;
}

std::string Config::text(std::string_view key) const {
  const json value = layers_->find(key).value;
  if (!value.is_string()) reject(key, "it must be a string");
  return value;
}

std::vector<double> Config::numbers(std::string_view key) const {
  const json value = layers_->find(key).value;
  if (!value.is_array() || !std::all_of(value.begin(), value.end(), std::mem_fn(&json::is_number))) {
    reject(key, "it must be a list of numbers");
  }
  return value;
}

bool Config::is_list_of_one(std::string_view key) const {
  const json value = layers_->find(key).value;
  return value.is_array() && value.size() == 1;
}

std::array<double, 3> Config::channels(std::string_view key) const {
  json value = layers_->find(key).value;
  if (is_list_of_one(key)) value = json(value[0]);
  if (value.is_number()) value = {value, value, value};
  constexpr std::string_view kNeed = "it must be a number or a list of three";
  if (!value.is_array() || !std::all_of(value.begin(), value.end(), std::mem_fn(&json::is_number))) reject(key, kNeed);
  if (value.size() != 3) lack(key, kNeed);
  return value;
}

std::array<int, 3> Config::colour(std::string_view key) const {
  json value = layers_->find(key).value;
  if (value.is_number()) value = {value, 0, 0};
  const auto is_byte = [](const json& part) { return part.is_number_integer() && part >= 0 && part <= 255; };
  if (!value.is_array() || value.size() != 3 || !std::all_of(value.begin(), value.end(), is_byte)) {
    reject(key, "it must be a whole number from 0 to 255, or a list of three");
  }
  return value;
}

SizeDict Config::size(std::string_view key, BareSize bare, int most) const {
  json value = layers_->find(key).value;
  if (value.is_number()) {
    const bool says = key == "size" && layers_->find("default_to_square").layer != nullptr;
    const bool square = says ? flag("default_to_square") : bare == BareSize::square;
    value = square ? json{{"height", value}, {"width", value}} : json{{"shortest_edge", value}};
  } else if (value.is_array() && value.size() == 2) {
    value = json{{"height", value[0]}, {"width", value[1]}};
  }
  if (const auto size = value.is_object() ? size_from_object(value, most) : std::nullopt) return *size;
  reject(key,
         fmt::format("it must be a number, [height, width], or an object with height and width, with shortest_edge "
                     "or longest_edge or both, or with max_height and max_width, each a whole number from 1 to {}",
                     most));
}

Size Config::extent(std::string_view key) const {
  const SizeDict found = size(key);
  if (found.width == 0) reject(key, "it must give a height and a width");
  return {found.width, found.height};
}

std::vector<Size> Config::extents(std::string_view key) const {
  const json list = layers_->find(key).value;
  std::vector<Size> sizes;
  for (const json& pair : list) {
    if (!pair.is_array() || pair.size() != 2) break;
    const Size size{positive(pair[1], kMaxSide), positive(pair[0], kMaxSide)};
    if (size.width != 0 && size.height != 0) sizes.push_back(size);
  }
  if (!list.is_array() || sizes.empty() || sizes.size() != list.size()) {
    reject(key, fmt::format("it must be a list of [height, width], each a whole number from 1 to {}", kMaxSide));
  }
  return sizes;
}

Filter Config::filter() const {
  const json value = layers_->find("resample").value;
  const int number = positive(value, static_cast<int>(Filter::hamming));
  if (number == 0 && value != 0) {
    reject("resample", "it must be 0 (nearest), 1 (Lanczos), 2 (bilinear), 3 (bicubic), 4 (box) or 5 (Hamming)");
  }
  return static_cast<Filter>(number);
}

void Config::assume_processor(std::string_view name) { layers_->assumed_processor = name; }

std::string Config::processor_class() const {
  const Layers& all = *layers_;
  for (const Layer* layer : {&all.processor, &all.image, &all.tokenizer, &all.model}) {
    if (const json name = layer->values.value("processor_class", json()); name.is_string()) return name;
  }
  return all.assumed_processor;
}

const std::string& Config::name() const { return layers_->image.name; }

std::string Config::complaint(std::string_view key, std::string_view need) const {
  const Found found = layers_->find(key);
  if (found.layer == nullptr) return fmt::format("{}: {} is missing; {}", name(), key, need);
  std::string shown = found.value.dump(-1, ' ', true);
  if (shown.size() > kMaxShown) shown.replace(kMaxShown, std::string::npos, "...");
  if (found.layer == &layers_->processor || found.layer == &layers_->model) {
    if (key.starts_with("processor.") || key.starts_with("model.")) key = split_path(key).second;
  }
  return fmt::format("{}: {} is {}; {}", found.layer->name, key, shown, need);
}

void Config::reject(std::string_view key, std::string_view need) const { refuse("{}", complaint(key, need)); }

void Config::lack(std::string_view key, std::string_view need) const { throw Lacking(complaint(key, need)); }

void Config::reject_processor(std::string_view supported) const {
  refuse("{}: the model's processor_class is {}, which may change these settings; it must be {}", name(),
         json(processor_class().substr(0, kMaxShown)).dump(-1, ' ', true, json::error_handler_t::replace), supported);
}

std::string Config::effective() const {
  std::set<std::string> keys = layers_->asked;
  for (const Layer* layer : {&layers_->defaults, &layers_->imposed}) {
    for (const auto& item : layer->values.items()) keys.insert(item.key());
  }
  for (const auto& item : layers_->overrides.values.items()) {
    if (keys.contains(split_path(item.key()).first)) continue;
    refuse("the overrides: {} is not a setting of {}; its settings are {}", json(item.key()).dump(), name(),
           fmt::join(keys, ", "));
  }
  json values = json::object();
  for (const std::string& key : keys) {
    if (const Found found = layers_->patched_value(key); found.layer != nullptr) values[key] = found.value;
  }
  return values.dump();
}

}  // namespace tilefeed::detail
