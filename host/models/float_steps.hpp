// What the classes that resize floats share.
#pragma once

#include "config/config.hpp"
#include "plan/floats.hpp"
#include "plan/recipe_data.hpp"

namespace tilefeed::detail {

/// Settings of tilefeed's own, for results that depend on the machine or the threads that run the stock class.
class FloatSettings {
 public:
  explicit FloatSettings(const Config& config);

  /// How torch resizes. Where its bits depend on its threads, `torch_threads` says which to reproduce.
  /// @throws std::invalid_argument if that setting is needed and absent, or torch lacks the filter.
  [[nodiscard]] TorchResize resize(Filter filter, bool antialias, bool aligns_corners = false) const;

  /// For a step whose stock bits cannot be reproduced, because `reason`.
  /// @throws std::invalid_argument unless `accept_difference` is on.
  void require_acceptance(std::string_view reason) const;

 private:
  std::string class_name_;
  int torch_threads_ = 0;  ///< 0 if it is not set.
  bool accepts_difference_;
};

/// torchvision's `rescale` alone, which multiplies in `float`.
Normalization only_rescale(const Normalization& stated);

/// `normalize` alone, which is the same in transformers' Pillow and torchvision processors.
Normalization only_normalize(const Normalization& stated);

/// `TensorRule::own_values` for a torchvision class that rescales and normalises apart, and so folds nothing.
Values unfolded_values(const Normalization& stated, DType dtype);

}  // namespace tilefeed::detail
