// A renderer's process. It cannot block its reader for ever, and it dies with its owner, however that ends.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "io/codecs/source.hpp"
#include "tilefeed/decode.hpp"

namespace tilefeed::io {

class Child {
 public:
  struct Ending {
    int exit_code = 0;
    int signal = 0;  ///< The signal that ended the program, or 0.
  };

  /// Runs a program from PATH, with no shell, and with `input` as its standard input.
  /// Gives nothing if there is no such program.
  static std::unique_ptr<Child> start(std::vector<std::string> arguments, int input);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { end(); }

  /// Reads the standard output until `target` is full or the output ends, and gives the count. It is `Interruptible`.
  /// @throws DecodeError once it has waited for `seconds`.
  [[nodiscard]] std::size_t read(std::span<char> target, double seconds) const;
  /// The first 64 KiB of the standard error so far.
  [[nodiscard]] std::string messages() const;
  /// Call it once the output has ended.
  Ending wait();
  [[nodiscard]] bool is_running();
  /// Kills the program, if it still runs.
  void end();

  /// Whether this process is a fork of the one that started the program, and so must leave it alone.
  [[nodiscard]] bool is_inherited() const;

 private:
  Child() = default;

  std::string name_;
  pid_t owner_ = 0;
  pid_t process_ = 0;  ///< 0 once it has been waited for.
  Descriptor output_;
  Descriptor messages_;
};

}  // namespace tilefeed::io
