#include <algorithm>
#include <array>
#include <memory>

#include "bench/gpu/batch.hpp"
#include "bench/gpu/table.hpp"
#include "bench/gpu/timer.hpp"

namespace tilefeed::bench {
namespace {

constexpr std::array<std::size_t, 2> kBatchSizes{1, 16};

/// The checked pages of the last variant asked for, which its other batch sizes use again.
class LastPages {
 public:
  std::span<const CheckedPage> get(const Device& device, const std::string& variant, const Workload& workload,
                                   const PlanOptions& options) {
    if (variant != variant_) pages_ = checked_pages(device, workload, options);
    variant_ = variant;
    return pages_;
  }

 private:
  std::string variant_;
  std::vector<CheckedPage> pages_;
};

Figures measure(Device& device, const Batch& batch) {
  const std::size_t output_bytes = batch.plan().output_bytes();
  const auto sets = [&](std::size_t bytes) { return device.timed() ? sets_to_defeat_l2(device, bytes) : 1; };
  // Inputs get turns of their own: stores that bypass the cache would not push them out.
  std::vector<Inputs<DeviceBuffer>> inputs(sets(batch.input_bytes()));
  std::generate(inputs.begin(), inputs.end(), [&] { return batch.device_inputs(); });
  std::vector<DeviceBuffer> outputs(sets(output_bytes));
  std::generate(outputs.begin(), outputs.end(), [&] { return batch.poisoned_output(); });

  const CudaPlan ready = device.preprocessor().prepare(batch.plan(), device.stream());
  const DeviceBuffer workspace(std::max<std::size_t>(ready.workspace_bytes(), 1));
  const auto queue = [&](std::size_t turn) {
    ready.run(inputs[turn % inputs.size()].views, outputs[turn % outputs.size()].span(), workspace.span(),
              device.stream());
  };
  queue(0);
  batch.check_output(outputs.front().span());
  Figures figures{.checksum = batch.page(0).expected_checksum, .note = device.timed() ? "" : "exact"};
  if (!device.timed()) return figures;

  const auto pages = static_cast<double>(batch.count());
  figures.microseconds = device_microseconds(device, outputs.size(), queue) / pages;
  batch.check_output(outputs.back().span());  // Written only by calls that ran back to back.
  const std::size_t moved_bytes = batch.input_bytes() + output_bytes;
  figures.copy_microseconds = copy_microseconds(device, moved_bytes, batch.page(0).device_pixels.span()) / pages;
  figures.copy_bytes = static_cast<double>(moved_bytes) / pages;
  return figures;
}

std::string variant_name(const Workload& workload, const PlanOptions& options) {
  const char* layout = options.layout == Layout::chw ? "chw" : options.layout == Layout::patches ? "patches" : "native";
  return workload.name + (options.dtype == DType::f32 ? "/f32/" : "/bf16/") + layout;
}

void add_rows(Device& device, std::span<const Workload> all, const std::shared_ptr<LastPages>& last_pages) {
  for (const Workload& workload : all) {
    for (const Layout layout : workload.layouts) {
      for (const DType dtype : {DType::f32, DType::bf16}) {
        const PlanOptions options{.dtype = dtype, .layout = layout};
        const std::string variant = variant_name(workload, options);
        for (const std::size_t count : kBatchSizes) {
          if (count < workload.sizes.size()) continue;
          add_row(variant + "/batch:" + std::to_string(count), [=, &device, &workload] {
            return measure(device,
                           {device, workload, options, last_pages->get(device, variant, workload, options), count});
          });
        }
      }
    }
  }
}

}  // namespace

void add_workload_rows(Device& device) {
  const auto last_pages = std::make_shared<LastPages>();
  add_rows(device, workloads(), last_pages);
  add_rows(device, class_workloads(), last_pages);
}

}  // namespace tilefeed::bench
