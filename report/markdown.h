// Documents as GitHub-flavoured Markdown, for tickets.

#pragma once

#include <string>

#include "report/document.h"

namespace allocwatch {

// No text in the document can become markup, a link or HTML.
std::string RenderMarkdown(const Document& document);

}  // namespace allocwatch
