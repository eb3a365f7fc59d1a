// PDF through PDFium, in processes of `tilefeed-pdfium`. One serves any file, and waits for more when its page is done.
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>

#include "io/locations.hpp"
#include "io/pdf/child.hpp"
#include "io/pdf/idle.hpp"
#include "io/pdf/pdfium_protocol.hpp"
#include "io/pdf/renderers.hpp"

namespace tilefeed::io {
namespace {

using pdfium::Reply;
using pdfium::Request;
using pdfium::Status;
using pdfium::Task;

constexpr std::size_t kKeptMemoryBytes = std::size_t{64} << 20;
constexpr int kMostPages = 1 << 20;  // PDFium's own limit.

/// Memory that a worker writes and this process reads.
class SharedPixels {
 public:
  explicit SharedPixels(std::size_t bytes)
      : file_(fixed_anonymous_file(bytes)),
        bytes_(bytes),
        mapped_(mmap(nullptr, bytes, PROT_READ, MAP_SHARED, file_.get(), 0)) {
    if (mapped_ == MAP_FAILED) throw std::bad_alloc();
  }
  SharedPixels(const SharedPixels&) = delete;
  SharedPixels& operator=(const SharedPixels&) = delete;
  ~SharedPixels() { munmap(mapped_, bytes_); }

  [[nodiscard]] int descriptor() const { return file_.get(); }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] const std::uint8_t* data() const { return static_cast<const std::uint8_t*>(mapped_); }

 private:
  Descriptor file_;
  std::size_t bytes_;
  void* mapped_;
};

/// After an exception from any of its functions, a worker is in no known state, and is dropped.
struct Worker {
  std::unique_ptr<Child> child;
  Descriptor socket;
  std::unique_ptr<SharedPixels> pixels = std::make_unique<SharedPixels>(1);
  std::uint64_t file_id = 0;  ///< Of the file that it may have open.

  Worker() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_decode_errno();
    socket = Descriptor(ends[0]);
    const std::string library = chosen_library("TILEFEED_PDFIUM", locations().pdfium_library);
    child = Child::start({locations().pdfium_program, pdfium::kProtocol, library}, Descriptor(ends[1]).get());
    if (!child)
      throw DecodeError(
          fmt::format("PDFium needs the program {}, which is installed with tilefeed; put its folder on PATH",
                      locations().pdfium_program));
  }

  /// Whether the process was there to take the request. `descriptors` has two, or none.
  [[nodiscard]] bool send(Request request, std::span<const int> descriptors) const {
    iovec part{&request, sizeof request};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(2 * sizeof(int))> control{};
    msghdr header{.msg_iov = &part, .msg_iovlen = 1};
    if (!descriptors.empty()) {
      header.msg_control = control.data();
      header.msg_controllen = control.size();
      auto* rights = reinterpret_cast<cmsghdr*>(control.data());
      *rights = {.cmsg_len = CMSG_LEN(descriptors.size_bytes()), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
      std::memcpy(CMSG_DATA(rights), descriptors.data(), descriptors.size_bytes());
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket.get(), &header, MSG_NOSIGNAL)) == sizeof request;
  }

  void receive(std::span<char> target, const PdfOptions& options) const {
    if (child->read(target, options.timeout_seconds) == target.size()) return;
    if (const int signal = child->wait().signal; signal != 0)
      throw DecodeError(fmt::format("PDFium was ended by signal {}", signal));
    const std::string messages = child->messages();
    throw DecodeError(fmt::format(
        "PDFium cannot be run ({}); `pip install pypdfium2` gives it to Python and to pip's tilefeed command, and "
        "elsewhere TILEFEED_PDFIUM names its libpdfium.so",
        messages.substr(0, std::min<std::size_t>(messages.find('\n'), 300))));
  }

  Reply ask(Request request, const Source& source, const ReadOptions& options) {
    request.file_id = file_id = options.file_id;
    request.memory_bytes = pixels->bytes();
    options.pdf->password.copy(request.password.data(), request.password.size() - 1);
    // If the process has ended, `receive` tells why.
    if (!send(request, std::array{source.descriptor(), pixels->descriptor()}) && errno != EPIPE && errno != ECONNRESET)
      throw_decode_errno();
    Reply reply;
    receive({reinterpret_cast<char*>(&reply), sizeof reply}, *options.pdf);
    return reply;
  }
};

/// One that has the file open if there is one, since opening a long file takes as long as several pages.
std::unique_ptr<Worker> worker_for(std::uint64_t file_id) {
  Idle<Worker>& idle = Idle<Worker>::all();
  while (true) {
    std::unique_ptr<Worker> worker = idle.take([file_id](const Worker& each) { return each.file_id == file_id; });
    if (!worker) worker = idle.take([](const Worker&) { return true; });
    if (!worker) return std::make_unique<Worker>();
    if (worker->child->is_running()) return worker;  // One that was killed while it waited is no page's fault.
  }
}

void let_wait(std::unique_ptr<Worker> worker) {
  if (worker->pixels->bytes() <= kKeptMemoryBytes) Idle<Worker>::all().keep(std::move(worker));
}

void check(Status status, const PdfOptions& options) {
  switch (status) {
    case Status::done:
      return;
    case Status::locked:
      fail_locked(options);
    case Status::unknown_encryption:
      throw DecodeError("the PDF's kind of encryption is not supported");
    case Status::damaged_page:
      throw DecodeError("the PDF is damaged (PDFium cannot load the page)");
    case Status::no_memory:
      throw std::bad_alloc();
    default:
      throw DecodeError("the PDF is damaged or truncated (PDFium cannot open it)");
  }
}

}  // namespace

std::vector<PagePoints> pdfium_page_sizes(const Source& source, const ReadOptions& options) {
  std::unique_ptr<Worker> worker = worker_for(0);
  const Reply reply = worker->ask({.task = Task::sizes}, source, options);
  if (reply.pages < 0 || reply.pages > kMostPages)
    throw DecodeError("the PDF is damaged (its count of pages is impossible)");
  std::string floats(2 * sizeof(float) * reply.pages, '\0');
  worker->receive(floats, *options.pdf);
  worker->file_id = 0;
  let_wait(std::move(worker));
  check(reply.status, *options.pdf);
  return parse_pdfium_sizes(floats);
}

DecodedImage render_with_pdfium(const Source& source, const Header& header, const ReadOptions& options) {
  std::unique_ptr<Worker> worker = worker_for(options.file_id);
  const auto [width, height] = header.size;
  if (const std::size_t bytes = std::size_t{3} * width * height; bytes > worker->pixels->bytes()) {
    worker->pixels = std::make_unique<SharedPixels>(bytes + bytes / 8);  // Scans differ a little in size.
  }
  const auto page = static_cast<int>(header.position - 1);
  check(worker->ask({.task = Task::render, .page = page, .width = width, .height = height}, source, options).status,
        *options.pdf);
  DecodedImage image = page_from({worker->pixels->data(), header.size, /*blue_first=*/true}, header, options);
  let_wait(std::move(worker));
  return image;
}

void forget_in_pdfium(std::uint64_t file_id) noexcept {
  while (auto worker = Idle<Worker>::all().take([file_id](const Worker& each) { return each.file_id == file_id; })) {
    worker->file_id = 0;
    if (worker->send({.task = Task::close}, {})) let_wait(std::move(worker));
  }
}

}  // namespace tilefeed::io
