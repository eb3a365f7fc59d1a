#include "models/unsupported.hpp"

namespace tilefeed::detail {

std::span<const UnsupportedClasses> unsupported_classes() {
  // Never destroyed, since other threads may outlive `main`.
  static const auto* const all = new std::vector<UnsupportedClasses>{
      {{"EfficientLoFTR", "LightGlue", "SuperGlue"}, "it takes pairs of images"},
      {{"ImageGPT"}, "it gives the ids of colour clusters, not pixels"},
      {{"VitMatte"}, "it needs a trimap with each image"},
      {{"VitPose"}, "it needs boxes with each image"},
  };
  return *all;
}

}  // namespace tilefeed::detail
