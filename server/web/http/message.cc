#include "server/web/http/message.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"

namespace allocwatch::web {
namespace {

// A stray % stands for itself, as it does in browsers.
std::string PercentDecoded(absl::string_view text) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto is_hex = [text](size_t at) {
      return at < text.size() && absl::ascii_isxdigit(static_cast<unsigned char>(text[at]));
    };
    if (text[i] == '%' && is_hex(i + 1) && is_hex(i + 2)) {
      result += static_cast<char>(std::stoi(std::string(text.substr(i + 1, 2)), nullptr, 16));
      i += 2;
    } else {
      result += text[i] == '+' ? ' ' : text[i];
    }
  }
  return std::string(absl::StripAsciiWhitespace(result));
}

std::pair<absl::string_view, absl::string_view> NameAndValue(absl::string_view text) {
  return absl::StrSplit(absl::StripAsciiWhitespace(text), absl::MaxSplits('=', 1));
}

}  // namespace

const std::string& ValueOf(const Parameters& parameters, const std::string& name) {
  static const std::string* const kNone = new std::string;
  const auto found = parameters.find(name);
  return found == parameters.end() ? *kNone : found->second;
}

Parameters ParseParameters(absl::string_view text) {
  Parameters parameters;
  for (const absl::string_view part : absl::StrSplit(text, '&', absl::SkipEmpty())) {
    const auto [name, value] = NameAndValue(part);
    parameters[PercentDecoded(name)] = PercentDecoded(value);
  }
  return parameters;
}

std::string Request::Cookie(absl::string_view name) const {
  for (const absl::string_view part : absl::StrSplit(Header("cookie"), ';')) {
    if (const auto [key, value] = NameAndValue(part); key == name) return std::string(value);
  }
  return "";
}

}  // namespace allocwatch::web
