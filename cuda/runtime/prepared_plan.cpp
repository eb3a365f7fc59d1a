#include "cuda/runtime/prepared_plan.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.hpp"
#include "cuda/schedule/choose_encoding.hpp"

namespace tilefeed {
namespace detail {
namespace {

constexpr std::size_t kScratchAlignment = 256;

/// A workspace may start anywhere, so it has room to be aligned.
std::size_t workspace_for(std::span<const Chunk> chunks) {
  std::size_t most = 0;
  for (const Chunk& chunk : chunks) most = std::max(most, chunk.scratch_bytes);
  return most == 0 ? 0 : most + kScratchAlignment;
}

}  // namespace

PreparedPlan::PreparedPlan(const Gpu& gpu, Workload workload, cudaStream_t stream)
    : gpu_(gpu), workload_(std::move(workload)) {
  const DeviceGuard guard(gpu.device);
  refuse_capture(stream, "preparing a plan");
  std::map<const ImageProgram*, std::array<ImageTables, 2>> on_host;
  std::size_t bytes = 0;
  for (const Work& work : workload_.work) {
    if (!encodings_.contains(work.values.get())) {
      encodings_[work.values.get()] = choose_encoding(*work.values, workload_.channels);
      if (work.values->is_own_table) bytes += sizeof(ValueTable);
    }
    if (on_host.contains(work.program.get())) continue;
    const auto make = [&](int planes) { return make_tables(*work.program, planes, gpu.machine); };
    const auto& [gray, colour] = on_host[work.program.get()] = {make(1), make(workload_.channels)};
    bytes += device_bytes(gray) + device_bytes(colour);
  }

  memory_ = DeviceBuffer(bytes, gpu.device);
  std::byte* next = memory_.span().data();
  const auto upload = [&](const ImageTables& one) {
    std::byte* memory = std::exchange(next, next + device_bytes(one));
    check(cudaMemcpyAsync(memory, one.bytes.data(), one.bytes.size(), cudaMemcpyHostToDevice, stream),
          "uploading the plan");
    return Gpu::finish_tables(one, memory, stream);
  };
  for (const auto& [program, both] : on_host) tables_[program] = {upload(both[0]), upload(both[1])};
  for (auto& [values, encoding] : encodings_) {
    if (!values->is_own_table) continue;
    std::byte* memory = std::exchange(next, next + sizeof(ValueTable));
    check(cudaMemcpyAsync(memory, values->table.data(), sizeof(ValueTable), cudaMemcpyHostToDevice, stream),
          "uploading the table of values");
    encoding.table = reinterpret_cast<const std::uint32_t*>(memory);
  }
  check(cudaStreamSynchronize(stream), "waiting for the plan's upload");
}

std::vector<Chunk> PreparedPlan::cut_chunks(std::span<const StridedImage> images) const {
  const auto tables_for = [this, &images](std::size_t index) {
    const Work& work = workload_.work[index];
    const auto& [gray, colour] = tables_.at(work.program.get());
    const bool is_gray = !images.empty() && planes_of(images[work.source]) == 1;
    return WorkTables{is_gray ? &gray : &colour, &encodings_.at(work.values.get()),
                      std::max(gray.scratch_bytes, colour.scratch_bytes)};
  };
  std::vector<Chunk> chunks;
  for (std::size_t next = 0; next < workload_.work.size(); next = chunks.back().end()) {
    chunks.push_back(cut_chunk(workload_, images, next, tables_for));
  }
  return chunks;
}

std::size_t PreparedPlan::workspace_bytes(std::span<const StridedImage> images) const {
  if (!images.empty()) check_images(workload_, images);
  return workspace_for(cut_chunks(images));
}

void PreparedPlan::run(std::span<const StridedImage> images, Buffers buffers, std::span<std::byte> workspace,
                       cudaStream_t stream) const {
  const DeviceGuard guard(gpu_.device);
  gpu_.check_pointers(workload_, images, buffers);
  for (std::size_t i = 0; i < images.size(); ++i) {
    if (images[i].memory != Memory::device) refuse("image {}: it is in host memory, which a CudaPlan cannot read", i);
  }
  const std::vector<Chunk> chunks = cut_chunks(images);
  const std::size_t needed = workspace_for(chunks);
  if (workspace.size() < needed) refuse("the workspace has {} bytes, but the plan needs {}", workspace.size(), needed);
  if (needed > 0) check_on_device(workspace.data(), gpu_.device, "the workspace");
  std::byte* scratch = workspace.data() + -reinterpret_cast<std::uintptr_t>(workspace.data()) % kScratchAlignment;
  for (const Chunk& chunk : chunks) queue_chunk(gpu_, chunk, workload_, images, buffers, scratch, stream);
}

}  // namespace detail

std::size_t CudaPlan::workspace_bytes() const { return prepared_->workspace_bytes({}); }

std::size_t CudaPlan::workspace_bytes_for(std::span<const ImageView> images) const {
  return prepared_->workspace_bytes(detail::checked_images(prepared_->workload(), images));
}

void CudaPlan::run_to_buffers(std::span<const ImageView> images, Outputs outputs, std::span<std::byte> workspace,
                              CUstream_st* stream) const {
  prepared_->run(detail::checked_images(prepared_->workload(), images), outputs, workspace, stream);
}

void CudaPlan::run(std::span<const ImageView> images, std::span<std::byte> output, std::span<std::byte> workspace,
                   CUstream_st* stream) const {
  run_to_buffers(images, detail::split_output(prepared_->workload(), output), workspace, stream);
}

}  // namespace tilefeed
