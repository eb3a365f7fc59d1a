// `preview`, and `compare --against`.
#include <algorithm>
#include <random>

#include "cli/tool.hpp"
#include "tilefeed/decode.hpp"

namespace tilefeed::test {
namespace {

using Rgb = std::array<std::uint8_t, 3>;

Rgb rgb_at(const DecodedImage& image, int x, int y) {
  const std::uint8_t* pixel = &image.pixels.at(3 * (static_cast<std::size_t>(y) * image.size.width + x));
  return {pixel[0], pixel[1], pixel[2]};
}

/// A 64x32 image, which this model cuts into two tiles without resizing it.
class Pictures : public testing::Test {
 protected:
  Pictures() {
    std::string pixels(std::size_t{64} * 32 * 3, 0);
    std::ranges::generate(pixels, std::minstd_rand(5));
    write_file(source, "P6 64 32 255\n" + pixels);
  }

  Outcome run(const std::string& command, std::vector<std::string> flags) const {
    flags.insert(flags.begin(),
                 {command, source, "--set", "size.longest_edge=64", "--set", "max_image_size.longest_edge=32"});
    return run_tool(flags);
  }

  std::string tensor_file(const std::string& name, const std::string& dtype = "f32") const {
    EXPECT_EQ(run("preprocess", {"-o", folder / name, "--dtype", dtype, "--device", "cpu"}).status, 0);
    return folder / name;
  }

  /// A .npy file as NumPy writes it, but for the padding.
  std::string npy_file(const std::string& header, const std::string& data) const {
    write_file(folder / "theirs.npy", std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size() + 1) +
                                          '\0' + header + '\n' + data);
    return folder / "theirs.npy";
  }

  std::string our_values() const {
    const std::string file = read_file(tensor_file("ours.safetensors"));
    return file.substr(file.size() - kBytes);
  }

  static constexpr std::size_t kBytes = std::size_t{3} * 3 * 32 * 32 * 4;
  TemporaryFolder folder;
  std::string source = folder / "page.ppm";
  std::string sheet = folder / "sheet.png";
};

TEST_F(Pictures, APreviewShowsTheSourceInTilesInEveryLayout) {
  const DecodedImage page = decode_image(source);
  for (const auto& [layout, dtype] : {std::pair{"chw", "f32"}, {"patches", "f16"}, {"patches", "u8"}}) {
    ASSERT_EQ(run("preview", {"-o", sheet, "--layout", layout, "--dtype", dtype}).status, 0);
    const DecodedImage drawn = decode_image(sheet);
    ASSERT_EQ(drawn.size, (Size{(8 + 32 + 8 + 32 + 8) + 32 + (8 + 32 + 8), 8 + 32 + 8}));
    for (int i = 0; i < 64 * 32; ++i) {
      const int x = i % 64;
      ASSERT_EQ(rgb_at(drawn, x + 8 + x / 32 * 8, i / 64 + 8), rgb_at(page, x, i / 64)) << layout << ' ' << i;
    }
  }
}

TEST_F(Pictures, APreviewUndoesQwensMergedPatches) {
  const Outcome outcome = run_tool({"preview", source, "-o", sheet, "--model", "qwen3-vl", "--set", "min_pixels=1024"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const DecodedImage page = decode_image(source);
  const DecodedImage drawn = decode_image(sheet);
  for (int i = 0; i < 64 * 32; ++i) ASSERT_EQ(rgb_at(drawn, i % 64 + 8, i / 64 + 8), rgb_at(page, i % 64, i / 64));
}

TEST_F(Pictures, APictureNeverReplacesItsSource) {
  const std::string png = read_file(sample("rgb.png"));
  write_file(sheet, png);
  EXPECT_TRUE(failed(run_tool({"preview", sheet, "-o", sheet}), "would replace its source"));
  EXPECT_EQ(read_file(sheet), png);
  EXPECT_TRUE(failed(run("preview", {"-o", folder / "sheet.jpg"}), "must end in .png"));
}

TEST_F(Pictures, AnEqualTensorPassesInItsOwnTypeAndShape) {
  EXPECT_EQ(run("compare", {"--against", tensor_file("a.npy", "f16")}).status, 0);
  EXPECT_EQ(run("compare", {"--against", tensor_file("a.safetensors", "bf16")}).status, 0);
  const std::string values = our_values();
  const std::string batch = npy_file("{'descr': '<f4', 'fortran_order': False, 'shape': (1, 3, 3, 32, 32), }", values);
  EXPECT_EQ(run("compare", {"--against", batch}).out, batch + ": all bits are equal\n");

  std::string columns;
  for (std::size_t i = 0; i < kBytes / 4; ++i) {
    columns += values.substr(4 * (((i % 3 * 3 + i / 3 % 3) * 32 + i / 9 % 32) * 32 + i / 288), 4);
  }
  const std::string fortran = npy_file("{'descr': '<f4', 'fortran_order': True, 'shape': (3, 3, 32, 32), }", columns);
  EXPECT_EQ(run("compare", {"--against", fortran}).status, 0);
}

TEST_F(Pictures, DifferencesAreCountedAndDrawnWhereTheyAre) {
  std::string values = our_values();
  const auto at = [&](std::size_t tile, std::size_t y, std::size_t x) {
    return &values[4 * ((tile * 96 + y) * 32 + x)];
  };
  *at(0, 2, 3) ^= 1;
  at(1, 4, 5)[3] ^= '\x80';  // The sign.
  const std::string theirs = npy_file("{'descr': '<f4', 'fortran_order': False, 'shape': (3, 3, 32, 32), }", values);
  const Outcome outcome = run("compare", {"--against", theirs, "--draw", sheet});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, testing::ContainsRegex("2 values differ.*tile 0, channel 0, y 2, x 3"));
  const DecodedImage drawn = decode_image(sheet);
  EXPECT_EQ(rgb_at(drawn, 8 + 3, 8 + 2), (Rgb{255, 210, 0}));
  EXPECT_EQ(rgb_at(drawn, 48 + 5, 8 + 4), (Rgb{220, 0, 0}));
  EXPECT_THAT(rgb_at(drawn, 8, 8), testing::Each(rgb_at(drawn, 8, 8)[0]));
}

TEST_F(Pictures, AnUnfitTensorIsRefusedWithTheCause) {
  const auto against = [&](const std::string& path) { return run("compare", {"--against", path}); };
  const auto header = [](const std::string& type, const std::string& shape) {
    return "{'descr': '" + type + "', 'fortran_order': False, 'shape': " + shape + ", }";
  };
  EXPECT_TRUE(
      failed(against(npy_file(header("<f4", "(3, 32, 32, 3)"), "")), "[3, 32, 32, 3], but ours is [3, 3, 32, 32]"));
  EXPECT_TRUE(failed(against(npy_file(header("<f4", "(99999999999999,)"), "")), "its shape is [99999999999999]"));
  EXPECT_TRUE(failed(against(npy_file(header("<f4", "(3, 3, 32, 32)"), "short")), "theirs.npy: it is truncated"));
  EXPECT_TRUE(failed(against(npy_file(header("<f8", "(3, 3, 32, 32)"), "")), "its type is <f8"));
  EXPECT_TRUE(failed(against(npy_file("{'descr'", "")), "header is damaged"));
  EXPECT_TRUE(failed(against(source), "page.ppm: it is not a .npy or .safetensors file"));
  EXPECT_TRUE(failed(against(folder / "absent.npy"), "absent.npy: No such file"));
}

}  // namespace
}  // namespace tilefeed::test
