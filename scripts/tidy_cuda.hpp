// Declares the CUDA built-ins that the kernels use, for clang-tidy alone. Nothing is built with it.
#pragma once
#pragma clang system_header

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

#include <cmath>
#include <cstring>
#include <type_traits>

#define __CUDACC__

struct uint2 {
  unsigned x, y;
};
struct uint4 {
  unsigned x, y, z, w;
};
struct ulonglong2 {
  unsigned long long x, y;
};
extern const __device__ uint4 threadIdx, blockIdx, blockDim, gridDim;

__device__ void __syncthreads();
__device__ int __syncthreads_or(int);
__device__ void __threadfence();
__device__ void __nanosleep(unsigned);
__device__ unsigned __shfl_sync(unsigned, unsigned, int);
__device__ unsigned long __cvta_generic_to_shared(const void*);
__device__ unsigned __float_as_uint(float);
__device__ float __uint_as_float(unsigned);
__device__ float __fadd_rn(float, float);
__device__ double __dadd_rn(double, double);
__device__ double __hiloint2double(unsigned, unsigned);
__device__ int __double2hiint(double);
__device__ int __double2loint(double);
__device__ float fmaf(float, float, float);
__device__ double fma(double, double, double);
__device__ float fabsf(float);
__device__ float sqrtf(float);
template <class T>
__device__ T __ldcg(const T*);
template <class T>
__device__ T __ldcs(const T*);
template <class T>
__device__ T atomicAdd(T*, std::type_identity_t<T>);
__device__ unsigned atomicXor(unsigned*, unsigned);
__device__ unsigned atomicMax(unsigned*, unsigned);
__device__ unsigned atomicExch(unsigned*, unsigned);
__device__ unsigned atomicCAS(unsigned*, unsigned, unsigned);
__device__ unsigned min(unsigned a, unsigned b);
