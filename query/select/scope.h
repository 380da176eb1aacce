// The part of the store that a question's filter leaves.

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "allocwatch/v1/query.pb.h"
#include "analysis/changes/reboot_controls.h"
#include "analysis/compare/options.h"
#include "query/select/fact_filter.h"
#include "query/select/reader.h"
#include "storage/database.h"
#include "storage/hosts.h"

namespace allocwatch::query {

using storage::HostRecord;

// InvalidArgument for ratios that no verdict could use.
absl::StatusOr<JudgeOptions> ParseSensitivity(const v1::Sensitivity& sensitivity);
bool IsDefaultSensitivity(const JudgeOptions& options);

class Scope {
 public:
  // NotFound where the filter names a host or a label that the store lacks. With the `store`
  // that `db` reads, the scope can share its work with a second thread.
  static absl::StatusOr<std::unique_ptr<Scope>> Open(storage::Connection& db,
                                                     const v1::Filter& filter, absl::Time now,
                                                     storage::Database* store = nullptr);

  Reader& reader() { return reader_; }
  const v1::Filter& filter() const { return filter_; }
  storage::Database* store() const { return store_; }
  absl::Time now() const { return now_; }
  absl::Time since() const { return since_; }
  absl::Time until() const { return until_; }

  // Both in natural order: all that the store has, and those that pass.
  std::vector<const HostRecord*> AllHosts() const;
  const std::vector<const HostRecord*>& hosts() const { return hosts_; }
  // Null for a host that does not pass.
  const HostRecord* FindHost(Key host) const;
  // The filter lists hosts by name.
  bool names_hosts() const { return names_hosts_; }

  // The hosts of a list as people type it. NotFound, with those that exist, for an unknown one.
  absl::StatusOr<std::vector<const HostRecord*>> MatchHosts(const std::string& list) const;

  const std::vector<CardHistoryId>& CardHistories(const HostRecord& host) {
    return reader_.CardHistories(host.key);
  }

  // Of every host in the store, whatever the filter. Read on first use.
  const RebootControls& reboot_controls();

  bool PassesTime(absl::Time time) const { return since_ <= time && time <= until_; }
  bool PassesFacts(const IndexedRun& run) { return facts_.Matches(reader_, run); }
  bool Passes(const IndexedRun& run) {
    return PassesTime(run.time) && PassesFacts(run) && reader_.HasCells(run);
  }
  bool filters_facts() const { return !facts_.empty(); }

  // Call before answering. It gives the reader's error, or else NotFound where a value of the
  // filter turned out to match nothing.
  absl::Status Finish();

 private:
  Scope(storage::Connection& db, CellFilter cells, absl::Time now)
      : reader_(db, std::move(cells)), now_(now) {}
  absl::Status ChooseHosts(const v1::Filter& filter);
  absl::Status ChooseTimes(const v1::Filter& filter);

  Reader reader_;
  v1::Filter filter_;
  storage::Database* store_ = nullptr;
  absl::Time now_;
  absl::Time since_ = absl::InfinitePast();
  absl::Time until_ = absl::InfiniteFuture();
  std::vector<HostRecord> all_hosts_;
  std::vector<const HostRecord*> hosts_;
  absl::flat_hash_map<Key, const HostRecord*> hosts_by_key_;
  bool names_hosts_ = false;
  FactFilter facts_;
  std::optional<RebootControls> reboot_controls_;
};

}  // namespace allocwatch::query
