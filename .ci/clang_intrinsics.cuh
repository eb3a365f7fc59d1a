// The CUDA intrinsics that the kernels use and clang's headers lack, declared so that clang-tidy can parse them.
#pragma once

template <class T>
__device__ T __ldca(const T* from);
template <class T>
__device__ void __stcs(T* to, T value);
template <class T>
__device__ void __stwb(T* to, T value);
