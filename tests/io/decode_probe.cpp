// usage: decode_probe [--memory] [--remedies] FILE...
// Prints what the decoder makes of every page, for .ci/check_files.py. Fields are separated by tabs: the file, the
// page, and then either `error` and the message, or width, height, channels, the SHA-256 of the RGB bytes, and the
// warnings.
#include <fmt/format.h>
#include <openssl/sha.h>

#include <array>
#include <fstream>
#include <sstream>

#include "tilefeed/decode.hpp"

namespace {

using namespace tilefeed;

std::string describe(const Document& document, int page) {
  constexpr std::array kKinds{"alpha_dropped", "gray16_clipped", "more_pages", "damaged", "inexact"};
  const DecodedImage image = document.decode(page);
  if (image.size != document.page_size(page)) throw std::logic_error("the header gave another size");
  const int channels = image.format == PixelFormat::gray ? 1 : 3;
  std::vector<std::uint8_t> rgb(image.pixels.size() * 3 / channels);
  for (std::size_t at = 0; at < rgb.size(); ++at) rgb[at] = image.pixels[channels == 1 ? at / 3 : at];
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  SHA256(rgb.data(), rgb.size(), hash.data());
  std::string warnings;
  for (const DecodeWarning& warning : image.warnings) warnings += std::string(kKinds.at(int(warning.kind))) + " ";
  return fmt::format("{}\t{}\t{}\t{:02x}\t{}", image.size.width, image.size.height, channels, fmt::join(hash, ""),
                     warnings);
}

void probe(const std::string& path, bool from_memory, const DecodeOptions& options) {
  const std::string bytes =
      from_memory ? (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str() : "";
  // Of exactly the file's size, so that AddressSanitizer sees any read past the end.
  const std::vector<char> exact(bytes.begin(), bytes.end());
  int page = 0;
  try {
    const Document document =
        from_memory ? Document(std::as_bytes(std::span(exact)), options) : Document(path, options);
    for (; page < document.page_count(); ++page) fmt::print("{}\t{}\t{}\n", path, page + 1, describe(document, page));
  } catch (const DecodeError& error) {
    fmt::print("{}\t{}\terror\t{}\n", path, page + 1, error.what());
  }
}

}  // namespace

int main(int argc, char** argv) {
  bool from_memory = false;
  DecodeOptions options;
  for (const std::string argument : std::span(argv, argc).subspan(1)) {
    if (argument == "--memory") {
      from_memory = true;
    } else if (argument == "--remedies") {
      options.white_background = options.scale_gray16 = true;
    } else {
      probe(argument, from_memory, options);
    }
  }
}
