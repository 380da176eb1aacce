#include <algorithm>
#include <sstream>
#include <string>

#include "formats/results/run_writer.h"
#include "google/protobuf/text_format.h"
#include "gtest/gtest.h"
#include "rapidcheck/gtest.h"
#include "tests/formats/reading.h"
#include "util/ids.h"
#include "util/proto_time.h"

namespace allocwatch::test {
namespace {

using google::protobuf::FieldDescriptor;

// Made of what trips CSV, JSON and spreadsheets.
std::string PickAwkwardText() {
  const auto piece = rc::gen::element<std::string>("=", "+", "-", "@", "'", "\"", ",", ";", "\n",
                                                   "\r", "\t", " ", "\\", "\u00a0", "µ😀", "n/a",
                                                   "NaN", "{", "#", "//", "\x1b", "SUM(A1)");
  return absl::StrJoin(
      *rc::gen::nonEmpty(rc::gen::resize(5, rc::gen::container<std::vector<std::string>>(piece))),
      "");
}

int PickBelow(int limit) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, limit)); }

// Only what CSV can hold, in the order in which it is read back.
v1::RunData PickSampledRun(int serial) {
  v1::RunData data;
  v1::Run& run = *data.mutable_run();
  run.set_id(RunIdFromContent(absl::StrCat(serial)));
  run.set_host(absl::StrCat("gpu", PickBelow(3)));
  *run.mutable_start_time() = ToProto(absl::FromUnixMicros(1'700'000'000'000'000 + PickBelow(3)));
  for (const char* fact : {"gpu", "driver", "kernel", "gpu_uuid", "boot_id"}) {
    if (PickBelow(4) > 0) (*run.mutable_facts()->mutable_configuration())[fact] = PickAwkwardText();
  }
  for (const char* series : {"device", "pool,threads=4"}) {
    for (int number = PickBelow(2); number < 3; number += 1 + PickBelow(2)) {
      v1::Replicate& replicate = *data.add_replicates();
      replicate.set_series(series);
      replicate.set_number(number);
      replicate.set_method(PickBelow(3));
      for (const uint64_t bytes : {uint64_t{4096}, (uint64_t{1} << 60) + 1, uint64_t{1}}) {
        v1::SizeResult& size = *replicate.add_sizes();
        size.set_size_bytes(bytes);
        v1::PhaseSamples& phase = *size.add_phases();
        phase.set_phase(PickBelow(2) == 0 ? "alloc" : "free");
        for (int i = PickBelow(3); i >= 0; --i) phase.add_samples_ns(PickBelow(1 << 30));
        phase.set_warmup_count(PickBelow(phase.samples_ns_size() + 1));
      }
    }
  }
  run.set_state(v1::STATE_DONE);
  run.set_imported(true);
  run.set_source("sample CSV");
  run.set_planned_replicate_count(data.replicates_size());
  run.set_stored_replicate_count(data.replicates_size());
  return data;
}

// Gives a value to every field that the descriptor has, so that a new one cannot be lost unnoticed.
void PickEveryField(google::protobuf::Message& message) {
  if (message.GetDescriptor() == google::protobuf::Timestamp::descriptor()) {
    message.CopyFrom(ToProto(absl::FromUnixNanos(1'700'000'000'000'000'000 + PickBelow(1 << 30))));
    return;
  }
  const google::protobuf::Reflection& fields = *message.GetReflection();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor* field = message.GetDescriptor()->field(i);
    const bool list = field->is_repeated();
    if (field->has_presence() && PickBelow(4) == 0) continue;
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_UINT32:
        fields.SetUInt32(&message, field, PickBelow(3));
        break;
      case FieldDescriptor::CPPTYPE_UINT64:
        list ? fields.AddUInt64(&message, field, PickBelow(1 << 30))
             : fields.SetUInt64(&message, field, (uint64_t{1} << 60) + PickBelow(9));
        break;
      case FieldDescriptor::CPPTYPE_DOUBLE:
        fields.SetDouble(&message, field, PickBelow(1 << 30) / 3.0);
        break;
      case FieldDescriptor::CPPTYPE_BOOL:
        list ? fields.AddBool(&message, field, PickBelow(2) == 0)
             : fields.SetBool(&message, field, PickBelow(2) == 0);
        break;
      case FieldDescriptor::CPPTYPE_STRING:
        list ? fields.AddString(&message, field, PickAwkwardText())
             : fields.SetString(&message, field, PickAwkwardText());
        break;
      case FieldDescriptor::CPPTYPE_ENUM:
        fields.SetEnumValue(&message, field, 1 + PickBelow(field->enum_type()->value_count() - 1));
        break;
      case FieldDescriptor::CPPTYPE_MESSAGE:
        PickEveryField(list ? *fields.AddMessage(&message, field)
                            : *fields.MutableMessage(&message, field));
        break;
      default:
        RC_FAIL("message_json.cc cannot export the type of " + std::string(field->name()));
    }
  }
}

std::string Exported(const std::vector<v1::RunData>& runs, ExportFormat format) {
  std::ostringstream out;
  RunWriter writer(format, out);
  for (const v1::RunData& data : runs) EXPECT_OK(writer.Add(data));
  EXPECT_OK(writer.Finish());
  return out.str();
}

std::string AsText(const v1::RunData& data) {
  std::string text;
  google::protobuf::TextFormat::PrintToString(data, &text);
  return text;
}

void AssertRoundTrip(const std::vector<v1::RunData>& runs, ExportFormat format) {
  const absl::StatusOr<ReadResult> read = ReadText(Exported(runs, format));
  RC_ASSERT(read.status().ToString() == "OK");
  RC_ASSERT(read->runs.size() == runs.size());
  for (size_t i = 0; i < runs.size(); ++i) {
    // The text form sorts maps, and shows where two runs differ.
    RC_ASSERT(AsText(read->runs[i]) == AsText(runs[i]));
  }
}

RC_GTEST_PROP(RoundTrip, CsvKeepsSamplesAndText, ()) {
  AssertRoundTrip({PickSampledRun(1), PickSampledRun(2)}, ExportFormat::kCsv);
}

RC_GTEST_PROP(RoundTrip, JsonKeepsEveryField, ()) {
  std::vector<v1::RunData> runs(2);
  for (v1::RunData& data : runs) {
    PickEveryField(*data.mutable_run());
    PickEveryField(*data.add_replicates());
    data.mutable_replicates(0)->set_series("pool,threads=4");
    data.mutable_replicates(0)->mutable_sizes(0)->mutable_phases(0)->set_phase("free");
    v1::Run& run = *data.mutable_run();
    run.set_id(RunIdFromContent(run.reason()));
    run.set_host("gpu01");
    PickEveryField(*run.mutable_start_time());
    run.clear_host_id();
    run.set_imported(true);
    run.set_stored_replicate_count(1);
  }
  AssertRoundTrip(runs, ExportFormat::kJson);
}

TEST(RunWriter, WritesNoFormulaAndSaysWhatCsvLeavesOut) {
  ASSERT_OK_AND_ASSIGN(ReadResult read, ReadText("probe,phase,bytes,ns,gpu\nhost,use,1,5,=1+1\n"));
  EXPECT_THAT(Exported(read.runs, ExportFormat::kCsv),
              ::testing::HasSubstr("Z,'=1+1,,,host,use,1,0,5,r+"));
  read.runs[0].mutable_replicates(0)->mutable_failure()->set_reason("crashed");
  std::ostringstream out;
  RunWriter writer(ExportFormat::kCsv, out);
  ASSERT_OK(writer.Add(read.runs[0]));
  EXPECT_THAT(writer.Warnings(),
              ::testing::ElementsAre(::testing::HasSubstr("of 1 run were left out")));
}

TEST(RunWriter, SaysThatCsvLeavesOutASizeThatOnlyItsLoopTimeShowsAsContended) {
  ASSERT_OK_AND_ASSIGN(ReadResult read, ReadText("probe,phase,bytes,ns\nhost,use,1,5\n"));
  v1::CpuControl& control = *read.runs[0].mutable_replicates(0)->mutable_cpu_control();
  control.set_best_ns(100);
  control.add_samples_ns(100);
  std::ostringstream out;
  RunWriter writer(ExportFormat::kCsv, out);
  ASSERT_OK(writer.Add(read.runs[0]));
  EXPECT_THAT(writer.Warnings(), ::testing::IsEmpty());
  control.set_samples_ns(0, 200);
  ASSERT_OK(writer.Add(read.runs[0]));
  EXPECT_THAT(writer.Warnings(), ::testing::ElementsAre(::testing::HasSubstr("of 1 run")));
}

TEST(RunWriter, WritesEverySampleOfALongPhaseOnce) {
  std::string text = "probe,phase,bytes,ns\n";
  for (int ns = 1; ns <= 1000; ++ns) text += "host,use,1," + std::to_string(ns) + "\n";
  ASSERT_OK_AND_ASSIGN(const ReadResult read, ReadText(text));
  const std::string csv = Exported(read.runs, ExportFormat::kCsv);
  EXPECT_EQ(std::ranges::count(csv, '\n'), 1001);
  ASSERT_OK_AND_ASSIGN(const ReadResult again, ReadText(csv));
  EXPECT_THAT(
      again.runs.at(0).replicates(0).sizes(0).phases(0).samples_ns(),
      ::testing::ElementsAreArray(read.runs[0].replicates(0).sizes(0).phases(0).samples_ns()));
}

}  // namespace
}  // namespace allocwatch::test
