#include "agent/manners.h"

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace allocwatch {
namespace {

using ActivityState = probe::GpuActivity::State;

std::string DescribeHold(const v1::Hold& hold) {
  return absl::StrCat("paused for the scheduler's job ", hold.id());
}

bool IsNameOf(const std::string& name, const probe::Gpu& gpu) {
  return name == absl::StrCat(gpu.index) || absl::StartsWithIgnoreCase(gpu.uuid, name);
}

bool HoldCovers(const v1::Hold& hold, const probe::Gpu& gpu, const std::vector<probe::Gpu>& gpus) {
  return absl::c_any_of(hold.gpus(), [&](const std::string& name) {
    // A name that fits no GPU might mean any.
    return IsNameOf(name, gpu) ||
           absl::c_none_of(gpus, [&](const probe::Gpu& other) { return IsNameOf(name, other); });
  });
}

}  // namespace

std::string HostWideHold(const std::vector<v1::Hold>& holds, const Manners& manners) {
  for (const v1::Hold& hold : holds) {
    if (!manners.local && (hold.gpus().empty() || !manners.allow_beside_busy)) {
      return DescribeHold(hold);
    }
  }
  return "";
}

std::string DescribeActivity(const probe::GpuActivity& activity,
                             const std::vector<probe::Gpu>& gpus) {
  if (activity.state == ActivityState::kIdle) return "";
  std::string name = activity.uuid;
  for (const probe::Gpu& gpu : gpus) {
    if (gpu.uuid == activity.uuid) name = absl::StrCat("GPU ", gpu.index);
  }
  const std::string reason = activity.reason.empty() ? "" : " (" + activity.reason + ")";
  return activity.state == ActivityState::kBusy
             ? absl::StrCat(name, " is busy", reason)
             : absl::StrCat("cannot tell whether ", name, " is idle, so it counts as busy", reason);
}

Admission Admit(const probe::Gpu* gpu, const std::vector<probe::Gpu>& gpus,
                const std::vector<v1::Hold>& holds, const Manners& manners) {
  Admission admission{.obstacle = HostWideHold(holds, manners)};
  for (const v1::Hold& hold : holds) {
    if (!manners.local && (gpu == nullptr || HoldCovers(hold, *gpu, gpus))) {
      admission.obstacle = DescribeHold(hold);
    }
  }
  if (!admission.obstacle.empty()) return admission;

  const std::string own = gpu == nullptr ? "" : DescribeActivity(gpu->activity, gpus);
  std::string neighbour;
  for (const probe::Gpu& other : gpus) {
    if (&other != gpu && neighbour.empty()) neighbour = DescribeActivity(other.activity, gpus);
  }
  const std::string& busy = own.empty() ? neighbour : own;

  if (manners.local || manners.forced) {
    // A GPU that cannot be read would mark every such run as disturbed.
    for (const probe::Gpu& watched : gpus) {
      if (watched.activity.state == ActivityState::kUnknown) continue;
      admission.watch_uuids.push_back(watched.uuid);
    }
    admission.warning = busy;
    if (busy.empty() && !holds.empty()) {
      admission.warning = absl::StrCat("the scheduler's job ", holds[0].id(), " is on this host");
    }
    return admission;
  }

  if (!own.empty() || (!neighbour.empty() && !manners.allow_beside_busy)) return {.obstacle = busy};
  admission.yields = true;
  admission.beside_busy = !neighbour.empty() || !holds.empty();
  for (const probe::Gpu& watched : gpus) {
    if (&watched == gpu || !admission.beside_busy) admission.watch_uuids.push_back(watched.uuid);
  }
  return admission;
}

}  // namespace allocwatch
