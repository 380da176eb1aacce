// CSV that a spreadsheet can open safely.

#pragma once

#include <string>

#include "absl/strings/string_view.h"
#include "report/document.h"

namespace allocwatch {

// One field, quoted where needed. Text that a spreadsheet could take for a formula gets a leading
// apostrophe, as does text that already starts with one; so dropping one leading apostrophe always
// gives the text back. Plain numbers are left alone.
std::string CsvField(absl::string_view text);

std::string RenderCsv(const Table& table);

// The document's data, or else its first table. Empty where it has neither.
std::string RenderCsv(const Document& document);

}  // namespace allocwatch
