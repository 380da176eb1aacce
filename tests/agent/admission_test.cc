#include "agent/host/admission.h"

#include <string>
#include <vector>

#include "tests/support/support.h"

namespace allocwatch {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using GpuState = probe::GpuActivity::State;

std::vector<probe::Gpu> GpusThatAre(const std::vector<GpuState>& states) {
  std::vector<probe::Gpu> gpus;
  for (const GpuState state : states) {
    const auto index = static_cast<uint32_t>(gpus.size());
    const std::string uuid = "GPU-" + std::to_string(index);
    gpus.push_back({.uuid = uuid, .index = index, .activity = {.uuid = uuid, .state = state}});
  }
  return gpus;
}

std::vector<v1::Hold> HoldOn(const std::vector<std::string>& gpus) {
  v1::Hold hold;
  hold.set_id("42");
  hold.mutable_gpus()->Add(gpus.begin(), gpus.end());
  return {hold};
}

Admission AdmitFirst(const std::vector<GpuState>& states, const IdlePolicy& policy,
                     const std::vector<v1::Hold>& holds = {}) {
  const probe::Inventory inventory{.gpus = GpusThatAre(states)};
  return Admit(states.empty() ? nullptr : inventory.gpus.data(), inventory, holds, policy);
}

TEST(IdlePolicy, AnIdleHostIsMeasuredAndYieldsToWorkOnAnyGpu) {
  const Admission admission = AdmitFirst({GpuState::kIdle, GpuState::kIdle}, {});
  EXPECT_EQ(admission.obstacle, "");
  EXPECT_TRUE(admission.yields);
  EXPECT_FALSE(admission.beside_busy);
  EXPECT_THAT(admission.watch_uuids, ElementsAre("GPU-0", "GPU-1"));
}

TEST(IdlePolicy, ABusyNeighbourIsWaitedFor) {
  EXPECT_EQ(AdmitFirst({GpuState::kIdle, GpuState::kBusy}, {}).obstacle, "GPU 1 is busy");
}

TEST(IdlePolicy, CannotTellCountsAsBusy) {
  EXPECT_THAT(AdmitFirst({GpuState::kUnknown}, {}).obstacle, HasSubstr("cannot tell"));
}

TEST(IdlePolicy, AHostMayAllowAnIdleGpuBesideBusyOnes) {
  const IdlePolicy policy{.allow_beside_busy = true};
  const Admission admission = AdmitFirst({GpuState::kIdle, GpuState::kBusy}, policy);
  EXPECT_EQ(admission.obstacle, "");
  EXPECT_TRUE(admission.beside_busy);
  EXPECT_THAT(admission.watch_uuids, ElementsAre("GPU-0"));
  EXPECT_EQ(AdmitFirst({GpuState::kBusy, GpuState::kIdle}, policy).obstacle, "GPU 0 is busy");
}

TEST(IdlePolicy, ALocalRunOnlyWarns) {
  const Admission admission =
      AdmitFirst({GpuState::kBusy, GpuState::kUnknown}, {.local = true}, HoldOn({}));
  EXPECT_EQ(admission.obstacle, "");
  EXPECT_EQ(admission.warning, "GPU 0 is busy");
  EXPECT_FALSE(admission.yields);
  EXPECT_THAT(admission.watch_uuids, ElementsAre("GPU-0"));
}

TEST(IdlePolicy, ForceBeatsABusyGpuButNeverAHold) {
  EXPECT_EQ(AdmitFirst({GpuState::kBusy}, {.forced = true}).obstacle, "");
  EXPECT_THAT(AdmitFirst({GpuState::kIdle}, {.forced = true}, HoldOn({})).obstacle,
              HasSubstr("job 42"));
}

TEST(IdlePolicy, InsideAJobTheHoldsOfOthersAreOnOtherGpus) {
  const IdlePolicy policy{.allow_beside_busy = true, .inside_job = true};
  EXPECT_TRUE(AdmitFirst({GpuState::kIdle}, policy, HoldOn({})).beside_busy);
  EXPECT_NE(AdmitFirst({GpuState::kIdle}, {.inside_job = true}, HoldOn({})).obstacle, "");
}

TEST(IdlePolicy, AHoldCountsOnAHostWithNoGpu) {
  EXPECT_EQ(AdmitFirst({}, {}).obstacle, "");
  EXPECT_THAT(AdmitFirst({}, {}, HoldOn({})).obstacle, HasSubstr("job 42"));
}

TEST(IdlePolicy, AHoldOnSomeGpusFreesTheOthersOnlyWhereTheHostAllows) {
  const std::vector<GpuState> idle = {GpuState::kIdle, GpuState::kIdle};
  const IdlePolicy beside{.allow_beside_busy = true};
  EXPECT_NE(AdmitFirst(idle, {}, HoldOn({"1"})).obstacle, "");
  EXPECT_TRUE(AdmitFirst(idle, beside, HoldOn({"1"})).beside_busy);
  EXPECT_NE(AdmitFirst(idle, beside, HoldOn({"0"})).obstacle, "");
  EXPECT_NE(AdmitFirst(idle, beside, HoldOn({"gpu-0"})).obstacle, "");
  // A name that fits no GPU might mean any.
  EXPECT_NE(AdmitFirst(idle, beside, HoldOn({"0-1"})).obstacle, "");
}

TEST(IdlePolicy, AJobWithoutGpusHoldsNoneWhereTheHostAllows) {
  std::vector<v1::Hold> holds = HoldOn({});
  holds[0].set_without_gpus(true);
  EXPECT_TRUE(AdmitFirst({GpuState::kIdle}, {.allow_beside_busy = true}, holds).beside_busy);
  EXPECT_THAT(AdmitFirst({GpuState::kIdle}, {}, holds).obstacle, HasSubstr("job 42"));
}

TEST(IdlePolicy, AHoldNamesSlicesAndCardsUnderMig) {
  probe::Inventory inventory{.gpus = {{.uuid = "MIG-a", .card_uuid = "GPU-0", .mig_slice = 0},
                                      {.uuid = "MIG-b", .card_uuid = "GPU-0", .mig_slice = 1},
                                      {.uuid = "GPU-1", .index = 1},
                                      {.uuid = "GPU-2", .index = 2}}};
  for (probe::Gpu& gpu : inventory.gpus) gpu.activity.state = GpuState::kIdle;
  const auto held = [&](const std::string& name) {
    std::vector<std::string> uuids;
    for (const probe::Gpu& gpu : inventory.gpus) {
      const Admission admission =
          Admit(&gpu, inventory, HoldOn({name}), {.allow_beside_busy = true});
      if (!admission.obstacle.empty()) uuids.push_back(gpu.uuid);
    }
    return uuids;
  };
  EXPECT_THAT(held("MIG-b"), ElementsAre("MIG-b"));
  EXPECT_THAT(held("GPU-0"), ElementsAre("MIG-a", "MIG-b"));
  // Slurm's third GPU is card 1, and its fourth card 2.
  EXPECT_THAT(held("2"), ElementsAre("GPU-1", "GPU-2"));
  EXPECT_THAT(held("3"), ElementsAre("GPU-2"));
}

}  // namespace
}  // namespace allocwatch
