// Each thread takes a page all the way from its file to the output, so no stage waits for another. The main thread
// takes the results in order: it reports them, and gives finished files their names.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <future>
#include <ostream>

#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/input_files.hpp"
#include "cli/records.hpp"
#include "cli/terminal.hpp"
#include "io/batches/page_source.hpp"
#include "io/tensor_writer.hpp"
#include "plan/batch.hpp"

namespace tilefeed::cli {
namespace {

namespace fs = std::filesystem;

/// What the pages under way may take together, in pixels and tensors. One page may always run.
constexpr std::size_t kWorkingBytes = std::size_t{2} << 30;
/// How much memory for tensors is kept between pages, for each thread.
constexpr std::size_t kKeptBufferBytes = std::size_t{128} << 20;

std::string describe_tensors(const Plan& plan) {
  std::vector<std::string> tensors;
  for (const TensorInfo& tensor : plan.tensors()) {
    tensors.push_back(fmt::format("{} [{}]", tensor.name, fmt::join(tensor.shape, ", ")));
  }
  return fmt::format("{}", fmt::join(tensors, " and "));
}

struct PageResult {
  std::vector<DecodeWarning> warnings;
  /// The page's own output file, which is ready once it is on the disk. Waiting for that takes no CPU, so it is left to
  /// a thread of its own.
  std::future<std::shared_ptr<io::TensorWriter>> own_file;
  bool skipped = false;
  std::string note;
};

class Run {
 public:
  explicit Run(const PreprocessCommand& command)
      : command_(command),
        model_(command.model),
        list_(io::list_pages(command.files, list_options(), command.keep_going)),
        sources_(list_.pages, list_.failures),
        records_(list_.pages, command.model, command.input.file),
        threads_(std::clamp<int>(std::ssize(list_.pages), 1, io::thread_count(command.threads))),
        backend_(open_backend(command.device, io::thread_count(command.threads) / threads_)),
        buffers_(backend_.gpu, kKeptBufferBytes * threads_) {
    for (const std::string& note : list_.notes) say(note);
    for (const BatchFailure& failure : list_.failures) say(failure.message);
  }

  /// These write one file for each page, or one file for all pages. Both return the summary to print on standard
  /// output.
  std::string write_folder();
  std::string write_file();

  [[nodiscard]] const io::PageList& list() const { return list_; }

 private:
  using Source = io::PageSource<PageResult>;

  [[nodiscard]] io::ListOptions list_options() const {
    return {.file = command_.input.file,
            .pages = command_.input.pages,
            .threads = command_.threads,
            .count_tokens = [this](Size size) {
              const Plan plan = model_.plan_alone(size);
              io::check_page_bytes(plan, command_.max_page_bytes);
              return plan.images().front().tokens;
            }};
  }

  [[nodiscard]] io::TensorFile checked_file(const fs::path& path, const Plan& plan, const Record& record) const;
  /// Whether `--skip-existing` leaves the file as it is. If that flag finds an outdated file, this sets `note` to say
  /// so.
  bool is_done(const io::TensorFile& file, const Plan& plan, const Record& record, std::string& note) const;
  /// Writes the parts of the tensors that belong to image `index` of `whole`.
  void compute(const Plan& whole, std::size_t index, const ImageView& image, io::TensorWriter& writer);
  /// Moves the pages that fail from the list to its failures, and returns how many were skipped.
  std::size_t for_each_page(const std::vector<std::size_t>& output_bytes, const Source::Work& work, bool warn = true);

  const PreprocessCommand& command_;
  const Model model_;
  io::PageList list_;
  const InputFiles sources_;
  Records records_;
  const int threads_;
  const Backend backend_;
  const io::BufferPool buffers_;
  std::atomic<bool> a_page_failed_ = false;
};

io::TensorFile Run::checked_file(const fs::path& path, const Plan& plan, const Record& record) const {
  io::TensorFile file(path, plan, record.json);
  if (file.bytes() > command_.max_output_bytes) {
    detail::refuse("{} would be too large: {} bytes, and --max-output-bytes is {}", path.string(), file.bytes(),
                   command_.max_output_bytes);
  }
  return file;
}

bool Run::is_done(const io::TensorFile& file, const Plan& plan, const Record& record, std::string& note) const {
  if (!command_.skip_existing || !fs::exists(file.path())) return false;
  if (record.identifies_sources &&
      (file.is_written() || io::TensorFile(file.path(), plan, record.as_first_release()).is_written())) {
    return true;
  }
  note = file.path().string() + " was not made from this source with these settings, so it is written again";
  return false;
}

void Run::compute(const Plan& whole, std::size_t index, const ImageView& image, io::TensorWriter& writer) {
  const Plan plan = detail::part_of(whole, index);
  const std::shared_ptr<std::byte> memory = buffers_.take(plan.output_bytes());
  const std::span output(memory.get(), plan.output_bytes());
  backend_.run(plan, {&image, 1}, output);
  for (std::size_t i = 0; i < plan.tensors().size(); ++i) {
    const TensorInfo& part = plan.tensors()[i];
    writer.write(i, whole.tensors()[i].parts[index].offset_bytes, output.subspan(part.offset_bytes, part.bytes));
  }
}

std::size_t Run::for_each_page(const std::vector<std::size_t>& output_bytes, const Source::Work& work, bool warn) {
  std::vector<Page> good;
  std::size_t skipped = 0;
  a_page_failed_ = false;
  {
    // Each result may hold two open files, and a process is often limited to 1024.
    Source source(io::feed_of(list_.pages),
                  {.threads = threads_,
                   .pages_ahead = std::min<std::size_t>(std::size_t{4} * threads_, 128),
                   .most_pages_in_runs = 192,
                   .memory_bytes = kWorkingBytes,
                   .gpu = backend_.gpu,
                   .whiten_key = model_.whitens_key(),
                   .more_bytes = [&](std::size_t i) { return output_bytes[i]; }},
                  work);
    Progress progress(list_.pages.size());
    while (std::optional<Source::Item> item = source.next()) {
      if (auto* failure = std::get_if<io::Failure>(&*item)) {
        if (!command_.keep_going) throw DecodeError(failure->message);
        a_page_failed_ = true;
        progress.say(failure->message);
        list_.failures.push_back(std::move(*failure));
        progress.advance(false);
        continue;
      }
      auto& [page, result] = std::get<io::Made<PageResult>>(*item);
      if (!result.note.empty()) progress.say(result.note);
      for (const DecodeWarning& warning : result.warnings) {
        if (warn) progress.say(describe(page, warning));
      }
      if (result.own_file.valid()) result.own_file.get()->commit();
      if (result.skipped) ++skipped;
      progress.advance(result.skipped);
      good.push_back(std::move(page));
    }
  }
  list_.pages = std::move(good);
  return skipped;
}

std::string Run::write_folder() {
  const fs::path folder = command_.output;
  const std::vector<std::string> names = output_names(list_.pages);
  const auto path_of = [&](std::size_t i) {
    return folder / (names[i] + '.' + command_.format.value_or("safetensors"));
  };
  std::vector<std::size_t> output_bytes;
  for (std::size_t i = 0; i < names.size(); ++i) {
    // What can be refused is refused before anything is written.
    const Plan plan = model_.plan_alone(list_.pages[i].size);
    sources_.refuse_as_output(path_of(i));
    static_cast<void>(checked_file(path_of(i), plan, {"{}"}));
    output_bytes.push_back(plan.output_bytes());
  }
  if (std::error_code error; !fs::create_directories(folder, error) && error) {
    throw std::system_error(error, "cannot make the folder " + command_.output);
  }

  const std::size_t skipped =
      for_each_page(output_bytes, [&](const Page& page, std::size_t i, const Source::Decode& decode) {
        const Plan plan = model_.plan_alone(page.size);
        const Record record = records_.of({&page, 1});
        io::TensorFile file = checked_file(path_of(i), plan, record);
        PageResult result;
        result.skipped = is_done(file, plan, record, result.note);
        if (result.skipped) return result;
        io::DecodedPage image = decode();
        auto writer = std::make_shared<io::TensorWriter>(std::move(file));
        compute(plan, 0, image.view, *writer);
        const auto finish = [writer] {
          writer->finish();
          return writer;
        };
        // If the system refuses a thread, `get` runs `finish` instead. It is a named variable because libstdc++ would
        // already have moved from a temporary by then.
        result.own_file = std::async(std::launch::async | std::launch::deferred, finish);
        result.warnings = std::move(image.warnings);
        return result;
      });
  return fmt::format("{}: {} written{}, on {}", command_.output, counted(list_.pages.size() - skipped, "page"),
                     skipped == 0 ? "" : fmt::format(", {} already there", skipped), backend_.name);
}

std::string Run::write_file() {
  sources_.refuse_as_output(command_.output);
  records_.read_sources(threads_);
  // A page that fails changes the shape, the offsets and the padding of the rest. So that pass only goes on decoding,
  // to find every bad page, and a second pass writes the others.
  for (bool first_pass = true; !list_.pages.empty(); first_pass = false) {
    std::vector<Size> sizes;
    for (const io::InputPage& page : list_.pages) sizes.push_back(page.size);
    const Plan whole = model_.plan(sizes);
    io::check_page_bytes(whole, command_.max_page_bytes);
    const Record record = records_.of(list_.pages);
    io::TensorFile file = checked_file(command_.output, whole, record);
    const std::string summary =
        fmt::format("{}: {} from {}", command_.output, describe_tensors(whole), counted(sizes.size(), "page"));
    std::string note;
    if (is_done(file, whole, record, note)) return summary + ", already there";
    if (!note.empty() && first_pass) say(note);

    io::TensorWriter writer(std::move(file));
    std::vector<std::size_t> output_bytes;
    for (std::size_t i = 0; i < sizes.size(); ++i) output_bytes.push_back(detail::bytes_of_image(whole, i));
    const auto work = [&](const Page&, std::size_t i, const Source::Decode& decode) {
      io::DecodedPage image = decode();
      if (!a_page_failed_) compute(whole, i, image.view, writer);
      return PageResult{.warnings = std::move(image.warnings)};
    };
    for_each_page(output_bytes, work, first_pass);
    if (a_page_failed_) continue;
    writer.commit();
    return fmt::format("{}, on {}", summary, backend_.name);
  }
  return command_.output + ": not written, since no page is left";
}

}  // namespace

void PreprocessCommand::run(std::ostream& out) const {
  if (video.is_on) return run_video(out);
  std::error_code reported_by_the_writer;
  const bool to_folder = output.ends_with('/') || fs::is_directory(output, reported_by_the_writer);
  if (to_folder && !model.output.images_per_sample.empty()) detail::refuse("--samples needs a single output file");
  if (!to_folder && format) detail::refuse("--format is for -o DIR/; a single file's extension gives its format");

  Run run(*this);
  out << printable(to_folder ? run.write_folder() : run.write_file()) << '\n' << std::flush;
  fail_if_any(run.list().failures, run.list().pages.size());
}

}  // namespace tilefeed::cli
