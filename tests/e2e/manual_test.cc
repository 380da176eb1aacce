// The reference, the man page and the completions. tests/deploy/installed tries them in man and
// zsh.

#include "absl/strings/str_split.h"
#include "tests/support/lab.h"

namespace allocwatch::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;

TEST(Manual, TheReferencePageIsCurrent) {
  ASSERT_OK_AND_ASSIGN(const std::string page, ReadFile(SourcePath("docs/reference.md")));
  EXPECT_TRUE(page == Lab().Run({"manual", "markdown"}).out)
      << "run: build/allocwatch manual markdown > docs/reference.md";
}

TEST(Manual, DescribesASharedFlagOnce) {
  const std::string page = Lab().Run({"manual", "markdown"}).out;
  EXPECT_THAT(page, HasSubstr("`--db FILE`"));
  EXPECT_EQ(page.find("`--db FILE`"), page.rfind("`--db FILE`"));
}

TEST(Manual, TheManPageKeepsDashesAndQuotesFitToPaste) {
  EXPECT_THAT(Lab().Run({"manual", "man"}).out,
              HasSubstr(R"(allocwatch run \-\-host \(aqgpu[01\-16]\(aq)"));
}

// What bash offers for the last of `words`.
std::vector<std::string> BashOffers(const Arguments& words) {
  Arguments command = {"bash", "-c",
                       R"sh(eval "$("$0" manual bash)"
                          COMP_WORDS=(allocwatch "$@") COMP_CWORD=$#
                          _allocwatch
                          echo "${COMPREPLY[*]}")sh",
                       BuildPath("allocwatch")};
  command.insert(command.end(), words.begin(), words.end());
  return absl::StrSplit(Process(command).Wait().out, absl::ByAnyChar(" \n"), absl::SkipEmpty());
}

TEST(Manual, BashCompletesCommandsFlagsAndValues) {
  EXPECT_THAT(BashOffers({""}), IsSupersetOf({"run", "compare", "token"}));
  EXPECT_THAT(BashOffers({"token", "cr"}), ElementsAre("create"));
  EXPECT_THAT(BashOffers({"agent", "--max-sp"}), ElementsAre("--max-spool"));
  EXPECT_THAT(BashOffers({"token", "create", "--role", "a"}), ElementsAre("agent", "admin"));
  EXPECT_THAT(BashOffers({"runs", "--format", "=", "j"}), ElementsAre("json"));
  EXPECT_THAT(BashOffers({"agent", "--name", ""}), IsEmpty());
}

}  // namespace
}  // namespace allocwatch::test
