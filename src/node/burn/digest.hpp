#pragma once

// Hashing that the kernels and the host's reference answers share.

#include <cstdint>

#ifdef __CUDACC__
#define ASSAY_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define ASSAY_HOST_DEVICE inline
#endif

#ifdef __CUDA_ARCH__
#define ASSAY_UNROLL _Pragma("unroll")
#define ASSAY_KEEP_LOOP _Pragma("unroll 1")
#else
#define ASSAY_UNROLL
#define ASSAY_KEEP_LOOP
#endif

namespace assay::burn {

// Every compute kernel runs one block of this many threads on each SM.
inline constexpr std::uint32_t kBlockThreads = 256;

ASSAY_HOST_DEVICE std::uint32_t rotate_left(std::uint32_t bits, int by) {
  return bits << by | bits >> (32 - by);
}

// Adds a result word to a digest. The step is one-to-one in each argument, so a single wrong word
// always changes the digest. The rotation keeps two wrong sign bits from cancelling.
ASSAY_HOST_DEVICE std::uint32_t fold(std::uint32_t digest, std::uint32_t word) {
  return rotate_left((digest ^ word) * 0x9E3779B1U, 13);
}

// Random-looking bits for each (seed, index).
ASSAY_HOST_DEVICE std::uint32_t scramble(std::uint32_t seed, std::uint32_t index) {
  std::uint32_t bits = seed + index * 0x9E3779B1U;
  bits = (bits ^ bits >> 16) * 0x85EBCA6BU;
  bits = (bits ^ bits >> 13) * 0xC2B2AE35U;
  return bits ^ bits >> 16;
}

// What a drill does to one result word. By default, nothing.
struct Tamper {
  std::uint32_t keep = ~0U;
  std::uint32_t flip = 0;
  ASSAY_HOST_DEVICE std::uint32_t operator()(std::uint32_t word) const {
    return (word & keep) ^ flip;
  }
};

}  // namespace assay::burn
#include <cstdio>
