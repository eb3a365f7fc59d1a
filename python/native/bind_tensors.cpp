// Memory that comes in and goes out, by DLPack and Arrow, and the back ends that run on it.
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "gpu.hpp"
#include "plan/error.hpp"
#include "tilefeed/cpu.hpp"

namespace tilefeed::python {
namespace {

using detail::refuse;
using DtypeCode = nb::dlpack::dtype_code;

/// A tensor taken by DLPack, whose memory stays valid as long as this does.
struct Array {
  nb::ndarray<nb::ro> tensor;

  [[nodiscard]] std::vector<std::int64_t> shape() const {
    return {tensor.shape_ptr(), tensor.shape_ptr() + tensor.ndim()};
  }

  [[nodiscard]] std::string dtype() const {
    constexpr std::array kNames{"int", "uint", "float", "handle", "bfloat", "complex"};
    const nb::dlpack::dtype type = tensor.dtype();
    if (type.code == static_cast<int>(DtypeCode::Bool)) return "bool";
    if (type.code >= kNames.size() || type.lanes != 1) return fmt::format("DLPack type {}x{}", type.code, type.lanes);
    return fmt::format("{}{}", kNames[type.code], type.bits);
  }

  [[nodiscard]] std::optional<int> gpu() const {
    const int type = tensor.device_type();
    if (type == nb::device::cpu::value || type == nb::device::cuda_host::value) return std::nullopt;
    if (type == nb::device::cuda::value || type == nb::device::cuda_managed::value) return tensor.device_id();
    refuse("the tensor is on a device of DLPack type {}, which is neither the CPU nor a CUDA GPU", type);
  }
};

/// One image of an array of bytes.
struct Pixels {
  Array array;
  StridedImage image;
};

/// The array is [height, width], or has channels too, or images and channels.
Pixels select_image(const Array& array, std::size_t index, bool channels_first, Alpha alpha) {
  const auto& tensor = array.tensor;
  const std::size_t first = tensor.ndim() == 4 ? 1 : 0;
  const bool has_channels = tensor.ndim() > 2;
  const std::size_t y = first + (has_channels && channels_first ? 1 : 0);
  const std::size_t channel = channels_first ? first : first + 2;
  const std::size_t height = tensor.shape(y);
  const std::size_t width = tensor.shape(y + 1);
  if (std::min(width, height) < 1 || std::max(width, height) > kMaxSide) {
    refuse("it is {}x{}, but each side must be from 1 to {}", width, height, kMaxSide);
  }
  const auto* data = static_cast<const std::uint8_t*>(tensor.data());
  return {array,
          {.data = data + (first == 1 ? static_cast<std::int64_t>(index) * tensor.stride(0) : 0),
           .size = {static_cast<int>(width), static_cast<int>(height)},
           .channels = has_channels ? static_cast<int>(tensor.shape(channel)) : 1,
           .row_stride = tensor.stride(y),
           .pixel_stride = tensor.stride(y + 1),
           .channel_stride = has_channels ? tensor.stride(channel) : 0,
           .alpha = alpha,
           .memory = array.gpu() ? Memory::device : Memory::host}};
}

std::vector<StridedImage> images_of(const std::vector<Pixels>& pixels) {
  std::vector<StridedImage> images;
  images.reserve(pixels.size());
  for (const Pixels& each : pixels) images.push_back(each.image);
  return images;
}

Array import_input(nb::handle source) {
  Array array;
  if (!nb::try_cast(source, array.tensor, /*convert=*/false)) refuse("its DLPack capsule cannot be read");
  return array;
}

/// Nothing unless the tensor is contiguous and may be written.
std::optional<Array> import_output(nb::handle source) {
  nb::ndarray<nb::c_contig> tensor;
  if (!nb::try_cast(source, tensor, /*convert=*/false)) return std::nullopt;
  Array array{nb::ndarray<nb::ro>(tensor)};
  static_cast<void>(array.gpu());  // Refuses any other device.
  return array;
}

std::span<std::byte> bytes_of(const Array& output) {
  return {static_cast<std::byte*>(const_cast<void*>(output.tensor.data())), output.tensor.nbytes()};
}

CUstream_st* as_stream(std::uintptr_t handle) { return reinterpret_cast<CUstream_st*>(handle); }

/// An object with `__dlpack__`, over memory that `owner` keeps alive.
nb::object export_tensor(void* data, nb::handle owner, const std::vector<std::size_t>& shape, DType dtype,
                         std::optional<int> gpu) {
  const DtypeCode code = dtype == DType::u8     ? DtypeCode::UInt
                         : dtype == DType::bf16 ? DtypeCode::Bfloat
                                                : DtypeCode::Float;
  const nb::dlpack::dtype type{static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * element_bytes(dtype)), 1};
  const int device = gpu ? int{nb::device::cuda::value} : int{nb::device::cpu::value};
  return nb::cast(
      nb::ndarray<nb::array_api>(data, shape.size(), shape.data(), owner, nullptr, type, device, gpu.value_or(0)));
}

/// The ABI that Arrow's C data interface specifies.
struct ArrowArray {
  std::int64_t length, null_count, offset, n_buffers, n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

/// The values of an Arrow array of bytes, or of fixed-size lists of bytes.
nb::ndarray<nb::numpy, const std::uint8_t> arrow_bytes(const nb::capsule& capsule) {
  const auto* array = static_cast<const ArrowArray*>(capsule.data("arrow_array"));
  if (array->n_children == 1) array = array->children[0];
  const auto* data = static_cast<const std::uint8_t*>(array->buffers[1]) + array->offset;
  return {data, {static_cast<std::size_t>(array->length)}, capsule};
}

using HostBytes = nb::ndarray<std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

std::span<std::byte> bytes_of(const HostBytes& host) {
  return std::as_writable_bytes(std::span(host.data(), host.size()));
}

}  // namespace

void bind_tensors(nb::module_& module) {
  nb::enum_<Alpha>(module, "Alpha")
      .value("drop", Alpha::drop)
      .value("blend", Alpha::blend)
      .value("blend_float32", Alpha::blend_float32);
  nb::class_<Pixels>(module, "Pixels").def("size", [](const Pixels& pixels) {
    return nb::make_tuple(pixels.image.size.width, pixels.image.size.height);
  });
  nb::class_<Array>(module, "Array").def("shape", &Array::shape).def("dtype", &Array::dtype).def("image", select_image);
  module.def("import_input", import_input);
  module.def("import_output", import_output);
  module.def("arrow_bytes", arrow_bytes);

  module.def("export_host", [](nb::handle memory, const std::vector<std::size_t>& shape, DType dtype) {
    return export_tensor(nb::cast<HostBytes>(memory, /*convert=*/false).data(), memory, shape, dtype, std::nullopt);
  });
  nb::class_<DeviceBuffer>(module, "DeviceBuffer")
      .def(nb::init<std::size_t, int>(), ReleaseGil())
      .def("upload",
           [](DeviceBuffer& buffer, const nb::bytes& host) {
             const std::span content(static_cast<const std::byte*>(host.data()), host.size());
             const nb::gil_scoped_release release;
             buffer.upload(content);
           })
      .def(
          "download", [](const DeviceBuffer& buffer, const HostBytes& host) { buffer.download(bytes_of(host)); },
          ReleaseGil())
      .def("export", [](nb::pointer_and_handle<DeviceBuffer> self, const std::vector<std::size_t>& shape, DType dtype,
                        int gpu) { return export_tensor(self.p->span().data(), self.h, shape, dtype, gpu); });

  module.def(
      "run_cpu",
      [](const Plan& plan, const std::vector<Pixels>& pixels, const Array& output, int threads) {
        run_cpu(plan, Views(images_of(pixels)).views, bytes_of(output), threads);
      },
      ReleaseGil());
  nb::class_<Gpu>(module, "Gpu")
      .def(nb::init<int>(), ReleaseGil())
      .def(
          "run",
          [](Gpu& gpu, const Plan& plan, const std::vector<Pixels>& pixels, const Array& output, std::uintptr_t stream,
             bool wait) {
            gpu.run(plan, images_of(pixels), bytes_of(output), as_stream(stream));
            if (wait) gpu.wait(as_stream(stream));
          },
          ReleaseGil());
}

}  // namespace tilefeed::python
