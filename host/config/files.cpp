#include "config/files.hpp"

#include <cerrno>
#include <fstream>
#include <system_error>

#include "config/presets.hpp"
#include "plan/error.hpp"

namespace tilefeed::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxFileMiB = 16;

/// Reads in pieces, since a pipe has no size.
Document read_document(const fs::path& path) {
  Document document{path.string(), ""};
  std::ifstream file(path, std::ios::binary);
  std::array<char, 16384> piece{};
  while (file) {
    file.read(piece.data(), piece.size());
    document.text.append(piece.data(), file.gcount());
    if (document.text.size() > kMaxFileMiB << 20) {
      refuse("{}: it is larger than {} MiB, the limit for a config", document.name, kMaxFileMiB);
    }
  }
  if (!file.eof()) throw std::system_error(errno, std::generic_category(), "cannot read " + document.name);
  return document;
}

/// A broken link, as in a half-downloaded snapshot, is an error and not an absent file.
Document read_if_present(const fs::path& path) {
  return fs::exists(fs::symlink_status(path)) ? read_document(path) : Document{};
}

Documents read_folder(const fs::path& folder) {
  Documents documents{.image = read_if_present(folder / "preprocessor_config.json"),
                      .processor = read_if_present(folder / "processor_config.json"),
                      .model = read_if_present(folder / "config.json"),
                      .tokenizer = read_if_present(folder / "tokenizer_config.json")};
  if (documents.image.name.empty() && documents.processor.name.empty()) {
    refuse("{}: the folder has no preprocessor_config.json or processor_config.json", folder.string());
  }
  return documents;
}

}  // namespace

Documents load_documents(const fs::path& model) {
  std::string names;
  for (const PresetConfig& preset : preset_configs()) {
    if (model.string() == preset.name) return {.image = {"the preset " + model.string(), std::string(preset.json)}};
    names.append(names.empty() ? "" : ", ").append(preset.name);
  }
  if (!fs::exists(model)) {
    refuse("unknown model \"{}\": it is no folder, file or preset; the presets are {}", model.string(), names);
  }
  return fs::is_directory(model) ? read_folder(model) : Documents{.image = read_document(model)};
}

}  // namespace tilefeed::detail
