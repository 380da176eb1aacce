#include "analysis/changes/reboot_controls.h"

#include <map>
#include <set>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/string_view.h"
#include "analysis/constants.h"
#include "model/comparison.h"
#include "model/gpu_name.h"
#include "model/verdict.h"
#include "util/proto_time.h"

namespace allocwatch {
namespace {

bool ControlExplains(const v1::SizeRange& control, const v1::SizeRange& range) {
  return control.series() == range.series() && control.phase() == range.phase() &&
         control.verdict() == range.verdict() && control.first_bytes() <= range.last_bytes() &&
         range.first_bytes() <= control.last_bytes() &&
         range.max_ratio() <= kControlRatio * control.max_ratio();
}

void BlameReboot(const std::set<std::string>& hosts, v1::Attribution& attribution) {
  if (hosts.empty()) return;
  attribution.mutable_control_hosts()->Assign(hosts.begin(), hosts.end());
  attribution.set_confounded(false);
  attribution.clear_groups();
  attribution.add_groups("boot");
}

}  // namespace

bool RebootControls::CouldClear(const v1::Attribution& attribution) {
  return !attribution.groups().empty() && !OnlyRebooted(attribution) &&
         !attribution.cpu_contended();
}

void RebootControls::Add(const v1::CardChange& change) {
  if (IsRebootControl(change)) controls_.push_back(change);
}

std::vector<std::string> RebootControls::HostsThatExplain(const Slowdown& slowdown) const {
  const absl::Duration window = absl::Hours(24) * kControlDays;
  const std::string model = GpuModelKey(slowdown.gpu);
  std::vector<std::string> hosts;
  // By series. Its phases and sizes are parts of one effect, and noise decides which of the lesser
  // ones reach a verdict, so the greatest stands for them all.
  std::map<absl::string_view, const v1::SizeRange*> unexplained;
  for (const v1::SizeRange& range : slowdown.ranges) {
    if (!IsRegression(range.verdict())) continue;
    const v1::SizeRange*& worst = unexplained[range.series()];
    if (worst == nullptr || std::pair(SeverityOf(range.verdict()), range.max_ratio()) >
                                std::pair(SeverityOf(worst->verdict()), worst->max_ratio())) {
      worst = &range;
    }
  }
  const auto all = unexplained;
  for (const v1::CardChange& control : controls_) {
    if (FromProto(control.time()) < slowdown.first_time - window ||
        FromProto(control.before_time()) > slowdown.last_time + window ||
        GpuModelKey(control.gpu()) != model) {
      continue;
    }
    for (const auto& entry : all) {
      if (absl::c_none_of(control.ranges(), [&entry](const v1::SizeRange& own) {
            return ControlExplains(own, *entry.second);
          })) {
        continue;
      }
      // A host that its reboot had slowed already, and that then slowed again, has two causes.
      if (absl::c_linear_search(slowdown.hosts, control.host())) return {};
      unexplained.erase(entry.first);
      hosts.push_back(control.host());
    }
  }
  if (!unexplained.empty()) hosts.clear();
  return hosts;
}

void RebootControls::Apply(const Slowdown& slowdown, v1::Attribution& attribution) const {
  if (!CouldClear(attribution)) return;
  const std::vector<std::string> hosts = HostsThatExplain(slowdown);
  BlameReboot({hosts.begin(), hosts.end()}, attribution);
}

void RebootControls::Apply(v1::ChangeEvent& event) const {
  if (controls_.empty() || !CouldClear(event.attribution())) return;
  std::set<std::string> models;
  for (const v1::CardChange& card : event.cards()) models.insert(card.gpu());
  std::set<std::string> hosts;
  for (const std::string& gpu : models) {
    const std::vector<std::string> found =
        HostsThatExplain({gpu,
                          {event.hosts().begin(), event.hosts().end()},
                          event.ranges(),
                          FromProto(event.before_time()),
                          FromProto(event.time())});
    if (found.empty()) return;
    hosts.insert(found.begin(), found.end());
  }
  BlameReboot(hosts, *event.mutable_attribution());
}

}  // namespace allocwatch
