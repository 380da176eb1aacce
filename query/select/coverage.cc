#include "query/select/coverage.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"
#include "model/host_list.h"
#include "storage/run_listing.h"
#include "util/proto_time.h"
#include "util/text.h"
#include "util/times.h"

namespace allocwatch::query {
namespace {

constexpr int64_t kSecondsPerDay = 86'400;
constexpr size_t kMostSilencesNamed = 3;

int64_t DayOf(absl::Time time) { return absl::ToUnixSeconds(time) / kSecondsPerDay; }

std::string FormatDay(int64_t day) {
  return FormatDate(absl::FromUnixSeconds(day * kSecondsPerDay));
}

}  // namespace

void CoverageBuilder::Add(const std::string& host, const IndexedRun& run) {
  coverage_.set_run_count(coverage_.run_count() + 1);
  if (run.imported) coverage_.set_imported_run_count(coverage_.imported_run_count() + 1);
  if (host != last_host_ || hosts_.empty()) hosts_.insert(last_host_ = host);
  days_.insert(DayOf(run.time));
  first_ = std::min(first_, run.time);
  last_ = std::max(last_, run.time);
}

void CoverageBuilder::AddOnce(const std::string& sentence,
                              google::protobuf::RepeatedPtrField<std::string>& sentences) {
  if (!absl::c_linear_search(sentences, sentence)) *sentences.Add() = sentence;
}

void CoverageBuilder::NoteSilences(Scope& scope) {
  std::vector<std::string> silent;
  for (const HostRecord* host : scope.hosts()) {
    if (!host->retired && !hosts_.contains(host->name)) silent.push_back(host->name);
  }
  // Hosts with other GPUs or drivers than those asked about are not missed.
  const bool expected = !scope.filters_facts() || scope.names_hosts();
  if (expected && !silent.empty()) Lack("No runs of ", CompressHostList(silent), " are covered.");
  if (days_.empty()) return NoteNewestRun(scope.reader(), *this);

  std::vector<int64_t> days(days_.begin(), days_.end());
  if (scope.since() != absl::InfinitePast()) days.push_back(DayOf(scope.since()) - 1);
  days.push_back(DayOf(std::min(scope.until(), scope.now())) + 1);
  std::sort(days.begin(), days.end());
  std::vector<std::pair<int64_t, int64_t>> silences;
  for (size_t i = 1; i < days.size(); ++i) {
    if (absl::Seconds((days[i] - days[i - 1] - 1) * kSecondsPerDay) > kStaleAfter) {
      silences.emplace_back(days[i - 1] + 1, days[i] - 1);
    }
  }
  if (silences.empty()) return;
  std::stable_sort(silences.begin(), silences.end(), [](const auto& a, const auto& b) {
    return a.second - a.first > b.second - b.first;
  });
  const size_t others = silences.size() - std::min(silences.size(), kMostSilencesNamed);
  silences.resize(silences.size() - others);
  std::sort(silences.begin(), silences.end());
  Lack("No runs from ",
       absl::StrJoin(silences, ", ",
                     [](std::string* out, const std::pair<int64_t, int64_t>& silence) {
                       absl::StrAppend(out, FormatDay(silence.first), " to ",
                                       FormatDay(silence.second));
                     }),
       others == 0 ? "" : ", nor in " + Count(static_cast<int64_t>(others), "shorter gap"), ".");
}

void CoverageBuilder::WarnIfMixed() {
  const uint32_t imported = coverage_.imported_run_count();
  if (imported > 0 && imported < coverage_.run_count()) Warn(kMixedMethodsWarning);
}

v1::Coverage CoverageBuilder::Build() {
  coverage_.set_host_count(static_cast<uint32_t>(hosts_.size()));
  if (!hosts_.empty()) {
    *coverage_.mutable_first_time() = ToProto(first_);
    *coverage_.mutable_last_time() = ToProto(last_);
  }
  for (const auto& [lead, names] : names_) Lack(lead, CompressHostList(names), ".");
  if (disturbed_ > 0) Lack("Left out: ", Count(disturbed_, "disturbed run"), ".");
  return coverage_;
}

void NoteNewestRun(Reader& reader, CoverageBuilder& coverage) {
  std::optional<absl::Time> newest;
  reader.Note(storage::VisitRunsBackwards(reader.db(), {}, [&](const storage::ListedRun& listed) {
    newest = listed.run.time;
    return false;
  }));
  if (newest) {
    coverage.Lack("No usable run passes the filters. The newest run in the store is of ",
                  FormatDate(*newest), ".");
  } else {
    coverage.Lack("The store has no runs yet. Measure with `allocwatch run`, or import some.");
  }
}

std::string ModelPhrase(const std::string& name) { return name.empty() ? "no known GPU" : name; }

}  // namespace allocwatch::query
