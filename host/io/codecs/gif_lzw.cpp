#include "io/codecs/gif_lzw.hpp"

#include <array>
#include <cstring>

#include "io/codecs/bytes.hpp"
#include "tilefeed/decode.hpp"

namespace tilefeed::io {
namespace {

constexpr int kMostCodeBits = 12;
constexpr unsigned kMostCodes = 1U << kMostCodeBits;

/// Every string in the table has been written before, so the table only says where.
struct String {
  const std::uint8_t* start = nullptr;
  std::size_t length = 0;
};

class Codes {
 public:
  explicit Codes(std::string_view bytes) : bytes_(bytes) {}

  /// Gives false at the end.
  bool take(int bits, unsigned& code) {
    for (; held_bits_ < bits; held_bits_ += 8, bytes_.remove_prefix(1)) {
      if (bytes_.empty()) return false;
      held_ |= unsigned{*unsigned_data(bytes_)} << held_bits_;
    }
    code = held_ & ((1U << bits) - 1);
    held_ >>= bits;
    held_bits_ -= bits;
    return true;
  }

 private:
  std::string_view bytes_;
  unsigned held_ = 0;
  int held_bits_ = 0;
};

}  // namespace

bool expand_lzw(std::string_view codes, int index_bits, std::span<std::uint8_t> indices) {
  constexpr std::size_t kShortBytes = 16;
  const unsigned clear = 1U << index_bits;
  const unsigned first_string = clear + 2;  // The code between them ends the data.
  std::array<String, kMostCodes> table;
  unsigned next = first_string;
  int bits = index_bits + 1;
  String last;
  Codes reader(codes);
  std::uint8_t* to = indices.data();
  for (const std::uint8_t* end = to + indices.size() - kLzwSlackBytes; to < end;) {
    unsigned code = 0;
    if (!reader.take(bits, code) || code == clear + 1) return false;
    if (code == clear) {
      next = first_string;
      bits = index_bits + 1;
      last = {};
      continue;
    }
    // The new string is the last one and the first index of this one, which is about to follow it.
    if (last.length != 0 && next < kMostCodes) {
      table[next++] = {last.start, last.length + 1};
      if (next >= 1U << bits && bits < kMostCodeBits) ++bits;
    }
    if (code >= next) throw DecodeError("the GIF is damaged (it uses a code that is not defined)");
    std::size_t length = 1;
    if (code < clear) {
      *to = code;
    } else {
      const String string = table[code];
      length = string.length;
      // A copy of a constant size needs no call.
      if (length <= kShortBytes) {
        std::memmove(to, string.start, kShortBytes);
      } else {
        std::memmove(to, string.start, length);
      }
      to[length - 1] = string.start[length - 1];  // For the newest string, that index has only just been written.
    }
    last = {to, length};
    to += length;
  }
  return true;
}

}  // namespace tilefeed::io
