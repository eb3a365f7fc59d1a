#include <algorithm>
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

const char* dtype_name(SideType type) {
  return std::array{"I64", "I32", "BOOL", "F32"}.at(static_cast<std::size_t>(type));
}

}  // namespace

Envelope safetensors_envelope(const Plan& plan, const std::string& record) {
  // The format allows no gaps. With the widest elements first, every tensor is aligned when the file is mapped.
  std::vector<SideOutput> sides = plan.side_outputs();
  std::ranges::stable_sort(sides, std::greater{}, [](const SideOutput& side) { return element_bytes(side.type); });
  Envelope envelope;
  for (SideOutput& side : sides) {
    (element_bytes(side.type) >= element_bytes(plan.dtype()) ? envelope.before : envelope.after)
        .push_back(std::move(side));
  }

  nlohmann::json tensors;
  std::size_t offset = 0;
  const auto describe = [&](const std::string& name, const char* dtype, const auto& shape, std::size_t bytes) {
    tensors[name] = {{"dtype", dtype}, {"shape", shape}, {"data_offsets", {offset, offset + bytes}}};
    offset += bytes;
  };
  for (const SideOutput& side : envelope.before) describe(side.name, dtype_name(side.type), side.shape, side.bytes());
  for (const TensorInfo& tensor : plan.tensors())
    describe(tensor.name, dtype_name(tensor.dtype), tensor.shape, tensor.bytes);
  for (const SideOutput& side : envelope.after) describe(side.name, dtype_name(side.type), side.shape, side.bytes());

  // Metadata holds only strings.
  const nlohmann::json entries = nlohmann::json::parse(record);
  for (const auto& entry : entries.items()) {
    const nlohmann::json& value = entry.value();
    tensors["__metadata__"][entry.key()] = value.is_string() ? value.get<std::string>() : value.dump();
  }

  std::string json = tensors.dump();
  json.resize((json.size() + 7) / 8 * 8, ' ');
  constexpr std::size_t kMaxHeaderBytes = 100'000'000;
  if (json.size() > kMaxHeaderBytes) throw std::invalid_argument("too many pages for one header; write to a folder");
  const std::uint64_t length = json.size();
  envelope.header = std::string(reinterpret_cast<const char*>(&length), sizeof length) + json;
  return envelope;
}

}  // namespace tilefeed::io
