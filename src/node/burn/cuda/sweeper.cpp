#include "node/burn/cuda/sweeper.hpp"

namespace assay::burn {

Sweeper::Sweeper()
    : state_(Buffer::on_device(sizeof(SweepState))),
      results_(Buffer::pinned(kResults * sizeof(SweepResult))) {
  check_cuda(cudaMemsetAsync(state_.as<void>(), 0, sizeof(SweepState), stream_.get()),
             "clear device memory");
}

void Sweeper::queue(std::span<const Region> regions, const Sweep& sweep, const Grid& grid,
                    std::size_t slot) const {
  SweepArguments arguments{.pattern = sweep.pattern,
                           .check = sweep.mode != SweepMode::write,
                           .write = sweep.mode != SweepMode::check,
                           .descending = sweep.descending,
                           .one_block_per_sm = grid.one_block_per_sm,
                           .state = state_.as<SweepState>()};
  SweepResult* result = results_.as<SweepResult>() + slot;
  if (arguments.check) *result = {};

  for (std::size_t turn = 0; turn < regions.size(); ++turn) {
    const std::size_t index = sweep.descending ? regions.size() - 1 - turn : turn;
    arguments.memory = regions[index].data();
    arguments.bytes = regions[index].size();
    arguments.first_index = 0;
    for (const Region& earlier : regions.first(index)) arguments.first_index += earlier.size() / 8;
    if (arguments.check && turn + 1 == regions.size()) arguments.publish = result;
    launch(sweep_kernel(sweep.pattern.kind), grid, arguments, stream_);
  }
}

void Sweeper::queue_flip(std::span<const Region> regions, std::uint64_t offset, int bit) const {
  std::uint64_t start = 0;
  for (const Region& region : regions) {
    if (offset < start + region.size()) {
      auto* word = reinterpret_cast<std::uint64_t*>(&region[offset - start]);
      launch(flip_kernel(), {}, FlipArguments{word, std::uint64_t{1} << bit}, stream_);
      return;
    }
    start += region.size();
  }
  throw Unavailable(Cause::error, strf("--inject: the offset must be below {}", start));
}

const SweepResult& Sweeper::result(std::size_t bytes, std::size_t slot) const {
  const SweepResult& result = results_.as<SweepResult>()[slot];
  if (result.checked_chunks * kSweepChunkBytes != bytes) {
    throw Unavailable(Cause::error, strf("a pass over {} bytes checked {}", bytes,
                                         result.checked_chunks * kSweepChunkBytes));
  }
  return result;
}

}  // namespace assay::burn
