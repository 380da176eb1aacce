// The reference and the shell completions, made from the commands' definitions.

#pragma once

#include <string>

namespace allocwatch {

// allocwatch(1), in roff.
std::string ManPage();

// The same text as docs/reference.md.
std::string MarkdownReference();

std::string BashCompletion();
std::string ZshCompletion();

}  // namespace allocwatch
