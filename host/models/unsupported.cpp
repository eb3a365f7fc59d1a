#include "models/unsupported.hpp"

namespace tilefeed::detail {

std::span<const UnsupportedClasses> unsupported_classes() {
  // Never destroyed, since other threads may outlive `main`.
  static const auto* const all = new std::vector<UnsupportedClasses>{
      {{"DepthPro", "Kosmos2_5", "Molmo2", "NemotronH_Omni_Reasoning_V3", "Owlv2", "PPDocLayoutV4", "PPOCRV5ServerDet",
        "PPOCRV5ServerRec", "Phi4Multimodal", "Pix2Struct", "RfDetr", "UVDoc", "ZoeDepth"},
       "it resizes floats, and tilefeed resizes only bytes"},
      {{"EfficientLoFTR", "LightGlue", "SuperGlue"}, "it takes pairs of images"},
      {{"SLANeXt"}, "its resize rounds once for both axes, and tilefeed rounds after each"},
      {{"ImageGPT"}, "it gives the ids of colour clusters, not pixels"},
      {{"VitMatte"}, "it needs a trimap with each image"},
      {{"VitPose"}, "it needs boxes with each image"},
      {{"Emu3", "VideoLlava", "Vivit"}, "it has an older interface, for which tilefeed has no stand-in"},
  };
  return *all;
}

}  // namespace tilefeed::detail
