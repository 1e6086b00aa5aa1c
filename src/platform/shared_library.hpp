#pragma once

#include <stdexcept>
#include <string>

namespace assay {

// A library loaded at run time. It is never unloaded: NVIDIA's leave threads behind, and libcurl
// keeps global state.
class SharedLibrary {
 public:
  explicit SharedLibrary(const char* name);

  bool loaded() const { return handle_ != nullptr; }
  const std::string& load_error() const { return load_error_; }

  // Null if the library has no such function.
  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(address_of(name));
  }

  // Throws if there is no such library or function.
  template <class Function>
  Function* require(const char* name) const {
    if (auto* function = find<Function>(name)) return function;
    throw std::runtime_error(loaded() ? std::string{name} + " is not in the installed library"
                                      : load_error_);
  }

 private:
  void* address_of(const char* name) const;

  void* handle_;
  std::string load_error_;
};

}  // namespace assay
