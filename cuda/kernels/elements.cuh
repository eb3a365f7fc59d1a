// Vectors of resized bytes, and the output elements that they become.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <type_traits>

#include "cuda/kernels/encoding.hpp"
#include "cuda/kernels/primitives.cuh"

namespace tilefeed::detail {

template <int kBytes>
using Word = std::conditional_t<
    kBytes == 16, uint4,
    std::conditional_t<
        kBytes == 8, uint2,
        std::conditional_t<kBytes == 4, std::uint32_t, std::conditional_t<kBytes == 2, std::uint16_t, std::uint8_t>>>>;

template <DType kDType, int kCount>
using Elements = Word<kCount * element_bytes(kDType)>;

template <DType kDType>
__device__ __forceinline__ std::uint32_t round_pair(float low, float high) {
  const auto bits = [](const auto& pair) { return reinterpret_cast<const std::uint32_t&>(pair); };
  return kDType == DType::f16 ? bits(__floats2half2_rn(low, high)) : bits(__floats2bfloat162_rn(low, high));
}

/// Byte i is of the channel `channel_of(i)`.
template <DType kDType, Formula kFormula, int kCount, class ChannelOf>
__device__ __forceinline__ Elements<kDType, kCount> encode_each(Word<kCount> bytes, const Encoding& encoding,
                                                                ChannelOf channel_of) {
  if constexpr (kDType == DType::u8) {
    return bytes;
  } else {
    const auto word_with = [&](int i) -> std::uint32_t {
      if constexpr (kCount == 8) {
        return i < 4 ? bytes.x : bytes.y;
      } else {
        return bytes;
      }
    };
    // A selector moves byte `i % 4` to its place. Each of its 4s picks a zero for one of the other bytes.
    const auto value = [&](int i) {
      return evaluate<kFormula>(__byte_perm(word_with(i), 0, 0x4044 | (i % 4) << 8), encoding, channel_of(i));
    };
    const auto entry = [&](int i) {
      return load_global(encoding.table + 256 * channel_of(i) + __byte_perm(word_with(i), 0, 0x4440 | i % 4));
    };
    const auto word = [&](int i) {
      if constexpr (kFormula == Formula::table) {
        return kDType == DType::f32 || kCount == 1 ? entry(i) : entry(2 * i) | entry(2 * i + 1) << 16;
      } else if constexpr (kDType == DType::f32) {
        return __float_as_uint(value(i));
      } else {
        return round_pair<kDType>(value(2 * i), kCount == 1 ? 0.0F : value(2 * i + 1));
      }
    };
    constexpr int kBytes = sizeof(Elements<kDType, kCount>);
    if constexpr (kBytes == 16) {
      return {word(0), word(1), word(2), word(3)};
    } else if constexpr (kBytes == 8) {
      return {word(0), word(1)};
    } else {
      return static_cast<Elements<kDType, kCount>>(word(0));
    }
  }
}

template <DType kDType, Formula kFormula, int kCount>
__device__ __forceinline__ Elements<kDType, kCount> encode(Word<kCount> bytes, const Encoding& encoding, int channel) {
  return encode_each<kDType, kFormula, kCount>(bytes, encoding, [channel](int) { return channel; });
}

/// One byte's element under any formula, slowly.
template <DType kDType>
__device__ std::uint32_t encoded_as(std::uint8_t component, const Encoding& encoding, int channel) {
  return encoding.formula == Formula::table ? encode<kDType, Formula::table, 1>(component, encoding, channel)
                                            : encode<kDType, Formula::definition, 1>(component, encoding, channel);
}

/// A vector in which every element has the bits `element`.
template <DType kDType, int kCount>
__device__ __forceinline__ Elements<kDType, kCount> repeated(std::uint32_t element) {
  const std::uint32_t word = element * (kDType == DType::f32 ? 1 : kDType == DType::u8 ? 0x01010101 : 0x10001);
  constexpr int kBytes = sizeof(Elements<kDType, kCount>);
  if constexpr (kBytes == 16) {
    return {word, word, word, word};
  } else if constexpr (kBytes == 8) {
    return {word, word};
  } else {
    return static_cast<Elements<kDType, kCount>>(word);
  }
}

}  // namespace tilefeed::detail
