#include "c/boundary.hpp"
#include "c/handles.hpp"
#include "tilefeed/cpu.hpp"
#include "tilefeed/cuda.hpp"

using namespace tilefeed;
using namespace tilefeed::c;

struct tilefeed_gpu {
  CudaPreprocessor preprocessor;
};

struct tilefeed_prepared {
  CudaPlan plan;
};

namespace {

std::vector<ImageView> views_of(const tilefeed_image* images, std::size_t count) {
  using enum PixelFormat;
  constexpr std::array kFormats{rgb,           bgr,           gray,     rgba,    bgra,          planar_rgb,
                                rgba_on_white, bgra_on_white, gray_f32, rgb_f32, planar_rgb_f32};
  std::vector<ImageView> views;
  for (const tilefeed_image& image : read_structs(images, count, "images")) {
    views.push_back(
        {.data = static_cast<const std::uint8_t*>(image.data),
         .size = {image.size.width, image.size.height},
         .format = chosen(kFormats, image.format, "an image's format"),
         .memory = chosen(std::array{Memory::host, Memory::device, Memory::pinned}, image.memory, "an image's memory"),
         .row_stride_bytes = image.row_stride_bytes,
         .plane_stride_bytes = image.plane_stride_bytes});
  }
  return views;
}

}  // namespace

tilefeed_status tilefeed_run_cpu(const tilefeed_plan* plan, const tilefeed_image* images, size_t count, void* output,
                                 size_t output_bytes, int32_t threads, tilefeed_error* error) {
  return guarded(error, [&] {
    run_cpu(required(plan, "plan")->plan, views_of(images, count), bytes_of(output, output_bytes, "output"), threads);
  });
}

tilefeed_status tilefeed_gpu_open(int32_t device, int32_t threads, tilefeed_gpu** gpu, tilefeed_error* error) {
  return make_handle(gpu, error, [&] { return tilefeed_gpu{CudaPreprocessor(device, threads)}; });
}

tilefeed_status tilefeed_gpu_run(tilefeed_gpu* gpu, const tilefeed_plan* plan, const tilefeed_image* images,
                                 size_t count, void* output, size_t output_bytes, void* stream, tilefeed_error* error) {
  return guarded(error, [&] {
    required(gpu, "gpu")
        ->preprocessor.run(required(plan, "plan")->plan, views_of(images, count),
                           bytes_of(output, output_bytes, "output"), static_cast<CUstream_st*>(stream));
  });
}

tilefeed_status tilefeed_gpu_prepare(tilefeed_gpu* gpu, const tilefeed_plan* plan, void* stream,
                                     tilefeed_prepared** prepared, tilefeed_error* error) {
  return make_handle(prepared, error, [&] {
    return tilefeed_prepared{
        required(gpu, "gpu")->preprocessor.prepare(required(plan, "plan")->plan, static_cast<CUstream_st*>(stream))};
  });
}

void tilefeed_gpu_free(tilefeed_gpu* gpu) { delete gpu; }

tilefeed_status tilefeed_prepared_workspace_bytes(const tilefeed_prepared* prepared, const tilefeed_image* images,
                                                  size_t count, size_t* bytes, tilefeed_error* error) {
  return guarded(error, [&] {
    *required(bytes, "bytes") = required(prepared, "prepared")->plan.workspace_bytes_for(views_of(images, count));
  });
}

tilefeed_status tilefeed_prepared_run(const tilefeed_prepared* prepared, const tilefeed_image* images, size_t count,
                                      void* output, size_t output_bytes, void* workspace, size_t workspace_bytes,
                                      void* stream, tilefeed_error* error) {
  return guarded(error, [&] {
    required(prepared, "prepared")
        ->plan.run(views_of(images, count), bytes_of(output, output_bytes, "output"),
                   bytes_of(workspace, workspace_bytes, "workspace"), static_cast<CUstream_st*>(stream));
  });
}

void tilefeed_prepared_free(tilefeed_prepared* prepared) { delete prepared; }
