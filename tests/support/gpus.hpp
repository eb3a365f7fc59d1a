// Real GPUs, from their data sheets, for the tests of the schedule.
#pragma once

#include "cuda/schedule/machine.hpp"

namespace tilefeed::test {

inline constexpr int kBlockOverhead = 3 << 10;
inline constexpr detail::DeviceFacts kH100{90, 132, 1'755'000, 2'619'000, 5120, 228 << 10, kBlockOverhead};
inline constexpr detail::DeviceFacts kA100{80, 108, 1'410'000, 1'215'000, 5120, 164 << 10, kBlockOverhead};
inline constexpr detail::DeviceFacts kL4{89, 58, 2'040'000, 6'251'000, 192, 100 << 10, kBlockOverhead};
inline constexpr detail::DeviceFacts kRtx4090{89, 128, 2'520'000, 10'501'000, 384, 100 << 10, kBlockOverhead};

}  // namespace tilefeed::test
