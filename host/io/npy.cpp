#include <fmt/format.h>
#include <fmt/ranges.h>

#include <stdexcept>

#include "io/tensor_formats.hpp"

namespace tilefeed::io {
namespace {

const char* descriptor(DType dtype) {
  switch (dtype) {
    case DType::f32:
      return "<f4";
    case DType::f16:
      return "<f2";
    case DType::u8:
      return "|u1";
    case DType::bf16:
      break;
  }
  throw std::invalid_argument("a .npy file cannot hold bf16; write a .safetensors file, or use f16 or f32");
}

}  // namespace

Envelope npy_envelope(const Plan& plan, const std::string& record) {
  if (plan.tensors().size() > 1) {
    throw std::invalid_argument(fmt::format(
        "a .npy file holds one tensor, so {} would be lost; write a .safetensors file", plan.tensors()[1].name));
  }
  constexpr std::string_view kMagic{"\x93NUMPY\x01\x00", 8};
  constexpr std::size_t kAlignment = 64;
  std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", descriptor(plan.dtype()),
                  fmt::join(plan.shape(), ", "), plan.shape().size() == 1 ? "," : "");
  const std::size_t unpadded = kMagic.size() + sizeof(std::uint16_t) + header.size() + 1;
  header.append((kAlignment - unpadded % kAlignment) % kAlignment, ' ').push_back('\n');
  const auto length = static_cast<std::uint16_t>(header.size());
  return {.header = std::string(kMagic).append(reinterpret_cast<const char*>(&length), sizeof length).append(header),
          .companion = record + '\n'};
}

}  // namespace tilefeed::io
