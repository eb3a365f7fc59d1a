#include "config/files.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <system_error>

#include "base/error.hpp"

namespace tilefeed::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxFileMiB = 16;
constexpr const char* kVideoConfig = "video_preprocessor_config.json";

/// Reads in pieces, since a pipe has no size.
JsonFile read_json_file(const fs::path& path) {
  JsonFile json{path.string(), ""};
  std::ifstream file(path, std::ios::binary);
  std::array<char, 16384> piece{};
  while (file) {
    file.read(piece.data(), piece.size());
    json.text.append(piece.data(), file.gcount());
    if (json.text.size() > kMaxFileMiB << 20) {
      refuse("{}: it is larger than {} MiB, the limit for a config", json.name, kMaxFileMiB);
    }
  }
  if (!file.eof()) throw std::system_error(errno, std::generic_category(), "cannot read " + json.name);
  return json;
}

/// A broken link, as in a half-downloaded snapshot, is an error and not an absent file.
JsonFile read_if_present(const fs::path& path) {
  return fs::exists(fs::symlink_status(path)) ? read_json_file(path) : JsonFile{};
}

ModelFiles read_folder(const fs::path& folder, Medium medium) {
  const JsonFile own = medium == Medium::video ? read_if_present(folder / kVideoConfig) : JsonFile{};
  ModelFiles files{.image = own.name.empty() ? read_if_present(folder / "preprocessor_config.json") : own,
                   .processor = read_if_present(folder / "processor_config.json"),
                   .model = read_if_present(folder / "config.json"),
                   .tokenizer = read_if_present(folder / "tokenizer_config.json")};
  if (!files.image.name.empty() || !files.processor.name.empty()) return files;
  // timm keeps its settings in the model's own config.
  if (files.model.text.find(R"("pretrained_cfg")") == std::string::npos) {
    refuse("{}: the folder has no preprocessor_config.json or processor_config.json, and no config.json of timm's",
           folder.string());
  }
  files.image = files.model;
  return files;
}

/// A hub cache keeps each revision in `snapshots`, and names the default one in `refs/main`.
fs::path snapshot_of(const fs::path& folder) {
  const fs::path snapshots = folder / "snapshots";
  std::string revision;
  if (std::ifstream(folder / "refs" / "main") >> revision) {
    if (fs::path named = snapshots / fs::path(revision).filename(); fs::is_directory(named)) return named;
  }
  const std::vector<fs::path> all(fs::directory_iterator(snapshots), fs::directory_iterator{});
  if (all.size() == 1) return all.front();
  refuse("{}: this hub cache has {} revisions and no main one; give one of the folders in {}", folder.string(),
         all.size(), snapshots.string());
}

/// The same variables as huggingface_hub reads, in its order.
std::optional<fs::path> hub_cache() {
  for (const auto& [variable, rest] :
       {std::pair{"HF_HUB_CACHE", ""}, std::pair{"HUGGINGFACE_HUB_CACHE", ""}, std::pair{"HF_HOME", "hub"},
        std::pair{"XDG_CACHE_HOME", "huggingface/hub"}, std::pair{"HOME", ".cache/huggingface/hub"}}) {
    if (const char* value = std::getenv(variable); value != nullptr && *value != '\0') return fs::path(value) / rest;
  }
  return std::nullopt;
}

}  // namespace

ModelFiles read_model_files(const fs::path& path, Medium medium) {
  if (!fs::is_directory(path)) return {.image = read_json_file(path)};
  const bool has_config = fs::exists(path / "preprocessor_config.json") || fs::exists(path / "processor_config.json");
  return read_folder(!has_config && fs::is_directory(path / "snapshots") ? snapshot_of(path) : path, medium);
}

std::optional<fs::path> find_in_hub_cache(std::string_view id) {
  const std::optional<fs::path> cache = hub_cache();
  if (!cache || std::ranges::count(id, '/') != 1) return std::nullopt;
  const std::size_t slash = id.find('/');
  const fs::path folder = *cache / fmt::format("models--{}--{}", id.substr(0, slash), id.substr(slash + 1));
  std::error_code absent;
  return fs::is_directory(folder / "snapshots", absent) ? std::optional(folder) : std::nullopt;
}

}  // namespace tilefeed::detail
