// The stream of batches on a GPU. Part of cuda_test.
#include "cuda/on_device.hpp"
#include "cuda/runtime/output_slots.hpp"
#include "cuda/runtime/round_trip.hpp"
#include "io/batches/page_batcher.hpp"
#include "io/files.hpp"

namespace tilefeed::test {
namespace {

using DeviceBatches = GpuTest;

// The consumer only queues its copies, so a batch that is late, or a buffer that is freed too early, shows in them.
TEST_F(DeviceBatches, StayInOrderWithTheConsumersStream) {
  const Recipe recipe = Recipe::from_config("pixtral");
  std::vector<std::filesystem::path> files;
  for (const char* name : {"rgb.png", "gray.png", "rgb.jpg", "cmyk.jpg", "exif-6.png", "palette.png", "gray.jpg",
                           "exif-3.png", "exif-2.png", "exif-7.png", "exif-4.png"}) {
    files.emplace_back(sample(name));
  }
  const Stream own = make_stream();
  for (cudaStream_t stream : {own.get(), cudaStream_t{}}) {
    std::vector<Plan> plans;
    std::vector<DeviceBuffer> copies(6);
    for (DeviceBuffer& copy : copies) copy = DeviceBuffer(std::size_t{1} << 20);
    {
      // Padded, the third batch outgrows its buffer, and the fourth fits the second's.
      BatchStream batches(recipe, files, {.pages_per_batch = 2, .plan = {.padded = true}, .gpu = 0, .stream = stream});
      while (const std::optional<tilefeed::Batch> batch = batches.next()) {
        ASSERT_EQ(detail::location_of(batch->pixel_values.data()).type, cudaMemoryTypeDevice);
        ASSERT_EQ(cudaMemcpyAsync(copies.at(plans.size()).span().data(), batch->pixel_values.data(),
                                  batch->pixel_values.size(), cudaMemcpyDeviceToDevice, stream),
                  cudaSuccess);
        plans.push_back(batch->plan);
      }
    }
    ASSERT_EQ(plans.size(), copies.size());
    std::size_t next = 0;
    for (std::size_t i = 0; i < plans.size(); ++i) {
      std::vector<Image> images;
      while (images.size() < plans[i].images().size()) {
        const DecodedImage image = Document(files.at(next++)).decode_for(recipe, 0);
        images.push_back({.bytes = image.pixels, .layout = {.size = image.size, .format = image.format}});
      }
      Bytes actual(plans[i].output_bytes());
      copies[i].download(actual, stream);
      EXPECT_TRUE(same_bits(plans[i], actual, reference_output(plans[i], images))) << "batch " << i;
    }
  }
}

TEST_F(DeviceBatches, PagesAreDecodedIntoPageLockedMemory) {
  const io::PageList list = io::list_pages({sample("rgb.png"), sample("exif-6.jpg")}, {});
  const io::PageBatch batch = io::PageBatcher(io::feed_of(list.pages), {.gpu = 0}, {}, false).next();
  ASSERT_EQ(batch.pages.size(), 2);
  const detail::DeviceGuard guard(0);
  for (const auto& [page, pixels] : batch.pages)
    EXPECT_EQ(detail::location_of(pixels.view.data).type, cudaMemoryTypeHost);
}

TEST_F(DeviceBatches, MoreThreadsThanLanesMakeRoundTrips) {
  const detail::RoundTrip run = detail::make_round_trip(0, 1);
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 6; ++thread) {
    threads.emplace_back([&run, thread] {
      for (const int size : {16, 48}) {
        const std::vector images{noise_image({40, 30}, thread)};
        const Plan plan = make_plan(Recipe::square({.size = size}), sizes_of(images));
        Bytes actual(plan.output_bytes());
        run(plan, views_of(images), actual);
        EXPECT_TRUE(same_bits(plan, actual, reference_output(plan, images)));
      }
    });
  }
}

TEST_F(DeviceBatches, ASlotIsRefilledOnlyAfterItsUse) {
  const std::vector first{noise_image({40, 30}, 1)};
  const std::vector second{noise_image({40, 30}, 2)};
  const Plan plan = make_plan(Recipe::square({.size = 32}), sizes_of(first));
  const GuardedOutput copy(plan);
  const Stream stream = make_stream();
  const auto slots = detail::make_device_slots(0, stream.get());
  const std::span<const std::byte> batch = slots->fill(0, plan, views_of(first));
  slots->lend(0);
  ASSERT_EQ(cudaMemcpyAsync(copy.span().data(), batch.data(), batch.size(), cudaMemcpyDeviceToDevice, stream.get()),
            cudaSuccess);
  slots->take_back(0);
  slots->fill(0, plan, views_of(second));
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  EXPECT_TRUE(same_bits(plan, copy.download(), reference_output(plan, first)));
}

}  // namespace
}  // namespace tilefeed::test
