// What a call costs besides its kernels, on SmolVLM's A4 page, in f32 unless a row says otherwise.
#include <algorithm>
#include <array>

#include "bench/gpu/batch.hpp"
#include "bench/gpu/table.hpp"
#include "bench/gpu/timer.hpp"

namespace tilefeed::bench {
namespace {

const Workload& a4() { return workloads().front(); }

/// One page on the device, ready to run either way.
struct OnePage {
  explicit OnePage(Device& device)
      : pages(checked_pages(device, a4(), {})),
        batch(device, a4(), {}, pages, 1),
        inputs(batch.device_inputs()),
        output(batch.poisoned_output()),
        ready(device.preprocessor().prepare(batch.plan(), device.stream())),
        workspace(std::max<std::size_t>(ready.workspace_bytes(), 1)) {}

  std::vector<CheckedPage> pages;
  Batch batch;
  Inputs<DeviceBuffer> inputs;
  DeviceBuffer output;
  CudaPlan ready;
  DeviceBuffer workspace;
};

/// The median host time of `call`, each time on an idle stream.
double median_host_microseconds(const Device& device, int calls, const std::function<void()>& call) {
  std::vector<double> timings(calls);
  for (double& timing : timings) {
    device.wait();
    timing = host_microseconds(call);
  }
  device.wait();
  return median(std::move(timings));
}

Figures warm_call(Device& device, const std::function<void(const OnePage&)>& call) {
  const OnePage page(device);
  call(page);
  page.batch.check_output(page.output.span());
  if (!device.timed()) return {.note = "exact"};
  return {.microseconds = median_host_microseconds(device, 301, [&] { call(page); }), .note = "on the host"};
}

/// Both sides and the aspect ratio change each time, so no pass of the first resize has been seen in this process.
Size unseen_size() {
  static int seen = 0;
  ++seen;
  return {1001 + 6 * seen, 1801 + 2 * seen};
}

Figures new_size_call(Device& device) {
  std::vector<Size> sizes(device.timed() ? 31 : 1);
  std::generate(sizes.begin(), sizes.end(), unseen_size);
  // The last size is the largest, and noise for a smaller one is the start of it.
  const std::vector<std::uint8_t> pixels = noise_pixels(sizes.back(), PixelFormat::rgb);
  const DeviceBuffer input = device.upload(std::as_bytes(std::span(pixels)));
  const DeviceBuffer output(make_plan(a4().recipe, std::array{Size{1, 1}}).output_bytes());  // A square has most tiles.
  device.poison(output.span());

  auto size = sizes.begin();
  const double microseconds = median_host_microseconds(device, static_cast<int>(sizes.size()), [&] {
    const ImageView view{
        .data = reinterpret_cast<const std::uint8_t*>(input.span().data()), .size = *size++, .memory = Memory::device};
    device.preprocessor().run(make_plan(a4().recipe, {&view.size, 1}), {&view, 1}, output.span(), device.stream());
  });

  // Checked afterwards, since the CPU would put this size's weights in the cache.
  const Workload last{.recipe = a4().recipe, .sizes = {sizes.back()}};
  Batch(device, last, {}, checked_pages(device, last, {}), 1).check_output(output.span());
  if (!device.timed()) return {.note = "exact"};
  return {.microseconds = microseconds, .note = "on the host"};
}

/// Where a batch's pixels start out.
enum class HostInput { pinned, pageable, rgbx };

Figures pages_from_host(Device& device, std::size_t count, HostInput input) {
  const PlanOptions options{.dtype = DType::bf16};
  const std::vector<CheckedPage> pages = checked_pages(device, a4(), options);
  const Batch batch(device, a4(), options, pages, count);
  void* memory = nullptr;
  check(cudaMallocHost(&memory, batch.input_bytes()), "allocating pinned memory");
  const PinnedBytes pinned(memory);

  auto inputs = batch.host_inputs();
  for (std::size_t i = 0; i < count; ++i) {
    const std::vector<std::uint8_t>& rgb = batch.page(i).pixels;
    ImageView& view = inputs.views[i];
    std::uint8_t* pinned_page = static_cast<std::uint8_t*>(memory) + i * rgb.size();
    std::ranges::copy(rgb, pinned_page);
    if (input == HostInput::pinned) view = {pinned_page, view.size, PixelFormat::rgb, Memory::pinned};
    if (input != HostInput::rgbx) continue;
    std::vector<std::uint8_t>& wide = inputs.buffers[i] = std::vector<std::uint8_t>(rgb.size() / 3 * 4);
    for (std::size_t byte = 0; byte < rgb.size(); ++byte) wide[byte / 3 * 4 + byte % 3] = rgb[byte];
    view = {wide.data(), view.size, PixelFormat::rgba};
  }

  const DeviceBuffer output = batch.poisoned_output();
  const auto run = [&] {
    device.preprocessor().run(batch.plan(), inputs.views, output.span(), device.stream());
    device.wait();
  };
  run();
  batch.check_output(output.span());
  if (!device.timed()) return {.note = "exact"};

  const auto upload = [&] {
    device.copy(output.span(), {static_cast<const std::byte*>(memory), batch.input_bytes()});
    device.wait();
  };
  const auto page_count = static_cast<double>(count);
  return {.microseconds = median_host_microseconds(device, 9, run) / page_count,
          .copy_microseconds = median_host_microseconds(device, 9, upload) / page_count,
          .copy_bytes = static_cast<double>(pages.front().pixels.size()),
          .note = "wall time, bf16; the copy is one pinned upload"};
}

Figures workspace(Device& device, std::size_t count) {
  const Plan plan = make_plan(a4().recipe, a4().batch_sizes(count));
  return {.note = std::to_string(device.preprocessor().prepare(plan, device.stream()).workspace_bytes()) + " bytes"};
}

Figures launches(Device& device) {
  const OnePage page(device);
  device.wait();
  cudaGraph_t captured = nullptr;
  check(cudaStreamBeginCapture(device.stream(), cudaStreamCaptureModeThreadLocal), "beginning a capture");
  try {
    page.ready.run(page.inputs.views, page.output.span(), page.workspace.span(), device.stream());
  } catch (...) {
    cudaStreamEndCapture(device.stream(), &captured);  // Later rows need the stream.
    const Graph abandoned(captured);
    throw;
  }
  check(cudaStreamEndCapture(device.stream(), &captured), "ending a capture");
  const Graph graph(captured);
  std::size_t nodes = 0;
  check(cudaGraphGetNodes(graph.get(), nullptr, &nodes), "counting a graph's nodes");
  return {.note = std::to_string(nodes) + " graph nodes"};
}

}  // namespace

void add_call_rows(Device& device) {
  add_row("call/warm/prepared_run", [&] {
    return warm_call(device, [&](const OnePage& page) {
      page.ready.run(page.inputs.views, page.output.span(), page.workspace.span(), device.stream());
    });
  });
  add_row("call/warm/run", [&] {
    return warm_call(device, [&](const OnePage& page) {
      device.preprocessor().run(page.batch.plan(), page.inputs.views, page.output.span(), device.stream());
    });
  });
  add_row("call/warm/plan_and_run", [&] {
    return warm_call(device, [&](const OnePage& page) {
      const Plan plan = make_plan(a4().recipe, a4().sizes);
      device.preprocessor().run(plan, page.inputs.views, page.output.span(), device.stream());
    });
  });
  add_row("call/new_size/plan_and_run", [&] { return new_size_call(device); });
  for (const auto& kind : {std::pair{"pinned", HostInput::pinned}, std::pair{"pageable", HostInput::pageable},
                           std::pair{"rgbx", HostInput::rgbx}}) {
    for (const std::size_t count : {1, 16}) {
      add_row(std::string("call/from_host/") + kind.first + "/batch:" + std::to_string(count),
              [&device, count, input = kind.second] { return pages_from_host(device, count, input); });
    }
  }
  for (const std::size_t count : {1, 64, 1000}) {
    add_row("call/workspace/batch:" + std::to_string(count), [&device, count] { return workspace(device, count); });
  }
  add_row("call/launches/batch:1", [&] { return launches(device); });
}

}  // namespace tilefeed::bench
