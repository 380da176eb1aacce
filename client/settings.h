// Settings for the commands that run as services.
//
// A flag such as --token-file that is not on the command line is taken from the variable
// ALLOCWATCH_TOKEN_FILE, or else from a line "token-file = VALUE" in the file that --config or
// ALLOCWATCH_CONFIG names. In that file '#' starts a comment line, values may be quoted, a repeated
// flag takes a line for each value, and lines below "[server]" or "[agent]" are for that command
// alone. A subcommand reads its parent's section, and passes over the keys that it has no use for.

#pragma once

#include <string>

#include "absl/status/status.h"
#include "client/command.h"
#include "client/parse_flags.h"

namespace allocwatch {

// "ALLOCWATCH_TOKEN_FILE" for --token-file.
std::string SettingVariable(const Flag& flag);

// Sets the flags that are not in `given`, and adds them to it.
absl::Status ApplySettings(const std::string& command, Invocation& invocation, GivenFlags& given);

}  // namespace allocwatch
