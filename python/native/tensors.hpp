// Memory that other libraries lend by DLPack, and memory that is lent to them.
#pragma once

#include <nanobind/ndarray.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bindings.hpp"
#include "program/strided.hpp"
#include "tilefeed/plan.hpp"

namespace tilefeed::python {

/// A tensor taken by DLPack, whose memory stays valid as long as this does.
struct Array {
  nb::ndarray<nb::ro> tensor;

  [[nodiscard]] nb::tuple shape() const;
  [[nodiscard]] std::string dtype() const;
  /// Nothing for host memory.
  [[nodiscard]] std::optional<int> gpu() const;
  /// The array must be contiguous, and ours to write to.
  [[nodiscard]] std::span<std::byte> writable_bytes() const;
};

/// One image of an array of bytes or float32.
struct Pixels {
  Array array;
  detail::StridedImage image;
};

std::vector<detail::StridedImage> images_of(const std::vector<Pixels>& pixels);

std::vector<std::span<std::byte>> buffers_of(const std::vector<Array>& outputs);

using HostBytes = nb::ndarray<std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// An object with `__dlpack__`, over memory that `owner` keeps alive.
nb::object export_tensor(void* data, nb::handle owner, const std::vector<std::size_t>& shape, DType dtype,
                         std::optional<int> gpu);

}  // namespace tilefeed::python
