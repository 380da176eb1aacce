// Documents as text for a terminal or a pipe.

#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "report/document.h"

namespace allocwatch {

struct TerminalStyle {
  size_t width = 80;
  bool colour = false;
  bool ascii = false;
};

// The style for `fd`, from whether it is a terminal, its size, COLUMNS, NO_COLOR, TERM and the
// locale.
TerminalStyle DetectTerminalStyle(int fd);

// Leaves out warnings, which belong on standard error. A table is made to fit by dropping optional
// columns, then by wrapping cells, and at last by giving each row a paragraph. No text is cut off.
std::string RenderTerminal(const Document& document, const TerminalStyle& style);

// `text` as it may be shown: control characters escaped and, where the style asks, ASCII only.
std::string TerminalText(absl::string_view text, const TerminalStyle& style);

// Colours text that has been through TerminalText().
std::string Paint(absl::string_view text, Tone tone, const TerminalStyle& style);

// The columns that `text` takes up.
size_t DisplayWidth(absl::string_view text);

// Breaks at spaces, and within a word only where that word alone is too long. Never empty.
std::vector<std::string> WrapText(absl::string_view text, size_t width);

}  // namespace allocwatch
