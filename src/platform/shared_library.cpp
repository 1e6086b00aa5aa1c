#include "platform/shared_library.hpp"

#include <dlfcn.h>

namespace assay {

SharedLibrary::SharedLibrary(const char* name) : handle_(dlopen(name, RTLD_NOW | RTLD_LOCAL)) {
  if (!loaded()) load_error_ = dlerror();
}

void* SharedLibrary::address_of(const char* name) const {
  return loaded() ? dlsym(handle_, name) : nullptr;
}

}  // namespace assay
