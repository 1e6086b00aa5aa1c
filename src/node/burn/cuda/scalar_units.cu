// Kernels for the units beside the tensor cores. scalar_reference.cpp works out their answers.

#include "node/burn/cuda/rounds.cuh"
#include "node/burn/scalar_rounds.hpp"

namespace assay::burn {
namespace {

// The special-function unit's raw approximations, each on a fresh argument from 1 to 2.
struct SpecialArithmetic : Fp32Arithmetic {
  static __host__ __device__ __forceinline__ float step(float x, float m, float c,
                                                        [[maybe_unused]] int turn) {
    const std::uint32_t bits = word(x) * (word(m) | 1) + word(c);
    float value = reinterpret_bits<float>(bits >> 9 | 0x3F800000);
#ifdef __CUDA_ARCH__
    if (turn % 4 == 0) asm("sin.approx.ftz.f32 %0, %0;" : "+f"(value));
    if (turn % 4 == 1) asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(value));
    if (turn % 4 == 2) asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(value));
    if (turn % 4 == 3) asm("tanh.approx.f32 %0, %0;" : "+f"(value));
#endif
    return value;
  }
};

template <class Arithmetic>
__global__ void __launch_bounds__(kBlockThreads, 1) chain_burn(const ComputeArguments arguments) {
  const Chains<Arithmetic> chains{arguments.key, threadIdx.x};
  run_rounds(arguments,
             [&](std::uint32_t zero, Tamper tamper) { return chains.round(zero, tamper); });
}

__device__ __forceinline__ void apply(std::uint32_t* counters, const AtomicUpdate& update) {
  std::uint32_t* counter = counters + update.counter;
  if (update.op == AtomicOp::add) atomicAdd(counter, update.value);
  if (update.op == AtomicOp::exclusive_or) atomicXor(counter, update.value);
  if (update.op == AtomicOp::maximum) atomicMax(counter, update.value);
  if (update.op != AtomicOp::multiply_by_swap) return;
  for (std::uint32_t seen = kAtomicStart, assumed = ~seen; seen != assumed;) {
    assumed = seen;
    seen = atomicCAS(counter, assumed, assumed * update.value);
  }
}

__global__ void __launch_bounds__(kBlockThreads, 1) atomics_burn(const ComputeArguments arguments) {
  extern __shared__ std::uint32_t shared[];
  auto* global = static_cast<std::uint32_t*>(arguments.data) + blockIdx.x * kBlockThreads;
  shared[threadIdx.x] = global[threadIdx.x] = kAtomicStart;

  run_rounds(arguments, [&](std::uint32_t zero, Tamper tamper) {
#pragma unroll 4
    for (std::uint32_t step = 0; step < kAtomicSteps; ++step) {
      const AtomicUpdate update = atomic_update(arguments.key + zero, threadIdx.x, step);
      apply(shared, update);
      apply(global, update);
    }
    __syncthreads();
    const std::uint32_t in_shared = atomicExch(shared + threadIdx.x, kAtomicStart);
    const std::uint32_t in_global = atomicExch(global + threadIdx.x, kAtomicStart);
    __syncthreads();
    return fold(fold(threadIdx.x, tamper(in_shared)), in_global);
  });
}

// Every word is written by one thread and read by another, in both polarities.
__global__ void __launch_bounds__(kBlockThreads, 1) shared_burn(const ComputeArguments arguments) {
  extern __shared__ std::uint32_t shared[];
  const std::uint32_t words = arguments.bytes / 4;
  run_rounds(arguments, [&](std::uint32_t zero, Tamper tamper) {
    std::uint32_t digest = threadIdx.x;
    for (int pass = 0; pass < 2; ++pass) {
      for (std::uint32_t i = threadIdx.x; i < words; i += kBlockThreads) {
        shared[i] = shared_word(arguments.key + zero, i, pass);
      }
      __syncthreads();
      for (std::uint32_t i = threadIdx.x; i < words; i += kBlockThreads) {
        digest = fold(digest, tamper(shared[words - 1 - i]));
        tamper = {};
      }
      __syncthreads();
    }
    return digest;
  });
}

// Every SM reads all of a buffer that fits in L2, bypassing L1, so every path from an SM to a cache
// slice is tried. Each starts at its own place, to spread the traffic.
__global__ void __launch_bounds__(kBlockThreads, 1) l2_burn(const ComputeArguments arguments) {
  const Pattern pattern{PatternKind::random, arguments.key};
  const auto* pairs = static_cast<const ulonglong2*>(arguments.data);
  const std::uint32_t rows = arguments.bytes / 16 / kBlockThreads;
  const std::uint32_t first_row = blockIdx.x * rows / gridDim.x;

  run_rounds(arguments, [&](std::uint32_t zero, Tamper tamper) {
    std::uint64_t difference = 0;
    std::uint32_t loads = 0;
#pragma unroll 8
    for (std::uint32_t row = first_row + zero; row < first_row + rows; ++row, ++loads) {
      const std::uint32_t i = (row < rows ? row : row - rows) * kBlockThreads + threadIdx.x;
      const ulonglong2 pair = __ldcg(pairs + i);
      difference |= (pair.x ^ pattern.word(2 * i)) | (pair.y ^ pattern.word(2 * i + 1));
    }
    const auto wrong_bits = static_cast<std::uint32_t>(difference | difference >> 32);
    return fold(fold(threadIdx.x, tamper(wrong_bits)), loads);
  });
}

}  // namespace

Kernel scalar_kernel(Unit unit) {
  switch (unit) {
    case Unit::fp32: return reinterpret_cast<Kernel>(chain_burn<Fp32Arithmetic>);
    case Unit::fp64: return reinterpret_cast<Kernel>(chain_burn<Fp64Arithmetic>);
    case Unit::integer: return reinterpret_cast<Kernel>(chain_burn<IntegerArithmetic>);
    case Unit::divide: return reinterpret_cast<Kernel>(chain_burn<DivideArithmetic>);
    case Unit::special: return reinterpret_cast<Kernel>(chain_burn<SpecialArithmetic>);
    case Unit::atomics: return reinterpret_cast<Kernel>(atomics_burn);
    case Unit::shared_memory: return reinterpret_cast<Kernel>(shared_burn);
    case Unit::l2: return reinterpret_cast<Kernel>(l2_burn);
    default: return nullptr;
  }
}

}  // namespace assay::burn
