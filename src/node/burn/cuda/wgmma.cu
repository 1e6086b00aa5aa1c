// The tensor kernel for Hopper. Two warpgroups each own 64 x 256 accumulators and issue wgmma from
// operands that never leave the SM. While one waits or folds its results, the other keeps the cores
// busy. A comes from registers: the card runs at its power limit, so every shared-memory read that
// is saved becomes clock speed.

#include "node/burn/cuda/rounds.cuh"

namespace assay::burn {
namespace {

constexpr int kAccumulators = 128;
constexpr int kGroupThreads = 128;
constexpr int kGroupRows = 64;
constexpr int kMostRegisters = 160;  // any more would leave no room on the SM for the sweeps
static_assert(kBlockThreads / kGroupThreads * kGroupRows == kTileRows);
static_assert(kAccumulators * kGroupThreads == kGroupRows * kWgmmaColumns);

// wgmma reads shared memory in core matrices of 8 rows by 16 bytes. Each 8 rows of a slice are two
// core matrices, one after the other.
constexpr int kCoreBytes = 128;
constexpr int kSliceBytesA = kTileRows * kSliceBytes;
constexpr int kSliceBytesB = kWgmmaColumns * kSliceBytes;

// Where the 16-byte piece `index` of the host's row-major layout belongs.
__device__ __forceinline__ int core_matrix_place(int index) {
  return (index & ~15) | (index & 1) << 3 | (index >> 1 & 7);
}

// A matrix descriptor with no swizzle: the address, then the strides along K and along the rows,
// all in units of 16 bytes.
__device__ __forceinline__ std::uint64_t descriptor(std::uint32_t shared_address) {
  return (shared_address >> 4) | std::uint64_t{kCoreBytes >> 4} << 16 |
         std::uint64_t{2 * kCoreBytes >> 4} << 32;
}

// clang-format off
#define ACC_4(i) "+r"(d[i]), "+r"(d[(i) + 1]), "+r"(d[(i) + 2]), "+r"(d[(i) + 3])
#define ACC_16(i) ACC_4(i), ACC_4((i) + 4), ACC_4((i) + 8), ACC_4((i) + 12)
#define ACC_64(i) ACC_16(i), ACC_16((i) + 16), ACC_16((i) + 32), ACC_16((i) + 48)
#define TEN(t) "%" t "0,%" t "1,%" t "2,%" t "3,%" t "4,%" t "5,%" t "6,%" t "7,%" t "8,%" t "9,"
#define ACC_NAMES "{" TEN("") TEN("1") TEN("2") TEN("3") TEN("4") TEN("5") TEN("6") TEN("7") \
    TEN("8") TEN("9") TEN("10") TEN("11") "%120,%121,%122,%123,%124,%125,%126,%127}"
#define WGMMA(shape_and_types, options)                                            \
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %133, 0;"                           \
               "wgmma.mma_async.sync.aligned." shape_and_types " " ACC_NAMES       \
               ", {%128,%129,%130,%131}, %132, p" options "; }"                    \
               : ACC_64(0), ACC_64(64)                                             \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "r"(accumulate))
// clang-format on

// d = a x b, plus d if `accumulate`.
template <TensorFormat Format>
__device__ __forceinline__ void multiply(std::uint32_t (&d)[kAccumulators],
                                         const std::uint32_t (&a)[4], std::uint64_t b,
                                         int accumulate) {
  if constexpr (Format == TensorFormat::bf16) WGMMA("m64n256k16.f32.bf16.bf16", ", 1, 1, 0");
  if constexpr (Format == TensorFormat::fp16) WGMMA("m64n256k16.f32.f16.f16", ", 1, 1, 0");
  if constexpr (Format == TensorFormat::tf32) WGMMA("m64n256k8.f32.tf32.tf32", ", 1, 1");
  if constexpr (Format == TensorFormat::fp8) WGMMA("m64n256k32.f32.e4m3.e4m3", ", 1, 1");
  if constexpr (Format == TensorFormat::int8) WGMMA("m64n256k32.s32.s8.s8", "");
}

// wgmma is asynchronous. The empty statement ties the accumulators to the wait, so that the
// compiler cannot read them before it.
__device__ __forceinline__ void wait_for_products(std::uint32_t (&d)[kAccumulators]) {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  asm volatile("" : ACC_64(0), ACC_64(64)::"memory");
}

template <TensorFormat Format>
__global__ void __maxnreg__(kMostRegisters) wgmma_burn(const ComputeArguments arguments) {
  extern __shared__ __align__(128) uint4 operands[];
  const auto* source = static_cast<const uint4*>(arguments.data);
  for (int i = threadIdx.x; i < kMaxOperandBytes / 16; i += kBlockThreads) {
    operands[core_matrix_place(i)] = source[i];
  }
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");

  // A warp's 16 rows of a slice are four core matrices, and a lane takes one word of each.
  const auto* a_words =
      reinterpret_cast<const std::uint32_t*>(operands) + threadIdx.x / 32 * 128 + threadIdx.x % 32;
  const auto b_address =
      static_cast<std::uint32_t>(__cvta_generic_to_shared(operands)) + kOperandBytesA;

  const auto load_a = [&](std::uint32_t slice) {
    const std::uint32_t* words = a_words + slice * (kSliceBytesA / 4);
    return uint4{words[0], words[64], words[32], words[96]};
  };

  // A is loaded a slice ahead. Beside a memory sweep, a load can wait a long time for its turn.
  __syncthreads();
  uint4 next = load_a(0);
  std::uint32_t d[kAccumulators] = {};
  run_rounds(arguments, [&](std::uint32_t zero, Tamper tamper) {
#pragma unroll 1
    for (int i = 0; i < kSlices; ++i) {
      const std::uint32_t a[4] = {next.x, next.y, next.z, next.w};
      next = load_a((i + 1 + zero) % kSlices);
      asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
      for (int j = 0; j < kSlices; ++j) {
        multiply<Format>(d, a, descriptor(b_address + j * kSliceBytesB), j > 0 || i > 0 ? 1 : 0);
      }
      wait_for_products(d);
    }

    std::uint32_t digest = threadIdx.x;
#pragma unroll
    for (int i = 0; i < kAccumulators; ++i) {
      const std::uint32_t word = Format == TensorFormat::int8 ? d[i] : canonical(d[i]);
      digest = fold(digest, i == 0 ? tamper(word) : word);
    }
    return digest;
  });
}

}  // namespace

Kernel wgmma_kernel(TensorFormat format) {
  using enum TensorFormat;
  switch (format) {
    case bf16: return reinterpret_cast<Kernel>(wgmma_burn<bf16>);
    case fp16: return reinterpret_cast<Kernel>(wgmma_burn<fp16>);
    case tf32: return reinterpret_cast<Kernel>(wgmma_burn<tf32>);
    case fp8: return reinterpret_cast<Kernel>(wgmma_burn<fp8>);
    case int8: return reinterpret_cast<Kernel>(wgmma_burn<int8>);
    case fp64: break;
  }
  return nullptr;
}

}  // namespace assay::burn
