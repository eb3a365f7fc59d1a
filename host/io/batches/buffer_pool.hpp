#pragma once

#include <cstddef>
#include <memory>
#include <optional>

namespace tilefeed::io {

/// Host memory that is used again, since fresh memory costs page faults, and page-locking it costs far more. It is
/// aligned for streaming stores. Copies share the pool, and any thread may use them.
class BufferPool {
 public:
  /// With `gpu`, the memory is page-locked for it. The pool keeps at most `kept_bytes` that nobody uses.
  BufferPool(std::optional<int> gpu, std::size_t kept_bytes);

  /// It goes back to the pool with its last pointer, which may outlive the pool. The content is undefined.
  [[nodiscard]] std::shared_ptr<std::byte> take(std::size_t bytes) const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace tilefeed::io
