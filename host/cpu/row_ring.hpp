// The latest rows of a stage. Documents are full of rows that repeat the one above, and of rows without colour. Such a
// row shares its storage, and a pass that reads only such rows need not compute its own.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace tilefeed::detail::cpu {

/// Rows are added in order, and the latest `capacity` can be read.
class RowRing {
 public:
  RowRing() = default;
  RowRing(int capacity, std::size_t pitch_bytes)
      : rows_(std::bit_ceil(static_cast<unsigned>(capacity))),
        pitch_bytes_(pitch_bytes),
        plane_bytes_(pitch_bytes * capacity) {}

  [[nodiscard]] std::size_t plane_bytes() const { return plane_bytes_; }

  /// Empties the ring, whose next row is then `y`. `storage` has `plane_bytes()` for each plane.
  void restart(std::uint8_t* storage, int y) {
    storage_ = storage;
    free_offset_ = 0;
    first_ = end_ = gray_from_ = y;
  }

  /// The number of the row that is added next.
  [[nodiscard]] int end() const { return end_; }
  [[nodiscard]] bool is_empty() const { return end_ == first_; }

  /// Where `add` will put a plane of the next row.
  [[nodiscard]] std::uint8_t* room(int plane) const { return storage_ + free_offset_ + plane * plane_bytes_; }

  /// Adds a row with storage of its own. All planes of a gray row are the first.
  void add(bool is_gray) {
    if (!is_gray) gray_from_ = end_ + 1;
    rows_[index(end_)] = {room(0), is_gray ? 0 : plane_bytes_, end_, gray_from_};
    free_offset_ = free_offset_ + pitch_bytes_ == plane_bytes_ ? 0 : free_offset_ + pitch_bytes_;
    ++end_;
  }

  /// Adds the latest row again.
  void repeat() {
    if (!are_gray(end_ - 1, end_)) gray_from_ = end_ + 1;
    Row row = rows_[index(end_ - 1)];
    row.gray_from = gray_from_;
    rows_[index(end_++)] = row;
  }

  [[nodiscard]] std::uint8_t* row(int y, int plane) const {
    const Row& row = rows_[index(y)];
    return row.data + plane * row.plane_stride;
  }

  /// Whether this plane of the row shares its storage with no earlier row or plane, and so has to be computed.
  [[nodiscard]] bool is_original(int y, int plane) const {
    return rows_[index(y)].equal_from == y && (plane == 0 || !are_gray(y, y + 1));
  }

  // For the rows [first, end), of which only the last has to be in the ring still.
  [[nodiscard]] bool are_equal(int first, int end) const { return rows_[index(end - 1)].equal_from <= first; }
  [[nodiscard]] bool are_gray(int first, int end) const { return rows_[index(end - 1)].gray_from <= first; }

 private:
  struct Row {
    std::uint8_t* data = nullptr;
    std::size_t plane_stride = 0;
    int equal_from = 0;  ///< The rows from that one to this one are equal.
    int gray_from = 0;   ///< The rows from that one to this one are gray. It is the next row if this one has colour.
  };

  [[nodiscard]] std::size_t index(int y) const { return y & (rows_.size() - 1); }

  std::vector<Row> rows_;
  std::size_t pitch_bytes_ = 0;
  std::size_t plane_bytes_ = 0;
  std::uint8_t* storage_ = nullptr;
  std::size_t free_offset_ = 0;
  int first_ = 0;
  int end_ = 0;
  int gray_from_ = 0;
};

}  // namespace tilefeed::detail::cpu
