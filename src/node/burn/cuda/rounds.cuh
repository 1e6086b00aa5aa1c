#pragma once

// The frame of every compute kernel: repeat a round, time it, and report the digest and the SM.

#include "node/burn/cuda/kernels.hpp"

namespace assay::burn {

__device__ __forceinline__ std::uint32_t sm_id() {
  std::uint32_t id;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(id));
  return id;
}

__device__ __forceinline__ std::uint64_t nanoseconds() {
  std::uint64_t time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

// The bits of a float accumulator. Adding zero turns -0, which a cancelling sum may give, into +0.
__device__ __forceinline__ std::uint32_t canonical(std::uint32_t float_bits) {
  return __float_as_uint(__fadd_rn(__uint_as_float(float_bits), 0.0F));
}

// `round(zero, tamper)` returns this thread's digest. It must let `zero` into its inputs, and pass
// one result word through `tamper`. A barrier precedes the first round.
template <class Round>
__device__ __forceinline__ void run_rounds(const ComputeArguments& arguments, Round round) {
  // A drill's hang ends by itself, in case nothing is left to kill it.
  constexpr std::uint64_t kHangNanoseconds = 120'000'000'000;
  __shared__ unsigned long long block_digest;
  __shared__ std::uint64_t start;
  volatile BlockRecord& record = arguments.records[blockIdx.x];
  if (threadIdx.x == 0) {
    block_digest = 0;
    record.sm = sm_id();
    record.started_ticket = arguments.ticket;
  }
  __syncthreads();
  if (threadIdx.x == 0) start = nanoseconds();

  const Injection& injection = arguments.injection;
  const bool drilled = injection.sm == sm_id();
  const bool skips = drilled && injection.kind == FaultKind::skip;
  const std::uint32_t rounds = arguments.rounds - (skips ? 1 : 0);
  unsigned long long total = 0;
#pragma unroll 1
  for (std::uint32_t i = 0; i < rounds; ++i) {
    const bool hit = drilled && threadIdx.x == injection.thread && i == injection.round;
    total += round(i & arguments.zero, hit ? injection.tamper : Tamper{});
  }
  atomicAdd(&block_digest, total);
  __syncthreads();
  if (threadIdx.x != 0) return;

  if (drilled && (injection.kind == FaultKind::slow || injection.kind == FaultKind::hang)) {
    const std::uint64_t end = nanoseconds();
    const std::uint64_t delay = injection.kind == FaultKind::slow ? end - start : kHangNanoseconds;
    while (nanoseconds() < end + delay) __nanosleep(1000);
  }
  record.nanoseconds = nanoseconds() - start;
  record.digest = block_digest;
  record.finished_ticket = arguments.ticket;
}

}  // namespace assay::burn
