#include "plan/floats.hpp"

#include <span>
#include <utility>

#include "base/error.hpp"

namespace tilefeed::detail {

void resize_as_torch(Canvas& canvas, Size target, const TorchResize& how) {
  if (target == canvas.size) return;
  // torch chooses its other kernel for a small target, whatever the threads.
  if (canvas.floats && how.depends_on_threads() && (how.has_one_thread || target.width + target.height <= 128)) {
    resize_at_once(canvas, target, how.aligns_corners ? Arithmetic::torch_aligned_at_once : Arithmetic::torch_at_once);
    return;
  }
  if (!how.antialias && how.filter == Filter::lanczos) refuse("torch has no Lanczos filter without antialiasing");
  const std::size_t earlier = canvas.passes.size();
  resize(canvas, target, how.filter, Match::torchvision);
  if (how.antialias || how.filter == Filter::nearest) return;
  for (Pass& pass : std::span(canvas.passes).subspan(earlier)) {
    pass.arithmetic = how.aligns_corners ? Arithmetic::torch_aligned : Arithmetic::torch_aliased;
  }
}

void resize_at_once(Canvas& canvas, Size target, Arithmetic arithmetic) {
  check_side("the resized width", target.width);
  check_side("the resized height", target.height);
  const Size from = std::exchange(canvas.size, target);
  canvas.passes.push_back({Axis::x, Filter::bilinear, from.width, target.width, 0, target.width, arithmetic});
  canvas.passes.push_back({Axis::y, Filter::bilinear, from.height, target.height, 0, target.height, arithmetic});
}

}  // namespace tilefeed::detail
