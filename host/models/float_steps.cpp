#include "models/float_steps.hpp"

#include "base/error.hpp"

namespace tilefeed::detail {

FloatSettings::FloatSettings(const Config& config)
    : class_name_(config.text("image_processor_type")),
      torch_threads_(config.is_set("torch_threads") ? config.integer("torch_threads") : 0),
      accepts_difference_(config.flag("accept_difference")) {}

TorchResize FloatSettings::resize(Filter filter, bool antialias, bool aligns_corners) const {
  if (filter == Filter::lanczos && !antialias) {
    refuse("{}: resample is 1, but torch has no Lanczos filter without antialiasing", class_name_);
  }
  const TorchResize how{filter, antialias, aligns_corners, torch_threads_ == 1};
  if (how.depends_on_threads() && torch_threads_ == 0 && !accepts_difference_) {
    refuse(
        "{} gives other bits when torch has one thread than when it has several; set torch_threads to the count whose "
        "bits you want, such as 1 or 2",
        class_name_);
  }
  return how;
}

void FloatSettings::require_acceptance(std::string_view reason) const {
  if (accepts_difference_) return;
  refuse("{} cannot be reproduced bit for bit, because {}; set accept_difference to run it anyway", class_name_,
         reason);
}

Normalization only_rescale(const Normalization& stated) { return as_torchvision(stated, false); }

Normalization only_normalize(const Normalization& stated) { return {1, stated.mean, stated.std}; }

Values unfolded_values(const Normalization& stated, DType dtype) {
  return make_values({only_rescale(stated).rescale, stated.mean, stated.std}, dtype);
}

}  // namespace tilefeed::detail
