#include "report/answers/run_troubles.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "model/call_names.h"
#include "model/sizes.h"
#include "model/state.h"
#include "report/answers/phrases.h"
#include "util/text.h"
#include "util/times.h"

namespace allocwatch::answers {
namespace {

constexpr size_t kMostTroubles = 8;

bool Mentions(const std::vector<std::string>& sentences, absl::string_view text) {
  return absl::c_any_of(
      sentences, [&](const std::string& sentence) { return absl::StrContains(sentence, text); });
}

}  // namespace

std::vector<std::string> TroublesOfRun(const v1::RunResult& result) {
  const v1::Run& run = result.run();
  std::vector<std::string> troubles;
  if (run.state() != v1::STATE_DONE) {
    troubles.push_back(absl::StrCat("The run is ", StateName(run.state()),
                                    run.reason().empty() ? "" : ": ", run.reason(), "."));
  }
  if (run.disturbed())
    troubles.emplace_back(
        "Other work used the GPU meanwhile, so no other run is judged against this one.");
  const auto& failures = result.failures();
  for (auto first = failures.begin(); first != failures.end();) {
    const auto end = std::find_if(first, failures.end(), [&](const v1::SizeFailure& other) {
      return other.series() != first->series() ||
             other.failure().kind() != first->failure().kind() ||
             (other.size_bytes() == 0) != (first->size_bytes() == 0);
    });
    std::string where = end - first == 1 ? " at " + FormatSize(first->size_bytes())
                                         : absl::StrCat(" at ", end - first, " sizes from ",
                                                        FormatSize(first->size_bytes()));
    if (first->size_bytes() == 0) where.clear();
    const v1::Failure::Kind kind = first->failure().kind();
    const char* what = kind == v1::Failure::KIND_UNSUPPORTED  ? " is unsupported"
                       : kind == v1::Failure::KIND_OVER_LIMIT ? " was not tried"
                                                              : " failed";
    const std::string& reason = first->failure().reason();
    troubles.push_back(absl::StrCat(CallName(first->series()), what, where,
                                    Mentions(troubles, reason) ? "" : ": " + reason, "."));
    first = end;
  }
  for (const v1::Curve& curve : result.curves()) {
    if (curve.shape().pays_for_previous_free())
      troubles.push_back(PreviousFreeSentence(curve.shape()));
    if (curve.stalls().empty()) continue;
    const v1::Stall& worst = *absl::c_max_element(
        curve.stalls(), [](const auto& a, const auto& b) { return a.stall_ns() < b.stall_ns(); });
    troubles.push_back(absl::StrCat(
        CallName(curve.series(), curve.phase()), " stalls at ", FormatSize(worst.size_bytes()),
        ": ", worst.stall_count(), " of ", worst.sample_count(), " calls take ",
        FormatNanoseconds(worst.stall_ns()), " instead of ", FormatNanoseconds(worst.usual_ns()),
        curve.stalls_size() > 1
            ? ", and it stalls at " + Count(curve.stalls_size() - 1, "more size")
            : "",
        "."));
  }
  return troubles;
}

void AppendTroubles(const std::vector<std::string>& troubles, Detail detail, Document& document) {
  const size_t shown =
      detail == Detail::kFull ? troubles.size() : std::min(troubles.size(), kMostTroubles);
  for (size_t i = 0; i < shown; ++i) document.Say(troubles[i], Tone::kCaution);
  if (shown < troubles.size())
    document.Say(absl::StrCat("And ", troubles.size() - shown, " more like these."));
}

}  // namespace allocwatch::answers
