#pragma once

// Owned CUDA runtime handles. Failures throw Unavailable.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace assay::burn {

// `doing` completes "could not ...".
void check_cuda(cudaError_t status, std::string_view doing);

// The CUDA ordinal of the GPU with this NVML UUID; the two libraries number GPUs differently.
int find_device(const std::string& uuid);

// A faulted GPU fails these calls too; the first error is the one worth reporting.
struct Release {
  void operator()(cudaStream_t stream) const noexcept { (void)cudaStreamDestroy(stream); }
  void operator()(cudaEvent_t event) const noexcept { (void)cudaEventDestroy(event); }
};

class Event;

class Stream {
 public:
  Stream();
  cudaStream_t get() const { return handle_.get(); }
  void synchronize() const;
  void queue_wait(const Event& event) const;
  void queue_copy(std::span<std::byte> to, std::span<const std::byte> from) const;

 private:
  std::unique_ptr<CUstream_st, Release> handle_;
};

class Event {
 public:
  Event();
  void record(const Stream& stream) const;
  bool reached() const;
  double seconds_after(const Event& earlier) const;

 private:
  friend class Stream;
  std::unique_ptr<CUevent_st, Release> handle_;
};

// Device memory, or pinned host memory that kernels can reach too. Freeing either waits for the
// GPU to go idle, so none may be freed while a kernel might be hanging.
class Buffer {
 public:
  Buffer() = default;
  static Buffer on_device(std::size_t bytes);
  // Empty if the device has no such block free.
  static Buffer on_device_if_free(std::size_t bytes);
  static Buffer pinned(std::size_t bytes);

  std::span<std::byte> bytes() const { return {memory_.get(), size_}; }
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(memory_.get());
  }

 private:
  Buffer(void* memory, std::size_t size, cudaError_t (*release)(void*))
      : memory_(static_cast<std::byte*>(memory), release), size_(size) {}

  std::unique_ptr<std::byte, cudaError_t (*)(void*)> memory_{nullptr, cudaFree};
  std::size_t size_ = 0;
};

}  // namespace assay::burn
