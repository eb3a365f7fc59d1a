#include "cli/clip_file.hpp"

#include <fmt/core.h>

#include <cstring>

#include "cli/terminal.hpp"

namespace tilefeed::cli {

ClipFile::ClipFile(const std::string& path, double fps, const io::FileOptions& options, int threads) {
  std::error_code reported_by_the_decoder;
  is_folder_ = std::filesystem::is_directory(path, reported_by_the_decoder);
  io::PageList list = io::list_pages({path}, {.file = options, .threads = threads});
  for (const std::string& note : list.notes) say(note);
  pages_ = std::move(list.pages);
  const Page& first = pages_.front();
  if (!is_folder_) {
    const auto [size, timing] = first.file->time_frames();
    clip_ = {size, timing.frames, fps != 0 || timing.seconds == 0 ? fps : timing.frames / timing.seconds};
    return;
  }
  clip_ = {first.size, static_cast<int>(pages_.size()), fps};
  for (const Page& page : pages_) {
    if (page.size == first.size) continue;
    throw DecodeError(fmt::format("{}: it is {}x{}, but the clip's first frame is {}x{}", page.name(), page.size.width,
                                  page.size.height, first.size.width, first.size.height));
  }
}

void ClipFile::read(std::span<const int> frames, const io::PageSourceOptions& source,
                    const std::function<void(io::DecodedPage)>& take) const {
  if (is_folder_) {
    std::vector<Page> chosen;
    for (const int frame : frames) chosen.push_back(pages_[frame]);
    io::PageSource<io::DecodedPage> decoder(io::feed_of(chosen), source,
                                            [](const Page&, std::size_t, const auto& decode) { return decode(); });
    while (auto item = decoder.next()) {
      if (const auto* failure = std::get_if<io::Failure>(&*item)) throw DecodeError(failure->message);
      auto& [page, pixels] = std::get<io::Made<io::DecodedPage>>(*item);
      for (const DecodeWarning& warning : pixels.warnings) say(describe(page, warning));
      take(std::move(pixels));
    }
    return;
  }
  // Each frame is drawn over the one before, so those that are dropped are decoded too.
  const io::BufferPool buffers(source.gpu, source.memory_bytes);
  const std::size_t bytes = pages_.front().pixel_bytes();
  int frame = 0;
  pages_.front().file->play([&](const std::uint8_t* rgb) {
    for (; !frames.empty() && frames.front() == frame; frames = frames.subspan(1)) {
      std::shared_ptr<std::byte> memory = buffers.take(bytes);
      const auto* copy = static_cast<const std::uint8_t*>(std::memcpy(memory.get(), rgb, bytes));
      take({{copy, clip_.size}, std::move(memory)});
    }
    ++frame;
    return !frames.empty();
  });
  if (!frames.empty()) throw DecodeError(pages_.front().name() + ": the file changed while tilefeed was running");
}

}  // namespace tilefeed::cli
