// Makes the rows of an inset from the rows of its region.
#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "cpu/row_ring.hpp"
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
  /// Whether row `y` equals the one above. The region starts at row `top` of `input`.
  [[nodiscard]] bool repeats(int y, const RowRing& input, int top) const;
  /// Writes one plane of the rows from `first` on. `in` holds their inputs.
  /// A component is a `std::uint8_t` or a `float`.
  template <class Component>
  void copy(int plane, int first, const Component* const* in, std::span<Component* const> out) const;

 private:
  Inset inset_;
  Size region_;
};

}  // namespace tilefeed::detail::cpu
