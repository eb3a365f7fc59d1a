#include "cuda/schedule/image_tables.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "base/error.hpp"
#include "cuda/schedule/float_chains.hpp"
#include "cuda/schedule/spans.hpp"

namespace tilefeed::detail {
namespace {

constexpr int kNarrowPatch = 32;  // A wider one fills whole cache lines from a single row.

bool is_interleaved(const Destination& to) {
  return to.channel_stride == 1 && to.x.inner_stride == 3 && to.copies == 1;
}

int widest_vector(const Placement& placement) {
  const Destination& to = placement.destination;
  const bool interleaved = is_interleaved(to) && placement.content == Content::canvas;
  if (to.x.inner_stride != 1 && !interleaved) return 1;
  const int run = to.x.inner == AxisStrides{}.inner ? 0 : to.x.inner;
  const std::int64_t all = kWidestVector | run | placement.rect.x | placement.rect.width | to.offset |
                           (interleaved ? 0 : to.channel_stride) | to.copy_stride | to.x.middle_stride |
                           to.x.outer_stride | to.y.inner_stride | to.y.middle_stride | to.y.outer_stride;
  // The lowest set bit of the OR is the largest power of two that divides every one of them.
  const auto widest = static_cast<int>(all & -all);
  return !interleaved ? widest : widest >= kInterleavedRun ? kInterleavedRun : 1;
}

Chain describe(const ChainPlan& plan) {
  const ChainShape& shape = plan.shape;
  const int last = shape.levels() - 1;
  Chain chain{.planes = shape.planes, .pass_count = last, .size = shape.size_at(last)};
  if (const auto& placement = plan.placement) {
    const Destination& to = placement->destination;
    const bool narrow = to.x.inner <= kNarrowPatch && to.x.inner_stride == 1 && to.y.inner_stride == to.x.inner;
    chain.sinks[chain.sink_count++] = {.level = shape.brick_level(),
                                       .x = placement->rect.x,
                                       .y = placement->rect.y,
                                       .patch_width = narrow ? to.x.inner : 0,
                                       .vector_bits = std::countr_zero<unsigned>(widest_vector(*placement)),
                                       .interleaved = is_interleaved(to) && widest_vector(*placement) > 1,
                                       .size = shape.size_at(shape.brick_level()),
                                       .to = to};
    chain.content = placement->content;
    chain.colour = placement->colour;
  }
  if (const auto& scratch = plan.scratch) {
    chain.sinks[chain.sink_count++] = {.level = last,
                                       .scratch = true,
                                       .vector_bits = std::countr_zero<unsigned>(kWidestVector),
                                       .size = chain.size,
                                       .to = {.offset = scratch->offset,
                                              .channel_stride = scratch->plane_stride(),
                                              .x = {.inner_stride = 1},
                                              .y = {.inner_stride = scratch->row_stride()}}};
  }
  return chain;
}

/// Places the two buffers, and returns their total.
int lay_out_shared_memory(Chain& chain, std::span<const Span> columns, std::span<const Span> rows,
                          const Machine& machine) {
  const auto most = [](std::span<const Span> spans, auto range) {
    int count = 0;
    for (const Span& span : spans) count = std::max(count, range(span).count);
    return count;
  };
  std::array<int, 2> buffers{};
  for (int level = 0; level <= chain.pass_count; ++level) {
    const auto range = [level](const Span& span) { return span.levels[level]; };
    const PassTable reader = level < chain.pass_count ? chain.passes[level] : PassTable{};
    const Size size{most(columns, range), most(rows, range)};
    chain.levels[level] = buffer_for(size, chain.planes);
    if (level > 0) {
      PassTable& writer = chain.passes[level - 1];
      writer.split_bits = split_pass(writer.axis, writer.slices, size, chain.planes, machine).bits;
    }
    const int bytes = level_bytes(size, chain.planes, reader.axis, reader.slices);
    buffers[level % 2] = std::max(buffers[level % 2], bytes);
  }
  for (int level = 1; level <= chain.pass_count; level += 2) chain.levels[level].base = buffers[0];
  return buffers[0] + buffers[1];
}

void add_chain(const ChainPlan& plan, ChainWeights weights, const Machine& machine, ImageTables& tables) {
  Chain chain = describe(plan);
  std::vector<Span> columns = plan.brick ? make_spans(plan, weights, Axis::x) : std::vector<Span>();
  std::vector<Span> rows = plan.brick ? make_spans(plan, weights, Axis::y) : std::vector<Span>();

  std::vector<std::byte>& bytes = tables.bytes;
  const auto start = static_cast<std::int64_t>(bytes.size());
  bytes.resize(start + sizeof chain + (columns.size() + rows.size()) * sizeof(Span));
  if (plan.inset) {
    chain.has_inset = true;
    tables.append<InsetTable>(std::array{InsetTable{*plan.inset, {plan.input.region.width, plan.input.region.height}}});
  }
  for (int i = 0; i < chain.pass_count; ++i) {
    const Pass& pass = plan.shape.passes[i];
    const Groups groups = make_groups(pass.axis == Axis::x ? columns : rows, i, pass.axis, *weights[i]);
    chain.passes[i] = {.axis = pass.axis,
                       .slices = groups.slices,
                       .fragments = static_cast<int>(tables.fragment_bytes),
                       .inputs = pass.in,
                       .outputs = pass.count,
                       .stride = weights[i]->stride,
                       .group_count = static_cast<int>(groups.all.size()),
                       .begin = tables.append<int>(weights[i]->begin) - start,
                       .values = tables.append<std::int32_t>(weights[i]->values) - start,
                       .groups = tables.append<Group>(groups.all) - start};
    tables.fragment_bytes += std::ssize(groups.all) * fragment_bytes(groups.slices);
  }
  for (Sink& sink : std::span(chain.sinks).first(plan.brick ? chain.sink_count : 0)) {
    sink.offsets = static_cast<int>(tables.fragment_bytes);
    tables.fragment_bytes += std::int64_t{sizeof(int)} * sink.entries();
  }
  tables.end_chain();
  tables.fragment_bytes = round_up<std::int64_t>(tables.fragment_bytes, 256);

  const std::int64_t blocks =
      plan.brick ? std::ssize(columns) * std::ssize(rows)
                 : ceil_div<std::int64_t>(std::int64_t{chain.size.width} * ceil_div(chain.size.height, kPlainRows),
                                          kPlainThreads);
  tables.chains.push_back({.input = plan.input,
                           .kernel = plan.brick ? Kernel::bricks : Kernel::plain,
                           .pass_count = chain.pass_count,
                           .sink_count = chain.sink_count,
                           .brick_columns = static_cast<int>(columns.size()),
                           .blocks = checked_blocks(blocks, chain.size),
                           .shared_bytes = plan.brick && chain.content == Content::canvas
                                               ? lay_out_shared_memory(chain, columns, rows, machine)
                                               : 0,
                           .vector = plan.placement ? widest_vector(*plan.placement) : 1,
                           .chain_offset = start});
  std::memcpy(bytes.data() + start, &chain, sizeof chain);
  std::copy(rows.begin(), rows.end(),
            std::copy(columns.begin(), columns.end(), reinterpret_cast<Span*>(bytes.data() + start + sizeof chain)));
}

}  // namespace

int checked_blocks(std::int64_t blocks, Size size) {
  if (blocks > std::numeric_limits<int>::max() / kMaxJobs) {
    refuse("a canvas of {}x{} is too large for the GPU", size.width, size.height);
  }
  return static_cast<int>(blocks);
}

ImageTables make_tables(const ImageProgram& program, int planes, const Machine& machine) {
  const ChainPlans plans = plan_chains(program, planes, machine);
  std::vector<std::vector<std::shared_ptr<const Weights>>> weights;
  std::size_t weight_bytes = 0;
  for (const ChainPlan& chain : plans.chains) {
    weights.emplace_back();
    for (const Pass& pass : chain.shape.passes) {
      const Weights& added = *weights.back().emplace_back(cached_weights(pass));
      weight_bytes += (added.begin.size() + added.values.size()) * sizeof(int);
    }
  }
  ImageTables tables{.scratch_bytes = plans.scratch_bytes};
  // Growing the vector bit by bit would touch fresh pages, which costs more than all the rest. Twice the weights leaves
  // room for the spans and groups, which are smaller.
  tables.bytes.reserve(2 * weight_bytes);
  for (std::size_t i = 0; i < weights.size(); ++i) add_chain(plans.chains[i], weights[i], machine, tables);
  for (const FloatCanvas& canvas : plans.float_canvases) add_float_canvas(canvas, machine.shared_bytes, tables);
  return tables;
}

}  // namespace tilefeed::detail
