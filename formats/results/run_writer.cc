#include "formats/results/run_writer.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "formats/results/csv_columns.h"
#include "formats/results/message_json.h"
#include "model/cpu_control.h"
#include "model/facts.h"
#include "model/series.h"
#include "nlohmann/json.hpp"
#include "util/csv_field.h"
#include "util/files.h"
#include "util/proto_time.h"
#include "util/text.h"
#include "util/times.h"

namespace allocwatch {
namespace {

constexpr size_t kCsvBufferBytes = 8 << 10;

std::string ExportOpening(ExportFormat format) {
  if (format == ExportFormat::kCsv) return absl::StrJoin(kCsvColumnNames, ",") + "\n";
  return absl::StrCat("{\"", kExportVersionKey, "\":", kExportVersion, ",\"runs\":[");
}

// In ASCII, so that no text in it can drive a terminal.
std::string CompactJson(const Json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

// The run takes a line, and so does each replicate.
void WriteJsonRun(const v1::RunData& data, std::ostream& out) {
  Json run = MessageToJson(data.run());
  // It has meaning only in the store that gave it.
  run.erase("host_id");
  std::string fields = CompactJson(run);
  fields.pop_back();
  out << '\n' << fields << ",\"replicates\":[";
  const char* separator = "\n";
  for (const v1::Replicate& replicate : data.replicates()) {
    out << std::exchange(separator, ",\n") << CompactJson(MessageToJson(replicate));
  }
  out << "]}";
}

// `rows` is a buffer to use. Filling it by pointer is much faster than appending to it.
void WriteCsvSamples(const v1::PhaseSamples& phase, absl::string_view before_ns,
                     absl::string_view after_ns, std::string& rows, std::ostream& out) {
  constexpr size_t kMostDigits = 20;
  rows.resize(std::max(rows.size(),
                       kCsvBufferBytes + before_ns.size() + after_ns.size() + 3 * kMostDigits));
  char* next = rows.data();
  uint32_t index = 0;
  for (const uint64_t ns : phase.samples_ns()) {
    next = std::copy(before_ns.begin(), before_ns.end(), next);
    next = std::to_chars(next, next + kMostDigits, ns).ptr;
    next = std::copy(after_ns.begin(), after_ns.end(), next);
    next = std::to_chars(next, next + kMostDigits, index).ptr;
    next = std::copy_n(index < phase.warmup_count() ? ",1\n" : ",0\n", 3, next);
    if (++index < static_cast<uint32_t>(phase.samples_ns_size()) && next < &rows[kCsvBufferBytes])
      continue;
    out.write(rows.data(), std::exchange(next, rows.data()) - rows.data());
  }
}

void WriteCsvRun(const v1::RunData& data, std::ostream& out) {
  const v1::Run& run = data.run();
  const auto fact = [&](const char* name) { return CsvField(FactValue(run.facts(), name)); };
  const std::string origin =
      absl::StrCat(CsvField(run.host()), ",", FormatExactRfc3339(FromProto(run.start_time())), ",",
                   fact("gpu"), ",", fact("driver"), ",", fact("kernel"), ",");
  const std::string identity =
      absl::StrCat(",", CsvField(run.id()), ",", fact("gpu_uuid"), ",", fact("boot_id"), ",");
  std::string rows;
  for (const v1::Replicate& replicate : data.replicates()) {
    const std::string probe = CsvField(ProbeOfSeries(replicate.series()));
    const std::string after_ns =
        absl::StrCat(identity, CsvField(replicate.series()), ",", replicate.method(), ",");
    for (const v1::SizeResult& size : replicate.sizes()) {
      for (const v1::PhaseSamples& phase : size.phases()) {
        const std::string before_ns = absl::StrCat(origin, probe, ",", CsvField(phase.phase()), ",",
                                                   size.size_bytes(), ",", replicate.number(), ",");
        WriteCsvSamples(phase, before_ns, after_ns, rows, out);
      }
    }
  }
}

bool HasContendedSize(const v1::RunData& data) {
  std::map<absl::string_view, std::vector<const v1::Replicate*>> by_series;
  for (const v1::Replicate& replicate : data.replicates()) {
    by_series[replicate.series()].push_back(&replicate);
  }
  for (const auto& [series, replicates] : by_series) {
    const uint64_t best_ns = BestLoopNs(replicates);
    for (const v1::Replicate* replicate : replicates) {
      for (int i = 0; i < replicate->sizes_size(); ++i) {
        if (CoreReadingAt(*replicate, i, best_ns).contended) return true;
      }
    }
  }
  return false;
}

// Whether CSV holds all that a verdict on the run rests on.
bool FitsCsv(const v1::RunData& data) {
  const auto size_fits = [](const v1::SizeResult& size) {
    return !size.has_failure() &&
           std::none_of(size.phases().begin(), size.phases().end(),
                        [](const v1::PhaseSamples& phase) { return phase.has_summary(); });
  };
  const auto replicate_fits = [&](const v1::Replicate& replicate) {
    return !replicate.has_failure() && !replicate.disturbed() && !replicate.cpu_contended() &&
           std::all_of(replicate.sizes().begin(), replicate.sizes().end(), size_fits);
  };
  return data.run().state() == v1::STATE_DONE && !data.run().disturbed() &&
         !data.replicates().empty() && !HasContendedSize(data) &&
         std::all_of(data.replicates().begin(), data.replicates().end(), replicate_fits);
}

}  // namespace

ExportFormat ExportFormatOfPath(const std::string& path, ExportFormat fallback) {
  if (absl::EndsWithIgnoreCase(path, ".csv")) return ExportFormat::kCsv;
  return absl::EndsWithIgnoreCase(path, ".json") ? ExportFormat::kJson : fallback;
}

RunWriter::RunWriter(ExportFormat format, std::ostream& out) : format_(format), out_(out) {}

absl::Status RunWriter::Add(const v1::RunData& data) {
  if (run_count_++ == 0) out_ << ExportOpening(format_);
  if (format_ == ExportFormat::kJson) {
    if (run_count_ > 1) out_ << ',';
    WriteJsonRun(data, out_);
  } else {
    WriteCsvRun(data, out_);
    if (!FitsCsv(data)) ++incomplete_count_;
    for (const v1::Replicate& replicate : data.replicates()) {
      for (const v1::SizeResult& size : replicate.sizes()) {
        for (const v1::PhaseSamples& phase : size.phases()) {
          dropped_summaries_ |= phase.has_summary();
          wrote_samples_ |= !phase.samples_ns().empty();
        }
      }
    }
  }
  return StreamStatus();
}

absl::Status RunWriter::Finish() {
  if (run_count_ == 0) out_ << ExportOpening(format_);
  if (format_ == ExportFormat::kJson) out_ << "\n]}\n";
  out_.flush();
  return StreamStatus();
}

std::vector<std::string> RunWriter::Warnings() const {
  if (incomplete_count_ == 0) return {};
  return {
      absl::StrCat("CSV holds samples only, so the summaries, failures or marks of disturbance or "
                   "of a busy CPU of ",
                   Count(incomplete_count_, "run"), " were left out; JSON keeps everything",
                   dropped_summaries_ ? ", and --summaries gives the medians of every run" : "")};
}

absl::Status RunWriter::StreamStatus() const {
  return out_ ? absl::OkStatus() : ErrnoError("cannot write the runs");
}

}  // namespace allocwatch
