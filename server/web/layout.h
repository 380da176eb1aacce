// What surrounds every page: navigation, the title, and the files that it loads from this server.

#pragma once

#include <optional>
#include <string>

#include "server/web/page.h"

namespace allocwatch::web {

// `section` is the entry of the navigation to mark. Someone who has not signed in gets none.
std::string RenderPage(const Visit& visit, const Page& page, const std::string& section);

// The style sheet, the script or the icon, by its name.
std::optional<Response> StaticFile(const std::string& name);

}  // namespace allocwatch::web
