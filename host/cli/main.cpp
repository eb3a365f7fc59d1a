// The flags and the exit status. The only file that includes CLI11, which is slow to compile.
#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "io/temporary_name.hpp"
#include "tilefeed/version.hpp"

namespace tilefeed::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

/// An option that takes one of some words. What `target` holds now is its default.
template <class Value>
void add_choice(CLI::App& app, const std::string& flag, Value& target,
                const std::vector<std::pair<std::string, Value>>& choices, const std::string& help) {
  const auto choose = [&target, choices](const std::string& given) {
    for (const auto& [word, value] : choices) {
      if (word == given) target = value;
    }
  };
  CLI::Option* option = app.add_option_function<std::string>(flag, choose, help)->check(CLI::IsMember(choices));
  option->default_str(std::ranges::find(choices, target, &std::pair<std::string, Value>::second)->first);
}

CLI::Option* add_set_option(CLI::App& app, ModelOptions& model) {
  return app.add_option("--set", model.overrides, "Override a setting of the model, as in max_pixels=200000")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void add_model_options(CLI::App& app, ModelOptions& model) {
  app.add_option("--model", model.name,
                 "A model's folder, its config file, a cached hub id, or a name from `tilefeed models`")
      ->capture_default_str();
  add_set_option(app, model);
  add_choice(app, "--dtype", model.output.dtype,
             {{"f32", DType::f32},
              {"f16", DType::f16},
              {"bf16", DType::bf16},
              {"u8", DType::u8},
              {"float32", DType::f32},
              {"float16", DType::f16},
              {"bfloat16", DType::bf16},
              {"uint8", DType::u8}},
             "The type of pixel_values; u8 is the resized bytes, not normalised");
  add_choice(app, "--layout", model.output.layout,
             {{"native", Layout::native}, {"chw", Layout::chw}, {"patches", Layout::patches}},
             "Planar tiles, or one row for each patch; native is the model's own");
  app.add_option("--size", model.size, "The side of the square, for --model square (default: 512)");
  app.add_option("--patch", model.patch, "The side of a patch (default: the model's)");
  app.add_flag("--no-split", model.no_split, "One tile for each image: do_image_splitting=false");
  add_choice(app, "--match", model.match,
             {{"pillow13", Match::pillow13}, {"pillow12", Match::pillow12}, {"torchvision", Match::torchvision}},
             "Whose bits to reproduce: a Pillow release's, or those of transformers' default back end on a CPU");
}

CLI::Option* add_padded_flag(CLI::App& app, ModelOptions& model) {
  return app.add_flag("--padded", model.output.padded, "Shape the batch as Hugging Face does, with zeros and masks");
}

void add_batch_options(CLI::App& app, ModelOptions& model) {
  CLI::Option* padded = add_padded_flag(app, model);
  app.add_option("--samples", model.output.images_per_sample,
                 "How many images each sample has, as in 0,2,1 (default: one each)")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->needs(padded);
}

void add_input_options(CLI::App& app, InputOptions& input) {
  const auto choose_pages = [&input](const std::string& text) {
    try {
      input.pages = io::parse_page_ranges(text);
    } catch (const std::invalid_argument& error) {
      throw CLI::ValidationError("--pages", error.what());
    }
  };
  app.add_option_function<std::string>("--pages", choose_pages,
                                       "The pages of each file, as in 1-3,7,10- (default: all)");
  DecodeOptions& decode = input.file.decode;
  app.add_option("--dpi", decode.dpi, "The resolution at which a PDF is rendered")->capture_default_str();
  PdfOptions& pdf = input.file.pdf;
  add_choice(app, "--pdf-renderer", pdf.renderer, {{"poppler", PdfRenderer::poppler}, {"pdfium", PdfRenderer::pdfium}},
             "What renders a PDF; PDFium is several times as fast, and gives other pixels");
  app.add_option("--pdf-password", pdf.password, "Opens a locked PDF")->envname("TILEFEED_PDF_PASSWORD");
  app.add_option("--pdf-timeout", pdf.timeout_seconds, "A page that takes more seconds to render fails")
      ->capture_default_str();
  add_choice(app, "--background", decode.white_background, {{"drop", false}, {"white", true}},
             "Drop alpha, as Hugging Face does, or blend transparent pixels onto white");
  add_choice(app, "--gray16", decode.scale_gray16, {{"clip", false}, {"scale", true}},
             "Clip 16-bit gray at 255, as Hugging Face does, or scale it to 8 bits");
  add_choice(app, "--orientation", decode.turn_upright, {{"apply", true}, {"ignore", false}},
             "Turn an image by its orientation tag, as Hugging Face's load_image does, or leave it as stored");
  app.add_option("--max-image-pixels", decode.max_pixels, "Refuse a larger page from its header")
      ->check(CLI::Range(std::int64_t{1}, std::int64_t{kMaxSide} * kMaxSide).description(""))
      ->capture_default_str();
}

/// Call it last, since it excludes the flags that are only for pages.
void add_video_options(CLI::App& app, VideoFlags& video) {
  CLI::Option* flag =
      app.add_flag("--video", video.is_on, "Each input is a clip: a folder of frames, or an animated GIF, WebP or PNG");
  app.add_option("--fps", video.fps, "The clips' rate (default: an animation's own)")
      ->check(CLI::PositiveNumber.description(""))
      ->needs(flag);
  for (const char* name :
       {"--format", "--keep-going", "--pages", "--samples", "--skip-existing", "--match", "--size"}) {
    if (CLI::Option* other = app.get_option_no_throw(name)) flag->excludes(other);
  }
}

void add_size_limit(CLI::App& app, const std::string& flag, std::size_t& bytes, const std::string& help) {
  app.add_option(flag, bytes, help)
      ->check(CLI::Range(0.0, 0x1p62).description(""))
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""))
      ->type_name("SIZE");
}

CLI::Option* add_device_option(CLI::App& app, Device& device,
                               const std::string& help = "Where to run; auto takes GPU 0 if it can be used") {
  const auto choose = [&device](const std::string& text) {
    try {
      device = parse_device(text);
    } catch (const std::invalid_argument& error) {
      throw CLI::ValidationError("--device", error.what());
    }
  };
  return app.add_option_function<std::string>("--device", choose, help)
      ->type_name("{auto,cpu,cuda,cuda:N,reference}")
      ->default_str("auto");
}

void add_options(CLI::App& app, PreprocessCommand& command) {
  app.add_option("FILE", command.files, "Images, documents, or folders of them")->required();
  app.add_option("-o,--output", command.output, "A .safetensors or .npy file, or DIR/ for one file a page")->required();
  app.add_option("--format", command.format, "Of the files in DIR/ (default: safetensors)")
      ->check(CLI::IsMember({"safetensors", "npy"}));
  add_device_option(app, command.device);
  app.add_option("--threads", command.threads, "How many pages are worked on at once (default: one for each CPU)")
      ->check(CLI::Range(0, 4096).description(""));
  add_batch_options(app, command.model);
  app.add_flag("--keep-going", command.keep_going, "Leave out bad files and pages, list them, and exit with 1")
      ->excludes("--samples");
  app.add_flag("--skip-existing", command.skip_existing,
               "Keep outputs made from the same source with the same settings");
  add_input_options(app, command.input);
  add_size_limit(app, "--max-page-bytes", command.max_page_bytes, "Refuse a page with a larger tensor (default: 4GiB)");
  add_size_limit(app, "--max-output-bytes", command.max_output_bytes, "Refuse a larger output file (default: 1TiB)");
}

void add_options(CLI::App& app, PlanCommand& command) {
  app.add_option("INPUT", command.inputs, "Images, documents, folders of them, or sizes as WxH")->required();
  app.add_flag("--json", command.json, "One JSON object a line");
  app.add_flag("--keep-going", command.keep_going, "Leave out bad files and pages, list them, and exit with 1");
  add_padded_flag(app, command.model);
  add_input_options(app, command.input);
}

void add_options(CLI::App& app, CompareCommand& command) {
  app.add_option("FILE", command.files, "Images, documents, or folders of them")->required();
  CLI::Option* against = app.add_option("--against", command.against, "Check this .npy or .safetensors file instead");
  app.add_option("--draw", command.draw, "A .png file to show where it differs")->needs(against);
  add_device_option(app, command.device, "The back end to check; auto checks the CPU and GPU 0")->excludes(against);
  add_batch_options(app, command.model);
  add_input_options(app, command.input);
}

void add_options(CLI::App& app, PreviewCommand& command) {
  app.add_option("FILE", command.file, "An image or a document")->required();
  app.add_option("-o,--output", command.output, "The .png file to write")->required();
  add_device_option(app, command.device);
  add_padded_flag(app, command.model);
  add_input_options(app, command.input);
}

template <class Command>
void add_command(CLI::App& parent, const std::string& name, const std::string& help) {
  const auto command = std::make_shared<Command>();
  CLI::App& app = *parent.add_subcommand(name, help);
  add_options(app, *command);
  add_model_options(app, command->model);
  if constexpr (requires { command->video.fps; }) add_video_options(app, command->video);
  app.callback([command] { command->run(std::cout); });
}

void add_models_command(CLI::App& parent) {
  const auto command = std::make_shared<ModelsCommand>();
  CLI::App& app = *parent.add_subcommand("models", "List the presets, or print one model's settings as JSON");
  CLI::Option* model = app.add_option("MODEL", command->model.name, "A preset, a model's folder or its config file");
  add_set_option(app, command->model)->needs(model);
  app.add_flag("--classes", command->classes, "List the image processor classes that are supported")->excludes(model);
  app.add_flag("--video", command->video, "Do any of that for video processors");
  app.callback([command] { command->run(std::cout); });
}

int run(int argc, char** argv) {
  CLI::App app("Turns pages and photos into a vision tower's input, bit for bit as Hugging Face does.", "tilefeed");
  app.set_version_flag("--version", "tilefeed " + std::string(version()));
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return printable(detail::bounded(error.what())) + "\nRun with --help for more information.\n";
  });
  app.require_subcommand(0, 1);  // With a minimum of 1, the error for a mistyped command would not name it.
  add_command<PreprocessCommand>(app, "preprocess", "Write the images' pixel_values to a tensor file");
  add_command<PlanCommand>(app, "plan", "Print sizes, grid, tiles, image tokens and bytes, without decoding pixels");
  add_command<CompareCommand>(app, "compare", "Check the back ends, or someone else's tensor, bit for bit");
  add_command<PreviewCommand>(app, "preview", "Draw what the model sees: the tiles, from the real tensor");
  add_models_command(app);
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) {
      std::cerr << app.help();
      return kBadUsage;
    }
  } catch (const CLI::ParseError& error) {
    if (app.exit(error) != 0) return kBadUsage;
  }
  if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
  return 0;
}

}  // namespace
}  // namespace tilefeed::cli

int main(int argc, char** argv) {
  // Past `ulimit -f` a write then fails and is cleaned up after, as on a full disk.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  tilefeed::io::remove_temporaries_on_signals();
  try {
    return tilefeed::cli::run(argc, argv);
  } catch (const std::bad_alloc&) {
    std::cerr << "tilefeed: out of memory\n";
  } catch (const std::exception& error) {
    tilefeed::cli::say(error.what());
  }
  return tilefeed::cli::kFailure;
}
