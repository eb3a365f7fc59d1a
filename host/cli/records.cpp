#include "cli/records.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <array>
#include <fstream>
#include <nlohmann/json.hpp>

#include "io/batches/ordered_pool.hpp"

namespace tilefeed::cli {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

/// The first entry of every record.
constexpr std::string_view kVersion = R"("version":1,)";

/// Gives the same path however the folder is spelled. A link to a file keeps its own name, which is the one that its
/// user knows.
std::string absolute_path(const fs::path& path) {
  const fs::path absolute = fs::absolute(path);
  std::error_code error;
  const fs::path folder = fs::canonical(absolute.parent_path(), error);
  return error ? absolute : folder / absolute.filename();
}

/// The top 48 bits of FNV-1a, after a multiplication that mixes the last bytes into them. It must never change, or
/// resumed runs would not find their files.
std::uint64_t path_hash(std::string_view path) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char c : path) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return hash * 0x9e3779b97f4a7c15 >> 16;
}

/// Leaves room for the rest of a name in 255 bytes, and splits no character.
std::string shortened(std::string name) {
  std::size_t length = 180;
  if (name.size() <= length) return name;
  while (length > 1 && (static_cast<unsigned char>(name[length]) & 0xc0) == 0x80) --length;
  name.resize(length);
  return name;
}

std::string dump(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

json settings_of(const ModelOptions& model, const io::FileOptions& file) {
  const DecodeOptions& decode = file.decode;
  const auto word = [](auto value, const auto&... words) {
    return std::array<std::string, sizeof...(words)>{words...}.at(static_cast<std::size_t>(value));
  };
  const SquareSettings square;
  json settings{{"processor", model.name == "square" ? json{{"square", model.size.value_or(square.size)},
                                                            {"patch_size", model.patch.value_or(square.patch_size)}}
                                                     : json::parse(Model(model).settings())},
                {"match", word(model.match, "pillow13", "pillow12", "torchvision")},
                {"dtype", word(model.output.dtype, "f32", "f16", "bf16", "u8")},
                {"layout", word(model.output.layout, "native", "chw", "patches")},
                {"padded", model.output.padded},
                {"dpi", decode.dpi},
                {"background", word(decode.white_background, "drop", "white")},
                {"gray16", word(decode.scale_gray16, "clip", "scale")},
                {"orientation", word(decode.turn_upright, "ignore", "apply")}};
  if (!model.output.images_per_sample.empty()) settings["samples"] = model.output.images_per_sample;
  // The first release's records have neither of these keys, and must still be recognised.
  if (file.pdf.renderer == PdfRenderer::pdfium) settings["pdf_renderer"] = "pdfium";
  const auto sets_conversion = [](const std::string& setting) { return setting.starts_with("do_convert_rgb="); };
  if (std::ranges::none_of(model.overrides, sets_conversion)) settings["processor"].erase("do_convert_rgb");
  return settings;
}

}  // namespace

std::vector<std::string> output_names(std::span<const io::InputPage> pages) {
  std::vector<std::string> names;
  std::map<std::pair<std::uint64_t, int>, int> uses;
  for (const io::InputPage& page : pages) {
    const std::uint64_t hash = path_hash(absolute_path(page.source()));
    std::string name = fmt::format("{}.{:012x}", shortened(fs::path(page.source()).filename()), hash);
    if (!page.is_only_page()) name += fmt::format(".p{:04}", page.number);
    if (const int use = ++uses[{hash, page.number}]; use > 1) name += fmt::format("~{}", use);
    names.push_back(std::move(name));
  }
  return names;
}

std::string Record::as_first_release() const {
  std::string text = std::string(json).erase(1, kVersion.size());
  // A quote in a path is escaped, so these match only in the settings, where a comma and `image_std` follow the key.
  const auto is_class = [&](std::string_view name) {
    return text.rfind(fmt::format(R"("image_processor_type":"{}ImageProcessor")", name)) != std::string::npos;
  };
  const std::size_t key = text.rfind(R"("image_seq_length":)");
  if (key != std::string::npos && (is_class("CLIP") || is_class("Siglip")))
    text.erase(key, text.find(',', key) + 1 - key);
  return text;
}

Records::Records(std::span<const io::InputPage> pages, const ModelOptions& model, const io::FileOptions& file)
    : settings_(dump(settings_of(model, file))) {
  for (const io::InputPage& page : pages) sources_.try_emplace(page.source());
}

std::optional<Records::Digest> Records::digest_of(const fs::path& path) {
  if (std::error_code error; !fs::is_regular_file(path, error)) return std::nullopt;
  std::ifstream file(path, std::ios::binary);
  std::array<char, 1 << 16> piece;
  Digest digest;
  while (file.read(piece.data(), piece.size()).gcount() > 0) {
    digest.crc32 = crc32_z(digest.crc32, reinterpret_cast<const Bytef*>(piece.data()), file.gcount());
    digest.bytes += file.gcount();
  }
  return file.eof() ? std::optional(digest) : std::nullopt;
}

const Records::Source& Records::source_of(const std::string& path) {
  Source& source = sources_.at(path);
  std::call_once(source.read, [&] {
    source.absolute_path = absolute_path(path);
    source.digest = digest_of(path);
  });
  return source;
}

void Records::read_sources(int threads) {
  io::OrderedPool<void> pool(threads);
  for (const auto& entry : sources_) {
    if (pool.size() > std::size_t{16} * threads) pool.take();
    pool.add({[this, &entry] { source_of(entry.first); }});
  }
  while (pool.size() != 0) pool.take();
}

Record Records::of(std::span<const io::InputPage> pages) {
  Record record;
  std::string list;  // As text, since a tree of JSON takes a kilobyte for each page.
  json entry;
  for (const io::InputPage& page : pages) {
    const Source& source = source_of(page.source());
    entry = {{"source", source.absolute_path}, {"page", page.number}};
    if (source.digest) {
      entry["source_bytes"] = source.digest->bytes;
      entry["source_crc32"] = source.digest->crc32;
    } else {
      record.identifies_sources = false;
    }
    list.append(list.empty() ? "" : ",").append(dump(entry));
  }
  const std::string only_page =
      pages.size() == 1 ? fmt::format(R"("source":{},"page":{},)", dump(entry["source"]), pages[0].number) : "";
  record.json = fmt::format(R"({{{}{}"pages":[{}],"settings":{}}})", kVersion, only_page, list, settings_);
  return record;
}

}  // namespace tilefeed::cli
