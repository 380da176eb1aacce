// The text of --help, made from the commands' definitions.

#pragma once

#include <array>
#include <string>
#include <utility>

#include "client/command.h"

namespace allocwatch {

// With their titles, in the order in which they are listed.
inline constexpr std::array<std::pair<CommandGroup, const char*>, 4> kCommandGroups = {{
    {CommandGroup::kMeasure, "Measure"},
    {CommandGroup::kAsk, "Ask"},
    {CommandGroup::kData, "Move results"},
    {CommandGroup::kOperate, "Run a lab"},
}};

// "-o, --output FILE", "--all" or "FILE...".
std::string FlagSynopsis(const Flag& flag);

// Its help, and its choices where it has any.
std::string FlagHelp(const Flag& flag);

// "allocwatch show RUN [FLAGS]".
std::string CommandSynopsis(const Command& command);

std::string CommandHelp(const Command& command);

// The commands that start with `word`, or all of them where it is empty.
std::string CommandList(const std::string& word);

}  // namespace allocwatch
