// Turns an image file into SmolVLM's pixel_values, on the GPU if there is one.
#include <iostream>
#include <tilefeed/tilefeed.hpp>

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: consumer IMAGE");
  const tilefeed::DecodedImage page = tilefeed::decode_image(argv[1]);
  const tilefeed::Plan plan = tilefeed::make_plan(tilefeed::Recipe::smolvlm(), std::array{page.size});

  const bool on_gpu = !tilefeed::cuda_unavailable_reason();
  std::vector<std::byte> pixel_values(plan.output_bytes());
  if (on_gpu) {
    const tilefeed::DeviceBuffer output(plan.output_bytes());
    tilefeed::CudaPreprocessor gpu;
    gpu.run(plan, std::array{page.view()}, output.span(), /*stream=*/nullptr);
    output.download(pixel_values);
  } else {
    tilefeed::run_cpu(plan, std::array{page.view()}, pixel_values);
  }
  std::cout << plan.images()[0].tiles << " tiles on the " << (on_gpu ? "GPU" : "CPU") << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
