// What Python holds of a GPU. A stream is passed as its handle, an integer.
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include "cuda/runtime/buffer_cache.hpp"
#include "cuda/runtime/engine_pool.hpp"
#include "cuda/runtime/prepared_plan.hpp"
#include "tensors.hpp"

namespace tilefeed::python {
namespace {

using detail::check;
using detail::DeviceGuard;

cudaStream_t as_stream(std::uintptr_t handle) { return reinterpret_cast<cudaStream_t>(handle); }

struct OwnStream {
  detail::Stream stream;
};

/// A point in a stream's work.
struct Mark {
  int device;
  detail::Event event;

  [[nodiscard]] bool is_passed() const {
    const DeviceGuard guard(device);
    return detail::has_fired(event);
  }
};

struct Buffer {
  int device;
  std::shared_ptr<detail::BufferCache::Entry> entry;
};

class Gpu {
 public:
  explicit Gpu(int device)
      : device_(device), engines_(detail::Gpu::open(device)), buffers_(std::make_shared<detail::BufferCache>(device)) {}

  /// With `non_blocking`, the caller keeps host images alive and unchanged until the stream has passed the call.
  void run(const Plan& plan, const std::vector<Pixels>& pixels, const std::vector<Array>& outputs,
           std::uintptr_t stream, int threads, bool non_blocking) {
    std::vector<detail::StridedImage> images = images_of(pixels);
    for (detail::StridedImage& image : images) {
      if (non_blocking && image.memory == Memory::host) image.memory = Memory::pinned;
    }
    engines_.run(plan.workload(), images, buffers_of(outputs), as_stream(stream), threads);
  }

  [[nodiscard]] std::shared_ptr<detail::PreparedPlan> prepare(const Plan& plan, std::uintptr_t stream) const {
    return std::make_shared<detail::PreparedPlan>(engines_.gpu(), plan.workload(), as_stream(stream));
  }

  void wait(std::uintptr_t stream) const {
    const DeviceGuard guard(device_);
    check(cudaStreamSynchronize(as_stream(stream)), "waiting for the GPU");
  }

  [[nodiscard]] bool is_capturing(std::uintptr_t stream) const {
    const DeviceGuard guard(device_);
    return detail::is_capturing(as_stream(stream));
  }

  [[nodiscard]] Mark mark(std::uintptr_t stream) const {
    const DeviceGuard guard(device_);
    Mark mark{device_, detail::make_event(device_)};
    check(cudaEventRecord(mark.event.get(), as_stream(stream)), "marking the end of the call");
    return mark;
  }

  /// It comes after the default stream's work, for libraries that make their arrays there and ignore DLPack's `stream`.
  [[nodiscard]] OwnStream make_stream() const { return {detail::make_stream(device_, cudaStreamDefault)}; }

  [[nodiscard]] Buffer allocate(std::size_t bytes) const { return {device_, buffers_->take(bytes)}; }

  void empty_cache() {
    engines_.clear();
    buffers_->clear();
  }

 private:
  int device_;
  detail::EnginePool engines_;
  std::shared_ptr<detail::BufferCache> buffers_;
};

void bind_buffer(nb::module_& module) {
  nb::class_<Buffer>(module, "Buffer")
      .def("upload",
           [](const Buffer& buffer, const nb::bytes& host, std::uintptr_t stream) {
             const std::span content(static_cast<const std::byte*>(host.data()), host.size());
             const nb::gil_scoped_release release;
             buffer.entry->buffer.upload(content, as_stream(stream));
           })
      .def(
          "download",
          [](const Buffer& buffer, const HostBytes& host, std::uintptr_t stream) {
            buffer.entry->buffer.download(std::as_writable_bytes(std::span(host.data(), host.size())),
                                          as_stream(stream));
          },
          ReleaseGil())
      .def(
          "copy_from",
          [](const Buffer& buffer, const Buffer& other, std::size_t bytes, std::uintptr_t stream) {
            const DeviceGuard guard(buffer.device);
            check(cudaMemcpyAsync(buffer.entry->buffer.span().data(), other.entry->buffer.span().data(), bytes,
                                  cudaMemcpyDeviceToDevice, as_stream(stream)),
                  "copying a tensor");
          },
          ReleaseGil())
      .def("note_shared", [](const Buffer& buffer) { buffer.entry->was_shared = true; })
      .def("export", [](nb::pointer_and_handle<Buffer> self, const std::vector<std::size_t>& shape, DType dtype) {
        return export_tensor(self.p->entry->buffer.span().data(), self.h, shape, dtype, self.p->device);
      });
}

}  // namespace

void bind_gpu(nb::module_& module) {
  nb::class_<OwnStream>(module, "Stream").def("handle", [](const OwnStream& own) {
    return reinterpret_cast<std::uintptr_t>(own.stream.get());
  });
  nb::class_<Mark>(module, "Mark").def("is_passed", &Mark::is_passed);
  bind_buffer(module);
  nb::class_<detail::PreparedPlan>(module, "PreparedPlan")
      .def("workspace_bytes", [](const detail::PreparedPlan& plan,
                                 const std::vector<Pixels>& pixels) { return plan.workspace_bytes(images_of(pixels)); })
      .def(
          "run",
          [](const detail::PreparedPlan& plan, const std::vector<Pixels>& pixels, const std::vector<Array>& outputs,
             const Array& workspace, std::uintptr_t stream) {
            plan.run(images_of(pixels), buffers_of(outputs), workspace.writable_bytes(), as_stream(stream));
          },
          ReleaseGil());
  nb::class_<Gpu>(module, "Gpu")
      .def("run", &Gpu::run, ReleaseGil())
      .def("prepare", &Gpu::prepare, ReleaseGil())
      .def("wait", &Gpu::wait, ReleaseGil())
      .def("is_capturing", &Gpu::is_capturing)
      .def("mark", &Gpu::mark)
      .def("make_stream", &Gpu::make_stream, ReleaseGil())
      .def("allocate", &Gpu::allocate, ReleaseGil())
      .def("empty_cache", &Gpu::empty_cache, ReleaseGil());
  module.def(
      "open_gpu", [](int device) { return std::make_shared<Gpu>(device); }, ReleaseGil());
}

}  // namespace tilefeed::python
