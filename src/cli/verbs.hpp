#pragma once

#include "platform/command_line.hpp"

namespace assay::cli {

void add_health(CommandLine& line);
void add_burn(CommandLine& line);
void add_network(CommandLine& line);
void add_runtime(CommandLine& line);
void add_combine(CommandLine& line);
void add_submit(CommandLine& line);
void add_onboard(CommandLine& line);
void add_fleet(CommandLine& line);
void add_profile(CommandLine& line);
void add_explain(CommandLine& line);
void add_diff(CommandLine& line);

}  // namespace assay::cli
