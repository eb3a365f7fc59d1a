#include <nlohmann/json.hpp>

#include "io/tensor_formats.hpp"

namespace tilefeed::io {
namespace {

const char* dtype_name(DType dtype) {
  switch (dtype) {
    case DType::f32:
      return "F32";
    case DType::f16:
      return "F16";
    case DType::bf16:
      return "BF16";
    case DType::u8:
      return "U8";
  }
  throw std::invalid_argument("unknown dtype");
}

}  // namespace

std::string safetensors_preamble(const Plan& plan) {
  nlohmann::json tensors;
  std::string data;
  const auto describe = [&](const std::string& name, const char* dtype, const auto& shape, std::size_t bytes) {
    tensors[name] = {{"dtype", dtype}, {"shape", shape}, {"data_offsets", {data.size(), data.size() + bytes}}};
  };
  for (const SideOutput& side : plan.side_outputs()) {
    const std::size_t bytes = std::span(side.values).size_bytes();
    describe(side.name, "I64", side.shape, bytes);
    data.append(reinterpret_cast<const char*>(side.values.data()), bytes);
  }
  describe("pixel_values", dtype_name(plan.dtype()), plan.shape(), plan.output_bytes());

  std::string header = tensors.dump();
  header.resize((header.size() + 7) / 8 * 8, ' ');  // So every tensor is aligned when the file is mapped.
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data;
}

}  // namespace tilefeed::io
