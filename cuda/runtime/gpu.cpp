#include "cuda/runtime/gpu.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "cuda/kernels/float_tables.hpp"
#include "cuda/kernels/kernels.hpp"
#include "tilefeed/cuda.hpp"

namespace tilefeed::detail {
namespace {

/// The oldest that the kernels and CUDA 13 support, as 10 * major + minor.
constexpr int kLeastComputeCapability = 75;

/// Asks what can be asked without a context, so that a GPU which is ruled out is left untouched.
void check_usable(int device) {
  int driver = 0;
  if (cudaDriverGetVersion(&driver) == cudaSuccess && driver == 0) throw CudaError("no NVIDIA driver is installed");
  int count = 0;
  check(cudaGetDeviceCount(&count), "looking for a GPU");
  if (device < 0 || device >= count) {
    throw CudaError(fmt::format("there is no GPU {}; this machine has {}", device, count));
  }
  const int major = device_attribute(cudaDevAttrComputeCapabilityMajor, device);
  const int minor = device_attribute(cudaDevAttrComputeCapabilityMinor, device);
  if (10 * major + minor < kLeastComputeCapability) {
    throw CudaError(
        fmt::format("GPU {} has compute capability {}.{}, and 7.5 or later is needed", device, major, minor));
  }
}

DeviceFacts facts_of(int device, int static_shared_bytes) {
  const auto get = [device](cudaDeviceAttr attribute) { return device_attribute(attribute, device); };
  return {.compute_capability = 10 * get(cudaDevAttrComputeCapabilityMajor) + get(cudaDevAttrComputeCapabilityMinor),
          .sms = get(cudaDevAttrMultiProcessorCount),
          .clock_khz = get(cudaDevAttrClockRate),
          .memory_clock_khz = get(cudaDevAttrMemoryClockRate),
          .memory_bus_bits = get(cudaDevAttrGlobalMemoryBusWidth),
          .shared_bytes_per_sm = get(cudaDevAttrMaxSharedMemoryPerMultiprocessor),
          .shared_bytes_of_a_block = get(cudaDevAttrReservedSharedMemoryPerBlock) + round_up(static_shared_bytes, 128)};
}

const void* address_of(Kernel kernel, DType dtype) {
  const std::array all{plain_kernel(), brick_kernel(dtype), plain_float_kernel(), float_brick_kernel(), sum_kernel()};
  return all.at(static_cast<std::size_t>(kernel));
}

}  // namespace

Gpu Gpu::open(int device) {
  check_usable(device);
  const DeviceGuard guard(device);
  cudaFuncAttributes kernel{};
  check(cudaFuncGetAttributes(&kernel, brick_kernel(DType::f32)), fmt::format("loading the kernels on GPU {}", device));
  // What counts is the architecture that the loaded code was compiled for, which may be older than the GPU.
  if (kernel.ptxVersion < 80) return {.device = device};

  const auto own_bytes = static_cast<int>(kernel.sharedSizeBytes);
  const int most = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device) - own_bytes;
  for (const void* each : {brick_kernel(DType::f32), brick_kernel(DType::f16), brick_kernel(DType::bf16),
                           brick_kernel(DType::u8), float_brick_kernel()}) {
    check(cudaFuncSetAttribute(each, cudaFuncAttributeMaxDynamicSharedMemorySize, most), "reserving shared memory");
  }
  return {device, machine_of(facts_of(device, own_bytes)), kernel.ptxVersion >= 90};
}

void Gpu::check_pointers(const Workload& workload, std::span<const StridedImage> images, Buffers buffers) const {
  check_arguments(workload, images, buffers);
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (workload.buffers[i].bytes > 0) check_on_device(buffers[i].data(), device, "the output");
  }
  for (std::size_t i = 0; i < images.size(); ++i) {
    const Location location = location_of(images[i].data);
    if (location.type == cudaMemoryTypeManaged) continue;
    if (images[i].memory != Memory::device) {
      if (!location.is_host()) refuse("image {}: it is marked as host memory, but is on GPU {}", i, location.device);
    } else if (location.is_host()) {
      refuse("image {}: it is marked as device memory, but is in host memory", i);
    } else if (location.device != device) {
      refuse("image {}: it is on GPU {}, but the work runs on GPU {}", i, location.device, device);
    }
  }
}

std::size_t Gpu::repack_bytes(const StridedImage& image) {
  return image.memory != Memory::device || direct_view(image) ? 0 : round_up<std::size_t>(image.repacked_bytes(), 256);
}

PixelLayout Gpu::readable(const StridedImage& image, std::byte* scratch, cudaStream_t stream) {
  if (const std::optional<ImageView> view = direct_view(image)) return layout_of(*view);
  constexpr int kMostGridRows = 65535;
  const dim3 grid(ceil_div(image.size.width, kPlainThreads), std::min(image.size.height, kMostGridRows));
  std::array<void*, 2> arguments{const_cast<StridedImage*>(&image), &scratch};
  check(cudaLaunchKernel(repack_kernel(), grid, dim3(kPlainThreads), arguments.data(), 0, stream),
        "launching the kernel that repacks an image");
  return layout_of(image.repacked_view(reinterpret_cast<const std::uint8_t*>(scratch)));
}

DeviceTables Gpu::finish_tables(const ImageTables& tables, std::byte* memory, cudaStream_t stream) {
  std::byte* fragments = memory + tables.bytes.size();
  for (const ChainLaunch& chain : tables.chains) {
    if (chain.kernel != Kernel::bricks) continue;
    const std::byte* on_device = memory + chain.chain_offset;
    std::array<void*, 2> arguments{&on_device, &fragments};
    const auto blocks = static_cast<unsigned>(std::min<std::int64_t>(tables.fragment_bytes / 8192 + 1, 256));
    check(cudaLaunchKernel(fragment_kernel(), dim3(blocks, chain.pass_count + chain.sink_count), dim3(256),
                           arguments.data(), 0, stream),
          "launching the kernel that lays out weights");
  }
  return {tables.chains, memory, fragments, static_cast<std::size_t>(tables.scratch_bytes)};
}

void Gpu::launch(std::span<const PlacedWork> work, cudaStream_t stream) const {
  // Before it waits for the launch ahead, a block reads only its tables, which were complete when the first began.
  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  struct {
    cudaLaunchConfig_t config;
    bool overlaps;
    bool first;
  } state{{.stream = stream, .attrs = &overlap}, overlaps_launches, true};
  schedule_launches(work, [&state](const Launch& launch, LaunchShape shape) {
    state.config.gridDim = dim3(launch.first_block[launch.job_count]);
    static_assert(kBrickThreads == kPlainThreads && kBrickThreads == kFloatThreads);
    state.config.blockDim = dim3(kBrickThreads);
    state.config.dynamicSmemBytes = shape.shared_bytes;
    state.config.numAttrs =
        !std::exchange(state.first, false) && state.overlaps && shape.kernel == Kernel::bricks ? 1 : 0;
    void* argument = const_cast<Launch*>(&launch);
    check(cudaLaunchKernelExC(&state.config, address_of(shape.kernel, launch.encoding.dtype), &argument),
          "launching a kernel");
  });
}

}  // namespace tilefeed::detail

std::optional<std::string> tilefeed::cuda_unavailable_reason(int device) {
  try {
    detail::Gpu::open(device);
  } catch (const CudaError& error) {
    return error.what();
  }
  return std::nullopt;
}
