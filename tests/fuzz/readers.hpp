#pragma once

#include <map>
#include <string>
#include <string_view>

namespace assay::test {

// Each feeds any bytes to one reader and to what uses its result. A refusal is caught, so whatever
// they throw is a fault. tests/fuzz/seeds has a folder of each name.
using Reader = void (*)(std::string_view bytes);
const std::map<std::string, Reader>& readers();
void feed(Reader reader, std::string_view bytes);

}  // namespace assay::test
