#include "io/tensor_writer.hpp"

#include "io/tensor_formats.hpp"
#include "plan/error.hpp"

namespace tilefeed::io {
namespace {

std::string preamble_for(const std::filesystem::path& path, const Plan& plan) {
  try {
    if (path.extension() == ".safetensors") return safetensors_preamble(plan);
    if (path.extension() == ".npy") return npy_preamble(plan);
    detail::refuse("the output's name must end in .safetensors or .npy");
  } catch (const std::invalid_argument& error) {
    detail::refuse("{}: {}", path.string(), error.what());
  }
}

}  // namespace

TensorWriter::TensorWriter(const std::filesystem::path& path, const Plan& plan)
    : TensorWriter(path, preamble_for(path, plan), plan.output_bytes()) {}

TensorWriter::TensorWriter(const std::filesystem::path& path, const std::string& preamble, std::size_t output_bytes)
    : file_(path), output_bytes_(output_bytes) {
  file_.write(std::as_bytes(std::span(preamble)));
}

void TensorWriter::append(std::span<const std::byte> bytes) {
  file_.write(bytes);
  appended_bytes_ += bytes.size();
}

void TensorWriter::commit() {
  if (appended_bytes_ != output_bytes_) {
    throw std::logic_error(fmt::format("{} bytes were appended, but the plan has {}", appended_bytes_, output_bytes_));
  }
  file_.commit();
}

}  // namespace tilefeed::io
