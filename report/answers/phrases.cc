#include "report/answers/phrases.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "model/call_names.h"
#include "model/host_list.h"
#include "model/sizes.h"
#include "model/verdict.h"
#include "report/words.h"
#include "util/proto_time.h"
#include "util/text.h"
#include "util/times.h"

namespace allocwatch::answers {
namespace {

constexpr size_t kLongestHostList = 100;
constexpr size_t kLongestFactValues = 60;
constexpr size_t kMostCardsNamed = 3;

std::string WhatWouldSettle(const v1::CellComparison& cell) {
  switch (cell.doubt()) {
    case v1::DOUBT_SINGLE_MEASUREMENT:
      return "measuring both sides with several processes would settle it";
    case v1::DOUBT_DRIFT:
      return "an unchanged host can drift this far, so more runs of each side would settle it";
    case v1::DOUBT_HOSTS_DISAGREE:
      return "some GPUs look slower and most do not, so more runs of those would settle it";
    case v1::DOUBT_PEERS_DISAGREE:
      return "its peers fall into faster and slower ones, as in a half-finished roll-out, so "
             "compare two of them, or see `allocwatch history`";
    case v1::DOUBT_TWO_PEERS:
      return "a third host with that GPU model would settle it";
    case v1::DOUBT_CPU_CONTENDED:
      return "the slower side found no quiet CPU core, so measure it again when the CPU is idle";
    default:
      return "the processes disagree, so more of them, or more runs, would settle it";
  }
}

}  // namespace

std::string RatioSpan(double least, double greatest) {
  const std::string low = FormatRatio(least);
  const std::string high = FormatRatio(greatest);
  return low == high ? low : absl::StrCat(low, " to ", high);
}

std::string JoinWithAnd(const std::vector<std::string>& words) {
  if (words.size() < 2) return absl::StrJoin(words, "");
  return absl::StrCat(absl::StrJoin(words.begin(), words.end() - 1, ", "), " and ", words.back());
}

std::string HostsPhrase(const std::vector<std::string>& hosts) {
  if (hosts.size() == 1) return hosts[0];
  const std::string list = CompressHostList(hosts);
  const bool whole = list.size() <= kLongestHostList;
  return absl::StrCat(hosts.size(), " hosts (", whole ? list : hosts[0] + " and others", ")");
}

std::string CardName(const std::string& host, const v1::Run& run) {
  const std::optional<GpuPlace> place = PlaceOfRun(run);
  return place ? absl::StrCat(host, ":", FormatGpuPlace(*place)) : host;
}

std::string FormatMinute(const google::protobuf::Timestamp& time) {
  return absl::FormatTime("%Y-%m-%d %H:%M", FromProto(time), absl::UTCTimeZone());
}

std::string SizesPhrase(const v1::SizeRange& range) {
  if (range.last_bytes() == 0) return "";
  const std::string first = FormatSize(range.first_bytes());
  const std::string last = FormatSize(range.last_bytes());
  if (range.first_bytes() == range.last_bytes()) return "at " + first;
  if (range.from_smallest()) return range.to_largest() ? "at every size" : "up to " + last;
  return absl::StrCat("from ", first, range.to_largest() ? " up" : " to " + last);
}

std::string EffectPhrase(const v1::SizeRange& range) {
  const v1::CellComparison& extreme = range.extreme();
  if (range.verdict() == v1::VERDICT_FAILING) return "fails: " + extreme.failure();
  if (!range.has_min_ratio())
    return extreme.failure().empty() ? VerdictName(range.verdict()) : "works again";
  const double least = range.min_ratio();
  const double greatest = range.max_ratio();
  if (extreme.tail())
    return absl::StrCat(VerdictName(range.verdict()), " now and then (mean ",
                        RatioSpan(least, greatest), ")");
  if (least >= 1) return RatioSpan(least, greatest) + " slower";
  if (greatest <= 1) return RatioSpan(1 / greatest, 1 / least) + " faster";
  return RatioSpan(least, greatest) + " as long";
}

std::string RangePhrase(const v1::SizeRange& range) {
  const std::string sizes = SizesPhrase(range);
  const std::string where = sizes.empty() ? "" : " " + sizes;
  if (range.verdict() == v1::VERDICT_FAILING) {
    return absl::StrCat(CallName(range.series()), " fails", where, " (", range.extreme().failure(),
                        ")");
  }
  if (!range.has_min_ratio())
    return absl::StrCat(CallName(range.series()), " ", EffectPhrase(range), where);
  const std::string call = CallName(range.series(), range.phase());
  if (range.extreme().tail()) {
    return absl::StrCat(call, " keeps its median but has ",
                        range.verdict() == v1::VERDICT_SLOWER ? "more" : "fewer",
                        " stalls or slow calls", where, " (mean ",
                        RatioSpan(range.min_ratio(), range.max_ratio()), ")");
  }
  return absl::StrCat(call, " is ", EffectPhrase(range), where);
}

std::string OnWhichCards(const v1::Comparison& comparison, const v1::SizeRange& range) {
  std::vector<std::string> cards;
  for (const v1::Dissent& dissent : comparison.dissents()) {
    if (absl::c_any_of(dissent.ranges(), [&range](const v1::SizeRange& own) {
          return own.series() == range.series() && own.verdict() == range.verdict();
        })) {
      cards.push_back(dissent.card());
    }
  }
  if (cards.empty()) return "";
  return absl::StrCat(", on ", cards.size(), " of ", comparison.card_count(), " GPUs",
                      cards.size() > kMostCardsNamed ? "" : " (" + JoinWithAnd(cards) + ")");
}

std::string TimesAside(const v1::SizeRange& range) {
  const v1::CellComparison& extreme = range.extreme();
  if (!extreme.has_a_ns() || !extreme.has_b_ns() || extreme.tail() || !IsChange(range.verdict()) ||
      range.verdict() == v1::VERDICT_FAILING) {
    return "";
  }
  return absl::StrCat(
      " (", FormatNanoseconds(extreme.b_ns()), " against ", FormatNanoseconds(extreme.a_ns()),
      range.first_bytes() == range.last_bytes() ? "" : " at " + FormatSize(extreme.size_bytes()),
      ")");
}

std::vector<const v1::SizeRange*> WorstFirst(const Ranges& ranges) {
  const auto rank = [](const v1::SizeRange* range) {
    const v1::CellComparison& extreme = range->extreme();
    return std::tuple(extreme.minor() ? Severity::kNone : SeverityOf(range->verdict()),
                      extreme.has_ratio() ? std::abs(std::log(extreme.ratio())) : 0,
                      range->verdict() == v1::VERDICT_FAILING ? range->last_bytes() : 0);
  };
  std::vector<const v1::SizeRange*> sorted(ranges.pointer_begin(), ranges.pointer_end());
  std::stable_sort(sorted.begin(), sorted.end(),
                   [&](const auto* a, const auto* b) { return rank(a) > rank(b); });
  return sorted;
}

const v1::SizeRange* WorstRange(const Ranges& ranges) {
  return ranges.empty() ? nullptr : WorstFirst(ranges)[0];
}

std::string ShapePhrase(const v1::CurveShape& shape) {
  if (shape.kind() == v1::CurveShape::KIND_UNSPECIFIED) return "";
  const std::string flat = absl::StrCat(
      "about ", FormatNanoseconds(shape.flat_ns()),
      shape.has_knee_bytes() ? " up to " + FormatSize(shape.knee_bytes()) : " at every size");
  if (shape.kind() == v1::CurveShape::KIND_FLAT) {
    return absl::StrCat(flat, shape.has_knee_bytes() ? ", then more" : "");
  }
  std::string slope = FormatNanoseconds(shape.ns_per_mib()) + " per MiB";
  if (!shape.has_flat_ns() || !shape.has_knee_bytes()) return slope;
  return absl::StrCat(flat, ", then rising, by ", slope, " at the largest sizes");
}

std::string PreviousFreeSentence(const v1::CurveShape& shape) {
  return absl::StrCat("In ", CallName(shape.series(), shape.phase()),
                      ", each size's fastest call takes about the time of the size before it: an "
                      "allocation pays for the previous free.");
}

bool ClearsFacts(const v1::Attribution& attribution) {
  return attribution.cpu_contended() || !attribution.control_hosts().empty();
}

std::string StepPhrase(const v1::Comparison& comparison, const v1::SizeRange& range) {
  return absl::StrCat(RangePhrase(range), OnWhichCards(comparison, range),
                      comparison.single_measurement() ? ", by a single measurement" : "",
                      comparison.paired() ? "" : " (across different hosts)");
}

std::string CausePhrase(const v1::Attribution& attribution, Baseline baseline) {
  if (attribution.cpu_contended()) {
    return "the slower side found no quiet CPU core, so other work on the CPU is the likely cause";
  }
  if (attribution.differences().empty()) return "";
  if (const Names& controls = attribution.control_hosts(); !controls.empty()) {
    std::vector<std::string> cleared;
    for (const v1::FactDifference& difference : attribution.differences()) {
      if (!absl::c_linear_search(cleared, difference.group()))
        cleared.push_back(difference.group());
    }
    return absl::StrCat(HostsPhrase({controls.begin(), controls.end()}),
                        " only rebooted and slowed as much, which clears ", JoinWithAnd(cleared),
                        " and points to the reboot");
  }
  const std::vector<std::string> groups(attribution.groups().begin(), attribution.groups().end());
  if (attribution.confounded()) {
    return absl::StrCat("confounded: ", JoinWithAnd(groups), " differ, so none can be blamed");
  }
  if (groups == std::vector<std::string>{"boot"}) return "nothing differs but a reboot";
  // Some differences are listed without being a cause, such as the number of GPUs.
  const auto cause = absl::c_find_if(attribution.differences(), [&groups](const auto& difference) {
    return absl::c_linear_search(groups, difference.group());
  });
  const v1::FactDifference& first =
      cause == attribution.differences().end() ? attribution.differences(0) : *cause;
  std::string detail = baseline == Baseline::kPeers
                           ? absl::StrCat(first.b(), " here; among its peers ", first.a())
                           : absl::StrCat(first.a(), " → ", first.b());
  if (first.a().size() + first.b().size() > kLongestFactValues) detail.clear();
  if (groups.empty() || first.fact() != groups[0])
    detail = absl::StrCat(first.fact(), detail.empty() ? "" : " ", detail);
  return absl::StrCat("only ", JoinWithAnd(groups), groups.size() > 1 ? " differ" : " differs",
                      detail.empty() ? "" : " (" + detail + ")");
}

std::string Remedy(const v1::SizeRange& range) {
  const std::string sizes = SizesPhrase(range);
  return absl::StrCat(CallName(range.series(), range.phase()), " is undecided",
                      sizes.empty() ? "" : " ", sizes, "; ", WhatWouldSettle(range.extreme()));
}

void AppendCoverage(const v1::Coverage& coverage, Document& document) {
  std::vector<std::string> sentences;
  if (coverage.run_count() > 0) {
    const std::string first = FormatDate(FromProto(coverage.first_time()));
    const std::string last = FormatDate(FromProto(coverage.last_time()));
    std::string imported;
    if (const uint32_t count = coverage.imported_run_count(); count > 0) {
      imported =
          count == coverage.run_count() ? ", imported" : absl::StrCat(", ", count, " imported");
    }
    sentences.push_back(absl::StrCat("Covers ", Count(coverage.run_count(), "run"), " of ",
                                     Count(coverage.host_count(), "host"), ", ",
                                     first == last ? first : first + " to " + last, imported, "."));
  }
  sentences.insert(sentences.end(), coverage.gaps().begin(), coverage.gaps().end());
  if (!sentences.empty()) document.Say(absl::StrJoin(sentences, " "), Tone::kMuted);
  document.left_out.insert(document.left_out.end(), coverage.gaps().begin(), coverage.gaps().end());
  for (const std::string& warning : coverage.warnings()) document.Warn(warning);
}

std::string ExactNumber(std::optional<double> number) {
  return number ? absl::StrFormat("%.15g", *number) : "";
}

Table DataTable(const std::vector<std::string>& keys) {
  Table table;
  for (const std::string& key : keys) table.columns.push_back({.title = key, .key = key});
  return table;
}

}  // namespace allocwatch::answers
