// Makes the rows of an inset from the rows of its region.
#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "program/program.hpp"

namespace tilefeed::detail::cpu {

class InsetRows {
 public:
  InsetRows(const Inset& inset, Size region) : inset_(inset), region_(region) {}

  /// The rows [first, end) of the region that these rows wait for. There is at least one, even for rows of colour, and
  /// neither bound falls as the rows go down.
  [[nodiscard]] std::pair<int, int> inputs_of(int first, int end) const;
  /// The most inputs that a strip of `rows` has.
  [[nodiscard]] int most_inputs(int rows) const;
  /// Writes one plane of the rows from `first` on. `in` holds their inputs.
  void copy(int plane, int first, const std::uint8_t* const* in, std::span<std::uint8_t* const> out) const;

 private:
  Inset inset_;
  Size region_;
};

}  // namespace tilefeed::detail::cpu
