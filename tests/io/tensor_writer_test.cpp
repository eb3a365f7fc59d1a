#include "io/tensor_writer.hpp"

#include "io/files.hpp"
#include "support/support.hpp"

namespace tilefeed::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

class TensorWriter : public testing::Test {
 protected:
  TemporaryFolder folder;
  std::string path = folder / "out.npy";
  Plan plan = make_plan(Recipe::smolvlm({.tile_size = 2, .split = false}), std::array{Size{3, 3}}, {DType::u8});
  std::string pixels = "abcdefghijkl";
  std::span<const std::byte> bytes = std::as_bytes(std::span(pixels));
};

TEST_F(TensorWriter, WritesWhatNumpySaves) {
  io::TensorWriter writer({path, plan, "{}"});
  writer.write(0, 5, bytes.subspan(5));
  writer.write(0, 0, bytes.first(5));
  EXPECT_FALSE(fs::exists(path));
  writer.commit();

  std::string expected("\x93NUMPY\x01\x00v\x00", 10);
  expected += "{'descr': '|u1', 'fortran_order': False, 'shape': (1, 3, 2, 2), }";
  expected.resize(127, ' ');
  EXPECT_EQ(read_file(path), expected + "\n" + pixels);
  EXPECT_EQ(read_file(path + ".json"), "{}\n");
  EXPECT_THAT(folder.names(), ElementsAre("out.npy", "out.npy.json"));
}

TEST_F(TensorWriter, WritesOneDimensionAsATuple) {
  const Plan ragged = make_plan(Recipe::from_config("pixtral"), std::array{Size{16, 16}, Size{32, 16}}, {DType::u8});
  io::TensorWriter writer({path, ragged, "{}"});
  writer.write(0, 0, Bytes(ragged.output_bytes()));
  writer.commit();
  EXPECT_THAT(read_file(path), testing::HasSubstr("'shape': (2304,), }"));
}

TEST_F(TensorWriter, AnIncompleteTensorLeavesTheEarlierFile) {
  write_file(path, "earlier");
  {
    io::TensorWriter writer({path, plan, "{}"});
    writer.write(0, 0, bytes.first(11));
    EXPECT_THROW(writer.commit(), std::logic_error);
  }
  EXPECT_EQ(read_file(path), "earlier");
  EXPECT_THAT(folder.names(), ElementsAre("out.npy"));
}

TEST_F(TensorWriter, ReplacingAFileKeepsItsLinkAndPermissions) {
  constexpr fs::perms kPrivate = fs::perms::owner_read | fs::perms::owner_write;
  write_file(folder / "real", "earlier");
  fs::permissions(folder / "real", kPrivate);
  fs::create_symlink("real", path);
  io::TensorWriter writer({path, plan, "{}"});
  writer.write(0, 0, bytes);
  writer.commit();
  EXPECT_TRUE(fs::is_symlink(path));
  EXPECT_THAT(read_file(folder / "real"), testing::EndsWith(pixels));
  EXPECT_EQ(fs::status(path).permissions(), kPrivate);
}

}  // namespace
}  // namespace tilefeed::test
