// The look that reports and the server's pages share, in light and dark.

#pragma once

#include <string>

namespace allocwatch {

// Includes ChartCss().
std::string PageCss();

}  // namespace allocwatch
