#include "report/replay.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "model/profile_words.h"
#include "model/series.h"
#include "nlohmann/json.hpp"
#include "report/answers/phrases.h"
#include "util/times.h"

namespace allocwatch {
namespace {

struct ReplaySaving {
  const v1::Run* run = nullptr;
  std::string recording;
  double recorded_ns = 0;
  double pooled_ns = 0;

  double saved_ns() const { return recorded_ns - pooled_ns; }
  // A replay makes its calls back to back, with warm caches. Between a program's own work the same
  // calls can take twice as long, so it is the share that carries over.
  double SavedOf(double program_ns) const {
    return program_ns * std::max(0.0, saved_ns()) / recorded_ns;
  }
};

std::vector<ReplaySaving> ReplaySavings(const v1::ShowRunsResponse& answer) {
  std::vector<ReplaySaving> savings;
  for (const v1::RunResult& result : answer.runs()) {
    // By the name of the series without a pool.
    std::map<std::string, ReplaySaving> by_series;
    for (const v1::Curve& curve : result.curves()) {
      absl::StatusOr<Series> series = ParseSeries(curve.series());
      if (!series.ok() || series->recording.empty()) continue;
      if (curve.phase() != "cycle" || curve.cells().empty()) continue;
      const bool pooled =
          std::exchange(series->reuse, Series::Reuse::kNone) == Series::Reuse::kPool;
      ReplaySaving& saving = by_series[SeriesName(*series)];
      saving.run = &result.run();
      saving.recording = series->recording;
      (pooled ? saving.pooled_ns : saving.recorded_ns) = curve.cells(0).median_ns();
    }
    for (const auto& [name, saving] : by_series) {
      if (saving.recorded_ns > 0 && saving.pooled_ns > 0) savings.push_back(saving);
    }
  }
  return savings;
}

}  // namespace

Document ReplayDocument(const v1::ShowRunsResponse& answer, double program_ns) {
  Table table = {
      .columns = {
          {"Host"}, {"Recording"}, {"As recorded", true}, {"With a pool", true}, {"Saving", true}}};
  if (program_ns > 0) table.columns.push_back({"In the program", true});
  for (const ReplaySaving& saving : ReplaySavings(answer)) {
    const v1::Run& run = *saving.run;
    const double saved_ns = saving.saved_ns();
    table.rows.push_back(
        {answers::CardName(run.host(), run), saving.recording,
         FormatNanoseconds(saving.recorded_ns), FormatNanoseconds(saving.pooled_ns),
         saved_ns > 0 ? absl::StrCat(FormatNanoseconds(saved_ns), " (",
                                     FormatPercent(saved_ns, saving.recorded_ns), ")")
                      : "none"});
    if (program_ns > 0 && saved_ns > 0) {
      table.rows.back().emplace_back(FormatNanoseconds(saving.SavedOf(program_ns)));
    }
  }
  if (table.rows.empty()) return {};
  Document document;
  document.Add(Heading{"What a pool would save"}).Add(std::move(table));
  return document.Say(
      program_ns > 0
          ? absl::StrCat("Between its own work, the program spent ", FormatNanoseconds(program_ns),
                         " in these calls. It stands to save the same share of that.")
          : "A replay makes its calls back to back. Between a program's own work they can take "
            "twice as long, so the program may save more.",
      Tone::kMuted);
}

Json ReplayJson(const v1::ShowRunsResponse& answer, double program_ns) {
  Json json = Json::object();
  for (const ReplaySaving& saving : ReplaySavings(answer)) {
    json["replays"].push_back({{"run", saving.run->id()},
                               {"host", saving.run->host()},
                               {"recording", saving.recording},
                               {"recorded_ns", std::llround(saving.recorded_ns)},
                               {"pooled_ns", std::llround(saving.pooled_ns)},
                               {"saving_ns", std::llround(saving.saved_ns())}});
    json["replays"].back()["program_saving_ns"] =
        program_ns > 0 ? Json(std::llround(saving.SavedOf(program_ns))) : Json();
  }
  return json;
}

}  // namespace allocwatch
