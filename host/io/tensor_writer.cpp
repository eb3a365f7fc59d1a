#include "io/tensor_writer.hpp"

#include <algorithm>

#include "plan/error.hpp"

namespace tilefeed::io {
namespace {

Envelope envelope_for(const std::filesystem::path& path, const Plan& plan) {
  try {
    if (path.extension() == ".safetensors") return safetensors_envelope(plan);
    if (path.extension() == ".npy") return npy_envelope(plan);
    detail::refuse("the output's name must end in .safetensors or .npy");
  } catch (const std::invalid_argument& error) {
    detail::refuse("{}: {}", path.string(), error.what());
  }
}

/// In pieces, since a mask can be nearly as large as the pixels.
void write_side(AtomicFile& file, const SideOutput& side) {
  constexpr std::int64_t kPieceElements = 1 << 17;
  const std::int64_t step = std::max<std::int64_t>(kPieceElements / side.repeat, 1);
  SideOutput piece{.type = side.type, .repeat = side.repeat};
  std::vector<std::byte> bytes;
  for (auto next = side.values.begin(); next != side.values.end(); next += std::ssize(piece.values)) {
    piece.values.assign(next, next + std::min(step, side.values.end() - next));
    bytes.resize(piece.bytes());
    piece.write(bytes);
    file.write(bytes);
  }
}

}  // namespace

TensorWriter::TensorWriter(const std::filesystem::path& path, const Plan& plan)
    : TensorWriter(path, envelope_for(path, plan), plan.output_bytes()) {}

TensorWriter::TensorWriter(const std::filesystem::path& path, Envelope envelope, std::size_t output_bytes)
    : file_(path), after_(std::move(envelope.after)), output_bytes_(output_bytes) {
  file_.write(std::as_bytes(std::span(envelope.header)));
  for (const SideOutput& side : envelope.before) write_side(file_, side);
}

void TensorWriter::append(std::span<const std::byte> bytes) {
  file_.write(bytes);
  appended_bytes_ += bytes.size();
}

void TensorWriter::commit() {
  if (appended_bytes_ != output_bytes_) {
    throw std::logic_error(fmt::format("{} bytes were appended, but the plan has {}", appended_bytes_, output_bytes_));
  }
  for (const SideOutput& side : after_) write_side(file_, side);
  file_.commit();
}

}  // namespace tilefeed::io
