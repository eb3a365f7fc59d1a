// Takes the place of bind_gpu.cpp in a build without CUDA.
#include "bindings.hpp"
#include "tilefeed/cuda.hpp"

namespace tilefeed::python {

void bind_gpu(nb::module_& module) {
  module.def("open_gpu", [](int device) { throw CudaError(cuda_unavailable_reason(device).value()); });
}

}  // namespace tilefeed::python
