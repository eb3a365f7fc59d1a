// The subcommands, each in the file of its name. They throw on failure; main.cpp fills in their options.
#pragma once

#include <iosfwd>
#include <span>
#include <string>
#include <vector>

#include "cli/backend.hpp"
#include "cli/model.hpp"
#include "cli/page.hpp"

namespace tilefeed::cli {

struct VideoFlags {
  bool is_on = false;  ///< Each input is a clip.
  double fps = 0;      ///< 0 means an animation's own rate, and none for a folder.
};

struct PreprocessCommand {
  std::vector<std::string> files;
  ModelOptions model;
  InputOptions input;
  Device device;
  std::string output;
  std::optional<std::string> format;  ///< The extension of the files in a folder.
  int threads = 0;
  bool keep_going = false;
  bool skip_existing = false;
  std::size_t max_page_bytes = BatchOptions().max_page_bytes;
  std::size_t max_output_bytes = std::size_t{1} << 40;
  VideoFlags video;

  void run(std::ostream& out) const;
  void run_video(std::ostream& out) const;
};

struct PlanCommand {
  std::vector<std::string> inputs;  ///< Files, folders, or sizes as WxH.
  ModelOptions model;
  InputOptions input;
  bool json = false;
  bool keep_going = false;
  VideoFlags video;

  void run(std::ostream& out) const;
  void run_video(std::ostream& out) const;
};

/// Reports on every file, and then fails if any bit differed.
struct CompareCommand {
  std::vector<std::string> files;
  ModelOptions model;
  InputOptions input;
  std::string against;  ///< A tensor file.
  std::string draw;
  Device device;  ///< The one back end to check, unless it is automatic.

  /// Checks the file `against` if there is one, and otherwise every back end that this machine can run.
  void run(std::ostream& out) const;
  void run_against(std::ostream& out) const;
  void run(std::ostream& out, std::span<const Backend> backends) const;
};

struct PreviewCommand {
  std::string file;
  ModelOptions model;
  InputOptions input;
  Device device;
  std::string output;

  void run(std::ostream& out) const;
};

/// Lists the presets or the classes, or prints the settings of the model that `model` names.
struct ModelsCommand {
  ModelOptions model{.name = ""};
  bool classes = false;
  bool video = false;

  void run(std::ostream& out) const;
};

}  // namespace tilefeed::cli
