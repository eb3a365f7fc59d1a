// What the tests of decoding share.
#pragma once

#include <gmock/gmock.h>

#include "io/files.hpp"
#include "tilefeed/decode.hpp"

namespace tilefeed::test {

using Kind = DecodeWarning::Kind;

inline std::span<const std::byte> bytes_of(const std::string& file) { return std::as_bytes(std::span(file)); }

inline auto fails_with(const std::string& text) {
  return testing::ThrowsMessage<DecodeError>(testing::HasSubstr(text));
}

inline std::vector<Kind> kinds_of(const DecodedImage& image) {
  std::vector<Kind> kinds;
  for (const DecodeWarning& warning : image.warnings) kinds.push_back(warning.kind);
  return kinds;
}

}  // namespace tilefeed::test
