// Temporary files that a signal does not leave behind.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace tilefeed::io {

/// Makes the signals that ask a process to end first remove every TemporaryName. For a program's `main`.
/// A signal that is ignored, as under `nohup`, stays so.
void remove_temporaries_on_signals();

/// Owns a fresh hidden name in a folder. Its destructor removes the file of that name.
class TemporaryName {
 public:
  /// `create` makes a file of the given name, or throws.
  TemporaryName(const std::filesystem::path& folder, const std::function<void(const char*)>& create);
  TemporaryName(const TemporaryName&) = delete;
  TemporaryName& operator=(const TemporaryName&) = delete;
  ~TemporaryName();

  [[nodiscard]] const char* c_str() const { return path_.c_str(); }

 private:
  friend void remove_temporaries_on_signals();
  static void on_signal(int number);

  std::string path_;
  TemporaryName* next_ = nullptr;  ///< All are on a list, which a signal handler can walk.
};

}  // namespace tilefeed::io
