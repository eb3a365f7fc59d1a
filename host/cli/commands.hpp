// The subcommands, each in the file of its name. They throw on failure; main.cpp fills in their options.
#pragma once

#include <iosfwd>
#include <span>
#include <string>
#include <vector>

#include "cli/backend.hpp"
#include "cli/model.hpp"

namespace tilefeed::cli {

struct PreprocessCommand {
  std::vector<std::string> files;
  ModelOptions model;
  Device device = Device::automatic;
  std::string output;

  void run(std::ostream& out) const;
};

struct PlanCommand {
  std::vector<std::string> inputs;  ///< Files, or sizes as WxH.
  ModelOptions model;
  bool json = false;

  void run(std::ostream& out) const;
};

/// Fails, once every file has its lines, if any bit differed.
struct CompareCommand {
  std::vector<std::string> files;
  ModelOptions model;

  /// On every back end that this machine can run.
  void run(std::ostream& out) const;
  void run(std::ostream& out, std::span<const Backend> backends) const;
};

/// Lists the presets, or prints the settings of the model that `model` names.
struct ModelsCommand {
  ModelOptions model{.name = ""};

  void run(std::ostream& out) const;
};

}  // namespace tilefeed::cli
