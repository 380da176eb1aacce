// From a request to its answer: who asks, whether they may, and which page it is.

#pragma once

#include <string>

#include "server/web/http/message.h"
#include "server/web/page.h"
#include "server/web/sessions.h"

namespace allocwatch::web {

// Thread-safe.
class Site {
 public:
  explicit Site(const Backend& backend);

  Response Answer(const Request& request);

 private:
  Response Dispatch(Visit& visit);
  Response SignIn(Visit& visit);
  Response SignOut(const Visit& visit);
  // An empty `id` removes the cookie.
  void SetCookie(const Request& request, const std::string& id, Response& response) const;

  const Backend backend_;
  Sessions sessions_;
};

}  // namespace allocwatch::web
