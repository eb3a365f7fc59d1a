#include "cuda/runtime/gpu.hpp"

#include <algorithm>
#include <utility>

#include "cuda/kernels/kernels.hpp"
#include "plan/error.hpp"
#include "tilefeed/cuda.hpp"

namespace tilefeed::detail {
namespace {

/// Where shared memory is scarce, fewer blocks share it: the halos of smaller tiles would cost more.
constexpr int kLeastTileBytes = 44 << 10;

int attribute(cudaDeviceAttr which, int device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, device), "reading the GPU's properties");
  return value;
}

}  // namespace

Gpu Gpu::open(int device) {
  if (const auto reason = cuda_unavailable_reason(device)) throw CudaError(*reason);
  const DeviceGuard guard(device);
  cudaFuncAttributes kernel{};
  check(cudaFuncGetAttributes(&kernel, tile_kernel(DType::f32)), "loading the kernels");
  // What counts is the architecture that the loaded code was compiled for, which may be older than the GPU.
  if (kernel.ptxVersion < 80) return {.device = device};

  const auto own_bytes = static_cast<int>(kernel.sharedSizeBytes);
  const int most = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device) - own_bytes;
  for (const DType dtype : {DType::f32, DType::f16, DType::bf16, DType::u8}) {
    check(cudaFuncSetAttribute(tile_kernel(dtype), cudaFuncAttributeMaxDynamicSharedMemorySize, most),
          "reserving shared memory");
  }
  const int share = attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor, device) / kTilesPerSm -
                    attribute(cudaDevAttrReservedSharedMemoryPerBlock, device) - round_up(own_bytes, 128);
  return {device, std::max(share / 128 * 128, kLeastTileBytes), kernel.ptxVersion >= 90};
}

void Gpu::check_pointers(const PlanData& plan, std::span<const ImageView> images,
                         std::span<const std::byte> output) const {
  check_arguments(plan, images, output);
  check_on_device(output.data(), device, "the output");
  for (std::size_t i = 0; i < images.size(); ++i) {
    const int location = location_of(images[i].data);
    if (location == kManagedMemory) continue;
    if (images[i].memory == Memory::host) {
      if (location != kHostMemory) refuse("image {}: it is marked as host memory, but is on GPU {}", i, location);
    } else if (location == kHostMemory) {
      refuse("image {}: it is marked as device memory, but is in host memory", i);
    } else if (location != device) {
      refuse("image {}: it is on GPU {}, but the work runs on GPU {}", i, location, device);
    }
  }
}

DeviceTables Gpu::finish_tables(const ImageTables& tables, std::byte* memory, cudaStream_t stream) {
  std::byte* fragments = memory + tables.bytes.size();
  for (const Step& step : tables.steps) {
    if (!step.tiled) continue;
    const std::byte* chain = memory + step.chain_offset;
    std::array<void*, 2> arguments{&chain, &fragments};
    const auto blocks = static_cast<unsigned>(std::min<std::int64_t>(tables.fragment_bytes / 8192 + 1, 256));
    check(cudaLaunchKernel(fragment_kernel(), dim3(blocks, step.pass_count + step.sink_count), dim3(256),
                           arguments.data(), 0, stream),
          "launching the kernel that lays out weights");
  }
  return {tables.steps, memory, fragments, static_cast<std::size_t>(tables.scratch_bytes)};
}

void Gpu::run_chunk(std::span<const Page> pages, const Encoding& encoding, cudaStream_t stream) const {
  // Before it waits for the launch ahead, a block reads only its tables, which were complete when the first began.
  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  struct {
    cudaLaunchConfig_t config;
    bool overlaps;
    bool first;
  } state{{.stream = stream, .attrs = &overlap}, overlaps_launches, true};
  schedule_launches(pages, encoding, [&state](const Launch& launch, LaunchShape shape) {
    state.config.gridDim = dim3(launch.first_block[launch.job_count]);
    state.config.blockDim = dim3(shape.tiled ? kTileThreads : kPlainThreads);
    state.config.dynamicSmemBytes = shape.shared_bytes;
    state.config.numAttrs = !std::exchange(state.first, false) && state.overlaps && shape.tiled ? 1 : 0;
    void* argument = const_cast<Launch*>(&launch);
    check(cudaLaunchKernelExC(&state.config, shape.tiled ? tile_kernel(launch.encoding.dtype) : plain_kernel(),
                              &argument),
          "launching a kernel");
  });
}

}  // namespace tilefeed::detail
