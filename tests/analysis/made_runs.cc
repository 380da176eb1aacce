#include "tests/analysis/made_runs.h"

#include <cmath>
#include <random>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "analysis/summary/summarize.h"
#include "gtest/gtest.h"
#include "model/verdict.h"

namespace allocwatch::test {
namespace {

double NoiseFactor(double share) {
  static std::mt19937 random;
  static const testing::TestInfo* seeded_for = nullptr;
  const testing::TestInfo* current = testing::UnitTest::GetInstance()->current_test_info();
  if (std::exchange(seeded_for, current) != current) random.seed(1);
  return 1 + share * (static_cast<double>(random() % 2001) / 1000 - 1);
}

}  // namespace

v1::RunData MakeRunData(const RunRecipe& recipe) {
  v1::RunData run;
  for (int process = 0; process < recipe.processes; ++process) {
    v1::Replicate& replicate = *run.add_replicates();
    replicate.set_series(recipe.series);
    replicate.set_method(recipe.method);
    replicate.set_method_revision(recipe.method_revision);
    replicate.set_cpu_contended(recipe.cpu_contended);
    const double level = recipe.ns * NoiseFactor(recipe.noise);
    for (uint64_t bytes = 1024; bytes <= 512 * kMib; bytes *= 2) {
      v1::SizeResult& size = *replicate.add_sizes();
      size.set_size_bytes(bytes);
      if (bytes >= recipe.fail_from_bytes) {
        size.mutable_failure()->set_kind(recipe.failure);
        size.mutable_failure()->set_reason("out of memory");
        continue;
      }
      const bool affected = bytes >= recipe.from_bytes;
      const double ns = level * NoiseFactor(recipe.noise) * (affected ? recipe.factor : 1);
      v1::PhaseSamples& phase = *size.add_phases();
      phase.set_phase("alloc");
      for (int i = 1; i <= 20; ++i) {
        phase.add_samples_ns(
            std::llround(ns * (affected && i % recipe.stall_every == 0 ? recipe.stall_factor : 1)));
      }
    }
  }
  return run;
}

RunSummary MakeRun(const RunRecipe& recipe) { return Summarize(MakeRunData(recipe)); }

std::vector<RunSummary> MakeRuns(int count, const RunRecipe& recipe) {
  std::vector<RunSummary> runs(count);
  for (RunSummary& run : runs) run = MakeRun(recipe);
  return runs;
}

v1::RunData WithContendedSizes(v1::RunData run, const std::vector<int>& indexes) {
  for (v1::Replicate& replicate : *run.mutable_replicates()) {
    v1::CpuControl& control = *replicate.mutable_cpu_control();
    control.set_best_ns(100);
    control.mutable_samples_ns()->Resize(replicate.sizes_size(), 100);
    for (const int index : indexes) control.set_samples_ns(index, 200);
  }
  return run;
}

std::vector<const RunSummary*> Pointers(const std::vector<RunSummary>& runs) {
  std::vector<const RunSummary*> pointers;
  pointers.reserve(runs.size());
  for (const RunSummary& run : runs) pointers.push_back(&run);
  return pointers;
}

v1::Facts MakeFacts(const std::map<std::string, std::string>& configuration) {
  v1::Facts facts;
  facts.mutable_configuration()->insert(configuration.begin(), configuration.end());
  return facts;
}

std::vector<std::string> Changed(const google::protobuf::RepeatedPtrField<v1::SizeRange>& ranges) {
  std::vector<std::string> lines;
  for (const v1::SizeRange& range : ranges) {
    if (!IsChange(range.verdict())) continue;
    const std::string name(v1::Verdict_Name(range.verdict()));
    lines.push_back(absl::StrCat(absl::AsciiStrToLower(name.substr(name.find('_') + 1)), " ",
                                 range.phase(), " ", range.first_bytes(), "..",
                                 range.last_bytes()));
  }
  return lines;
}

}  // namespace allocwatch::test
