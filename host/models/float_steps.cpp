#include "models/float_steps.hpp"

#include "models/spec.hpp"

namespace tilefeed::detail {
namespace {

Normalization read_folded(const Config& config) {
  return as_torchvision(read_normalization(config), config.flag("do_normalize"));
}

std::string class_name(const Config& config) {
  return config.text(config.is_set("image_processor_type") ? "image_processor_type" : "video_processor_type");
}

}  // namespace

Acceptance::Acceptance(const Config& config)
    : class_name_(class_name(config)), is_given_(config.flag("accept_difference")) {}

void Acceptance::require(std::string_view reason) const {
  if (is_given_) return;
  refuse("{} cannot be reproduced bit for bit, because {}; set accept_difference to run it anyway", class_name_,
         reason);
}

TorchStep::TorchStep(const Config& config, std::optional<TorchResize> how, std::optional<Floats> floats)
    : how_(how), floats_(std::move(floats)) {
  if (!floats_ && config.flag("float_pixels")) floats_ = Floats{};
  const int threads = config.is_set("torch_threads") ? config.integer("torch_threads") : 0;
  const bool accepts = Acceptance(config).is_given();
  if (!floats_ || !how_ || !how_->depends_on_threads() || config.is_list_of_one("image_mean")) return;
  if (threads == 0 && !accepts) {
    refuse(
        "{} gives other bits when torch has one thread than when it has several; set torch_threads to the count whose "
        "bits you want, such as 1 or 2",
        class_name(config));
  }
  how_->has_one_thread = threads == 1;
}

Canvas TorchStep::of(Canvas canvas, Size target) const {
  if (!floats_ && (needs_floats_ || (how_ && how_->aligns_corners))) lack_floats();
  canvas.floats = floats_;
  if (how_) resize_as_torch(canvas, target, *how_);
  return canvas;
}

TorchStep TorchStep::after_rescale(const Config& config, std::optional<TorchResize> how) {
  TorchStep step(config, how, read_rescaled_floats(config));
  step.needs_floats_ = config.match() == Match::torchvision && config.flag("do_normalize");
  return step;
}

void lack_floats() { lack("it holds bytes, so with these settings this class needs do_rescale"); }

OneView torch_view(const Config& config, const TorchStep& step) {
  const ResizeStep size(config, BareSize::square);
  return {[step, size](Size source, Match) { return step.of(source, size.target(source)); }, size.is_fixed()};
}

std::optional<TorchResize> read_torch_resize(const Config& config, Antialias antialias) {
  if (!config.flag("do_resize")) return std::nullopt;
  return TorchResize{.filter = config.filter(), .antialias = antialias == Antialias::on};
}

std::optional<Floats> read_rescaled_floats(const Config& config) {
  if (!config.flag("do_rescale")) return std::nullopt;
  const bool in_float = config.match() == Match::torchvision;
  const Normalization stated = read_normalization(config);
  return Floats{.before = in_float ? as_torchvision(stated, false) : Normalization{.rescale = stated.rescale},
                .after = Normalization{1, stated.mean, stated.std}};
}

std::optional<Floats> read_normalized_floats(const Config& config) {
  if (!config.flag("do_rescale") && !config.flag("do_normalize")) return std::nullopt;
  return Floats{.before = read_folded(config), .after = kUnchanged};
}

Floats read_raw_floats(const Config& config) { return {.after = read_folded(config)}; }

Values unfolded_values(const Normalization& stated, DType dtype) {
  return make_values({as_torchvision(stated, false).rescale, stated.mean, stated.std}, dtype);
}

}  // namespace tilefeed::detail
