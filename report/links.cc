#include "report/links.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace allocwatch {
namespace {

std::string PercentEncoded(absl::string_view text) {
  std::string result;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (absl::ascii_isalnum(byte) || absl::StrContains("-._~,:@*", letter)) {
      result += letter;
    } else {
      absl::StrAppendFormat(&result, "%%%02X", byte);
    }
  }
  return result;
}

}  // namespace

std::string PageLink(absl::string_view path, const Parameters& parameters) {
  std::string link(path);
  const char* separator = "?";
  for (const auto& [name, value] : parameters) {
    if (value.empty()) continue;
    absl::StrAppend(&link, separator, PercentEncoded(name), "=", PercentEncoded(value));
    separator = "&";
  }
  return link;
}

}  // namespace allocwatch
