// The addresses of the server's pages, for the pages themselves and for charts shown on them.

#pragma once

#include <map>
#include <string>

#include "absl/strings/string_view.h"

namespace allocwatch {

using Parameters = std::map<std::string, std::string>;

// "compare?a=gpu01&b=driver%3D570". Links are relative, so that a proxy may serve the pages below
// any path; the first page is ".". Parameters with empty values are left out.
std::string PageLink(absl::string_view path, const Parameters& parameters = {});

inline std::string HostLink(const std::string& name) { return PageLink("host", {{"name", name}}); }
inline std::string RunLink(const std::string& id) { return PageLink("run", {{"id", id}}); }
inline std::string JobLink(const std::string& id) { return PageLink("job", {{"id", id}}); }

}  // namespace allocwatch
