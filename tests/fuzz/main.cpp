#include <cstdint>

#include "platform/host.hpp"
#include "readers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const assay::test::Reader reader =
      assay::test::readers().at(assay::environment("ASSAY_FUZZ"));
  assay::test::feed(reader, {reinterpret_cast<const char*>(data), size});
  return 0;
}
