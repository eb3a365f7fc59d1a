#include "cli/stored_tensor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <nlohmann/json.hpp>

namespace tilefeed::cli {
namespace {

constexpr std::uint64_t kMostHeaderBytes = 100'000'000;  // safetensors' own limit.
constexpr const char* kForeign = "it is not a .npy or .safetensors file";

/// NumPy's header is a Python dict of strings, a boolean and a tuple, which these changes turn into JSON.
std::string python_to_json(std::string text) {
  for (const auto& [from, to] : {std::pair{"'", "\""},
                                 {"True", "true"},
                                 {"False", "false"},
                                 {" ", ""},
                                 {",)", ")"},
                                 {",}", "}"},
                                 {"(", "["},
                                 {")", "]"}}) {
    std::string changed;
    std::size_t done = 0;
    for (std::size_t at = 0; (at = text.find(from, done)) != std::string::npos; done = at + std::strlen(from)) {
      changed.append(text, done, at - done).append(to);
    }
    text = changed.append(text, done);
  }
  return text;
}

std::vector<std::byte> to_row_major(const std::vector<std::byte>& stored, const std::vector<std::int64_t>& shape,
                                    std::size_t element) {
  std::vector<std::byte> ordered(stored.size());
  for (std::size_t from = 0; from < stored.size() / element; ++from) {
    std::size_t to = 0;
    std::size_t rest = from;
    for (const std::int64_t length : shape) {
      to = to * length + rest % length;
      rest /= length;
    }
    std::memcpy(&ordered[to * element], &stored[from * element], element);
  }
  return ordered;
}

}  // namespace

StoredTensor::StoredTensor(std::string path, const std::string& name, bool may_be_only)
    : path_(std::move(path)), file_(path_, std::ios::binary) {
  if (!file_) fail(std::strerror(errno));
  const std::string start = read_text(8);
  std::uint64_t length = 0;
  std::memcpy(&length, start.data(), sizeof length);
  const bool is_npy = start.starts_with("\x93NUMPY");
  if (is_npy) {
    if (!may_be_only) fail("it holds one tensor, but the model also gives " + name + "; save a .safetensors file");
    const std::string field = read_text(start[6] == 1 ? 2 : 4);
    length = 0;
    std::memcpy(&length, field.data(), field.size());
  }
  if (length > kMostHeaderBytes) fail(kForeign);
  try {
    if (is_npy) {
      parse_npy(read_text(length));
    } else {
      parse_safetensors(read_text(length), name, may_be_only);
    }
  } catch (const nlohmann::json::exception&) {
    fail(is_npy ? "its header is damaged, or describes no plain array" : kForeign);
  }
}

void StoredTensor::fail(const std::string& cause) const {
  throw std::runtime_error(fmt::format("{}: {}", path_, cause));
}

std::string StoredTensor::read_text(std::uint64_t bytes) {
  std::string text(bytes, '\0');
  if (!file_.read(text.data(), std::ssize(text))) fail(file_.bad() ? std::strerror(errno) : "it is truncated");
  return text;
}

void StoredTensor::set_dtype(const std::string& name) {
  static const std::map<std::string, DType> kNames{{"<f4", DType::f32}, {"<f2", DType::f16}, {"|u1", DType::u8},
                                                   {"F32", DType::f32}, {"F16", DType::f16}, {"BF16", DType::bf16},
                                                   {"U8", DType::u8}};
  if (!kNames.contains(name)) fail(fmt::format("its type is {}; save it as float32, float16, bfloat16 or uint8", name));
  dtype_ = kNames.at(name);
}

void StoredTensor::parse_npy(const std::string& header) {
  const auto array = nlohmann::json::parse(python_to_json(header));
  set_dtype(array.at("descr"));
  array.at("shape").get_to(shape_);
  array.at("fortran_order").get_to(column_major_);
}

void StoredTensor::parse_safetensors(const std::string& header, const std::string& name, bool may_be_only) {
  auto tensors = nlohmann::json::parse(header);
  tensors.erase("__metadata__");
  const bool is_only = may_be_only && tensors.size() == 1;
  if (!is_only && !tensors.contains(name)) fail("it has no tensor named " + name);
  const nlohmann::json& tensor = is_only ? tensors.front() : tensors[name];
  set_dtype(tensor.at("dtype"));
  tensor.at("shape").get_to(shape_);
  file_.ignore(tensor.at("data_offsets").at(0).get<std::streamsize>());
}

std::vector<std::byte> StoredTensor::read() {
  std::size_t bytes = element_bytes(dtype_);
  for (const std::int64_t length : shape_) bytes *= length;
  std::vector<std::byte> stored(bytes);
  if (!file_.read(reinterpret_cast<char*>(stored.data()), std::ssize(stored))) fail("it is truncated");
  if (column_major_) return to_row_major(stored, shape_, element_bytes(dtype_));
  return stored;
}

}  // namespace tilefeed::cli
