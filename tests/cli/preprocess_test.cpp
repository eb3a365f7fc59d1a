#include "cli/tensors.hpp"

namespace tilefeed::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Preprocess : public testing::Test {
 protected:
  TemporaryFolder folder;
  std::string out = folder / "out.safetensors";
  std::string page = sample("rgb.png");
};

TEST_F(Preprocess, WritesABatchAndItsSideOutputs) {
  const std::vector files{sample("gray.png"), sample("exif-6.jpg")};
  const Outcome outcome = run_tool({"preprocess", files[0], files[1], "-o", out});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const Safetensors tensors(out);
  EXPECT_EQ(tensors.type("pixel_values"), "F32[10,3,512,512]");
  EXPECT_TRUE(holds(tensors.values<std::byte>("pixel_values"), files, {}, DType::f32));
  EXPECT_EQ(tensors.type("rows"), "I64[2]");
  EXPECT_THAT(tensors.values<std::int64_t>("rows"), ElementsAre(1, 4));
  EXPECT_THAT(tensors.values<std::int64_t>("cols"), ElementsAre(4, 1));
  EXPECT_THAT(tensors.values<std::int64_t>("tile_offsets"), ElementsAre(0, 5));
  EXPECT_THAT(folder.names(), ElementsAre("out.safetensors"));

  const std::optional<std::string> no_gpu = cuda_unavailable_reason();
  EXPECT_THAT(outcome.out, HasSubstr(no_gpu ? "on cpu" : "on cuda"));
  EXPECT_EQ(outcome.err, no_gpu ? "tilefeed: using the CPU: " + *no_gpu + "\n" : "");
}

TEST_F(Preprocess, PadsSamplesAndWritesTheirMask) {
  const std::vector files{page, sample("gray.png")};
  const Outcome outcome =
      run_tool({"preprocess", "--padded", "--samples", "0,2", files[0], files[1], "--no-split", "-o", out});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const Safetensors tensors(out);
  EXPECT_EQ(tensors.type("pixel_values"), "F32[2,2,3,512,512]");
  EXPECT_TRUE(holds(tensors.values<std::byte>("pixel_values"), files, Recipe::smolvlm({.split = false}),
                    {.padded = true, .images_per_sample = {0, 2}}));
  EXPECT_EQ(tensors.type("pixel_attention_mask"), "I64[2,2,512,512]");
  constexpr std::size_t kSample = std::size_t{2} * 512 * 512;
  std::vector<std::int64_t> mask(kSample, 0);
  mask.resize(2 * kSample, 1);
  EXPECT_TRUE(tensors.values<std::int64_t>("pixel_attention_mask") == mask);

  EXPECT_TRUE(failed(run_tool({"preprocess", page, "--padded", "--samples", "1,1", "-o", out}), "hold 2 images"));
  EXPECT_TRUE(failed(run_tool({"preprocess", page, "--samples", "1", "-o", out}), "--padded", 2));
}

TEST_F(Preprocess, WritesEachSideOutputInItsOwnType) {
  ASSERT_EQ(run_tool({"preprocess", page, "--model", "siglip2-naflex", "--padded", "-o", out}).status, 0);
  const Safetensors tensors(out);
  EXPECT_EQ(tensors.type("pixel_attention_mask"), "I32[1,256]");
  const std::vector<std::int64_t> grid = tensors.values<std::int64_t>("spatial_shapes");
  std::vector<std::int32_t> mask(grid.at(0) * grid.at(1), 1);
  mask.resize(256);
  EXPECT_EQ(tensors.values<std::int32_t>("pixel_attention_mask"), mask);
  EXPECT_TRUE(holds(tensors.values<std::byte>("pixel_values"), {page}, Recipe::from_config("siglip2-naflex"),
                    {.padded = true}));
}

TEST_F(Preprocess, TakesEachFlag) {
  const std::string tall = sample("exif-6.png");
  const Outcome outcome = run_tool({"preprocess", tall, "--model", "smolvlm", "--device", "reference", "--dtype",
                                    "bf16", "--no-split", "--match", "pillow12", "-o", out});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("on reference"));
  const Safetensors tensors(out);
  EXPECT_EQ(tensors.type("pixel_values"), "BF16[1,3,512,512]");
  const Bytes pixels = tensors.values<std::byte>("pixel_values");
  EXPECT_TRUE(holds(pixels, {tall}, {.split = false, .match = Match::pillow12}, DType::bf16));
  EXPECT_FALSE(holds(pixels, {tall}, {.split = false, .match = Match::pillow13}, DType::bf16));
}

TEST_F(Preprocess, WritesBytesAsPatchRows) {
  const Outcome outcome = run_tool({"preprocess", page, "--device", "cpu", "--no-split", "--dtype", "u8", "--layout",
                                    "patches", "--patch", "32", "-o", out});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const Safetensors tensors(out);
  EXPECT_EQ(tensors.type("pixel_values"), "U8[1,256,3072]");
  EXPECT_TRUE(holds(tensors.values<std::byte>("pixel_values"), {page},
                    Recipe::smolvlm({.split = false, .patch_size = 32}), {DType::u8, Layout::patches}));
}

TEST_F(Preprocess, WritesTheSquareRecipe) {
  const std::vector files{page, sample("gray.png")};
  std::vector<std::string> arguments{"preprocess", files[0],  files[1], "--model", "square", "--size",
                                     "42",         "--patch", "14",     "-o",      out};
  ASSERT_EQ(run_tool(arguments).status, 0);
  const Safetensors tensors(out);
  EXPECT_EQ(tensors.type("pixel_values"), "F32[2,9,588]");
  EXPECT_TRUE(
      holds(tensors.values<std::byte>("pixel_values"), files, Recipe::square({.size = 42, .patch_size = 14}), {}));

  arguments.insert(arguments.end(), {"--layout", "chw"});
  ASSERT_EQ(run_tool(arguments).status, 0);
  EXPECT_EQ(Safetensors(out).type("pixel_values"), "F32[2,3,42,42]");
}

TEST_F(Preprocess, RefusesASizeOrPatchThatCannotApply) {
  EXPECT_TRUE(failed(run_tool({"preprocess", page, "--model", "square", "--size", "100", "-o", out}),
                     "the patch size 16 does not divide the tile of 100x100"));
  EXPECT_TRUE(
      failed(run_tool({"preprocess", page, "--model", "square", "--patch", "0", "-o", out}), "patch_size is 0"));
  EXPECT_TRUE(failed(run_tool({"preprocess", page, "--layout", "patches", "--patch", "14", "-o", out}),
                     "the patch size 14 does not divide"));
  EXPECT_TRUE(failed(run_tool({"preprocess", page, "--size", "384", "-o", out}), "--size is for --model square"));
  EXPECT_THAT(folder.names(), IsEmpty());
}

TEST_F(Preprocess, WritesNpyFromAPipe) {
  const Outcome outcome =
      run_tool({"preprocess", "/dev/stdin", "--device", "cpu", "--dtype", "f16", "--no-split", "-o", folder / "a.npy"},
               "cat \"" + page + R"(" | "$@")");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.err, "");
  const std::string file = read_file(folder / "a.npy");
  EXPECT_THAT(file.substr(0, 128), HasSubstr("{'descr': '<f2', 'fortran_order': False, 'shape': (1, 3, 512, 512), }"));
  const auto pixels = std::as_bytes(std::span(file)).subspan(128);
  EXPECT_TRUE(holds({pixels.begin(), pixels.end()}, {page}, {.split = false}, DType::f16));
}

TEST_F(Preprocess, RefusesWithTheCauseAndWritesNothing) {
  EXPECT_TRUE(failed(run_tool({"preprocess", page, "absent.png", "-o", out}), "absent.png: No such file"));
  EXPECT_TRUE(failed(run_tool({"preprocess", "/dev/null", "-o", out}), "/dev/null: the file is empty"));
  EXPECT_TRUE(failed(run_tool({"preprocess", page, "--model", "clap", "-o", out}), "unknown model \"clap\""));
  EXPECT_TRUE(failed(run_tool({"preprocess", page, "-o", folder / "a.pt"}), "must end in .safetensors or .npy"));
  EXPECT_TRUE(failed(run_tool({"preprocess", page, "--dtype", "bf16", "-o", folder / "a.npy"}), "cannot hold bf16"));
  EXPECT_TRUE(failed(run_tool({"preprocess", page, "-o", folder / "absent/a.npy"}), "absent/a.npy: No such file"));
  EXPECT_TRUE(failed(run_tool({"preprocess", page, "--dtype", "f64", "-o", out}), "f64", 2));
  EXPECT_TRUE(failed(run_tool({"preprocess", page}), "--output is required", 2));
  EXPECT_THAT(folder.names(), IsEmpty());
}

TEST_F(Preprocess, CudaRunsOrSaysWhyNot) {
  EXPECT_TRUE(failed(run_tool({"preprocess", page, "--device", "cuda:99", "-o", out}), *cuda_unavailable_reason(99)));
  EXPECT_TRUE(failed(run_tool({"compare", page, "--device", "cuda:99"}), *cuda_unavailable_reason(99)));
  for (const char* device : {"cuda:", "cuda:-1", "cuda:1x", "gpu"}) {
    EXPECT_TRUE(failed(run_tool({"preprocess", page, "--device", device, "-o", out}), "cuda:N", 2));
  }
  const Outcome outcome = run_tool({"preprocess", page, "--device", "cuda:0", "--no-split", "-o", out});
  if (const std::optional<std::string> reason = cuda_unavailable_reason()) {
    EXPECT_TRUE(failed(outcome, "cannot use --device cuda: " + *reason));
    EXPECT_THAT(folder.names(), IsEmpty());
  } else {
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_TRUE(holds(Safetensors(out).values<std::byte>("pixel_values"), {page}, {.split = false}, DType::f32));
  }
}

TEST_F(Preprocess, AFailureMidwayLeavesTheEarlierOutput) {
  write_file(out, "earlier");
  write_file(folder / "cut.png", read_file(page).substr(0, 500));
  EXPECT_TRUE(failed(run_tool({"preprocess", page, folder / "cut.png", "--no-split", "--device", "cpu", "-o", out}),
                     "cut.png: the PNG is truncated"));
  EXPECT_TRUE(failed(run_tool({"preprocess", page, "--no-split", "--device", "cpu", "-o", out}, "ulimit -f 64; \"$@\""),
                     "cannot write " + out));
  EXPECT_EQ(read_file(out), "earlier");
  EXPECT_THAT(folder.names(), ElementsAre("cut.png", "out.safetensors"));
}

}  // namespace
}  // namespace tilefeed::test
