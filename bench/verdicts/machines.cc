#include "bench/verdicts/machines.h"

#include <optional>

#include "bench/verdicts/real_runs.h"

namespace allocwatch::bench {

void MachineScores::PrintRows(const Rows& rows, bool with_targets) {
  const auto target = [with_targets](double share) {
    return with_targets ? std::optional(share) : std::nullopt;
  };
  board_.AtLeast("two runs: all of device 1.5x, found", rows.device, target(0.85));
  board_.AtLeast("two runs: all of pinned 1.5x, found", rows.pinned, target(0.6));
  board_.AtLeast("two runs: five largest device sizes 1.3x, found", rows.largest, target(0.8));
}

bool MachineScores::Add(const std::string& name, const std::vector<v1::RunData>& runs) {
  const std::vector<RunSummary> usual = SummarizeRuns(runs);
  const double deviation = DeviationBetweenRuns(usual);
  const bool on_quiet_core = usual[0].curves[0].method_revision > 0;
  const bool quiet = IsQuiet(usual);
  absl::PrintF("%s: %d runs%s, with a deviation of %.1f%% between them\n", name, runs.size(),
               on_quiet_core ? " that sought a quiet core" : "", 100 * deviation);
  const auto new_target = [on_quiet_core](double share) {
    return on_quiet_core ? std::optional(share) : std::nullopt;
  };
  const auto found = [&](const Slowdown& slowdown) {
    return CompareEachPair(usual, SummarizeRuns(runs, slowdown)).slower;
  };
  const VerdictShares pairs = CompareEachPair(usual, usual);
  const VerdictShares past = CompareEachWithItsPast(usual, usual);
  const std::vector<RunSummary> device = SummarizeRuns(runs, {"device", 1.5});
  const VerdictShares slow_device = CompareEachPair(usual, device);
  const VerdictShares slow_pinned = CompareEachPair(usual, SummarizeRuns(runs, {"pinned", 1.5}));
  const Rows rows = {.same = pairs.same,
                     .device = slow_device.slower,
                     .pinned = slow_pinned.slower,
                     .largest = found({"device", 1.3, 5})};
  board_.None("two runs: unchanged, slower or faster", pairs.changed);
  board_.AtLeast("two runs: unchanged, same", rows.same, new_target(0.9));
  PrintRows(rows, false);
  Share cleared = slow_device.same;
  cleared += slow_pinned.same;
  board_.AtLeast("two runs: device or pinned 1.5x, wrongly same", cleared);
  board_.AtLeast("two runs: startup 1.5x, found", found({"startup", 1.5}), 0.95);
  board_.None("with its past: unchanged, slower or faster", past.changed);
  board_.AtLeast("with its past: unchanged, same", past.same);
  board_.AtLeast("with its past: all of device 1.5x, found",
                 CompareEachWithItsPast(usual, device).slower, 0.9);
  board_.AtLeast("with its past: all of device 1.3x, found",
                 CompareEachWithItsPast(usual, SummarizeRuns(runs, {"device", 1.3})).slower,
                 new_target(0.8));
  ++machines_;
  false_alarms_ += pairs.changed;
  false_alarms_ += past.changed;
  if (quiet && !on_quiet_core) {
    ++quiet_machines_;
    quiet_.same += rows.same;
    quiet_.device += rows.device;
    quiet_.pinned += rows.pinned;
    quiet_.largest += rows.largest;
  }
  return quiet;
}

void MachineScores::Finish() {
  if (quiet_machines_ > 0) {
    absl::PrintF("the %d quiet machines whose runs sought no quiet core\n", quiet_machines_);
    board_.AtLeast("two runs: unchanged, same", quiet_.same, 0.85);
    PrintRows(quiet_, true);
  }
  if (machines_ == 0) return;
  absl::PrintF("all %d machines\n", machines_);
  board_.None("unchanged, slower or faster", false_alarms_);
}

}  // namespace allocwatch::bench
