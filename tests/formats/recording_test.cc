#include <fcntl.h>

#include <sstream>

#include "formats/recordings/read_recording.h"
#include "formats/recordings/read_replay.h"
#include "formats/recordings/recording_writer.h"
#include "google/protobuf/text_format.h"
#include "tests/support/support.h"
#include "util/files.h"

namespace allocwatch {
namespace {

using ::testing::HasSubstr;

constexpr absl::StatusCode kBadRecording = absl::StatusCode::kInvalidArgument;

// A whole recording of one chunk, in which name 1 allocates and name 2 frees.
std::string RecordingWith(const std::string& calls) {
  v1::RecordingChunk chunk;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(
      "header {} end {} names: ['cuMemAlloc', 'cuMemFree'] " + calls, &chunk));
  return RecordingFirstLine() + *EncodeChunk(chunk);
}

absl::StatusOr<v1::Profile> ProfileOfRecording(const std::string& bytes) {
  std::istringstream in(bytes);
  return ReadRecordingProfile(in);
}

// Three chunks with one allocation each, between the header and the end.
std::string WrittenRecording() {
  const test::TempDir dir;
  const UniqueFd file(open(dir.Write("file", "").c_str(), O_WRONLY));
  RecordingWriter writer(file.get(), 1 << 20, {});
  for (uint64_t block = 1; block <= 3; ++block) {
    v1::RecordedCall call;
    call.set_name(writer.NameNumber("cuMemAlloc"));
    call.set_caller(writer.CallerNumber("lib\xff\x1b.so"));
    call.set_size_bytes(100);
    call.set_duration_ns(50);
    call.set_block(block);
    writer.Add(call);
    writer.Flush();
  }
  const v1::Profile live = std::move(writer).Finish(1000);
  std::string bytes = *ReadFile(dir / "file");
  EXPECT_EQ(ProfileOfRecording(bytes)->DebugString(), live.DebugString());
  return bytes;
}

TEST(Recording, NoCutReadsAsWhole) {
  const std::string whole = WrittenRecording();
  EXPECT_EQ(ProfileOfRecording(whole)->peak_gpu_bytes(), 300);
  EXPECT_FALSE(ProfileOfRecording(whole)->partial());
  int readable = 0;
  for (size_t length = RecordingFirstLine().size() - 1; length < whole.size(); ++length) {
    const absl::StatusOr<v1::Profile> profile = ProfileOfRecording(whole.substr(0, length));
    if (profile.ok()) {
      EXPECT_TRUE(profile->partial());
      ++readable;
    } else {
      EXPECT_THAT(profile, test::FailsWith(kBadRecording, "cut off")) << length;
    }
  }
  EXPECT_EQ(readable, 4);
}

TEST(Recording, NoChangedByteGivesOtherFigures) {
  const std::string whole = WrittenRecording();
  const std::string expected = ProfileOfRecording(whole)->DebugString();
  for (size_t i = 0; i < whole.size(); ++i) {
    std::string changed = whole;
    changed[i] ^= 0x21;
    const absl::StatusOr<v1::Profile> profile = ProfileOfRecording(changed);
    if (profile.ok()) {
      EXPECT_EQ(profile->DebugString(), expected) << i;
    } else {
      EXPECT_THAT(profile, test::FailsWith(kBadRecording, "recording")) << i;
    }
  }
}

TEST(Recording, RefusesWhatRecordNeverWrites) {
  const std::string allocation = "calls {name: 1 size_bytes: 8 block: 1} ";
  const std::pair<std::string, std::string> cases[] = {
      {"allocwatch recording 2\nanything", "from a newer allocwatch"},
      {"allocwatch recording 1\r\n", "copied as text"},
      {RecordingWith("") + RecordingWith(""), "more follows"},
      {RecordingWith("calls {name: 2 freed_blocks: 7}"), "call 1 frees block 7, which is not"},
      {RecordingWith(allocation + "calls {name: 2 freed_blocks: [1, 1]}"), "call 2 frees block 1"},
      {RecordingWith(allocation + allocation), "allocates block 1 where 2 is due"},
      {RecordingWith("calls {name: 2 size_bytes: 8 block: 1}"), "allocates nothing"},
      {RecordingWith("calls {name: 3}"), "does not list"},
      {RecordingWith("calls {name: 1 start_ns: 18000000000000000000}"), "impossible time"},
      {RecordingWith("names: 'cuMemTeleport'"), "unknown call 'cuMemTeleport'"},
  };
  for (const auto& [bytes, message] : cases) {
    EXPECT_THAT(ProfileOfRecording(bytes), test::FailsWith(kBadRecording, message));
    std::istringstream in(bytes);
    EXPECT_THAT(ReadReplayPart(in), test::FailsWith(kBadRecording, message));
  }
}

TEST(Recording, ReplaysTheCostliestProcessAndSaysSo) {
  std::istringstream in(RecordingWith(R"(
      calls {name: 1 process: 0 size_bytes: 10 block: 1 duration_ns: 5}
      calls {name: 1 process: 1 size_bytes: 20 block: 2 duration_ns: 50}
      calls {name: 1 process: 1 size_bytes: 99 result: 2}
      calls {name: 2 process: 1 freed_blocks: 2})"));
  ASSERT_OK_AND_ASSIGN(const ReplayPart part, ReadReplayPart(in));
  ASSERT_EQ(part.steps.size(), 2);
  EXPECT_EQ(part.steps[0].bytes, 20);
  EXPECT_TRUE(part.steps[1].frees);
  EXPECT_EQ(part.suffix, "-process2");
  EXPECT_THAT(part.notes, testing::ElementsAre(HasSubstr("one of the 2 processes")));
}

TEST(Recording, TheProgramsTimeInAReplayLeavesOutWaitsAndFailedCalls) {
  for (const auto& [free_ns, program_ns] : {std::pair(70, 120), std::pair(9000, 250)}) {
    std::istringstream in(RecordingWith(R"(
        calls {name: 1 size_bytes: 20 block: 1 duration_ns: 50}
        calls {name: 1 size_bytes: 99 result: 2 duration_ns: 1000}
        calls {name: 2 freed_blocks: 1 duration_ns: )" +
                                        std::to_string(free_ns) + "}"));
    EXPECT_EQ(ReadReplayPart(in).value().program_ns, program_ns);
  }
}

}  // namespace
}  // namespace allocwatch
