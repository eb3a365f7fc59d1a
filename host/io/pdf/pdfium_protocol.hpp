// What tilefeed and its program `tilefeed-pdfium` say to each other.
//
// The program's standard input is a socket of messages. Each is a Request, which comes with two descriptors unless it
// is `close`: the PDF, and the memory for the pixels. The program answers all but `close` on its standard output.
#pragma once

#include <array>
#include <cstdint>

namespace tilefeed::io::pdfium {

/// The program's first argument, so that one of another release is refused. The second is the path of PDFium's library.
inline constexpr const char* kProtocol = "1";

enum class Task : std::int32_t {
  sizes,   ///< The Reply is followed by a width and a height, as floats, for each page.
  render,  ///< The pixels go into the shared memory, as packed rows of blue, green and red.
  close,
};

struct Request {
  Task task = Task::close;
  std::int32_t page = 0;
  std::int32_t width = 0;
  std::int32_t height = 0;
  std::uint64_t file_id = 0;         ///< The program keeps the latest file open.
  std::uint64_t memory_bytes = 0;    ///< The memory is the same as before until this changes.
  std::array<char, 128> password{};  ///< It ends with a null. PDF itself uses no more.
};

enum class Status : std::int32_t { done, locked, unknown_encryption, damaged_file, damaged_page, no_memory };

struct Reply {
  Status status = Status::done;
  std::int32_t pages = 0;
};

}  // namespace tilefeed::io::pdfium
