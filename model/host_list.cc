#include "model/host_list.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "util/quoted.h"
#include "util/status.h"

namespace allocwatch {
namespace {

constexpr absl::string_view kHostDigits = "0123456789";
constexpr size_t kMaxHostNumberDigits = 18;
// Each glob is tried against each host, so they are held to fewer than names.
constexpr size_t kMaxHostGlobs = 1024;

bool IsHostGlob(absl::string_view entry) {
  return entry.find_first_of("*?") != absl::string_view::npos;
}

bool GlobMatches(const std::string& glob, const std::string& name) {
  return fnmatch(glob.c_str(), name.c_str(), 0) == 0;
}

std::optional<uint64_t> HostNumber(absl::string_view digits) {
  uint64_t number = 0;
  if (digits.size() > kMaxHostNumberDigits ||
      digits.find_first_not_of(kHostDigits) != absl::string_view::npos ||
      !absl::SimpleAtoi(digits, &number)) {
    return std::nullopt;
  }
  return number;
}

std::string PaddedHostNumber(uint64_t number, size_t width) {
  return absl::StrFormat("%0*d", static_cast<int>(width), number);
}

absl::Status TooManyHosts() {
  return absl::InvalidArgumentError(absl::StrCat("it names more than ", kMaxHostsInList,
                                                 " hosts; use a glob such as 'gpu*' instead"));
}

// Writes out "01-04,07". Each range keeps the width of its first number.
absl::StatusOr<std::vector<std::string>> ExpandHostNumbers(absl::string_view ranges) {
  std::vector<std::string> numbers;
  for (absl::string_view range : absl::StrSplit(ranges, ',')) {
    range = absl::StripAsciiWhitespace(range);
    const size_t dash = range.find('-');
    const absl::string_view first_text = range.substr(0, dash);
    const std::optional<uint64_t> first = HostNumber(first_text);
    const std::optional<uint64_t> last =
        dash == absl::string_view::npos ? first : HostNumber(range.substr(dash + 1));
    if (!first || !last || *first > *last) {
      return absl::InvalidArgumentError(absl::StrCat(
          Quoted(range), " is not a number or a rising range; write it like gpu[01-04,07]"));
    }
    if (*last - *first >= kMaxHostsInList - numbers.size()) return TooManyHosts();
    for (uint64_t n = *first; n <= *last; ++n) {
      numbers.push_back(PaddedHostNumber(n, first_text.size()));
    }
  }
  return numbers;
}

// Takes one entry off the front of `text` and writes out its brackets.
absl::StatusOr<std::vector<std::string>> ConsumeHostEntry(absl::string_view* text) {
  std::vector<std::string> names = {""};
  while (true) {
    const absl::string_view literal = text->substr(0, text->find_first_of("[, \t\r\n"));
    text->remove_prefix(literal.size());
    if (names.front().size() + literal.size() > kMaxHostNameLength) {
      return absl::InvalidArgumentError(
          absl::StrCat("a name is longer than ", kMaxHostNameLength, " characters"));
    }
    for (std::string& name : names) absl::StrAppend(&name, literal);
    if (text->empty() || text->front() != '[') return names;

    const size_t close = text->find(']');
    if (close == absl::string_view::npos) {
      return absl::InvalidArgumentError("a '[' is not closed; write it like gpu[01-04,07]");
    }
    ASSIGN_OR_RETURN(const auto numbers, ExpandHostNumbers(text->substr(1, close - 1)));
    text->remove_prefix(close + 1);
    if (names.size() * numbers.size() > kMaxHostsInList) return TooManyHosts();
    std::vector<std::string> longer;
    longer.reserve(names.size() * numbers.size());
    for (const std::string& name : names) {
      for (const std::string& number : numbers) longer.push_back(name + number);
    }
    names = std::move(longer);
  }
}

// "01-04,07", from numbers in natural order.
std::string CompressHostNumbers(const std::vector<std::string>& numbers) {
  std::vector<std::string> ranges;
  for (size_t first = 0, end = 0; first < numbers.size(); first = end) {
    uint64_t next = HostNumber(numbers[first]).value_or(0);
    while (end < numbers.size() && numbers[end] == PaddedHostNumber(next, numbers[first].size())) {
      ++end;
      ++next;
    }
    ranges.push_back(end - first == 1 ? numbers[first]
                                      : absl::StrCat(numbers[first], "-", numbers[end - 1]));
  }
  return absl::StrJoin(ranges, ",");
}

}  // namespace

absl::Status ValidateHostName(absl::string_view name) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_';
  };
  if (!name.empty() && name.size() <= kMaxHostNameLength && absl::ascii_isalnum(name.front()) &&
      std::all_of(name.begin(), name.end(), allowed)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat(Quoted(name), " is not a host name; use up to ", kMaxHostNameLength,
                   " letters, digits, '.', '-' and '_', starting with a letter or digit"));
}

bool NaturalLess(absl::string_view a, absl::string_view b) {
  const auto consume_number = [](absl::string_view* text) {
    absl::string_view digits =
        text->substr(0, absl::c_find_if_not(*text, absl::ascii_isdigit) - text->begin());
    text->remove_prefix(digits.size());
    digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
    return std::pair(digits.size(), digits);
  };
  absl::string_view x = a;
  absl::string_view y = b;
  while (!x.empty() && !y.empty()) {
    if (absl::ascii_isdigit(x.front()) && absl::ascii_isdigit(y.front())) {
      const auto number_x = consume_number(&x);
      const auto number_y = consume_number(&y);
      if (number_x != number_y) return number_x < number_y;
      continue;
    }
    const char char_x = absl::ascii_tolower(x.front());
    const char char_y = absl::ascii_tolower(y.front());
    if (char_x != char_y) return char_x < char_y;
    x.remove_prefix(1);
    y.remove_prefix(1);
  }
  return x.empty() && y.empty() ? a < b : x.empty();
}

std::string CompressHostList(std::vector<std::string> names) {
  std::sort(names.begin(), names.end(), NaturalLess);
  names.erase(std::unique(names.begin(), names.end()), names.end());

  // Names that differ in their last number alone form a group.
  struct Group {
    std::string prefix;
    std::vector<std::string> numbers;
    std::string suffix;
  };
  std::vector<Group> groups;
  std::map<std::pair<std::string, std::string>, size_t> group_of;
  for (const std::string& name : names) {
    // Where nothing is found, npos + 1 is 0.
    const size_t end = name.find_last_of(kHostDigits.data()) + 1;
    const size_t begin = end == 0 ? 0 : name.find_last_not_of(kHostDigits.data(), end - 1) + 1;
    const std::string number = name.substr(begin, end - begin);
    if (!HostNumber(number)) {
      groups.push_back({.prefix = name});
      continue;
    }
    const std::pair around(name.substr(0, begin), name.substr(end));
    const auto [found, added] = group_of.emplace(around, groups.size());
    if (added) groups.push_back({.prefix = around.first, .suffix = around.second});
    groups[found->second].numbers.push_back(number);
  }
  return absl::StrJoin(groups, ",", [](std::string* out, const Group& group) {
    const bool several = group.numbers.size() > 1;
    absl::StrAppend(out, group.prefix, several ? "[" : "", CompressHostNumbers(group.numbers),
                    several ? "]" : "", group.suffix);
  });
}

absl::Status HostList::Add(const std::string& entry, std::optional<GpuPlace> gpu) {
  if (!ValidateHostName(absl::StrReplaceAll(entry, {{"*", "x"}, {"?", "x"}})).ok()) {
    return ValidateHostName(entry);
  }
  const std::string lower = absl::AsciiStrToLower(entry);
  const bool is_glob = IsHostGlob(entry);
  const bool is_new =
      is_glob ? std::ranges::count(globs_, lower) == 0 : names_.insert(lower).second;
  if (is_new) entries_.push_back(entry);
  if (is_new && is_glob) globs_.push_back(lower);
  if (globs_.size() > kMaxHostGlobs) {
    return absl::InvalidArgumentError(
        absl::StrCat("it holds more than ", kMaxHostGlobs, " globs; use a wider one"));
  }
  if (!gpu) {
    gpus_.erase(lower);
  } else if (is_new || gpus_.contains(lower)) {
    gpus_[lower].insert(*gpu);
  }
  return absl::OkStatus();
}

absl::StatusOr<HostList> HostList::Parse(absl::string_view text) {
  return Parse(text, /*with_gpus=*/false);
}

absl::StatusOr<HostList> HostList::ParseWithGpus(absl::string_view text) {
  return Parse(text, /*with_gpus=*/true);
}

absl::StatusOr<HostList> HostList::Parse(absl::string_view text, bool with_gpus) {
  HostList list;
  size_t count = 0;
  // The hosts of the last entry if it named a GPU. A bare number after it is one more of theirs.
  std::vector<std::string> with_gpu;
  const auto add_entry = [&](absl::string_view* rest) -> absl::Status {
    ASSIGN_OR_RETURN(std::vector<std::string> entries, ConsumeHostEntry(rest));
    std::vector<std::string> earlier = std::exchange(with_gpu, {});
    if (!earlier.empty() && entries.size() == 1 && ParseGpuPlace(entries.front())) {
      for (std::string& name : earlier) absl::StrAppend(&name, ":", entries.front());
      entries = std::move(earlier);
    }
    count += entries.size();
    if (count > kMaxHostsInList) return TooManyHosts();
    for (const std::string& entry : entries) {
      const size_t colon = with_gpus ? entry.find(':') : std::string::npos;
      std::optional<GpuPlace> gpu;
      if (colon != std::string::npos) {
        gpu = ParseGpuPlace(entry.substr(colon + 1));
        if (!gpu) {
          return absl::InvalidArgumentError(
              absl::StrCat(Quoted(entry), " needs a GPU's number after the colon, as in gpu07:1"));
        }
        with_gpu.push_back(entry.substr(0, colon));
      }
      RETURN_IF_ERROR(list.Add(entry.substr(0, colon), gpu));
    }
    return absl::OkStatus();
  };
  for (absl::string_view rest = text;;) {
    rest.remove_prefix(std::min(rest.find_first_not_of(", \t\r\n"), rest.size()));
    if (rest.empty()) break;
    if (const absl::Status added = add_entry(&rest); !added.ok()) {
      return Annotate(added, absl::StrCat("host list ", Quoted(text)));
    }
  }
  if (list.entries_.empty()) {
    return absl::InvalidArgumentError("the host list is empty; write it like gpu[01-04,07]");
  }
  return list;
}

bool HostList::Matches(absl::string_view name) const {
  const std::string lower = absl::AsciiStrToLower(name);
  return names_.contains(lower) ||
         std::any_of(globs_.begin(), globs_.end(),
                     [&](const std::string& glob) { return GlobMatches(glob, lower); });
}

std::string HostList::GpusOf(absl::string_view name) const {
  if (gpus_.empty()) return "";
  const std::string lower = absl::AsciiStrToLower(name);
  std::vector<std::string> matches;
  if (names_.contains(lower)) matches.push_back(lower);
  for (const std::string& glob : globs_) {
    if (GlobMatches(glob, lower)) matches.push_back(glob);
  }
  std::set<GpuPlace> numbers;
  for (const std::string& entry : matches) {
    const auto found = gpus_.find(entry);
    if (found == gpus_.end()) return "";
    numbers.insert(found->second.begin(), found->second.end());
  }
  return absl::StrJoin(
      numbers, ",", [](std::string* out, const GpuPlace& place) { *out += FormatGpuPlace(place); });
}

std::vector<std::string> HostList::Unmatched(const std::vector<std::string>& known) const {
  absl::flat_hash_set<std::string> names;
  for (const std::string& name : known) names.insert(absl::AsciiStrToLower(name));
  std::vector<std::string> unmatched;
  for (const std::string& entry : entries_) {
    const std::string lower = absl::AsciiStrToLower(entry);
    const auto matches = [&](const std::string& name) { return GlobMatches(lower, name); };
    if (IsHostGlob(entry) ? std::none_of(names.begin(), names.end(), matches)
                          : !names.contains(lower)) {
      unmatched.push_back(entry);
    }
  }
  return unmatched;
}

}  // namespace allocwatch
