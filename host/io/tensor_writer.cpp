#include "io/tensor_writer.hpp"

#include <algorithm>
#include <fstream>

#include "base/error.hpp"

namespace tilefeed::io {
namespace {

Envelope envelope_for(const std::filesystem::path& path, const Plan& plan, const std::string& record) {
  try {
    if (path.extension() == ".safetensors") return safetensors_envelope(plan, record);
    if (path.extension() == ".npy") return npy_envelope(plan, record);
    detail::refuse("the output's name must end in .safetensors or .npy, or in / for a folder");
  } catch (const std::invalid_argument& error) {
    detail::refuse("{}: {}", path.string(), error.what());
  }
}

/// Writes the side outputs in pieces, since a mask can be nearly as large as the pixels.
void write_sides(AtomicFile& file, std::size_t offset, const std::vector<SideOutput>& sides) {
  constexpr std::int64_t kPieceElements = 1 << 17;
  std::vector<std::byte> bytes;
  for (const SideOutput& side : sides) {
    const std::int64_t piece_values = std::max<std::int64_t>(kPieceElements / side.repeat, 1);
    SideOutput piece{.type = side.type, .repeat = side.repeat};
    for (auto next = side.values.begin(); next != side.values.end(); next += std::ssize(piece.values)) {
      piece.values.assign(next, next + std::min(piece_values, side.values.end() - next));
      bytes.resize(piece.bytes());
      piece.write(bytes);
      file.write_at(offset, bytes);
      offset += bytes.size();
    }
  }
}

std::size_t bytes_of(const std::vector<SideOutput>& sides) {
  std::size_t bytes = 0;
  for (const SideOutput& side : sides) bytes += side.bytes();
  return bytes;
}

bool holds(const std::filesystem::path& path, const std::string& start, std::size_t bytes) {
  if (std::error_code absent; std::filesystem::file_size(path, absent) != bytes) return false;
  std::string found(start.size(), '\0');
  return std::ifstream(path, std::ios::binary).read(found.data(), std::ssize(found)) && found == start;
}

}  // namespace

TensorFile::TensorFile(std::filesystem::path path, const Plan& plan, const std::string& record)
    : path_(std::move(path)),
      envelope_(envelope_for(path_, plan, record)),
      output_offset_(envelope_.header.size() + bytes_of(envelope_.before)) {
  for (const TensorInfo& tensor : plan.tensors()) {
    tensor_offsets_.push_back(output_bytes_);
    output_bytes_ += tensor.bytes;
  }
  bytes_ = output_offset_ + output_bytes_ + bytes_of(envelope_.after);
}

bool TensorFile::is_written() const {
  const std::string& companion = envelope_.companion;
  return holds(path_, envelope_.header, bytes_) &&
         (companion.empty() || holds(companion_path(), companion, companion.size()));
}

TensorWriter::TensorWriter(TensorFile file) : layout_(std::move(file)), file_(layout_.path()) {
  file_.reserve(layout_.bytes());
  if (layout_.envelope_.companion.empty()) return;
  companion_.emplace(layout_.companion_path()).write(std::as_bytes(std::span(layout_.envelope_.companion)));
}

void TensorWriter::write(std::size_t tensor, std::size_t offset, std::span<const std::byte> bytes) {
  file_.write_at(layout_.output_offset_ + layout_.tensor_offsets_.at(tensor) + offset, bytes);
  written_bytes_ += bytes.size();
}

void TensorWriter::finish() {
  if (finished_) return;
  if (written_bytes_ != layout_.output_bytes_) {
    throw std::logic_error(
        fmt::format("{} bytes were written, but the plan has {}", written_bytes_.load(), layout_.output_bytes_));
  }
  const Envelope& envelope = layout_.envelope_;
  file_.write_at(0, std::as_bytes(std::span(envelope.header)));
  write_sides(file_, envelope.header.size(), envelope.before);
  write_sides(file_, layout_.output_offset_ + layout_.output_bytes_, envelope.after);
  file_.sync();
  if (companion_) companion_->sync();
  finished_ = true;
}

void TensorWriter::commit() {
  finish();
  // Two files cannot change at once. In this order, a record is never beside a tensor that it does not describe.
  if (companion_) std::filesystem::remove(std::filesystem::weakly_canonical(layout_.companion_path()));
  file_.commit();
  if (companion_) companion_->commit();
}

}  // namespace tilefeed::io
