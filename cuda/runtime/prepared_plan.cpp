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

PreparedPlan::PreparedPlan(const Gpu& gpu, Plan plan, cudaStream_t stream)
    : gpu_(gpu), plan_(std::move(plan)), encoding_(choose_encoding(*plan_.data().values, plan_.data().channels)) {
  const DeviceGuard guard(gpu.device);
  refuse_capture(stream, "preparing a plan");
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

  workspace_bytes_ = largest_chunk_bytes({});
}

std::size_t PreparedPlan::scratch_bytes(std::size_t image, std::span<const StridedImage> images) const {
  return sizes_[size_of_image_[image]].scratch_bytes() + (images.empty() ? 0 : Gpu::repack_bytes(images[image]));
}

std::size_t PreparedPlan::largest_chunk_bytes(std::span<const StridedImage> images) const {
  std::size_t most = 0;
  ChunkBudget chunk;
  for (std::size_t i = 0; i < size_of_image_.size(); ++i) {
    const std::size_t bytes = scratch_bytes(i, images);
    if (!chunk.has_room(bytes)) chunk = {};
    chunk.add(bytes);
    most = std::max(most, chunk.bytes());
  }
  return most == 0 ? 0 : most + kScratchAlignment;
}

std::size_t PreparedPlan::workspace_bytes(std::span<const StridedImage> images) const {
  check_images(plan(), images);
  return largest_chunk_bytes(images);
}

void PreparedPlan::run(std::span<const StridedImage> images, std::span<std::byte> output,
                       std::span<std::byte> workspace, cudaStream_t stream) const {
  const DeviceGuard guard(gpu_.device);
  gpu_.check_pointers(plan(), images, output);
  for (std::size_t i = 0; i < images.size(); ++i) {
    if (images[i].memory != Memory::device) refuse("image {}: it is in host memory, which a CudaPlan cannot read", i);
  }
  const std::size_t needed = largest_chunk_bytes(images);
  if (workspace.size() < needed) refuse("the workspace has {} bytes, but the plan needs {}", workspace.size(), needed);
  if (needed > 0) check_on_device(workspace.data(), gpu_.device, "the workspace");
  std::byte* scratch = workspace.data() + -reinterpret_cast<std::uintptr_t>(workspace.data()) % kScratchAlignment;

  std::array<Page, kMaxJobs> pages;
  for (std::size_t i = 0; i < images.size();) {
    std::size_t count = 0;
    for (ChunkBudget chunk; i < images.size() && chunk.has_room(scratch_bytes(i, images)); ++i) {
      const SizeTables& tables = sizes_[size_of_image_[i]];
      std::byte* own = scratch + chunk.add(scratch_bytes(i, images));
      const Samples samples = Gpu::readable(images[i], own + tables.scratch_bytes(), stream);
      pages[count++] = {samples.planes == 1 ? &tables.gray : &tables.colour, samples,
                        output.data() + plan().images[i].offset_bytes, own};
    }
    gpu_.run_chunk({pages.data(), count}, encoding_, stream);
  }
}

}  // namespace detail

std::size_t CudaPlan::workspace_bytes() const { return prepared_->workspace_bytes(); }

void CudaPlan::run(std::span<const ImageView> images, std::span<std::byte> output, std::span<std::byte> workspace,
                   CUstream_st* stream) const {
  prepared_->run(detail::checked_images(prepared_->plan(), images), output, workspace, stream);
}

}  // namespace tilefeed
