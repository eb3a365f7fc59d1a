#include <charconv>
#include <nlohmann/json.hpp>
#include <ostream>

#include "base/error.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "plan/batch.hpp"

namespace tilefeed::cli {
namespace {

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// WxH is always a size, whatever the folder holds. A file of such a name is ./WxH.
std::optional<Size> size_of(std::string_view input) {
  const std::size_t cross = input.find_first_of("xX");
  if (cross == std::string_view::npos || !is_digits(input.substr(0, cross)) || !is_digits(input.substr(cross + 1))) {
    return std::nullopt;
  }
  const auto side = [input](std::string_view digits) {
    int value = 0;  // Stays 0 if the number overflows.
    std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (value < 1 || value > kMaxSide) detail::refuse("{}: each side must be from 1 to {}", input, kMaxSide);
    return value;
  };
  return Size{.width = side(input.substr(0, cross)), .height = side(input.substr(cross + 1))};
}

/// `page` is 0 if the input is a size instead of a file.
std::string as_json(const std::string& input, int page, const Plan& plan) {
  const ImageInfo& info = plan.images().front();
  nlohmann::ordered_json line{
      {"input", input},
      {"width", info.source.width},
      {"height", info.source.height},
      {"resized_width", info.resized.width},
      {"resized_height", info.resized.height},
      {"tile_width", info.tile.width},
      {"tile_height", info.tile.height},
      {"rows", info.rows},
      {"cols", info.cols},
      {"tiles", info.tiles},
      {"tokens", info.tokens == 0 ? nlohmann::ordered_json() : nlohmann::ordered_json(info.tokens)},
      {"bytes", detail::bytes_of_image(plan, 0)},
      {"shape", plan.shape()}};
  if (page != 0) line["page"] = page;
  for (const TensorInfo& tensor : std::span(plan.tensors()).subspan(1)) line[tensor.name + "_shape"] = tensor.shape;
  for (const SideOutput& side : plan.side_outputs()) {
    if (side.name == "pixel_attention_mask" || side.name == "tile_offsets") continue;
    if (side.shape.size() > 2 || side.name == "image_position_ids") continue;  // These are too long for a line.
    if (side.shape.size() <= 1) {
      line[side.name] = side.values.front();
    } else {
      line[side.name] = side.values;
    }
  }
  // A file's name need not be UTF-8, and JSON must be.
  return line.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string as_text(const std::string& input, const Plan& plan) {
  const ImageInfo& info = plan.images().front();
  const std::string grid = info.rows == 0 ? "not split" : fmt::format("{} rows x {} cols", info.rows, info.cols);
  const std::string tokens = info.tokens == 0 ? "no count of" : std::to_string(info.tokens);
  return fmt::format("{}: {}x{} -> {}x{}, {}, {}, {} image tokens, {} bytes", input, info.source.width,
                     info.source.height, info.resized.width, info.resized.height, grid, describe_tiles(plan), tokens,
                     detail::bytes_of_image(plan, 0));
}

/// The answer so far. It is held back, so that a bad input leaves no partial answer in a pipe.
class Answer {
 public:
  explicit Answer(const PlanCommand& command) : command_(command), model_(command.model) {}

  /// `page` is 0 for a size.
  void add(const std::string& name, const std::string& source, int page, Size size) {
    try {
      const Plan plan = model_.plan(name, size);
      lines_.append(command_.json ? as_json(source, page, plan) : as_text(printable(name), plan)).push_back('\n');
      ++pages_;
      tokens_ += plan.images().front().tokens;
      bytes_ += detail::bytes_of_image(plan, 0);
    } catch (const std::invalid_argument& error) {
      if (!command_.keep_going) throw;
      fail({source, name == source ? 0 : page, error.what()});
    }
  }

  void add_files(std::vector<std::string> paths) {
    io::PageLister lister(io::feed_of(std::move(paths)), {.file = command_.input.file, .pages = command_.input.pages});
    while (std::optional<io::Listed> listed = lister.next()) {
      if (const auto* page = std::get_if<Page>(&*listed)) {
        add(page->name(), page->source(), page->number, page->size);
      } else if (auto* failure = std::get_if<io::Failure>(&*listed)) {
        if (!command_.keep_going) throw DecodeError(failure->message);
        fail(std::move(*failure));
      } else {
        say(std::get<io::Note>(*listed).text);
      }
    }
  }

  void print(std::ostream& out) const {
    out << lines_;
    // Programs that read the JSON expect every line to be a page, unless they have asked for more.
    if (command_.keep_going || (!command_.json && pages_ > 1)) out << total() << '\n';
    out << std::flush;
    fail_if_any(failures_, pages_);
  }

 private:
  void fail(BatchFailure failure) {
    say(failure.message);
    failures_.push_back(std::move(failure));
  }

  [[nodiscard]] std::string total() const {
    const bool has_count = tokens_ != 0 || pages_ == 0;
    if (!command_.json) {
      return fmt::format("total: {}, {} image tokens, {} bytes", counted(pages_, "page"),
                         has_count ? std::to_string(tokens_) : "no count of", bytes_);
    }
    return fmt::format(R"({{"total":{{"pages":{},"failures":{},"tokens":{},"bytes":{}}}}})", pages_, failures_.size(),
                       has_count ? std::to_string(tokens_) : "null", bytes_);
  }

  const PlanCommand& command_;
  const Model model_;
  std::string lines_;
  std::vector<BatchFailure> failures_;
  std::size_t pages_ = 0;
  std::int64_t tokens_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

void PlanCommand::run(std::ostream& out) const {
  if (video.is_on) return run_video(out);
  Answer answer(*this);
  std::vector<std::string> files;  // Those in a row are opened together, on several threads.
  for (const std::string& argument : inputs) {
    if (const std::optional<Size> size = size_of(argument)) {
      answer.add_files(std::exchange(files, {}));
      answer.add(argument, argument, 0, *size);
    } else {
      files.push_back(argument);
    }
  }
  answer.add_files(std::move(files));
  answer.print(out);
}

}  // namespace tilefeed::cli
