#include "cuda/runtime/output_slots.hpp"

#include <array>

#include "cuda/runtime/handles.hpp"
#include "tilefeed/cuda.hpp"

namespace tilefeed::detail {
namespace {

class DeviceSlots final : public OutputSlots {
 public:
  // A blocking stream would take turns with a consumer on the default stream.
  DeviceSlots(int device, cudaStream_t consumer)
      : device_(device), consumer_(consumer), preprocessor_(device), producer_(make_stream(device)) {
    for (Slot& slot : slots_) slot = {.filled = make_event(device), .returned = make_event(device)};
  }

  // The consumer's stream may be gone while its work is not, so this waits for the whole device.
  ~DeviceSlots() override { release_on(device_, cudaDeviceSynchronize); }

  std::span<const std::byte> fill(int index, const Plan& plan, std::span<const ImageView> images) override {
    const DeviceGuard guard(device_);
    Slot& slot = slots_.at(index);
    const std::size_t bytes = plan.output_bytes();
    if (const std::size_t had = slot.buffer.span().size(); had < bytes) {
      check(cudaEventSynchronize(slot.returned.get()), "waiting for the use of a batch");
      slot.buffer = {};
      slot.buffer = DeviceBuffer(had == 0 ? bytes : bytes + bytes / 4, device_);  // Ragged batches grow it seldom.
    }
    check(cudaStreamWaitEvent(producer_.get(), slot.returned.get(), 0), "ordering a batch after its buffer's use");
    preprocessor_.run(plan, images, slot.buffer.span(), producer_.get());
    check(cudaEventRecord(slot.filled.get(), producer_.get()), "marking the end of a batch");
    return slot.buffer.span().first(bytes);
  }

  void lend(int index) override {
    const DeviceGuard guard(device_);
    check(cudaStreamWaitEvent(consumer_, slots_.at(index).filled.get(), 0), "ordering the stream after a batch");
  }

  void take_back(int index) override {
    const DeviceGuard guard(device_);
    check(cudaEventRecord(slots_.at(index).returned.get(), consumer_), "marking the end of a batch's use");
  }

 private:
  struct Slot {
    DeviceBuffer buffer;
    Event filled;
    Event returned;  ///< Until it is first recorded, waiting for it does nothing.
  };

  int device_;
  cudaStream_t consumer_;
  CudaPreprocessor preprocessor_;
  Stream producer_;
  std::array<Slot, kCount> slots_;
};

}  // namespace

std::unique_ptr<OutputSlots> make_device_slots(int device, CUstream_st* consumer) {
  return std::make_unique<DeviceSlots>(device, consumer);
}

}  // namespace tilefeed::detail
