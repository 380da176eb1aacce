// `run --replay` on the stand-in driver.

#include <filesystem>

#include "tests/e2e/record/recording_lab.h"

namespace allocwatch::test {
namespace {

using ::testing::HasSubstr;

TEST(Replay, MakesTheRecordedCallsAndReportsWhatAPoolSaves) {
  SKIP_WITHOUT_STANDIN();
  RecordingLab lab;
  ASSERT_THAT(lab.RecordScenario("loop", 100), Exits(0));
  const Finished finished =
      lab.Run({"run", "--replay", lab.file(), "--processes", "2", "--format", "json"},
              VariablesOf(lab.standin()));
  ASSERT_THAT(finished, Exits(0));
  const nlohmann::json answer = finished.json();
  // The stand-in takes 42.8 and 41.6 µs to allocate and free 16 MiB.
  const nlohmann::json& replay = answer["replays"].at(0);
  EXPECT_NEAR(replay["recorded_ns"].get<double>(), 100 * 84.4e3, 100e3);
  EXPECT_NEAR(replay["pooled_ns"].get<double>(), 84.4e3, 2e3);
  // One pair of calls in a hundred is left.
  const nlohmann::json explained = lab.Run({"explain", lab.file(), "--format", "json"}).json();
  double program_ns = 0;
  for (const auto& call : explained["calls"]) {
    if (call["name"].get<std::string>().starts_with("cuMem"))
      program_ns += call["total_ns"].get<double>();
  }
  EXPECT_GT(replay["program_saving_ns"].get<double>(), 0);
  EXPECT_LT(replay["program_saving_ns"].get<double>(), 0.995 * program_ns);
  const nlohmann::json& cell = answer["runs"][0]["cells"].at(0);
  EXPECT_EQ(cell["probe"], "replay");
  EXPECT_EQ(cell["bytes"], 16 << 20);
  EXPECT_THAT(cell["series"].get<std::string>(), testing::StartsWith("replay,recording=job-"));
  EXPECT_THAT(lab.Run({"show", answer["runs"][0]["id"]}).out, HasSubstr("What a pool would save"));
}

TEST(Replay, MakesEveryKindOfCall) {
  SKIP_WITHOUT_STANDIN();
  RecordingLab lab;
  ASSERT_THAT(lab.RecordScenario("kinds", 0), Exits(0));
  lab.standin().Append("trace");
  ASSERT_THAT(
      lab.Run({"run", "--replay", lab.file(), "--processes", "1"}, VariablesOf(lab.standin())),
      Exits(0));
  std::vector<std::pair<std::string, uint64_t>> calls;
  for (const StandIn::Call& call : lab.standin().Trace()) calls.emplace_back(call.name, call.bytes);
  using testing::Pair;
  EXPECT_THAT(calls,
              testing::IsSupersetOf({Pair("cuMemAlloc", 2048), Pair("cuMemAllocManaged", 3000),
                                     Pair("cuMemHostAlloc", 4000), Pair("cuMemHostRegister", 5000),
                                     Pair("cuMemAllocAsync", 6000), Pair("cuMemUnmap", 2 << 20)}));
}

TEST(Replay, RunsAcrossALabAndFindsTheSlowHost) {
  SKIP_WITHOUT_STANDIN();
  RecordingLab lab;
  ASSERT_THAT(lab.RecordScenario("loop", 5000), Exits(0));
  const StandIn slow(StandIn::Healthy() + "delay cuMemAlloc 200us");
  lab.StartServer();
  lab.StartAgent("gpu01", {}, VariablesOf(lab.standin()));
  lab.StartAgent("gpu02", {}, VariablesOf(slow));
  ASSERT_THAT(lab.Admin({"run", "--replay", lab.file(), "--all", "--processes", "4"}), Exits(0));
  const Finished compared = lab.Admin({"compare", "gpu01", "gpu02", "--format", "json"});
  EXPECT_EQ(compared.json()["verdict"], "slower");
  EXPECT_THAT(lab.Admin({"history", "--by", "driver"}).out, HasSubstr("recording=job-"));
  // Its calls alone are longer than any other plan may be.
  ASSERT_THAT(lab.Admin({"schedule", "add", "ours", "--every", "1d", "--replay", lab.file()}),
              Exits(0));
  EXPECT_THAT(lab.Admin({"schedule", "list"}).out, HasSubstr("recording=job-"));
}

TEST(Replay, StaysWithinTheHostsLimits) {
  SKIP_WITHOUT_STANDIN();
  RecordingLab lab;
  ASSERT_THAT(lab.RecordScenario("keep", 10), Exits(0));
  lab.standin().Append("trace");
  const Finished finished = lab.Run({"run", "--replay", lab.file(), "--max-gpu-memory", "100MiB"},
                                    VariablesOf(lab.standin()));
  EXPECT_THAT(finished, Exits(2));
  EXPECT_THAT(finished.err, HasSubstr("160 MiB"));
  EXPECT_THAT(finished.err, HasSubstr("record a smaller job, or raise --max-gpu-memory"));
  for (const StandIn::Call& call : lab.standin().Trace()) EXPECT_NE(call.bytes, 16 << 20);
}

TEST(Replay, NamesThePartOfALongRecording) {
  SKIP_WITHOUT_STANDIN();
  const RecordingLab lab;
  ASSERT_THAT(lab.RecordScenario("loop", 26'000), Exits(0));
  const Finished finished = lab.Run({"run", "--replay", lab.file(), "--dry-run"});
  EXPECT_THAT(finished.err, HasSubstr("only the first 50000 of 52000"));
  EXPECT_THAT(finished.out, HasSubstr("recording=job-first50000-"));
}

TEST(Replay, RefusesWhatIsNoWholeRecording) {
  SKIP_WITHOUT_STANDIN();
  const RecordingLab lab;
  EXPECT_THAT(lab.Run({"run", "--probe", "replay"}), IsRefusal(2, "--replay FILE"));
  EXPECT_THAT(lab.Run({"run", "--replay", lab.dir().Write("notes", "text\n")}),
              IsRefusal(2, "not a recording"));
  ASSERT_THAT(lab.RecordScenario("loop", 10), Exits(0));
  EXPECT_THAT(lab.Run({"run", "--replay", lab.file(), "--size", "4k"}), IsRefusal(2, "leave out"));
  std::filesystem::resize_file(lab.file(), std::filesystem::file_size(lab.file()) - 3);
  EXPECT_THAT(lab.Run({"run", "--replay", lab.file()}), IsRefusal(2, "is cut off"));
  EXPECT_THAT(lab.Run({"explain", lab.file()}), IsRefusal(2, "is cut off"));
}

}  // namespace
}  // namespace allocwatch::test
