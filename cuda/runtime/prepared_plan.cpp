#include "cuda/runtime/prepared_plan.hpp"

#include <map>
#include <utility>

#include "cuda/schedule/choose_encoding.hpp"
#include "plan/error.hpp"

namespace tilefeed {
namespace detail {
namespace {

constexpr std::size_t kScratchAlignment = 256;

}  // namespace

void refuse_capture(cudaStream_t stream, const char* call) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream, &status), "checking the stream");
  if (status != cudaStreamCaptureStatusNone) {
    refuse("{} cannot be captured in a CUDA graph; prepare the plan first, and capture CudaPlan::run", call);
  }
}

PreparedPlan::PreparedPlan(const Gpu& gpu, Plan plan, cudaStream_t stream)
    : gpu_(gpu), plan_(std::move(plan)), encoding_(choose_encoding(*plan_.data().values, plan_.data().channels)) {
  const DeviceGuard guard(gpu.device);
  refuse_capture(stream, "CudaPreprocessor::prepare");
  std::map<const ImageProgram*, std::size_t> indices;
  std::vector<ImageTables> tables;
  std::size_t bytes = 0;
  for (const auto& program : plan_.data().programs) {
    const auto [entry, is_new] = indices.try_emplace(program.get(), indices.size());
    size_of_image_.push_back(entry->second);
    if (!is_new) continue;
    for (const int planes : {1, plan_.data().channels}) {
      bytes += device_bytes(tables.emplace_back(make_tables(*program, planes, gpu.tile_shared_bytes)));
    }
  }

  memory_ = DeviceBuffer(bytes, gpu.device);
  std::byte* next = memory_.span().data();
  const auto upload = [&](const ImageTables& one) {
    std::byte* memory = std::exchange(next, next + device_bytes(one));
    check(cudaMemcpyAsync(memory, one.bytes.data(), one.bytes.size(), cudaMemcpyHostToDevice, stream),
          "uploading the plan");
    return Gpu::finish_tables(one, memory, stream);
  };
  for (std::size_t i = 0; i < tables.size(); i += 2) sizes_.push_back({upload(tables[i]), upload(tables[i + 1])});
  check(cudaStreamSynchronize(stream), "waiting for the plan's upload");

  ChunkBudget chunk;
  for (const std::size_t size : size_of_image_) {
    if (!chunk.has_room(sizes_[size].scratch_bytes())) chunk = {};
    chunk.add(sizes_[size].scratch_bytes());
    if (chunk.bytes() > 0) workspace_bytes_ = std::max(workspace_bytes_, chunk.bytes() + kScratchAlignment);
  }
}

void PreparedPlan::run(std::span<const ImageView> images, std::span<std::byte> output, std::span<std::byte> workspace,
                       cudaStream_t stream) const {
  const DeviceGuard guard(gpu_.device);
  const PlanData& plan = plan_.data();
  gpu_.check_pointers(plan, images, output);
  for (std::size_t i = 0; i < images.size(); ++i) {
    if (images[i].memory == Memory::host) refuse("image {}: it is in host memory, which a CudaPlan cannot read", i);
  }
  if (workspace.size() < workspace_bytes_) {
    refuse("the workspace has {} bytes, but the plan needs {}", workspace.size(), workspace_bytes_);
  }
  if (workspace_bytes_ > 0) check_on_device(workspace.data(), gpu_.device, "the workspace");
  std::byte* scratch = workspace.data() + -reinterpret_cast<std::uintptr_t>(workspace.data()) % kScratchAlignment;

  std::array<Page, kMaxJobs> pages;
  for (std::size_t i = 0; i < images.size();) {
    std::size_t count = 0;
    for (ChunkBudget chunk; i < images.size() && chunk.has_room(sizes_[size_of_image_[i]].scratch_bytes()); ++i) {
      const SizeTables& tables = sizes_[size_of_image_[i]];
      const Samples samples = samples_of(images[i]);
      pages[count++] = {samples.planes == 1 ? &tables.gray : &tables.colour, samples,
                        output.data() + plan.images[i].offset_bytes, scratch + chunk.add(tables.scratch_bytes())};
    }
    gpu_.run_chunk({pages.data(), count}, encoding_, stream);
  }
}

}  // namespace detail

std::size_t CudaPlan::workspace_bytes() const { return prepared_->workspace_bytes(); }

void CudaPlan::run(std::span<const ImageView> images, std::span<std::byte> output, std::span<std::byte> workspace,
                   CUstream_st* stream) const {
  prepared_->run(images, output, workspace, stream);
}

}  // namespace tilefeed
