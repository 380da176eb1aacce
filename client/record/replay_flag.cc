#include "client/record/replay_flag.h"

#include <filesystem>
#include <fstream>

#include "client/output.h"
#include "formats/recordings/read_replay.h"
#include "util/files.h"
#include "util/status.h"

namespace allocwatch {

void DeclareReplayFlag(Flags& flags, std::string& recording) {
  flags.Text("replay", &recording, "FILE",
             "Measure the calls in a file from 'record', as recorded and through a pool");
}

absl::StatusOr<v1::Plan> BuildPlanOrReplay(const PlanFlags& flags, const std::string& recording,
                                           double* program_ns) {
  if (recording.empty()) return BuildPlan(flags);
  if (!flags.plan.empty() || !flags.probes.empty() || !flags.sizes.empty() ||
      !flags.conditions.empty() || !flags.api.empty()) {
    return absl::InvalidArgumentError(
        "--replay says what to measure; leave out --plan, --probe, --size, --api and --condition");
  }
  std::ifstream in(recording, std::ios::binary);
  if (!in) return absl::InvalidArgumentError(ErrnoError("cannot read " + recording).message());
  const absl::StatusOr<ReplayPart> part = ReadReplayPart(in);
  RETURN_IF_ERROR(Annotate(part.status(), recording));
  v1::Plan plan =
      ReplayPlan(std::filesystem::path(recording).stem().string() + part->suffix, part->steps);
  plan.set_gpus(flags.gpus);
  for (v1::SeriesPlan& series : *plan.mutable_series()) {
    series.set_processes(flags.processes);
    series.set_samples(flags.samples);
  }
  RETURN_IF_ERROR(ValidatePlan(plan));
  for (const std::string& note : part->notes) PrintWarning(note);
  if (program_ns != nullptr) *program_ns = part->program_ns;
  return plan;
}

}  // namespace allocwatch
