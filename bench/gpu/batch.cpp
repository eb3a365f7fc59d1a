#include "bench/gpu/batch.hpp"

#include <array>
#include <future>
#include <sstream>

#include "tilefeed/compare.hpp"
#include "tilefeed/cpu.hpp"

namespace tilefeed::bench {

std::vector<CheckedPage> checked_pages(const Device& device, const Workload& workload, const PlanOptions& options) {
  const auto make_page = [&](Size size) {
    CheckedPage page{.plan = make_plan(workload.recipe, std::array{size}, options),
                     .pixels = noise_pixels(size, workload.format)};
    std::vector<std::byte> expected(page.plan.output_bytes());
    const ImageView view{.data = page.pixels.data(), .size = size, .format = workload.format};
    run_cpu(page.plan, std::array{view}, expected);
    page.expected_checksum = checksum(expected);
    return std::pair{std::move(page), std::move(expected)};
  };
  std::vector<std::future<std::pair<CheckedPage, std::vector<std::byte>>>> jobs;
  for (const Size size : workload.sizes) jobs.push_back(std::async(std::launch::async, make_page, size));

  std::vector<CheckedPage> pages;
  for (auto& job : jobs) {
    auto [page, expected] = job.get();
    page.device_pixels = device.upload(std::as_bytes(std::span(page.pixels)));
    page.expected = device.upload(expected);
    pages.push_back(std::move(page));
  }
  return pages;
}

Batch::Batch(const Device& device, const Workload& workload, const PlanOptions& options,
             std::span<const CheckedPage> pages, std::size_t count)
    : device_(device),
      format_(workload.format),
      pages_(pages),
      plan_(make_plan(workload.recipe, workload.batch_sizes(count), options)) {}

std::size_t Batch::input_bytes() const {
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < count(); ++i) bytes += page(i).pixels.size();
  return bytes;
}

Inputs<DeviceBuffer> Batch::device_inputs() const {
  Inputs<DeviceBuffer> inputs;
  for (std::size_t i = 0; i < count(); ++i) {
    const std::span<std::byte> bytes = inputs.buffers.emplace_back(page(i).pixels.size()).span();
    device_.copy(bytes, page(i).device_pixels.span());
    inputs.views.push_back({.data = reinterpret_cast<const std::uint8_t*>(bytes.data()),
                            .size = plan_.images()[i].source,
                            .format = format_,
                            .memory = Memory::device});
  }
  return inputs;
}

Inputs<std::vector<std::uint8_t>> Batch::host_inputs() const {
  Inputs<std::vector<std::uint8_t>> inputs;
  for (std::size_t i = 0; i < count(); ++i) {
    const std::uint8_t* pixels = inputs.buffers.emplace_back(page(i).pixels).data();
    inputs.views.push_back({.data = pixels, .size = plan_.images()[i].source, .format = format_});
  }
  return inputs;
}

DeviceBuffer Batch::poisoned_output() const {
  DeviceBuffer output(plan_.output_bytes());
  device_.poison(output.span());
  return output;
}

void Batch::check_output(std::span<const std::byte> output) const {
  for (std::size_t i = 0; i < count(); ++i) {
    const Plan& alone = page(i).plan;
    const DeviceBuffer gathered(alone.output_bytes());
    for (std::size_t t = 0; t < alone.tensors().size(); ++t) {
      const TensorInfo& tensor = plan_.tensors()[t];
      const TensorPart& part = tensor.parts[i];
      device_.copy(gathered.span().subspan(alone.tensors()[t].offset_bytes, part.bytes),
                   output.subspan(tensor.offset_bytes + part.offset_bytes, part.bytes));
    }
    const Comparison comparison = compare_on_device(alone, gathered.span(), page(i).expected.span(), device_.stream());
    if (comparison.equal()) continue;
    std::ostringstream message;
    message << "page " << i << " is not the CPU's: " << comparison;
    throw std::runtime_error(message.str());
  }
}

}  // namespace tilefeed::bench
