#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace assay::rules {

// From harmless to worst. data/xids.yaml says what each means.
enum class XidClass : std::uint8_t { notice, application, unknown, reset, hardware };
constexpr auto enum_names(XidClass /*tag*/) {
  return std::to_array<std::string_view>({"notice", "application", "unknown", "reset", "hardware"});
}

struct Xid {
  XidClass kind = XidClass::unknown;
  std::string meaning = "not a code that this version knows";
};

Xid look_up_xid(int code);

}  // namespace assay::rules
