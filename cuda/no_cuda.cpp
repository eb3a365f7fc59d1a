// The CUDA API in a build without nvcc: every way in throws, so callers need no #ifdef.
#include "cuda/runtime/differences.hpp"
#include "cuda/runtime/output_slots.hpp"
#include "cuda/runtime/round_trip.hpp"
#include "tilefeed/cuda.hpp"

namespace tilefeed {
namespace {

constexpr const char* kReason = "tilefeed was built without CUDA";

[[noreturn]] void unavailable() { throw CudaError(kReason); }

}  // namespace

class detail::CudaEngine {};

std::optional<std::string> cuda_unavailable_reason(int /*device*/) { return kReason; }

// NOLINTBEGIN(readability-convert-member-functions-to-static, readability-named-parameter)
DeviceBuffer::DeviceBuffer(std::size_t, int) { unavailable(); }
void DeviceBuffer::upload(std::span<const std::byte>, CUstream_st*) { unavailable(); }
void DeviceBuffer::download(std::span<std::byte>, CUstream_st*) const { unavailable(); }
void DeviceBuffer::Deleter::operator()(std::byte*) const noexcept {}

std::size_t CudaPlan::workspace_bytes() const { unavailable(); }
void CudaPlan::run(std::span<const ImageView>, std::span<std::byte>, std::span<std::byte>, CUstream_st*) const {
  unavailable();
}
std::size_t CudaPlan::workspace_bytes_for(std::span<const ImageView>) const { unavailable(); }
void CudaPlan::run_to_buffers(std::span<const ImageView>, Outputs, std::span<std::byte>, CUstream_st*) const {
  unavailable();
}

CudaPreprocessor::CudaPreprocessor(int, int threads) : threads_(threads) { unavailable(); }
CudaPreprocessor::CudaPreprocessor(CudaPreprocessor&&) noexcept = default;
CudaPreprocessor& CudaPreprocessor::operator=(CudaPreprocessor&&) noexcept = default;
CudaPreprocessor::~CudaPreprocessor() = default;
void CudaPreprocessor::run(const Plan&, std::span<const ImageView>, std::span<std::byte>, CUstream_st*) {
  unavailable();
}
void CudaPreprocessor::run_to_buffers(const Plan&, std::span<const ImageView>, Outputs, CUstream_st*) { unavailable(); }
CudaPlan CudaPreprocessor::prepare(const Plan&, CUstream_st*) { unavailable(); }

std::unique_ptr<detail::OutputSlots> detail::make_device_slots(int, CUstream_st*) { unavailable(); }
std::shared_ptr<std::byte> detail::make_page_locked(int, std::size_t) { unavailable(); }
detail::RoundTrip detail::make_round_trip(int, int) { unavailable(); }

detail::RangeDifferences detail::find_differences(DType, std::span<const std::byte>, std::span<const std::byte>,
                                                  CUstream_st*) {
  unavailable();
}
// NOLINTEND(readability-convert-member-functions-to-static, readability-named-parameter)

}  // namespace tilefeed
