// `agent pause` and `agent resume`. They work on files, and need neither an agent nor a server.

#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "agent/holds.h"
#include "agent/host_lock.h"
#include "agent/moment.h"
#include "agent/stuck_children.h"
#include "client/command.h"
#include "client/output.h"
#include "common/status.h"
#include "common/times.h"

namespace allocwatch {
namespace {

// Kept back from --timeout, for this process to start and end in.
constexpr absl::Duration kPauseMargin = absl::Milliseconds(50);

struct ResumeOptions {
  std::string id;
  std::string data_dir;
  std::string lock_dir;

  void Declare(Flags& flags) {
    flags.Text("id", &id, "JOB", "The scheduler's id of the job").Required();
    flags.Text("data", &data_dir, "DIR",
               "Only the agent with this data folder (default: every agent on this machine)");
    flags.Text("lock-dir", &lock_dir, "DIR", "The agent's --lock-dir, where it has one");
  }
};

struct PauseOptions {
  ResumeOptions hold;
  absl::Duration timeout = absl::Seconds(5);
  absl::Duration lifetime = absl::Hours(24);
  std::string gpus;

  void Declare(Flags& flags) {
    hold.Declare(flags);
    flags.Parsed("timeout", &timeout, ParseDuration, "TIME",
                 "Return after this long even if the GPU is not yet free (default: 5s)");
    flags.Parsed("expire", &lifetime, ParseDuration, "TIME",
                 "Drop the hold after this long if no resume comes (default: 24h)");
    flags.Text("job-gpus", &gpus, "LIST",
               "The job's GPUs, by index or UUID. An agent with --allow-beside-busy may then "
               "measure the others");
  }
};

absl::StatusOr<Exit> RunPause(const PauseOptions& options) {
  const absl::Duration deadline = SinceBoot() + options.timeout - kPauseMargin;
  ASSIGN_OR_RETURN(const std::filesystem::path lock_dir, PrepareLockDir(options.hold.lock_dir));
  std::error_code ignored;
  // A data folder made by a prolog would belong to root, and shut the agent out.
  const bool has_data_dir = std::filesystem::is_directory(options.hold.data_dir, ignored);
  RETURN_IF_ERROR(PlaceHold(
      has_data_dir ? std::filesystem::path(options.hold.data_dir) : lock_dir, options.hold.id,
      options.lifetime, absl::StrSplit(options.gpus, absl::ByAnyChar(", "), absl::SkipEmpty())));

  // Neither of these fails the command, since a prolog that fails drains its node.
  if (!WaitUntilNoneMeasures(lock_dir, deadline - SinceBoot())) {
    PrintWarning(absl::StrCat("the hold is in place, but a measurement is still going on after ",
                              FormatShortDuration(options.timeout)));
  } else if (const std::string stuck = WhyStuck(lock_dir); !stuck.empty()) {
    PrintWarning(stuck);
  }
  return Exit::kDone;
}

absl::StatusOr<Exit> RunResume(const ResumeOptions& options) {
  if (!options.data_dir.empty()) RETURN_IF_ERROR(RemoveHold(options.data_dir, options.id));
  ASSIGN_OR_RETURN(const std::filesystem::path lock_dir, PrepareLockDir(options.lock_dir));
  RETURN_IF_ERROR(RemoveHold(lock_dir, options.id));
  return Exit::kDone;
}

const Registration kPauseCommand(
    {.name = "agent pause",
     .summary = "Keep the agent off the GPUs while a scheduler's job runs",
     .description = "For a prolog. It stops any measurement and returns as soon as the GPU is "
                    "free, and never later than --timeout. Each job has one hold, which lasts "
                    "until its resume, --expire or a reboot. It works with the agent down.",
     .examples = {"allocwatch agent pause --id \"$SLURM_JOB_ID\" --timeout 5s"},
     .settings = true},
    RunPause);

const Registration kResumeCommand(
    {.name = "agent resume",
     .summary = "Drop the hold of a scheduler's job",
     .description = "For an epilog. The agent measures again once no hold is left.",
     .examples = {"allocwatch agent resume --id \"$SLURM_JOB_ID\""},
     .settings = true},
    RunResume);

}  // namespace
}  // namespace allocwatch
