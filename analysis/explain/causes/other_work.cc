// Causes outside the process that measures: another process in the driver, and a busy CPU.

#include <algorithm>
#include <optional>
#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "analysis/constants.h"
#include "analysis/explain/causes.h"
#include "analysis/explain/limits.h"
#include "model/call_names.h"
#include "model/probes.h"
#include "model/series.h"
#include "util/times.h"

namespace allocwatch::findings {
namespace {

// A neighbour leaves the median as it is. On an H100, one that pins raised the slowest call from
// 0.7 to 59 ms, and one that polls to 10 ms.
bool IsHeldUp(double slowest_ns, double usual_ns) {
  return slowest_ns >= 5e6 && slowest_ns >= 5 * usual_ns;
}

// The slowest samples of two series, at the size where they differ most.
std::optional<Gap> SlowestSamples(const Readings& readings, const std::string& slow,
                                  const std::string& fast) {
  std::optional<Gap> widest;
  for (Gap gap : readings.Gaps(slow, fast)) {
    gap.slow.typical_ns = gap.slow.max_ns;
    gap.fast.typical_ns = gap.fast.max_ns;
    if (!widest || gap.cost_ns() > widest->cost_ns()) widest = gap;
  }
  return widest;
}

// Under the condition `beside`, the neighbour is a process of ours.
void FindOwnNeighbour(Evidence& evidence, Series series) {
  const bool pins = series.beside == Series::Beside::kPinning;
  const std::string name = SeriesName(series);
  series.beside = pins ? Series::Beside::kChunkedPinning : Series::Beside::kIdle;
  const std::string cure = SeriesName(series);
  series.beside = Series::Beside::kIdle;
  const std::string idle = SeriesName(series);

  // Without the control, the series' own typical time stands in for it.
  std::optional<Gap> gap = SlowestSamples(evidence, name, idle);
  const bool controlled = gap.has_value();
  for (const auto& [size, reading] : evidence.Of(name)) {
    if (controlled || (gap && gap->slow.typical_ns >= reading.max_ns)) continue;
    gap = Gap{size, {.typical_ns = reading.max_ns}, reading};
  }
  if (!gap) return;
  const std::string text =
      absl::StrCat("Beside a process that ", pins ? "pins memory" : "polls NVML",
                   ", the slowest allocation and free against ",
                   controlled ? "that beside an idle one: " : "a typical one: ", Describe(*gap));
  if (!IsHeldUp(gap->slow.typical_ns, gap->fast.typical_ns)) {
    evidence.Observe(text);
    return;
  }
  v1::Finding& finding = evidence.Report([&](const Slowdown& slow) { return slow.name == name; });
  finding.set_summary(absl::StrCat("A neighbour that ", pins ? "pins memory" : "polls NVML",
                                   " holds the driver's lock"));
  evidence.Show(text, gap->cost_ns());
  evidence.FocusOn(gap->size_bytes);
  for (const std::string& needed : {name, idle, cure}) evidence.Need(needed);
  const RemedyText remedy = {pins ? "A neighbour that pins in small chunks"
                                  : "A neighbour that does not poll"};
  finding.set_advice(pins ? "Pin large buffers in chunks, so that others get the lock between them"
                          : "Make nvidia-smi and monitoring agents poll less often");
  if (const auto gain = SlowestSamples(evidence, name, cure); gain && gain->ratio() >= 2) {
    v1::Remedy& added = *finding.add_remedies() = MakeRemedy(remedy, cure, *gain);
    added.set_worst_case(true);
  }
}

bool WasBesideOtherWork(const v1::Curve* curve) {
  if (curve == nullptr) return false;
  const absl::StatusOr<Series> series = ParseSeries(curve->series());
  return series.ok() && !DescribeProbe(series->probe).is_control &&
         (curve->disturbed() || series->neighbours_busy);
}

// The run was forced, or disturbed, while someone else used the driver.
void FindOtherNeighbour(Evidence& evidence) {
  const auto disturbed = [&](const Slowdown& slow) {
    return WasBesideOtherWork(evidence.Find(slow.name, slow.phase));
  };
  std::string held_up;
  double held_up_ns = 0;
  for (const v1::Curve& curve : evidence.run().curves()) {
    if (!WasBesideOtherWork(&curve)) continue;
    const HealthyCost healthy =
        SlowestHealthy(*ParseSeries(curve.series()), curve.phase()).value_or(HealthyCost());
    for (const v1::Cell& cell : curve.cells()) {
      const double lost_ns = cell.max_ns() - cell.typical_ns();
      // Blocks of many GiB stall on an idle host too.
      const double usual_ns =
          std::max(cell.typical_ns(), healthy.ns_per_mib * InMiB(cell.size_bytes()));
      if (!IsHeldUp(cell.max_ns(), usual_ns) || lost_ns <= held_up_ns) continue;
      held_up_ns = lost_ns;
      held_up =
          absl::StrCat("The slowest ", CallAtSize(curve.series(), curve.phase(), cell.size_bytes()),
                       " takes ", FormatNanoseconds(cell.max_ns()), ", and a typical one ",
                       FormatNanoseconds(cell.typical_ns()));
    }
  }
  if (held_up.empty() && evidence.Worst(disturbed) == nullptr) return;
  v1::Finding& finding = evidence.Report(disturbed);
  if (!held_up.empty()) evidence.Show(held_up, held_up_ns);
  evidence.Show("Other work was using a GPU of this host at the time");
  finding.set_advice(
      "`nvidia-smi` names the neighbour. If it pins memory, have it pin in chunks; if it polls, "
      "less often. Only a run on the idle host can clear the GPU itself");
}

}  // namespace

void FindNeighbour(Evidence& evidence) {
  for (const std::string& name : evidence.SeriesNames()) {
    const absl::StatusOr<Series> series = ParseSeries(name);
    if (series.ok() && (series->beside == Series::Beside::kPinning ||
                        series->beside == Series::Beside::kPolling)) {
      FindOwnNeighbour(evidence, *series);
    }
  }
  FindOtherNeighbour(evidence);
}

void FindCpuContention(Evidence& evidence) {
  const auto contended = [&](const Slowdown& slow) {
    const v1::Curve* curve = evidence.Find(slow.name, slow.phase);
    if (curve == nullptr || slow.ratio() > kMostFromCpu) return false;
    return curve->cpu_contended() || std::ranges::any_of(curve->cells(), [&](const v1::Cell& cell) {
             return cell.size_bytes() == slow.size_bytes && cell.cpu_contended();
           });
  };
  // A probe with any slowdown that the CPU cannot explain is left to the other causes.
  std::set<absl::string_view> probes;
  for (const ProbeInfo& info : AllProbes()) {
    const auto otherwise = [&](const Slowdown& slow) {
      return slow.Is(info.probe) && !contended(slow);
    };
    if (evidence.Worst(otherwise) == nullptr) probes.insert(info.name);
  }
  const auto explains = [&](const Slowdown& slow) {
    return probes.contains(ProbeOfSeries(slow.name));
  };
  if (evidence.Worst(explains) == nullptr) return;
  v1::Finding& finding = evidence.Report(explains);
  evidence.Show("A loop that needs no driver was slow too, on every core that was tried");
  finding.set_advice("Measure again when the host's CPUs are idle, or with cores of its own");
}

}  // namespace allocwatch::findings
