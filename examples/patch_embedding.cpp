// The first layer of SmolVLM's tower as one CUDA graph: upload pages, make patch rows, multiply by the weights.
// Nothing returns to the host between the steps. The graph is replayed on new pages, and checked against the CPU.
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <bit>
#include <iostream>
#include <random>
#include <tilefeed/tilefeed.hpp>

namespace {

constexpr std::array kPages{tilefeed::Size{1240, 1754}, tilefeed::Size{1650, 1275}};  // A4 and Letter, at 150 dpi.
constexpr int kPatchValues = 3 * 16 * 16;
constexpr int kHiddenSize = 768;
constexpr int kReplays = 3;
constexpr std::size_t kBlasWorkspaceBytes = 32 << 20;  // What cuBLAS recommends for Hopper, and enough before it.
constexpr int kSkipped = 77;

using Bf16 = std::uint16_t;  // The upper half of a float.
Bf16 to_bf16(float exact) { return std::bit_cast<std::uint32_t>(exact) >> 16; }
float to_float(Bf16 value) { return std::bit_cast<float>(std::uint32_t{value} << 16); }

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}
void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

/// Owns the handle that `create` writes to its first argument.
template <class Object, class Status, class... Arguments>
auto own(Status (*create)(Object**, Arguments...), Status (*destroy)(Object*), auto... arguments) {
  Object* handle = nullptr;
  check(create(&handle, arguments...));
  return std::unique_ptr<Object, Status (*)(Object*)>(handle, destroy);
}

std::size_t page_bytes(tilefeed::Size size) { return std::size_t{3} * size.width * size.height; }

/// Views of RGB pages that lie one after another.
std::vector<tilefeed::ImageView> page_views(const void* first, tilefeed::Memory memory) {
  std::vector<tilefeed::ImageView> views;
  const auto* next = static_cast<const std::uint8_t*>(first);
  for (const tilefeed::Size size : kPages) {
    views.push_back({.data = next, .size = size, .memory = memory});
    next += page_bytes(size);
  }
  return views;
}

/// Stands in for the convolution's weight, [hidden, 3, 16, 16], which as it lies is the matrix [hidden, patch values].
/// Half of each row is 0 and the rest is 1 or -1. Pixel values are multiples of 2^-15 in [-1, 1], so every partial sum
/// fits a float exactly, in any order, and the check needs no tolerance.
std::vector<Bf16> make_weights(std::mt19937& random) {
  std::vector<Bf16> weights(std::size_t{kHiddenSize} * kPatchValues);
  for (int out = 0; out < kHiddenSize; ++out) {
    for (int in = out % 2; in < kPatchValues; in += 2)
      weights[out * kPatchValues + in] = to_bf16(random() % 2 ? 1 : -1);
  }
  return weights;
}

/// embeddings[rows, hidden] = patches[rows, patch values] x weights[hidden, patch values]^T, all row-major.
/// cuBLAS is column-major and so sees each one transposed: ask it for the transposed product.
void embed(cublasHandle_t blas, const void* patches, int rows, const void* weights, void* embeddings) {
  const float one = 1;
  const float zero = 0;
  check(cublasGemmEx(blas, CUBLAS_OP_T, CUBLAS_OP_N, kHiddenSize, rows, kPatchValues, &one, weights, CUDA_R_16BF,
                     kPatchValues, patches, CUDA_R_16BF, kPatchValues, &zero, embeddings, CUDA_R_32F, kHiddenSize,
                     CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
}

/// Checks every patch value, and 8 values of each embedding. Which 8 moves along with the row, so all columns are seen.
void check_against_cpu(const tilefeed::Plan& plan, const void* pages, std::span<const Bf16> weights,
                       const tilefeed::DeviceBuffer& device_patches, const tilefeed::DeviceBuffer& device_embeddings) {
  std::vector<Bf16> patches(plan.output_bytes() / sizeof(Bf16));
  tilefeed::run_cpu(plan, page_views(pages, tilefeed::Memory::host), std::as_writable_bytes(std::span(patches)));
  std::vector<std::byte> from_gpu(plan.output_bytes());
  device_patches.download(from_gpu);
  const tilefeed::Comparison comparison = tilefeed::compare(plan, from_gpu, std::as_bytes(std::span(patches)));
  if (!comparison.equal()) {
    std::cerr << comparison << '\n';
    throw std::runtime_error("the patch rows differ from the CPU's");
  }

  const std::size_t rows = patches.size() / kPatchValues;
  std::vector<float> embeddings(rows * kHiddenSize);
  device_embeddings.download(std::as_writable_bytes(std::span(embeddings)));
  for (std::size_t sample = 0; sample < rows * 8; ++sample) {
    const std::size_t row = sample / 8;
    const std::size_t out = sample % kHiddenSize;
    float sum = 0;
    for (int in = 0; in < kPatchValues; ++in) {
      sum += to_float(patches[row * kPatchValues + in]) * to_float(weights[out * kPatchValues + in]);
    }
    if (const float found = embeddings[row * kHiddenSize + out]; found != sum) {
      std::cerr << "row " << row << ", column " << out << ": " << found << ", expected " << sum << '\n';
      throw std::runtime_error("the embeddings differ from the CPU's");
    }
  }
}

void run() {
  const tilefeed::Plan plan = tilefeed::make_plan(
      tilefeed::Recipe::smolvlm(), kPages, {.dtype = tilefeed::DType::bf16, .layout = tilefeed::Layout::patches});
  const auto rows = static_cast<int>(plan.shape()[0] * plan.shape()[1]);
  const auto stream = own(cudaStreamCreateWithFlags, cudaStreamDestroy, cudaStreamNonBlocking);

  // A graph keeps addresses, so all that it uses is allocated first, and outlives it.
  const tilefeed::CudaPlan ready = tilefeed::CudaPreprocessor().prepare(plan, stream.get());
  std::size_t input_bytes = 0;
  for (const tilefeed::Size size : kPages) input_bytes += page_bytes(size);
  const auto host_pages = own<void>(cudaHostAlloc, cudaFreeHost, input_bytes, cudaHostAllocDefault);
  const tilefeed::DeviceBuffer pages(input_bytes);
  const tilefeed::DeviceBuffer workspace(ready.workspace_bytes());
  const tilefeed::DeviceBuffer patches(plan.output_bytes());
  const tilefeed::DeviceBuffer embeddings(sizeof(float) * rows * kHiddenSize);

  std::mt19937 random(1);
  const std::vector<Bf16> host_weights = make_weights(random);
  tilefeed::DeviceBuffer weights(host_weights.size() * sizeof(Bf16));
  weights.upload(std::as_bytes(std::span(host_weights)), stream.get());

  // With a workspace of its own cuBLAS allocates nothing in the graph. Setting the stream resets it, so that is first.
  const tilefeed::DeviceBuffer blas_workspace(kBlasWorkspaceBytes);
  const auto blas = own(cublasCreate, cublasDestroy);
  check(cublasSetStream(blas.get(), stream.get()));
  check(cublasSetWorkspace(blas.get(), blas_workspace.span().data(), kBlasWorkspaceBytes));

  check(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal));
  check(cudaMemcpyAsync(pages.span().data(), host_pages.get(), input_bytes, cudaMemcpyHostToDevice, stream.get()));
  ready.run(page_views(pages.span().data(), tilefeed::Memory::device), patches.span(), workspace.span(), stream.get());
  embed(blas.get(), patches.span().data(), rows, weights.span().data(), embeddings.span().data());
  cudaGraph_t captured = nullptr;
  check(cudaStreamEndCapture(stream.get(), &captured));
  const std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)> graph(captured, cudaGraphDestroy);
  const auto executable = own(cudaGraphInstantiateWithFlags, cudaGraphExecDestroy, graph.get(), 0ULL);

  for (int replay = 1; replay <= kReplays; ++replay) {
    // Your decoder or renderer writes here.
    std::generate_n(static_cast<std::uint8_t*>(host_pages.get()), input_bytes, std::ref(random));
    check(cudaGraphLaunch(executable.get(), stream.get()));
    check(cudaStreamSynchronize(stream.get()));  // Only for the check: the tower's next layer would just be queued.
    check_against_cpu(plan, host_pages.get(), host_weights, patches, embeddings);
    std::cout << "replay " << replay << ": " << kPages.size() << " pages gave embeddings [" << rows << ", "
              << kHiddenSize << "] that agree with the CPU\n";
  }
}

}  // namespace

int main() try {
  if (const auto reason = tilefeed::cuda_unavailable_reason()) {
    std::cerr << "Skipped: " << *reason << '\n';
    return kSkipped;
  }
  int major = 0;
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, /*device=*/0));
  if (major < 8) {
    std::cerr << "Skipped: a bf16 GEMM needs compute capability 8.0\n";
    return kSkipped;
  }
  run();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
