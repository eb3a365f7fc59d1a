#pragma once

#include <fstream>
#include <string>
#include <vector>

#include "tilefeed/plan.hpp"

namespace tilefeed::cli {

/// The array of a .npy file, or the tensor `name` of a .safetensors file. If `may_be_only`, a file's only tensor is
/// taken whatever it is called, and otherwise the file must have that name. Failures throw std::runtime_error with the
/// cause and the path.
class StoredTensor {
 public:
  /// Reads the header.
  StoredTensor(std::string path, const std::string& name, bool may_be_only);

  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const std::vector<std::int64_t>& shape() const { return shape_; }
  /// The elements in row-major order. Call it once, and only after finding the shape to be a reasonable one.
  [[nodiscard]] std::vector<std::byte> read();

 private:
  [[noreturn]] void fail(const std::string& cause) const;
  std::string read_text(std::uint64_t bytes);
  void set_dtype(const std::string& name);
  void parse_npy(const std::string& header);
  void parse_safetensors(const std::string& header, const std::string& name, bool may_be_only);

  std::string path_;
  std::ifstream file_;
  DType dtype_ = DType::f32;
  std::vector<std::int64_t> shape_;
  bool column_major_ = false;
};

}  // namespace tilefeed::cli
