// The program `tilefeed-pdfium`, which renders pages for tilefeed as pypdfium2's `PdfPage.render` does.
// PDFium serves one thread at a time and cannot be stopped, so each thread of tilefeed has such a process.
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <span>
#include <vector>

#include "io/pdf/pdfium_protocol.hpp"

namespace tilefeed::io::pdfium {
namespace {

[[noreturn]] void give_up(const char* cause) {
  static_cast<void>(std::fprintf(stderr, "%s\n", cause));
  std::_Exit(1);
}

// These follow PDFium's fpdfview.h, which pypdfium2's wheel does not carry.
constexpr int kFormatBgr = 2;
constexpr int kDrawAnnotations = 1;
constexpr unsigned long kErrorPassword = 4;
constexpr unsigned long kErrorSecurity = 5;

struct FileAccess {
  unsigned long bytes = 0;
  int (*read)(void* context, unsigned long offset, unsigned char* target, unsigned long bytes) = nullptr;
  void* context = nullptr;
};

struct Library {
  template <class Function>
  Function* find(const char* name) const {
    void* function = dlsym(handle, name);
    if (function == nullptr) give_up(dlerror());
    return reinterpret_cast<Function*>(function);
  }

  void* handle;
  void (*init)() = find<void()>("FPDF_InitLibrary");
  unsigned long (*last_error)() = find<unsigned long()>("FPDF_GetLastError");
  void* (*open)(FileAccess*, const char*) = find<void*(FileAccess*, const char*)>("FPDF_LoadCustomDocument");
  void (*close)(void*) = find<void(void*)>("FPDF_CloseDocument");
  int (*page_count)(void*) = find<int(void*)>("FPDF_GetPageCount");
  int (*page_size)(void*, int, float*) = find<int(void*, int, float*)>("FPDF_GetPageSizeByIndexF");
  void* (*open_page)(void*, int) = find<void*(void*, int)>("FPDF_LoadPage");
  void (*close_page)(void*) = find<void(void*)>("FPDF_ClosePage");
  void* (*open_bitmap)(int, int, int, void*, int) = find<void*(int, int, int, void*, int)>("FPDFBitmap_CreateEx");
  void (*close_bitmap)(void*) = find<void(void*)>("FPDFBitmap_Destroy");
  using Render = void(void* bitmap, void* page, int left, int top, int width, int height, int turns, int flags);
  Render* render = find<Render>("FPDF_RenderPageBitmap");
};

struct Message {
  Request request;
  std::array<int, 2> descriptors{-1, -1};
};

/// Gives nothing once tilefeed has closed its end.
std::optional<Message> receive() {
  Message message;
  iovec part{&message.request, sizeof message.request};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof message.descriptors)> control{};
  msghdr header{.msg_iov = &part, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  if (recvmsg(STDIN_FILENO, &header, 0) != sizeof message.request) return std::nullopt;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&header)) {
    std::memcpy(message.descriptors.data(), CMSG_DATA(rights), sizeof message.descriptors);
  }
  return message;
}

class Server {
 public:
  explicit Server(void* library) : pdfium_{library} { pdfium_.init(); }

  void answer(const Message& message) {
    const Request& request = message.request;
    if (request.file_id != file_id_ || request.task == Task::close || pages_rendered_ == kPagesPerOpening) close_file();
    if (request.task == Task::close) return;
    Reply reply{.status = document_ == nullptr ? open_file(request, message.descriptors[0]) : Status::done};
    std::vector<std::array<float, 2>> sizes;
    if (reply.status == Status::done && request.task == Task::render)
      reply.status = render(request, message.descriptors[1]);
    if (reply.status == Status::done && request.task == Task::sizes) {
      reply.pages = pdfium_.page_count(document_);
      sizes.resize(reply.pages);
      for (int page = 0; page < reply.pages; ++page) pdfium_.page_size(document_, page, sizes[page].data());
      close_file();  // PDFium has loaded every page's dictionary for this.
    }
    if (std::fwrite(&reply, sizeof reply, 1, stdout) != 1 ||
        (!sizes.empty() && std::fwrite(sizes.data(), sizeof sizes[0], sizes.size(), stdout) != sizes.size()) ||
        std::fflush(stdout) != 0) {
      give_up("cannot answer");
    }
  }

 private:
  /// PDFium keeps what it has parsed until the file is closed.
  static constexpr int kPagesPerOpening = 256;

  Status open_file(const Request& request, int descriptor) {
    file_ = dup(descriptor);
    struct stat status {};
    if (fstat(file_, &status) != 0) give_up("cannot read the file");
    const auto read = [](void* file, unsigned long offset, unsigned char* target, unsigned long bytes) -> int {
      return static_cast<int>(pread(*static_cast<int*>(file), target, bytes, static_cast<off_t>(offset)) ==
                              static_cast<ssize_t>(bytes));
    };
    access_ = {static_cast<unsigned long>(status.st_size), read, &file_};
    document_ = pdfium_.open(&access_, request.password.data());
    // PDFium refuses a wrong password even where it would need none.
    if (document_ == nullptr && pdfium_.last_error() == kErrorPassword) document_ = pdfium_.open(&access_, nullptr);
    file_id_ = request.file_id;
    if (document_ != nullptr) return Status::done;
    const unsigned long error = pdfium_.last_error();
    close_file();
    return error == kErrorPassword   ? Status::locked
           : error == kErrorSecurity ? Status::unknown_encryption
                                     : Status::damaged_file;
  }

  void close_file() {
    if (document_ != nullptr) pdfium_.close(document_);
    if (file_ >= 0) close(file_);
    document_ = nullptr;
    file_ = -1;
    pages_rendered_ = 0;
  }

  Status render(const Request& request, int memory) {
    if (request.memory_bytes != pixels_.size()) {
      if (!pixels_.empty()) munmap(pixels_.data(), pixels_.size());
      pixels_ = {};
      void* mapped = mmap(nullptr, request.memory_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
      if (mapped == MAP_FAILED) return Status::no_memory;
      pixels_ = {static_cast<char*>(mapped), request.memory_bytes};
    }
    void* page = pdfium_.open_page(document_, request.page);
    if (page == nullptr) return Status::damaged_page;
    std::memset(pixels_.data(), 255, std::size_t{3} * request.width * request.height);
    void* bitmap = pdfium_.open_bitmap(request.width, request.height, kFormatBgr, pixels_.data(), 3 * request.width);
    if (bitmap != nullptr) {
      pdfium_.render(bitmap, page, 0, 0, request.width, request.height, 0, kDrawAnnotations);
      pdfium_.close_bitmap(bitmap);
    }
    pdfium_.close_page(page);
    ++pages_rendered_;
    return bitmap != nullptr ? Status::done : Status::no_memory;
  }

  const Library pdfium_;
  int file_ = -1;
  FileAccess access_;
  void* document_ = nullptr;
  std::uint64_t file_id_ = 0;
  int pages_rendered_ = 0;
  std::span<char> pixels_;
};

}  // namespace
}  // namespace tilefeed::io::pdfium

int main(int argc, char** argv) {
  using namespace tilefeed::io::pdfium;
  if (argc != 3 || std::strcmp(argv[1], kProtocol) != 0)
    give_up("only tilefeed, of the same release, runs this program");
  void* library = dlopen(argv[2], RTLD_LAZY);
  if (library == nullptr) give_up(dlerror());
  Server server(library);
  while (const std::optional<Message> message = receive()) {
    server.answer(*message);
    for (const int descriptor : message->descriptors) {
      if (descriptor >= 0) close(descriptor);
    }
  }
}
