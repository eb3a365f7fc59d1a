#include "cuda/schedule/float_chains.hpp"

#include <algorithm>
#include <cstring>

#include "cuda/schedule/float_brick_size.hpp"
#include "program/pairwise_sum.hpp"

namespace tilefeed::detail {
namespace {

FloatStep at_once_step(Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::opencv) return FloatStep::opencv;
  return arithmetic == Arithmetic::scipy_zoom ? FloatStep::at_once_in_double : FloatStep::at_once;
}

bool has_two_taps(const Pass& pass) { return pass.filter == Filter::bilinear && pass.arithmetic != Arithmetic::torch; }

/// The levels of NumPy's tree over `count` terms. A right child is never the shorter one.
int pairwise_levels(std::int64_t count) {
  int levels = 0;
  for (; count > kPairwiseRun; ++levels) count -= pairwise_half(count);
  return levels;
}

/// Writes one chain after another. Each reads the results of the one before from scratch.
class ChainWriter {
 public:
  ChainWriter(const FloatCanvas& canvas, int shared_bytes, ImageTables& tables)
      : canvas_(canvas), shared_bytes_(shared_bytes), tables_(tables), input_(canvas.input) {
    const Rect region = input_.region;
    chain_ = {.size = {region.width, region.height},
              .planes = canvas.planes,
              .reads_floats = canvas.reads_floats,
              .before = canvas.floats.before};
    if (const std::optional<Inset>& inset = canvas.canvas.inset) {
      chain_.has_inset = true;
      chain_.inset = {*inset, chain_.size};
      chain_.size = {inset->window.width, inset->window.height};
    }
  }

  void write() {
    if (const std::optional<SumOrder> order = canvas_.floats.standardizes) add_sums(*order);
    begin_chain();
    for (const Blur& blur : canvas_.floats.blurs) add_blur(blur);
    for (std::span passes = std::span(canvas_.canvas.passes); !passes.empty();)
      passes = passes.subspan(add_passes(passes));
    if (const std::optional<Placement>& placement = canvas_.placement) place(*placement);
    end_chain(canvas_.scratch);
  }

 private:
  template <class T>
  std::int64_t append(const std::vector<T>& items) {
    return tables_.append<T>(items) - launch_.chain_offset;
  }

  void add_sums(SumOrder order) {
    const Size size{input_.region.width, input_.region.height};
    const int levels = std::max(pairwise_levels(std::int64_t{3} * size.width * size.height) - kBlockSumLevels, 0);
    chain_.statistics = tables_.scratch_bytes;
    tables_.scratch_bytes +=
        static_cast<std::int64_t>(round_up<std::size_t>(sizeof(Normalization) + (sizeof(float) << levels), 256));
    for (const bool squares : {false, true}) {
      for (const bool joins : {false, true}) {
        const SumStage stage{size, order, squares, joins, levels, chain_.statistics};
        tables_.chains.push_back({.input = input_,
                                  .kernel = Kernel::sums,
                                  .blocks = checked_blocks(joins ? 1 : std::int64_t{1} << levels, size),
                                  .chain_offset = tables_.append<SumStage>({&stage, 1})});
        tables_.end_chain();
        ++input_.wave;
      }
    }
  }

  void begin_chain() {
    chain_.brick = kPlainFloatBrick;
    launch_ = {
        .input = input_, .kernel = Kernel::plain_floats, .chain_offset = tables_.append<FloatChain>({&chain_, 1})};
  }

  /// Ends the chain first if it already has a step.
  void begin_step(FloatStep step) {
    if (chain_.step != FloatStep::copy) {
      const ScratchImage scratch{tables_.scratch_bytes, chain_.size, chain_.planes, sizeof(float)};
      tables_.scratch_bytes += scratch.bytes();
      end_chain(scratch);
      input_ = {scratch, {0, 0, scratch.size.width, scratch.size.height}, input_.wave + 1};
      chain_ = {.size = scratch.size, .planes = scratch.planes, .reads_floats = true, .before = kUnchanged};
      begin_chain();
    }
    chain_.step = step;
  }

  void end_chain(const std::optional<ScratchImage>& scratch) {
    if (scratch) {
      chain_.scratch = scratch->offset;
      chain_.scratch_row_stride = scratch->row_stride();
    }
    launch_.brick_columns = ceil_div(chain_.size.width, chain_.brick.width);
    launch_.blocks = checked_blocks(
        std::int64_t{launch_.brick_columns} * ceil_div(chain_.size.height, chain_.brick.height), chain_.size);
    std::memcpy(&tables_.bytes[launch_.chain_offset], &chain_, sizeof chain_);
    tables_.chains.push_back(launch_);
    tables_.end_chain();
  }

  void add_blur(const Blur& blur) {
    begin_step(FloatStep::blur);
    chain_.axis = blur.axis;
    chain_.radius = blur.radius;
    chain_.blur_weights = append(blur_weights(blur));
  }

  void add_taps(Axis axis, const FloatWeights& weights) {
    std::vector<Tap> taps(weights.inputs.size());
    for (std::size_t i = 0; i < taps.size(); ++i) taps[i] = {weights.inputs[i], weights.values[i]};
    (axis == Axis::x ? chain_.x : chain_.y) = {weights.stride, append(weights.taps), append(taps),
                                               append(weights.exact_values)};
    (axis == Axis::x ? chain_.size.width : chain_.size.height) = static_cast<int>(weights.taps.size());
    chain_.axis = axis;
    ++launch_.pass_count;
  }

  /// Adds the first pass, and the second too if one kernel runs both. Returns how many that is.
  std::size_t add_passes(std::span<const Pass> passes) {
    const Pass& first = passes[0];
    const bool at_once = is_at_once(first.arithmetic);
    begin_step(at_once ? at_once_step(first.arithmetic) : FloatStep::pass);
    const FloatWeights weights = compute_float_weights(first);
    add_taps(first.axis, weights);
    if (first.axis != Axis::x || passes.size() < 2 || passes[1].axis != Axis::y) return 1;
    const FloatWeights down = compute_float_weights(passes[1]);
    // Without antialiasing a reduction skips inputs, which a brick would load all the same.
    const bool skips_inputs = has_two_taps(first) && has_two_taps(passes[1]) &&
                              std::int64_t{first.out} * passes[1].out < std::int64_t{first.in} * passes[1].in;
    if (skips_inputs && !at_once) chain_.step = FloatStep::bilinear;
    if (skips_inputs || at_once) {
      add_taps(Axis::y, down);
      return 2;
    }
    const std::optional<FloatBricks> bricks = choose_float_bricks(weights, down, chain_.planes, shared_bytes_);
    if (!bricks) return 1;
    add_taps(Axis::y, down);
    chain_.brick = bricks->brick;
    chain_.x.spans = append(float_spans(weights, bricks->brick.width));
    chain_.y.spans = append(float_spans(down, bricks->brick.height));
    chain_.strip_floats = bricks->inputs.width * strip_column_floats(chain_.planes);
    chain_.result_rows = bricks->inputs.height;
    launch_.kernel = Kernel::float_bricks;
    launch_.shared_bytes = bricks->shared_bytes;
    return 2;
  }

  void place(const Placement& placement) {
    const Destination& to = placement.destination;
    const auto offsets = [&](const AxisStrides& axis, int first, int count, std::int64_t start) {
      std::vector<std::int64_t> all(count);
      for (int i = 0; i < count; ++i) all[i] = start + axis.offset(first + i);
      return append(all);
    };
    chain_.is_placed = true;
    chain_.rounds = !canvas_.floats.after;
    chain_.after = canvas_.floats.after.value_or(kUnchanged);
    chain_.row_offsets = offsets(to.y, placement.rect.y, placement.rect.height, to.offset);
    chain_.column_offsets = offsets(to.x, placement.rect.x, placement.rect.width, 0);
    chain_.channel_stride = to.channel_stride;
    chain_.copy_stride = to.copy_stride;
    chain_.copies = static_cast<int>(to.copies);
  }

  const FloatCanvas& canvas_;
  int shared_bytes_;
  ImageTables& tables_;
  ChainInput input_;
  FloatChain chain_;
  ChainLaunch launch_;
};

}  // namespace

void add_float_canvas(const FloatCanvas& canvas, int shared_bytes, ImageTables& tables) {
  ChainWriter(canvas, shared_bytes, tables).write();
}

}  // namespace tilefeed::detail
