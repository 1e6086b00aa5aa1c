#pragma once

#include "platform/command_line.hpp"

namespace assay::cli {

void add_health(CommandLine& line);
void add_burn(CommandLine& line);
void add_network(CommandLine& line);
void add_combine(CommandLine& line);
void add_submit(CommandLine& line);
void add_onboard(CommandLine& line);

}  // namespace assay::cli
