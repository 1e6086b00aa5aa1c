#pragma once

#include "core/answer.hpp"
#include "platform/terminal.hpp"

namespace assay::cli {

// Standard output, unless the JSON goes there.
Terminal terminal_beside(const std::string& json_path);

void show_report(const Report& report, const Terminal& terminal);
void show_answer(const Answer& answer, const Terminal& terminal);

}  // namespace assay::cli
