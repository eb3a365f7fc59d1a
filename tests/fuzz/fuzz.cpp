// libFuzzer's targets for the parsers that tilefeed has of its own. The variable FUZZ_TARGET names one.
// A parser may refuse its input. It may not crash, hang, or give something other than what it promised.
#include <zlib.h>

#include <cmath>
#include <cstdlib>
#include <map>
#include <nlohmann/json.hpp>

#include "cli/records.hpp"
#include "cli/stored_tensor.hpp"
#include "io/files.hpp"
#include "io/orientation.hpp"
#include "io/pdf/replies.hpp"
#include "io/tensor_writer.hpp"

namespace tilefeed::test {
namespace {

constexpr std::int64_t kMostPixels = 1 << 16;

void require(bool condition) {
  if (!condition) std::abort();
}

void fuzz_image(std::string_view input) {
  const auto file = std::as_bytes(std::span(input));
  const bool remedies = input.size() % 2 == 0;
  const DecodedImage image =
      decode_image(file, {.max_pixels = kMostPixels, .white_background = remedies, .scale_gray16 = remedies});
  require(image.size == read_image_size(file));
  require(std::ssize(image.pixels) ==
          std::int64_t{image.format == PixelFormat::gray ? 1 : 3} * image.size.width * image.size.height);
}

/// Keeps the fuzzer to one format, and so away from the renderers' processes.
template <const io::Codec& kCodec>
void fuzz_format(std::string_view input) {
  if (&io::codec_for(input.substr(0, io::kMagicBytes)) != &kCodec) return;
  fuzz_image(input);
  if (&kCodec != &io::kGif && &kCodec != &io::kPng) return;
  const io::PageFile file("", input, nullptr, {{.max_pixels = kMostPixels}});
  int left = std::min(file.time_frames().second.frames, 8);
  file.play([&](const std::uint8_t*) { return --left > 0; });
  require(left == 0);
}

std::string make_png(Size size, int bits, int kind, const std::string& rows) {
  const auto word = [](std::uint32_t value) {
    return std::string{static_cast<char>(value >> 24), static_cast<char>(value >> 16), static_cast<char>(value >> 8),
                       static_cast<char>(value)};
  };
  const auto chunk = [&](const std::string& body) {
    return word(body.size() - 4) + body + word(crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size()));
  };
  uLongf bytes = compressBound(rows.size());
  std::string packed(bytes, '\0');
  compress2(reinterpret_cast<Bytef*>(packed.data()), &bytes, reinterpret_cast<const Bytef*>(rows.data()), rows.size(),
            0);
  const std::string head = word(size.width) + word(size.height) + word(bits << 24 | kind << 16) + '\0';
  return "\x89PNG\r\n\x1a\n" + chunk("IHDR" + head) + chunk("IDAT" + packed.substr(0, bytes)) + chunk("IEND");
}

/// A fuzzer seldom gets a checksum right, so this makes the file: four bytes choose its header, and the rest is its
/// rows.
void fuzz_png_rows(std::string_view input) {
  if (input.size() < 4) return;
  const auto byte = [&](int at) { return static_cast<unsigned char>(input[at]); };
  const int kind = std::array{0, 2, 4, 6}[byte(0) % 4];
  const int bits = 1 << (kind == 0 ? byte(1) % 5 : 3 + byte(1) % 2);
  const int width = 1 + byte(2);
  const std::size_t line_bytes = 1 + (width * bits * std::array{1, 3, 2, 4}[byte(0) % 4] + 7) / 8;
  const int height = 1 + byte(3) % 8;
  std::string lines(input.substr(4));
  lines.resize(line_bytes * height);
  for (std::size_t at = 0; at < lines.size(); at += line_bytes)
    lines[at] = static_cast<char>(static_cast<unsigned char>(lines[at]) % 5);
  // A byte too many sends the file from the fast path to libpng, whose pixels must be the same.
  const auto pixels_of = [&](const std::string& rows) {
    const std::string file = make_png({width, height}, bits, kind, rows);
    return decode_image(std::as_bytes(std::span(file)), {.white_background = true, .scale_gray16 = true}).pixels;
  };
  require(pixels_of(lines) == pixels_of(lines + '\0'));
}

void fuzz_orientation(std::string_view input) {
  const int orientation = io::find_orientation(input, input);
  if (!io::is_turned(orientation)) return;
  DecodedImage stored{.size = {static_cast<int>(input.size()), 3}, .format = PixelFormat::gray};
  stored.pixels.assign(3 * input.size(), 1);
  std::vector<std::uint8_t> upright(stored.pixels.size());
  io::turn_upright(stored, orientation, upright.data());
  require(upright == stored.pixels);
}

const TemporaryFolder& scratch() {
  static const TemporaryFolder folder;
  return folder;
}

void fuzz_tensor_file(std::string_view input) {
  write_file(scratch() / "tensor", std::string(input));
  try {
    cli::StoredTensor tensor(scratch() / "tensor", "pixel_values", true);
    double elements = 1;
    for (const std::int64_t length : tensor.shape()) elements *= length < 1 ? kMostPixels : static_cast<double>(length);
    if (elements < kMostPixels)
      require(static_cast<double>(tensor.read().size()) == elements * element_bytes(tensor.dtype()));
  } catch (const std::runtime_error& error) {
    require(std::string_view(error.what()).starts_with(scratch() / "tensor"));
  }
}

/// `--skip-existing` meets any bytes where it expects its own file, and any path in a record.
void fuzz_record(std::string_view input) {
  static const Plan plan = make_plan(Recipe::square({.size = 16}), std::array{Size{1, 1}}, {.dtype = DType::u8});
  static const auto page = std::make_shared<std::string>("P1 1 1 0");
  const std::array pages{io::InputPage{
      std::make_shared<io::PageFile>("/" + std::string(input.substr(0, 300)), *page, page, io::FileOptions())}};
  require(cli::output_names(pages)[0].size() < 240);
  const cli::Record record = cli::Records(pages, {.name = "square"}, {}).of(pages);
  require(nlohmann::json::accept(record.json) && nlohmann::json::accept(record.as_first_release()));
  for (const char* name : {"out.safetensors", "out.npy"}) {
    write_file(scratch() / name, std::string(input));
    require(!io::TensorFile(scratch() / name, plan, record.json).is_written());
  }
}

void fuzz_replies(std::string_view input) {
  require(io::first_poppler_error(input).size() <= 200);
  for (const io::PagePoints page : io::parse_pdfium_sizes(input)) require(std::isfinite(page.width + page.height));
  const std::size_t head_bytes = std::min(input.find("255\n"), input.size()) + 4;
  if (const std::optional<Size> size = io::parse_pixmap_head(input.substr(0, head_bytes))) {
    if (std::int64_t{size->width} * size->height <= std::ssize(input.substr(head_bytes)) / 3) {
      const io::Pixmap pixmap{reinterpret_cast<const std::uint8_t*>(input.data()) + head_bytes, *size,
                              input.size() % 2 == 0};
      require(io::page_from(pixmap, {.size = {size->width + 1, size->height}}, {}).pixels.back() == 255);
    }
  }
  for (const io::PagePoints page : io::parse_pdfinfo(input))
    require(std::isfinite(page.width) && std::isfinite(page.height));
}

}  // namespace
}  // namespace tilefeed::test

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace tilefeed::test;
  static const auto target = std::map<std::string, void (*)(std::string_view)>{
      {"bmp", fuzz_format<tilefeed::io::kBmp>},
      {"gif", fuzz_format<tilefeed::io::kGif>},
      {"pnm", fuzz_format<tilefeed::io::kPnm>},
      {"png", fuzz_format<tilefeed::io::kPng>},
      {"png_rows", fuzz_png_rows},
      {"orientation", fuzz_orientation},
      {"tensor_file", fuzz_tensor_file},
      {"record", fuzz_record},
      {"replies", fuzz_replies}}.at(std::getenv("FUZZ_TARGET"));
  try {
    target({data, size});
  } catch (const tilefeed::DecodeError&) {
    require(target != fuzz_png_rows);  // Its files are valid.
  }
  return 0;
}
