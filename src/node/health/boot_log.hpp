#pragma once

#include "core/reading.hpp"

namespace assay {

struct LogText {
  std::string source;
  std::string text;
  bool wrapped = false;
};

// This boot's kernel messages, from the kernel's buffer. The journal stands in where the buffer
// is closed to this user or has lost its oldest lines.
Reading<LogText> read_boot_log();

}  // namespace assay
