#include "storage/tokens.h"
#include "tests/server/scripted_lab.h"

namespace allocwatch::test {
namespace {

using absl::StatusCode;

using EnrolmentTest = ScriptedLab;

TEST_F(EnrolmentTest, JoiningTwiceIsHarmlessButANameIsTakenOnce) {
  EXPECT_OK(Join("gpu01", "a"));
  EXPECT_OK(Join("gpu01", "a"));
  EXPECT_THAT(Join("gpu01", "b"), FailsWith(StatusCode::kAlreadyExists, "another agent"));
}

TEST_F(EnrolmentTest, ACopiedCredentialIsRefusedBesideTheHostAndInItsPlace) {
  auto original = Online("gpu01");
  const auto copy = Channel(SecretOfMachine("gpu01"));
  EXPECT_THAT(ScriptedAgent(copy, HelloOf("gpu01", "clone")).Read(),
              FailsWith(StatusCode::kAlreadyExists, "another agent is connected"));
  original.reset();
  AwaitOffline("gpu01");
  EXPECT_THAT(ScriptedAgent(copy, HelloOf("gpu02", "clone")).Read(),
              FailsWith(StatusCode::kAlreadyExists, "it is named gpu02"));
}

TEST_F(EnrolmentTest, AJoinTokenCannotAttach) {
  EXPECT_THAT(ScriptedAgent(Channel(SecretIn(kAgentTokenFileName)), HelloOf("gpu01", "a")).Read(),
              FailsWith(StatusCode::kPermissionDenied, "call Join first"));
}

TEST_F(EnrolmentTest, ARevokedHostCannotJoinAgainWithTheOldToken) {
  Online("gpu01");
  ASSERT_OK(OpenStore()->Write([](storage::Connection& db) {
    const auto credential = storage::FindTokenBySecret(db, SecretOfMachine("gpu01"));
    return storage::RevokeToken(db, credential.value().value().key, absl::Now());
  }));
  EXPECT_THAT(Join("gpu01", "gpu01"), FailsWith(StatusCode::kUnauthenticated, "revoked"));
  EXPECT_THAT(Join("gpu01", "fresh"), FailsWith(StatusCode::kUnauthenticated, "revoked"));
}

TEST_F(EnrolmentTest, AnAgentOfAnotherProtocolIsToldWhichSideToUpgrade) {
  ASSERT_OK(Join("gpu01", "a"));
  v1::Hello hello = HelloOf("gpu01", "a");
  hello.set_min_protocol(98);
  hello.set_max_protocol(99);
  EXPECT_THAT(ScriptedAgent(Channel(SecretOfMachine("a")), hello).Read(),
              FailsWith(StatusCode::kFailedPrecondition, "upgrade the server"));
}

TEST_F(EnrolmentTest, ASecondServerTakesNeitherTheFolderNorThePort) {
  EXPECT_THAT(Server::Start({.data_dir = dir_.path(), .listen = "127.0.0.1:0"}),
              FailsWith(StatusCode::kFailedPrecondition, "a server is running"));
  const TempDir other;
  const std::string taken = absl::StrCat("127.0.0.1:", server_->port());
  EXPECT_THAT(Server::Start({.data_dir = other.path(), .listen = taken}),
              FailsWith(StatusCode::kInvalidArgument, "already in use"));
}

}  // namespace
}  // namespace allocwatch::test
