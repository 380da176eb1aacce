// One run: the steps of a plan on one GPU, each in a fresh process.

#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "agent/host/admission.h"
#include "agent/host/system_root.h"
#include "agent/run/fitted_plan.h"
#include "agent/run/journal.h"
#include "agent/upload/outbox.h"
#include "probe/prober.h"

namespace allocwatch {

struct RunSetup {
  std::string job_id;
  const SystemRoot* root = nullptr;
  const probe::Inventory* inventory = nullptr;
  // One of the inventory's, or null.
  const probe::Gpu* gpu = nullptr;
  v1::Facts facts;
  FittedPlan plan;
  Admission admission;
  probe::Limits limits;
  absl::Duration time_limit;
  // After its first round of processes, the run starts only what should end within this time.
  absl::Duration time_budget = absl::InfiniteDuration();
  // Asked once the last process has ended. It describes other work on Admission::cold_uuids.
  std::function<std::string()> check_cold_gpus;
  // This run and those still to come for the job, for watchers.
  uint32_t runs_left = 1;
};

struct RunStop {
  enum class Why {
    // The run has ended, and its GPU needs no other.
    kFinished,
    // The run has ended, and its GPU is to be measured again later.
    kYielded,
    // In these two the run is still open.
    kSpoolFull,
    kCancelled,
  };
  Why why = Why::kFinished;
  std::string reason;
};

// Goes on with the job's open run where that is this very run and was only briefly interrupted.
// Otherwise it ends that one and starts anew. The caller holds the host-wide lock.
RunStop MeasureRun(const RunSetup& setup, probe::Prober& prober, Journal& journal, Outbox& outbox,
                   const probe::Cancellation& cancellation);

}  // namespace allocwatch
