// HTTP requests and responses, free of the library that carries them.

#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "report/links.h"

namespace allocwatch::web {

// The value of `name`, or empty text.
const std::string& ValueOf(const Parameters& parameters, const std::string& name);

// Reads "a=1&b=x+y", as in a query or a posted form. White space around a value is dropped, and of
// two with one name the last counts.
Parameters ParseParameters(absl::string_view text);

struct Request {
  const std::string& Header(const std::string& name) const { return ValueOf(headers, name); }
  // Empty where there is none.
  std::string Cookie(absl::string_view name) const;

  std::string method;
  // "/compare?a=gpu01"
  std::string target;
  // By names in lower case.
  std::map<std::string, std::string> headers;
  std::string body;
};

struct Response {
  int status = 200;
  std::string type = "text/plain; charset=utf-8";
  // Values must hold no line breaks.
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;
};

// Sends the browser on to `link`, with a GET.
inline Response Redirect(std::string link) {
  return {.status = 303, .headers = {{"Location", std::move(link)}}};
}

}  // namespace allocwatch::web
