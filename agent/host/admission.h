// Whether a GPU may be measured now, given what else goes on at the host.

#pragma once

#include <string>
#include <vector>

#include "allocwatch/v1/agent_state.pb.h"
#include "probe/inventory.h"

namespace allocwatch {

struct IdlePolicy {
  // Asked for at this machine: nothing makes it wait.
  bool local = false;
  // The job asks to measure beside other work and the host allows it. Holds still count.
  bool forced = false;
  bool allow_beside_busy = false;
  // The agent runs in a job of the scheduler, so its GPUs are no other job's.
  bool inside_job = false;
};

struct Admission {
  // Why the GPU must wait. Empty where it may be measured, and only then is the rest set.
  std::string obstacle;
  // Other GPUs are in use, which makes the run's series "neighbours=busy".
  bool beside_busy = false;
  // The GPUs on which other work disturbs the run, and whether it then stops.
  std::vector<std::string> watch_uuids;
  bool yields = false;
  // Other cards on which work disturbs it too. Their persistence is off, so a look would start
  // each anew, and that is left until the run has ended.
  std::vector<std::string> cold_uuids;
  // What a run that does not wait is measuring beside.
  std::string warning;
};

// `gpu` is one of the inventory's, or null on a host with none.
Admission Admit(const probe::Gpu* gpu, const probe::Inventory& inventory,
                const std::vector<v1::Hold>& holds, const IdlePolicy& policy);

// The obstacle that `holds` make whatever the GPUs are doing, so that none need be looked at.
std::string HostWideHold(const std::vector<v1::Hold>& holds, const IdlePolicy& policy);

// "GPU 1 is busy (2 other processes)", or that we cannot tell. Empty where it is idle.
std::string DescribeActivity(const probe::GpuActivity& activity, const probe::Inventory& inventory);

}  // namespace allocwatch
