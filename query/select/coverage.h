// Says what an answer rests on and what it lacks, since silence is not health.

#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "allocwatch/v1/query.pb.h"
#include "query/select/scope.h"

namespace allocwatch::query {

// A host or a lab that has not run for this long is worth a word.
inline constexpr absl::Duration kStaleAfter = absl::Hours(24 * 7);

inline constexpr char kMixedMethodsWarning[] =
    "Imported figures are set against measured ones, and their methods may differ.";

class CoverageBuilder {
 public:
  void Add(const std::string& host, const IndexedRun& run);
  void LeaveOutDisturbed(int64_t count = 1) { disturbed_ += count; }

  // Each sentence is kept once.
  template <typename... Parts>
  void Lack(const Parts&... parts) {
    AddOnce(absl::StrCat(parts...), *coverage_.mutable_gaps());
  }
  template <typename... Parts>
  void Warn(const Parts&... parts) {
    AddOnce(absl::StrCat(parts...), *coverage_.mutable_warnings());
  }

  // Hosts or cards that lack the same thing share one sentence, which ends in their list.
  void LackOn(const std::string& name, const std::string& lead) { names_[lead].push_back(name); }

  // Names the hosts of the scope that added no run, and the longest periods without one.
  void NoteSilences(Scope& scope);

  // For an answer that may set any of its runs against any other.
  void WarnIfMixed();

  v1::Coverage Build();

 private:
  static void AddOnce(const std::string& sentence,
                      google::protobuf::RepeatedPtrField<std::string>& sentences);

  v1::Coverage coverage_;
  std::map<std::string, std::vector<std::string>> names_;
  absl::flat_hash_set<std::string> hosts_;
  // A host's runs mostly come together.
  std::string last_host_;
  absl::flat_hash_set<int64_t> days_;
  absl::Time first_ = absl::InfiniteFuture();
  absl::Time last_ = absl::InfinitePast();
  int64_t disturbed_ = 0;
};

// For an answer with no runs: says how far the store goes, or that it is empty.
void NoteNewestRun(Reader& reader, CoverageBuilder& coverage);

// A model's name for use in a sentence, where it may be empty.
std::string ModelPhrase(const std::string& name);

}  // namespace allocwatch::query
