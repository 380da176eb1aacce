// The words that answers share.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "allocwatch/v1/query.pb.h"
#include "model/gpu_choice.h"
#include "report/document.h"

namespace allocwatch::answers {

using Ranges = google::protobuf::RepeatedPtrField<v1::SizeRange>;
using Names = google::protobuf::RepeatedPtrField<std::string>;

// "a", "a and b", "a, b and c".
std::string JoinWithAnd(const std::vector<std::string>& words);

// "gpu07", or "16 hosts (gpu[01-16])". A long list is left out.
std::string HostsPhrase(const std::vector<std::string>& hosts);

// "gpu07:1", "gpu07:1.0" for a MIG slice, or the host alone where the GPU's number is unknown.
std::string CardName(const std::string& host, const v1::Run& run);
template <typename Card>
std::string CardName(const std::string& host, const Card& card) {
  if (!card.has_gpu_index()) return host;
  GpuPlace place = {card.gpu_index()};
  if constexpr (requires { card.mig_slice(); }) place = PlaceOnCard(card.gpu_index(), card);
  return host + ":" + FormatGpuPlace(place);
}

// "2026-11-01 10:30"
std::string FormatMinute(const google::protobuf::Timestamp& time);

// "from 8 MiB up", "up to 1 MiB", "at every size", "at 4 MiB". Empty for the stages of start-up.
std::string SizesPhrase(const v1::SizeRange& range);

// "2.1× to 135× slower", "2.7× faster", "fails: out of memory".
std::string EffectPhrase(const v1::SizeRange& range);

// "cudaMalloc is 2.1× to 135× slower from 8 MiB up"
std::string RangePhrase(const v1::SizeRange& range);

// " (50.6 ms against 376 µs at 512 MiB)", where it changed most. Empty without both times.
std::string TimesAside(const v1::SizeRange& range);

// "2.1× to 135×", or one ratio where both read the same.
std::string RatioSpan(double least, double greatest);

// Worst verdict first, and within it the largest change. Minor ranges come last.
std::vector<const v1::SizeRange*> WorstFirst(const Ranges& ranges);
// Null where there are none.
const v1::SizeRange* WorstRange(const Ranges& ranges);

// ", on 2 of 40 GPUs (gpu01:0 and gpu07:1)". Empty where `range` is the majority's.
std::string OnWhichCards(const v1::Comparison& comparison, const v1::SizeRange& range);

// RangePhrase() and OnWhichCards(), and how far the evidence for a step of a history goes.
std::string StepPhrase(const v1::Comparison& comparison, const v1::SizeRange& range);

// "about 373 µs at every size", "about 138 µs up to 1 MiB, then more". Empty for no shape.
std::string ShapePhrase(const v1::CurveShape& shape);

std::string PreviousFreeSentence(const v1::CurveShape& shape);

// Whether the evidence points away from the facts that differ: to the CPU, or to a reboot.
bool ClearsFacts(const v1::Attribution& attribution);

enum class Baseline : uint8_t { kEarlier, kPeers };

// "only driver differs (550.78 → 570.86)", "confounded: driver and kernel differ". Empty where
// nothing differs.
std::string CausePhrase(const v1::Attribution& attribution, Baseline baseline = Baseline::kEarlier);

// For an inconclusive range: "cudaHostAlloc is undecided from 64 MiB up; ... would settle it".
std::string Remedy(const v1::SizeRange& range);

// What the answer covers and lacks, and its warnings.
void AppendCoverage(const v1::Coverage& coverage, Document& document);

// A figure for CSV: exact, or empty.
std::string ExactNumber(std::optional<double> number);

// A table for CSV alone.
Table DataTable(const std::vector<std::string>& keys);

}  // namespace allocwatch::answers
