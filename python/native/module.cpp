#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <system_error>

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "files.hpp"
#include "tilefeed/cuda.hpp"
#include "tilefeed/decode.hpp"
#include "tilefeed/version.hpp"

namespace tilefeed::python {
namespace {

nb::object message_of(const std::exception& error) { return text_of(detail::bounded(error.what())); }

void set_error(const char* module, const char* type, const nb::object& arguments) {
  PyErr_SetObject(nb::module_::import_(module).attr(type).ptr(), arguments.ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const DecodeError& error) {
    set_error("tilefeed._errors", "DecodeError", message_of(error));
  } catch (const CudaError& error) {
    set_error("tilefeed._errors", "CudaError", message_of(error));
  } catch (const detail::Lacking& error) {
    set_error("tilefeed._errors", "Lacking", message_of(error));
  } catch (const std::invalid_argument& error) {
    set_error("builtins", "ValueError", message_of(error));
  } catch (const std::system_error& error) {
    set_error("builtins", "OSError", nb::make_tuple(error.code().value(), message_of(error)));
  }
}

}  // namespace
}  // namespace tilefeed::python

NB_MODULE(_native, module) {
  using namespace tilefeed::python;
  nb::set_leak_warnings(false);  // What a daemon thread or a forked child holds at exit is no leak.
  nb::register_exception_translator(translate);
  module.attr("MAX_SIDE") = tilefeed::kMaxSide;
  module.def("version", tilefeed::version);
  module.def("usable_cpus", tilefeed::detail::usable_cpus);
  module.def("cuda_unavailable_reason", tilefeed::cuda_unavailable_reason, ReleaseGil());
  bind_plans(module);
  bind_specs(module);
  bind_video(module);
  bind_files(module);
  bind_batches(module);
  bind_ones(module);
  bind_tensors(module);
  bind_gpu(module);
}
