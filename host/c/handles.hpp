// The handles that more than one file of the C API opens.
#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "tilefeed/video.hpp"

struct tilefeed_recipe {
  tilefeed::Recipe recipe;
};

struct tilefeed_video_recipe {
  tilefeed::VideoRecipe recipe;
};

struct tilefeed_plan {
  tilefeed::Plan plan;
  std::vector<tilefeed::ClipInfo> clips{};

  /// Made when they are first wanted, since a caller who only counts tokens does not need them.
  [[nodiscard]] const std::vector<tilefeed::SideOutput>& sides() const {
    const std::lock_guard lock(mutex);
    if (!made_sides) made_sides = plan.side_outputs();
    return *made_sides;
  }

  mutable std::mutex mutex{};
  mutable std::optional<std::vector<tilefeed::SideOutput>> made_sides{};
};
