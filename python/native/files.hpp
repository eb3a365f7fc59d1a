// What the bindings of files and of batches share.
#pragma once

#include "bindings.hpp"
#include "io/batches/page_source.hpp"

namespace tilefeed::python {

struct Document {
  std::shared_ptr<const io::PageFile> file;
};

/// A path or a message, which need not be UTF-8.
nb::object text_of(const std::string& text);

/// A tuple of an array and a list of warnings.
nb::tuple page_tuple(io::DecodedPage page);

/// Runs `work` without the GIL. Its waits end on Ctrl-C, or on any other signal whose handler raises.
template <class Work>
auto interruptibly(const Work& work) {
  const nb::gil_scoped_release release;
  const io::Interruptible on_signals([last = std::chrono::steady_clock::now()]() mutable {
    // Taking the GIL can mean waiting for another thread, so it is done once a tick at most.
    if (std::chrono::steady_clock::now() - last < io::Interruptible::kTick) return;
    const nb::gil_scoped_acquire acquire;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    last = std::chrono::steady_clock::now();
  });
  return work();
}

}  // namespace tilefeed::python
