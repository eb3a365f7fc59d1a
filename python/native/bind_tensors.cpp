// Memory that comes in and goes out, by DLPack and Arrow, and the host back ends that run on it.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/error.hpp"
#include "cpu/run.hpp"
#include "reference/reference.hpp"
#include "tensors.hpp"

namespace tilefeed::python {

using detail::Alpha;
using detail::refuse;
using DtypeCode = nb::dlpack::dtype_code;

nb::tuple Array::shape() const {
  nb::list sides;
  for (std::size_t i = 0; i < tensor.ndim(); ++i) sides.append(tensor.shape(i));
  return nb::tuple(sides);
}

std::string Array::dtype() const {
  constexpr std::array kNames{"int", "uint", "float", "handle", "bfloat", "complex"};
  const nb::dlpack::dtype type = tensor.dtype();
  if (type.code == static_cast<int>(DtypeCode::Bool)) return "bool";
  if (type.code >= kNames.size() || type.lanes != 1) return fmt::format("DLPack type {}x{}", type.code, type.lanes);
  return kNames[type.code] + std::to_string(type.bits);
}

std::optional<int> Array::gpu() const {
  const int type = tensor.device_type();
  if (type == nb::device::cpu::value || type == nb::device::cuda_host::value) return std::nullopt;
  if (type == nb::device::cuda::value || type == nb::device::cuda_managed::value) return tensor.device_id();
  refuse("the tensor is on a device of DLPack type {}, which is neither the CPU nor a CUDA GPU", type);
}

std::span<std::byte> Array::writable_bytes() const {
  return {static_cast<std::byte*>(const_cast<void*>(tensor.data())), tensor.nbytes()};
}

std::vector<detail::StridedImage> images_of(const std::vector<Pixels>& pixels) {
  std::vector<detail::StridedImage> images;
  images.reserve(pixels.size());
  for (const Pixels& each : pixels) images.push_back(each.image);
  return images;
}

std::vector<std::span<std::byte>> buffers_of(const std::vector<Array>& outputs) {
  std::vector<std::span<std::byte>> buffers;
  for (const Array& output : outputs) buffers.push_back(output.writable_bytes());
  return buffers;
}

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

namespace {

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
  const auto stride = [&](std::size_t axis) {
    return tensor.stride(axis) * static_cast<std::int64_t>(tensor.itemsize());
  };
  return {array,
          {.data = data + (first == 1 ? static_cast<std::int64_t>(index) * stride(0) : 0),
           .size = {static_cast<int>(width), static_cast<int>(height)},
           .channels = has_channels ? static_cast<int>(tensor.shape(channel)) : 1,
           .row_stride = stride(y),
           .pixel_stride = stride(y + 1),
           .channel_stride = has_channels ? stride(channel) : 0,
           .alpha_offset = has_channels ? 3 * stride(channel) : 0,
           .alpha = alpha,
           .memory = array.gpu() ? Memory::device : Memory::host,
           .is_float = tensor.dtype() == nb::dtype<float>()}};
}

std::vector<Pixels> select_images(const Array& array, const std::vector<std::size_t>& chosen, bool channels_first,
                                  Alpha alpha) {
  std::vector<Pixels> images;
  for (const std::size_t index : chosen) {
    if (index >= array.tensor.shape(0))
      throw std::out_of_range(fmt::format("there is no frame {} among {}", index, array.tensor.shape(0)));
    images.push_back(select_image(array, index, channels_first, alpha));
  }
  return images;
}

Array import_array(nb::handle source) {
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

void run_on_cpu(const Plan& plan, const std::vector<Pixels>& pixels, const std::vector<Array>& outputs, int threads) {
  detail::cpu::run_workload(plan.workload(), images_of(pixels), buffers_of(outputs), threads);
}

void run_on_reference(const Plan& plan, const std::vector<Pixels>& pixels, const std::vector<Array>& outputs) {
  detail::run_workload_plainly(plan.workload(), images_of(pixels), buffers_of(outputs));
}

}  // namespace

void bind_tensors(nb::module_& module) {
  nb::enum_<Alpha>(module, "Alpha")
      .value("drop", Alpha::drop)
      .value("blend", Alpha::blend)
      .value("blend_float32", Alpha::blend_float32);
  nb::class_<Pixels>(module, "Pixels")
      .def("size",
           [](const Pixels& pixels) { return nb::make_tuple(pixels.image.size.width, pixels.image.size.height); })
      .def("is_on_gpu", [](const Pixels& pixels) { return pixels.image.memory == Memory::device; });
  nb::class_<Array>(module, "Array")
      .def("shape", &Array::shape)
      .def("dtype", &Array::dtype)
      .def("image", select_image)
      .def("images", select_images);
  module.def("import_array", import_array);
  module.def("import_output", import_output);
  module.def("arrow_bytes", arrow_bytes);

  module.def("export_host", [](nb::handle memory, const std::vector<std::size_t>& shape, DType dtype) {
    return export_tensor(nb::cast<HostBytes>(memory, /*convert=*/false).data(), memory, shape, dtype, std::nullopt);
  });
  module.def("run_cpu", run_on_cpu, ReleaseGil());
  module.def("run_reference", run_on_reference, ReleaseGil());
}

}  // namespace tilefeed::python
