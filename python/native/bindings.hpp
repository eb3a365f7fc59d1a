// The parts of tilefeed._native, which python/tilefeed/_native.pyi describes.
#pragma once

#include <nanobind/nanobind.h>

namespace tilefeed::python {

namespace nb = nanobind;
using ReleaseGil = nb::call_guard<nb::gil_scoped_release>;

void bind_batches(nb::module_& module);
void bind_files(nb::module_& module);
void bind_gpu(nb::module_& module);
void bind_ones(nb::module_& module);
void bind_plans(nb::module_& module);
void bind_specs(nb::module_& module);
void bind_tensors(nb::module_& module);
void bind_video(nb::module_& module);

}  // namespace tilefeed::python
