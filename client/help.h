// The text of --help, made from the commands' definitions.

#pragma once

#include <string>

#include "client/command.h"

namespace allocwatch {

// "-o, --output FILE", "--all" or "FILE...".
std::string FlagSynopsis(const Flag& flag);

// "allocwatch show RUN [FLAGS]".
std::string CommandSynopsis(const Command& command);

std::string CommandHelp(const Command& command);

// The commands that start with `word`, or all of them where it is empty.
std::string CommandList(const std::string& word);

}  // namespace allocwatch
