// Lets clang-tidy read CUDA source as C++, since it cannot read the toolkit's headers as CUDA.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <math.h>  // NOLINT(modernize-deprecated-headers): device code uses its global overloads

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): these are CUDA's names
#undef __shared__
#define __shared__
#undef __launch_bounds__
#define __launch_bounds__(...)
#undef __grid_constant__
#define __grid_constant__

extern const uint3 threadIdx;
extern const uint3 blockIdx;
extern const dim3 blockDim;
extern const dim3 gridDim;

int __popc(unsigned bits);
void __syncthreads();
int __syncthreads_or(int vote);
void __syncwarp(unsigned mask = ~0U);
unsigned __ballot_sync(unsigned mask, int vote);

template <class T>
T __shfl_sync(unsigned mask, T value, int source);

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int distance);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
