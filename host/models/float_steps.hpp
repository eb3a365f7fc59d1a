// What the classes that resize with torch in their own way share: in floats, or without antialiasing.
#pragma once

#include "models/one_view.hpp"
#include "plan/floats.hpp"

namespace tilefeed::detail {

/// `accept_difference`, a setting of tilefeed's own, for a step whose stock bits depend on the machine.
class Acceptance {
 public:
  explicit Acceptance(const Config& config);

  [[nodiscard]] bool is_given() const { return is_given_; }
  /// @throws std::invalid_argument, with the class's name and `reason`, unless the setting is on.
  void require(std::string_view reason) const;

 private:
  std::string class_name_;
  bool is_given_;
};

/// torch's resize of floats or of bytes.
class TorchStep {
 public:
  /// With no `how` it does not resize, and with no `floats` it keeps to bytes. It reads `torch_threads`, which says
  /// whose bits to give where those of floats depend on torch's threads.
  /// @throws std::invalid_argument if that setting is needed and absent.
  TorchStep(const Config& config, std::optional<TorchResize> how, std::optional<Floats> floats);
  /// With `read_rescaled_floats`. torchvision's `normalize` then refuses an image that is still bytes.
  static TorchStep after_rescale(const Config& config, std::optional<TorchResize> how);

  /// `canvas`, which must have no passes yet, after this step.
  [[nodiscard]] Canvas of(Canvas canvas, Size target) const;
  [[nodiscard]] Canvas of(Size source, Size target) const { return of(whole(kSource, source), target); }

 private:
  std::optional<TorchResize> how_;
  std::optional<Floats> floats_;
  bool needs_floats_ = false;
};

/// Refuses an image of bytes. The recipe itself is not refused, since it may be given floats.
[[noreturn]] void lack_floats();

/// Starts with `step`, to the base class's `size`.
OneView torch_view(const Config& config, const TorchStep& step);

enum class Antialias { off, on };

/// `resample`, or nothing if `do_resize` is off.
std::optional<TorchResize> read_torch_resize(const Config& config, Antialias antialias);

/// Rescales, resizes and then normalises, each by the match's operations. It keeps to bytes if `do_rescale` is off.
std::optional<Floats> read_rescaled_floats(const Config& config);

/// Rescales and normalises, and then resizes. It keeps to bytes if both switches are off.
std::optional<Floats> read_normalized_floats(const Config& config);

/// Resizes, and then rescales and normalises.
Floats read_raw_floats(const Config& config);

/// `TensorRule::own_values` for a torchvision class that rescales and normalises apart, and so folds nothing.
Values unfolded_values(const Normalization& stated, DType dtype);

}  // namespace tilefeed::detail
