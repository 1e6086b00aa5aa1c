// The tensor kernel for every chip from Turing on. Each warp keeps all slices of its 16 rows of A
// in registers, so one load of B from shared memory feeds 16 instructions.

#include "node/burn/cuda/rounds.cuh"

#ifdef __CUDA_ARCH__
#define CAPABILITY (__CUDA_ARCH__ / 10)
#else
#define CAPABILITY 0
#endif

namespace assay::burn {
namespace {

constexpr int kTilesAtOnce = 4;  // independent 16 x 8 accumulators, to cover the latency
constexpr int kTiles = kMmaColumns / 8;
static_assert(kBlockThreads / 32 * 16 == kTileRows && kTiles % kTilesAtOnce == 0);

// Four lanes share a row's 32 bytes of K. Which eight bytes a lane takes does not matter so long
// as A and B agree, so each takes eight in a row.
struct FragmentA {
  uint2 upper;  // of row lane / 4
  uint2 lower;  // eight rows down
};

template <TensorFormat Format>
using Accumulator = std::conditional_t<Format == TensorFormat::fp64, double, std::uint32_t>;

#define MMA_16_ROWS(shape, types)                                                          \
  asm volatile("mma.sync.aligned." shape ".row.col." types                                 \
               " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"                    \
               : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])                            \
               : "r"(a.upper.x), "r"(a.lower.x), "r"(a.upper.y), "r"(a.lower.y), "r"(b.x), \
                 "r"(b.y))

// Turing has only shapes of half the depth.
[[maybe_unused]] __device__ __forceinline__ void turing_fp16(std::uint32_t (&d)[4],
                                                             std::uint32_t upper,
                                                             std::uint32_t lower, std::uint32_t b) {
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
      "{%0,%1,%2,%3};"
      : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])
      : "r"(upper), "r"(lower), "r"(b));
}

[[maybe_unused]] __device__ __forceinline__ void turing_int8(std::uint32_t& left,
                                                             std::uint32_t& right, std::uint32_t a,
                                                             std::uint32_t b) {
  asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};"
               : "+r"(left), "+r"(right)
               : "r"(a), "r"(b));
}

[[maybe_unused]] __device__ __forceinline__ void fp64_8_rows(double& left, double& right, uint2 a,
                                                             uint2 b) {
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
               : "+d"(left), "+d"(right)
               : "d"(__hiloint2double(a.y, a.x)), "d"(__hiloint2double(b.y, b.x)));
}

// d += a x b for one 16 x 8 tile and one slice. The host never picks a format that a chip lacks.
template <TensorFormat Format>
__device__ __forceinline__ void multiply(Accumulator<Format> (&d)[4], const FragmentA& a, uint2 b) {
  using enum TensorFormat;
  if constexpr (CAPABILITY < 80) {
    if constexpr (Format == fp16) {
      turing_fp16(d, a.upper.x, a.lower.x, b.x);
      turing_fp16(d, a.upper.y, a.lower.y, b.y);
    } else if constexpr (Format == int8) {
      turing_int8(d[0], d[1], a.upper.x, b.x);
      turing_int8(d[2], d[3], a.lower.x, b.x);
      turing_int8(d[0], d[1], a.upper.y, b.y);
      turing_int8(d[2], d[3], a.lower.y, b.y);
    }
  } else if constexpr (Format == bf16) {
    MMA_16_ROWS("m16n8k16", "f32.bf16.bf16.f32");
  } else if constexpr (Format == fp16) {
    MMA_16_ROWS("m16n8k16", "f32.f16.f16.f32");
  } else if constexpr (Format == tf32) {
    MMA_16_ROWS("m16n8k8", "f32.tf32.tf32.f32");
  } else if constexpr (Format == int8) {
    MMA_16_ROWS("m16n8k32", "s32.s8.s8.s32");
  } else if constexpr (Format == fp64) {
    fp64_8_rows(d[0], d[1], a.upper, b);
    fp64_8_rows(d[2], d[3], a.lower, b);
  } else if constexpr (CAPABILITY >= 89) {
    MMA_16_ROWS("m16n8k32", "f32.e4m3.e4m3.f32");
  }
}

template <TensorFormat Format>
__device__ __forceinline__ std::uint32_t fold_accumulator(std::uint32_t digest,
                                                          Accumulator<Format> value,
                                                          Tamper tamper) {
  if constexpr (Format == TensorFormat::fp64) {
    const double plain = __dadd_rn(value, 0.0);
    return fold(fold(digest, __double2loint(plain)), tamper(__double2hiint(plain)));
  } else {
    return fold(digest, tamper(Format == TensorFormat::int8 ? value : canonical(value)));
  }
}

template <TensorFormat Format>
__global__ void __launch_bounds__(kBlockThreads, 1) mma_burn(const ComputeArguments arguments) {
  constexpr int kPiecesPerRow = kSliceBytes / sizeof(uint2);
  extern __shared__ uint2 b_pieces[];
  const auto* source = static_cast<const uint2*>(arguments.data);
  for (int i = threadIdx.x; i < operand_bytes_b(kMmaColumns) / 8; i += kBlockThreads) {
    b_pieces[i] = source[kOperandBytesA / 8 + i];
  }
  const int lane = threadIdx.x % 32;
  FragmentA a[kSlices];
#pragma unroll
  for (int i = 0; i < kSlices; ++i) {
    const uint2* rows = source + (i * kTileRows + threadIdx.x / 32 * 16) * kPiecesPerRow;
    a[i] = {rows[lane], rows[32 + lane]};
  }

  run_rounds(arguments, [&](std::uint32_t zero, Tamper tamper) {
    std::uint32_t digest = threadIdx.x;
#pragma unroll 1
    for (int first_tile = 0; first_tile < kTiles; first_tile += kTilesAtOnce) {
      Accumulator<Format> d[kTilesAtOnce][4] = {};
#pragma unroll 1
      for (int j = 0; j < kSlices; ++j) {
        uint2 b[kTilesAtOnce];
#pragma unroll
        for (int t = 0; t < kTilesAtOnce; ++t) {
          b[t] = b_pieces[(j * kTiles + first_tile + t) * 32 + lane + zero];
        }
#pragma unroll
        for (int i = 0; i < kSlices * kTilesAtOnce; ++i) {
          multiply<Format>(d[i % kTilesAtOnce], a[i / kTilesAtOnce], b[i % kTilesAtOnce]);
        }
      }
#pragma unroll
      for (int i = 0; i < kTilesAtOnce * 4; ++i) {
        const bool first = i == 0 && first_tile == 0;
        digest = fold_accumulator<Format>(digest, d[i / 4][i % 4], first ? tamper : Tamper{});
      }
    }
    return digest;
  });
}

}  // namespace

Kernel mma_sync_kernel(TensorFormat format) {
  using enum TensorFormat;
  switch (format) {
    case bf16: return reinterpret_cast<Kernel>(mma_burn<bf16>);
    case fp16: return reinterpret_cast<Kernel>(mma_burn<fp16>);
    case tf32: return reinterpret_cast<Kernel>(mma_burn<tf32>);
    case fp8: return reinterpret_cast<Kernel>(mma_burn<fp8>);
    case int8: return reinterpret_cast<Kernel>(mma_burn<int8>);
    case fp64: break;
  }
  return reinterpret_cast<Kernel>(mma_burn<fp64>);
}

}  // namespace assay::burn
