// Clips on every back end, against what make_video_goldens.py recorded of the real video processors.
#include <fmt/format.h>
#include <openssl/sha.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "golden/backends.hpp"
#include "support/support.hpp"

namespace tilefeed::test {
namespace {

std::vector<std::uint8_t> hashed_frames(const Clip& clip) {
  std::vector<std::uint8_t> bytes(std::size_t{3} * clip.size.width * clip.size.height * clip.frames);
  for (std::uint32_t at = 0; at < bytes.size(); ++at) bytes[at] = at * at * 2654435761U >> 24;
  return bytes;
}

nlohmann::json shape_and_digest(const std::vector<std::int64_t>& shape, std::span<const std::byte> bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), hash.data());
  return {shape, fmt::format("{:02x}", fmt::join(hash, ""))};
}

class VideoGolden : public testing::TestWithParam<Backend> {};

TEST_P(VideoGolden, EveryOutputHasTheStockClassesBits) {
  if (const auto reason = GetParam().needs_gpu ? cuda_unavailable_reason() : std::nullopt) GTEST_SKIP() << *reason;
  const auto cases = nlohmann::json::parse(std::ifstream(TILEFEED_GOLDEN_DIR "/video.json"));
  ASSERT_FALSE(cases.empty());
  for (const nlohmann::json& golden : cases) {
    SCOPED_TRACE(golden["config"].dump());
    std::vector<Clip> clips;
    for (const nlohmann::json& clip : golden["clips"]) clips.push_back({{clip[0], clip[1]}, clip[2], clip[3]});
    const VideoRecipe recipe = VideoRecipe::from_json(VideoRecipe::from_json(golden["config"].dump()).settings());
    const auto [plan, infos] = make_video_plan(recipe, clips, {.padded = true});

    std::vector<std::vector<std::uint8_t>> pixels;
    std::vector<ImageView> frames;
    for (std::size_t i = 0; i < clips.size(); ++i) {
      EXPECT_EQ(infos[i].frames, golden["frames"][i].get<std::vector<int>>());
      const std::vector<std::uint8_t>& all = pixels.emplace_back(hashed_frames(clips[i]));
      for (const int frame : infos[i].frames)
        frames.push_back({&all[all.size() / clips[i].frames * frame], clips[i].size});
    }
    Bytes output(plan.output_bytes(), std::byte{0xff});
    GetParam().run(plan, frames, output);
    nlohmann::json outputs{{plan.tensors().front().name, shape_and_digest(plan.shape(), output)}};
    for (const SideOutput& side : plan.side_outputs()) {
      Bytes bytes(side.bytes());
      side.write(bytes);
      outputs[side.name] = shape_and_digest(side.shape, bytes);
    }
    EXPECT_EQ(outputs, golden["outputs"]);
  }
}

const auto kBackendsName = [](const auto& info) { return info.param.name; };
INSTANTIATE_TEST_SUITE_P(Host, VideoGolden, testing::ValuesIn(kHostBackends), kBackendsName);
INSTANTIATE_TEST_SUITE_P(Gpu, VideoGolden, testing::Values(kGpuBackend), kBackendsName);

}  // namespace
}  // namespace tilefeed::test
