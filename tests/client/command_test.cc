#include "client/command.h"

#include <cstdlib>

#include "tests/support/support.h"

namespace allocwatch {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct SampleOptions {
  std::string first, second, third;
  std::vector<std::string> many, words;
  bool on = false;

  void Declare(Flags& flags) {
    flags.Text("first", &first, "X", "").Short('f');
    flags.Text("second-one", &second, "X", "");
    flags.Text("third", &third, "X", "");
    flags.List("many", &many, "X", "");
    flags.Switch("on", &on, "");
    flags.Positional("WORD", &words, "");
  }
};

SampleOptions& LastOptions() {
  static SampleOptions options;
  return options;
}

absl::StatusOr<Exit> RunSample(const SampleOptions& options) {
  LastOptions() = options;
  return Exit::kDone;
}

const Registration kSampleCommand({.name = "sample", .settings = true}, RunSample);
const Registration kSampleSubcommand(
    {.name = "sample sub"},
    +[](const SampleOptions& /*options*/) -> absl::StatusOr<Exit> { return Exit::kSlower; });

std::string ErrorOf(const std::vector<std::string>& arguments) {
  testing::internal::CaptureStderr();
  EXPECT_EQ(RunCommandLine(arguments), Exit::kBadUsage);
  return testing::internal::GetCapturedStderr();
}

TEST(CommandLine, PassesValuesOnAsTyped) {
  ASSERT_EQ(RunCommandLine({"sample", "a=b", "--many", "[a,b]", "++", "--many=[c]", "-f", ">=550",
                            "--on", "-", "--", "--x"}),
            Exit::kDone);
  EXPECT_THAT(LastOptions().many, ElementsAre("[a,b]", "[c]"));
  EXPECT_THAT(LastOptions().words, ElementsAre("a=b", "++", "-", "--x"));
  EXPECT_EQ(LastOptions().first, ">=550");
  EXPECT_TRUE(LastOptions().on);
  ASSERT_EQ(RunCommandLine({"sample", "--on=false"}), Exit::kDone);
  EXPECT_FALSE(LastOptions().on);
  EXPECT_THAT(ErrorOf({"sample", "-f", "a", "--first", "b"}), HasSubstr("--first is given twice"));
}

TEST(CommandLine, FindsTheCommandAmongFlags) {
  EXPECT_EQ(RunCommandLine({"--first", "x", "sample", "--on", "sub"}), Exit::kSlower);
  EXPECT_EQ(RunCommandLine({"sample", "--first", "sub"}), Exit::kDone);
}

TEST(Settings, FlagsBeatVariablesWhichBeatTheFile) {
  const test::TempDir dir;
  const std::string file =
      dir.Write("settings",
                "\xEF\xBB\xBF# comment\r\nfirst = file\r\nsecond_one = file\r\n\r\n[sample]\r\n"
                "Third = \"a # b\" # why\r\nmany = 1\r\nmany = 2\r\non = yes\r\n");
  setenv("ALLOCWATCH_FIRST", "variable", 1);
  setenv("ALLOCWATCH_SECOND_ONE", "variable", 1);
  EXPECT_EQ(RunCommandLine({"sample", "--config", file, "--first", "flag"}), Exit::kDone);
  unsetenv("ALLOCWATCH_FIRST");
  unsetenv("ALLOCWATCH_SECOND_ONE");
  EXPECT_EQ(LastOptions().first, "flag");
  EXPECT_EQ(LastOptions().second, "variable");
  EXPECT_EQ(LastOptions().third, "a # b");
  EXPECT_THAT(LastOptions().many, ElementsAre("1", "2"));
  EXPECT_TRUE(LastOptions().on);
}

TEST(Settings, AMistakeNamesItsLine) {
  const test::TempDir dir;
  const auto error = [&](const char* text) {
    return ErrorOf({"sample", "--config", dir.Write("settings", text)});
  };
  EXPECT_THAT(error("\nfrist = 1"),
              HasSubstr("line 2: unknown setting 'frist'; did you mean 'first'?"));
  EXPECT_THAT(error("on = perhaps"), HasSubstr("line 1: --on: 'perhaps'"));
  EXPECT_THAT(error("[other]"), HasSubstr("line 1: unknown section"));
  EXPECT_THAT(error("first"), HasSubstr("name = value"));
}

}  // namespace
}  // namespace allocwatch
