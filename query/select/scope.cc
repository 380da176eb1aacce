#include "query/select/scope.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "model/host_list.h"
#include "query/select/value_list.h"
#include "storage/changes.h"
#include "util/quoted.h"
#include "util/status.h"
#include "util/times.h"

namespace allocwatch::query {
namespace {

bool HasLabel(const HostRecord& host, const std::string& wanted) {
  return absl::c_any_of(host.labels, [&](const std::string& label) {
    return label == wanted || absl::StartsWith(label, wanted + "=");
  });
}

absl::Status CheckLabelExists(const std::vector<HostRecord>& hosts, const std::string& wanted) {
  std::set<std::string> labels;
  for (const HostRecord& host : hosts) {
    if (HasLabel(host, wanted)) return absl::OkStatus();
    labels.insert(host.labels.begin(), host.labels.end());
  }
  return absl::NotFoundError(absl::StrCat("no host has the label ", Quoted(wanted),
                                          "; the store has ",
                                          ListValues({labels.begin(), labels.end()})));
}

void SortByName(std::vector<const HostRecord*>& hosts) {
  absl::c_stable_sort(hosts, [](const HostRecord* a, const HostRecord* b) {
    return NaturalLess(a->name, b->name);
  });
}

}  // namespace

absl::StatusOr<JudgeOptions> ParseSensitivity(const v1::Sensitivity& sensitivity) {
  JudgeOptions options;
  if (sensitivity.has_threshold()) options.threshold = sensitivity.threshold();
  if (sensitivity.has_resolution()) options.resolution = sensitivity.resolution();
  if (!std::isfinite(options.threshold) || options.threshold < 1) {
    return absl::InvalidArgumentError("the threshold must be a ratio of at least 1, such as 1.1");
  }
  if (!std::isfinite(options.resolution) || options.resolution <= 1) {
    return absl::InvalidArgumentError("the resolution must be a ratio above 1, such as 1.5");
  }
  return options;
}

bool IsDefaultSensitivity(const JudgeOptions& options) {
  const JudgeOptions usual;
  return options.threshold == usual.threshold && options.resolution == usual.resolution;
}

absl::StatusOr<std::unique_ptr<Scope>> Scope::Open(storage::Connection& db,
                                                   const v1::Filter& filter, absl::Time now,
                                                   storage::Database* store) {
  ASSIGN_OR_RETURN(CellFilter cells, CellFilter::Parse(filter));
  std::unique_ptr<Scope> scope(new Scope(db, std::move(cells), now));
  scope->filter_ = filter;
  scope->store_ = store;
  RETURN_IF_ERROR(scope->facts_.Require("gpu", filter.gpus()));
  RETURN_IF_ERROR(scope->facts_.Require("driver", filter.driver()));
  RETURN_IF_ERROR(scope->facts_.Require("kernel", filter.kernel()));
  RETURN_IF_ERROR(scope->ChooseTimes(filter));
  RETURN_IF_ERROR(scope->ChooseHosts(filter));
  return scope;
}

absl::Status Scope::ChooseTimes(const v1::Filter& filter) {
  if (!filter.since().empty()) {
    ASSIGN_OR_RETURN(const TimeSpan span, ParseTime(filter.since(), now_));
    since_ = span.first;
  }
  if (!filter.until().empty()) {
    ASSIGN_OR_RETURN(const TimeSpan span, ParseTime(filter.until(), now_));
    until_ = span.last;
  }
  if (since_ <= until_) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("since (", FormatRfc3339(since_),
                                                 ") is after until (", FormatRfc3339(until_),
                                                 "); swap them"));
}

absl::Status Scope::ChooseHosts(const v1::Filter& filter) {
  ASSIGN_OR_RETURN(all_hosts_, storage::ListHosts(reader_.db()));
  names_hosts_ = !filter.hosts().empty();
  if (names_hosts_) {
    ASSIGN_OR_RETURN(hosts_, MatchHosts(filter.hosts()));
  } else {
    hosts_ = AllHosts();
  }
  for (const std::string& labels : filter.labels()) {
    const std::vector<std::string> wanted = absl::StrSplit(labels, ',', absl::SkipEmpty());
    for (const std::string& label : wanted) {
      RETURN_IF_ERROR(CheckLabelExists(all_hosts_, label));
      std::erase_if(hosts_, [&](const HostRecord* host) { return !HasLabel(*host, label); });
    }
  }
  for (const HostRecord* host : hosts_) hosts_by_key_[host->key] = host;
  return absl::OkStatus();
}

std::vector<const HostRecord*> Scope::AllHosts() const {
  std::vector<const HostRecord*> hosts;
  hosts.reserve(all_hosts_.size());
  for (const HostRecord& host : all_hosts_) hosts.push_back(&host);
  SortByName(hosts);
  return hosts;
}

const HostRecord* Scope::FindHost(Key host) const {
  const auto found = hosts_by_key_.find(host);
  return found == hosts_by_key_.end() ? nullptr : found->second;
}

absl::StatusOr<std::vector<const HostRecord*>> Scope::MatchHosts(const std::string& list) const {
  ASSIGN_OR_RETURN(const HostList wanted, HostList::Parse(list));
  std::vector<std::string> names;
  std::vector<const HostRecord*> matched;
  for (const HostRecord& host : all_hosts_) {
    names.push_back(host.name);
    if (wanted.Matches(host.name)) matched.push_back(&host);
  }
  SortByName(matched);
  const std::vector<std::string> unknown = wanted.Unmatched(names);
  if (unknown.empty()) return matched;
  return absl::NotFoundError(
      absl::StrCat("there is no host ", Quoted(CompressHostList(unknown)), "; the store has ",
                   names.empty() ? "none" : Printable(CompressHostList(names))));
}

const RebootControls& Scope::reboot_controls() {
  if (reboot_controls_) return *reboot_controls_;
  reboot_controls_.emplace();
  absl::flat_hash_map<Key, const HostRecord*> hosts;
  for (const HostRecord& host : all_hosts_) hosts[host.key] = &host;
  reader_.Note(storage::VisitRebootControls(reader_.db(), [&](Key key, v1::CardChange& change) {
    const auto host = hosts.find(key);
    if (host == hosts.end()) return;
    change.set_host(host->second->name);
    reboot_controls_->Add(change);
  }));
  return *reboot_controls_;
}

absl::Status Scope::Finish() {
  RETURN_IF_ERROR(reader_.status());
  RETURN_IF_ERROR(facts_.CheckValuesExist(reader_));
  return reader_.cells().CheckMatched();
}

}  // namespace allocwatch::query
