#include "node/burn/scalar_reference.hpp"

#include <algorithm>

#include "node/burn/scalar_rounds.hpp"

namespace assay::burn {
namespace {

template <class ThreadDigest>
std::uint64_t sum_over_threads(ThreadDigest digest_of) {
  std::uint64_t total = 0;
  for (std::uint32_t thread = 0; thread < kBlockThreads; ++thread) total += digest_of(thread);
  return total;
}

template <class Arithmetic>
std::uint64_t chain_digest(std::uint32_t key) {
  return sum_over_threads(
      [&](std::uint32_t thread) { return Chains<Arithmetic>{key, thread}.round(0, {}); });
}

std::uint64_t atomics_digest(std::uint32_t key) {
  std::array<std::uint32_t, kBlockThreads> counters{};
  counters.fill(kAtomicStart);
  for (std::uint32_t thread = 0; thread < kBlockThreads; ++thread) {
    for (std::uint32_t step = 0; step < kAtomicSteps; ++step) {
      const AtomicUpdate update = atomic_update(key, thread, step);
      std::uint32_t& counter = counters[update.counter];
      switch (update.op) {
        case AtomicOp::add: counter += update.value; break;
        case AtomicOp::exclusive_or: counter ^= update.value; break;
        case AtomicOp::maximum: counter = std::max(counter, update.value); break;
        case AtomicOp::multiply_by_swap: counter *= update.value; break;
      }
    }
  }
  // Once in shared memory and once in global memory.
  return sum_over_threads(
      [&](std::uint32_t thread) { return fold(fold(thread, counters[thread]), counters[thread]); });
}

std::uint64_t shared_memory_digest(std::uint32_t key, std::uint32_t bytes) {
  const std::uint32_t words = bytes / 4;
  return sum_over_threads([&](std::uint32_t thread) {
    std::uint32_t digest = thread;
    for (const int pass : {0, 1}) {
      for (std::uint32_t i = thread; i < words; i += kBlockThreads) {
        digest = fold(digest, shared_word(key, words - 1 - i, pass));
      }
    }
    return digest;
  });
}

// Each thread compares in place, and folds the bits that differed and the loads that it made.
std::uint64_t l2_digest(std::uint32_t bytes) {
  return sum_over_threads(
      [&](std::uint32_t thread) { return fold(fold(thread, 0), bytes / 16 / kBlockThreads); });
}

}  // namespace

std::optional<std::uint64_t> scalar_round_digest(Unit unit, std::uint32_t key,
                                                 std::uint32_t bytes) {
  switch (unit) {
    case Unit::fp32: return chain_digest<Fp32Arithmetic>(key);
    case Unit::fp64: return chain_digest<Fp64Arithmetic>(key);
    case Unit::integer: return chain_digest<IntegerArithmetic>(key);
    case Unit::divide: return chain_digest<DivideArithmetic>(key);
    case Unit::atomics: return atomics_digest(key);
    case Unit::shared_memory: return shared_memory_digest(key, bytes);
    case Unit::l2: return l2_digest(bytes);
    default: return std::nullopt;
  }
}

double scalar_ops_per_round(Unit unit, std::uint32_t bytes) {
  constexpr double kSteps = kBlockThreads * kChains * kChainSteps;
  switch (unit) {
    case Unit::fp32:
    case Unit::fp64: return 2 * kSteps;
    case Unit::atomics: return 2.0 * kBlockThreads * kAtomicSteps;
    case Unit::shared_memory: return 4.0 * bytes;
    case Unit::l2: return bytes;
    default: return kSteps;
  }
}

}  // namespace assay::burn
