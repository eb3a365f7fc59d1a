// Configs as they are saved. What each family then does with its settings is in tests/golden.
#include "io/files.hpp"
#include "support/support.hpp"

namespace tilefeed::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

ImageInfo info(const Recipe& recipe, Size size = {640, 480}) { return make_plan(recipe, std::array{size}).images()[0]; }

Recipe vit(const std::string& settings) {
  return Recipe::from_json(R"({"image_processor_type": "ViTImageProcessor", )" + settings + "}");
}

class Folder : public testing::Test {
 protected:
  void save(const std::string& name, const std::string& text) { write_file(folder_ / name, text); }
  [[nodiscard]] std::string path(const std::string& name = "") const { return folder_ / name; }
  [[nodiscard]] auto loading(const std::string& name = "") const {
    return [model = path(name)] { return Recipe::from_config(model); };
  }

 private:
  TemporaryFolder folder_;
};

TEST(Config, TakesEveryNameOfAClass) {
  for (const std::string name :
       {R"("image_processor_type": "CLIPImageProcessor")", R"("image_processor_type": "CLIPImageProcessorFast")",
        R"("image_processor_type": "CLIPImageProcessorPil")", R"("feature_extractor_type": "CLIPFeatureExtractor")",
        R"("image_processor_type": "CLIPImageProcessor", "feature_extractor_type": "ViTFeatureExtractor")"}) {
    EXPECT_EQ(info(Recipe::from_json("{" + name + "}")).resized, (Size{298, 224})) << name;
  }
}

TEST(Config, TakesAByteOrderMarkUnknownKeysAndWholeFloats) {
  const Recipe recipe = Recipe::from_json(
      "\xEF\xBB\xBF{\r\n"
      R"("image_processor_type": "ViTImageProcessor", "notes": {"a": [null]}, "do_center_crop": null, "do_resize": 1,
         "size": {"height": 30.0, "width": 4e1, "shortest_edge": null}})");
  EXPECT_EQ(info(recipe).tile, (Size{40, 30}));
}

TEST(Config, ClipsSquareSizeIsTheClasssOwn) {
  const Recipe recipe =
      Recipe::from_json(R"({"image_processor_type": "CLIPImageProcessor", "use_square_size": true, "size": 336})");
  EXPECT_EQ(info(recipe).resized, (Size{224, 224}));
}

TEST(Config, NamesWhatItRefuses) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"("size": null)", "the config: size is null"},
      {R"("size": "224")", R"(size is "224")"},
      {R"("size": 224.5)", "size is 224.5"},
      {R"("size": {"height": 224})", R"(size is {"height":224})"},
      {R"("size": {"height": 0, "width": 3})", "from 1 to 16777216"},
      {R"("size": {"longest_edge": 224})", "it must give height and width, or shortest_edge"},
      {R"("resample": 6)", "resample is 6"},
      {R"("resample": "bicubic")", R"(resample is "bicubic")"},
      {R"("resample": null)", "resample is null"},
      {R"("do_resize": "false")", "it must be true or false"},
      {R"("image_mean": [0.5, 0.4])", "image_mean is [0.5,0.4]"},
      {R"("image_mean": 1e300)", "the config: the mean of channel 0"},
      {R"("image_std": [1, 0, 1])", "image_std is [1,0,1]"},
      {R"("rescale_factor": null)", "rescale_factor is null"},
      {R"("do_center_crop": true)", "crop_size is missing"},
      {R"("do_pad": true, "pad_size": -3)", "pad_size is -3"},
      {R"("size": 224,)", "not valid JSON in UTF-8: parse error at line 1"},
      {R"("notes": )" + std::string(100000, '[') + std::string(100000, ']'), "nested more than 64 deep"}};
  for (const auto& each : cases) EXPECT_THAT([&] { vit(each.first); }, refuses(each.second));
  EXPECT_THAT([] { Recipe::from_json("[]"); }, refuses("it holds a JSON array"));
}

TEST(Config, RefusesAnUnknownProcessor) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"image_processor_type": "NewImageProcessor"})", R"(image_processor_type is "NewImageProcessor")"},
      {R"({"image_processor_type": "VitPoseImageProcessorFast"})", "because it needs boxes"},
      {R"({"image_processor_type": "ViTMatteImageProcessor"})", "ViTMatte"},
      {R"({"auto_map": {"AutoImageProcessor": "own.ViTImageProcessor"}})", "own.ViTImageProcessor"},
      {R"({"image_processor_type": "GotOcr2ImageProcessor", "processor_class": "AyaVisionProcessor"})", "AyaVision"},
      {R"({"size": 224})", "image_processor_type is missing"}};
  for (const auto& each : cases) EXPECT_THAT([&] { Recipe::from_json(each.first); }, refuses(each.second));
}

TEST(Config, RefusesTilingThatCannotBeMet) {
  const auto with = [](const char* model, const char* overrides) {
    return [=] { info(Recipe::from_config(model, {.overrides = overrides})); };
  };
  EXPECT_THAT(with("internvl", R"({"max_patches": 1000000})"), refuses("from 1 to 1024"));
  EXPECT_THAT(with("internvl", R"({"min_patches": 13})"), refuses("min_patches is 13"));
  EXPECT_THAT(with("internvl", R"({"size": 16777216})"), refuses("have a side longer than"));
  EXPECT_THAT(with("clip", R"({"size": 16777216})"), refuses("it would be resized to 22369621x16777216"));
  EXPECT_THAT(with("gemma3", R"({"do_pan_and_scan": true, "do_resize": false})"), refuses("it needs do_resize"));
  const Recipe slivers = Recipe::from_config("gemma3", {.overrides = R"({"do_pan_and_scan": true,
      "pan_and_scan_min_crop_size": 2, "pan_and_scan_max_num_crops": 9})"});
  EXPECT_THAT([&] { info(slivers, {21, 2}); }, refuses("the last of its 9 crops of 3 pixels would be empty"));
}

TEST(Config, OverridesWinAndCanBeReadBack) {
  const Recipe recipe = Recipe::from_config("smolvlm", {.overrides = R"({"size.longest_edge": 1024})"});
  EXPECT_EQ(info(recipe).resized, (Size{1024, 1024}));
  EXPECT_THAT(recipe.settings(), HasSubstr(R"("size":{"longest_edge":1024})"));
  EXPECT_EQ(info(Recipe::from_json(recipe.settings())).tokens, 5 * 64);
}

TEST(Config, RefusesAnOverrideThatIsNoSetting) {
  for (const char* overrides : {R"({"max_pixels": 1})", R"({"sise.height": 1})", R"({"size.hieght": 1})",
                                R"({"max_image_size.longest": 256})", R"({"image_mean.0": 1})"}) {
    EXPECT_THAT([&] { Recipe::from_config("smolvlm", {.overrides = overrides}); }, refuses("the overrides: "))
        << overrides;
  }
}

TEST_F(Folder, TheModelTypeNamesTheClassAndTheTowerThePatch) {
  save("preprocessor_config.json", R"({"size": 224})");
  save("config.json", R"({"model_type": "vit", "patch_size": 32})");
  EXPECT_THAT(make_plan(loading()(), std::array{Size{9, 9}}, {.layout = Layout::patches}).shape(),
              ElementsAre(1, 49, 3 * 32 * 32));
  EXPECT_THAT(loading("preprocessor_config.json"),
              refuses("preprocessor_config.json: image_processor_type is missing"));
  save("config.json", R"({"model_type": "imagegpt"})");
  EXPECT_THAT(loading(), refuses(R"(/config.json: model_type is "imagegpt")"));
}

TEST_F(Folder, NestedSettingsWin) {
  save("preprocessor_config.json", R"({"image_processor_type": "ViTImageProcessor"})");
  save(
      "processor_config.json",
      R"({"image_seq_len": 10, "image_processor": {"image_processor_type": "SmolVLMImageProcessor", "size": [9, 9]}})");
  EXPECT_EQ(info(loading()()).tokens, 10);
  EXPECT_EQ(info(loading("processor_config.json")()).tokens, 10);
  EXPECT_EQ(info(loading("preprocessor_config.json")()).tile, (Size{224, 224}));
}

TEST_F(Folder, AnyFileMayNameTheProcessorThatTurnsTilingOn) {
  save("preprocessor_config.json",
       R"({"image_processor_type": "GotOcr2ImageProcessorFast", "crop_to_patches": false, "size": 448})");
  EXPECT_EQ(info(loading()()).tiles, 1);
  for (const char* name : {"processor_config.json", "tokenizer_config.json", "config.json"}) {
    save(name, R"({"processor_class": "InternVLProcessor"})");
    EXPECT_EQ(info(loading()()).tiles, 13) << name;
    save(name, "{}");
  }
  save("config.json", R"({"model_type": "internvl"})");
  EXPECT_EQ(info(loading()()).tiles, 13);
}

TEST_F(Folder, MistralSmallResizesToMergedPatches) {
  save("preprocessor_config.json",
       R"({"image_processor_type": "PixtralImageProcessorFast", "size": {"longest_edge": 1540}, "patch_size": 14})");
  save("processor_config.json",
       R"({"processor_class": "PixtralProcessor", "patch_size": 14, "spatial_merge_size": 2})");
  EXPECT_EQ(info(loading()(), {1080, 675}).resized, (Size{1092, 700}));
}

TEST_F(Folder, ErrorsNameTheFile) {
  EXPECT_THAT(loading(), refuses(path() + ": the folder has no preprocessor_config.json"));
  EXPECT_THAT(loading("absent"), refuses("it is no folder, file or preset; the presets are smolvlm"));
  save("processor_config.json", R"({"image_seq_len": 0})");
  EXPECT_THAT(loading(), refuses("processor_config.json: it has no image_processor"));
  save("preprocessor_config.json", R"({"image_processor_type": "Idefics3ImageProcessor"})");
  EXPECT_THAT(loading(), refuses("/processor_config.json: image_seq_len is 0"));
  save("config.json", "");
  EXPECT_THAT(loading(), refuses("/config.json: not valid JSON"));
  save("config.json", std::string((16 << 20) + 1, ' '));
  EXPECT_THAT(loading(), refuses("/config.json: it is larger than 16 MiB"));
  std::filesystem::remove(path("config.json"));
  std::filesystem::create_symlink("absent", path("config.json"));
  EXPECT_THAT(loading(), testing::ThrowsMessage<std::runtime_error>(HasSubstr("cannot read " + path("config.json"))));
}

}  // namespace
}  // namespace tilefeed::test
