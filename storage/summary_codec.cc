#include "storage/summary_codec.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace allocwatch::storage {
namespace {

static_assert(std::endian::native == std::endian::little, "figures are stored as they lie");

// A rough figure is a float cut down to 16 bits: 5 of exponent, counted from a floor that suits
// its kind, and 11 of mantissa. Unlike a logarithm, that costs a shift to read.
constexpr int kDroppedBits = 12;
// Times from 16 ns to 68 s, and errors from 2e-8 to 64.
constexpr uint32_t kTimeFloor = std::bit_cast<uint32_t>(0x1p4F) >> kDroppedBits;
constexpr uint32_t kErrorFloor = std::bit_cast<uint32_t>(0x1p-26F) >> kDroppedBits;
// Stands before a figure outside that range, which follows in full.
constexpr uint16_t kInFull = 0xffff;

// How an exact figure is spelled, in the low two bits of a varint.
enum Spelling : uint64_t { kHalves, kSumOfSamples, kRawDouble };

class SummaryWriter {
 public:
  void Varint(uint64_t number) {
    for (; number >= 0x80; number >>= 7) bytes_.push_back(static_cast<char>(number | 0x80));
    bytes_.push_back(static_cast<char>(number));
  }

  template <typename T>
  void Fixed(T value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  void Text(const std::string& text) {
    Varint(text.size());
    bytes_ += text;
  }

  void Rough(float value, uint32_t floor) {
    if (value == 0) return Fixed<uint16_t>(0);
    const uint32_t half = 1U << (kDroppedBits - 1);
    const uint32_t code = ((std::bit_cast<uint32_t>(value) + half) >> kDroppedBits) - floor;
    if (code > 0 && code < kInFull) return Fixed(static_cast<uint16_t>(code));
    Fixed(kInFull);
    Fixed(value);
  }

  // Samples are whole nanoseconds, so most medians are halves and most means a sum over a count.
  void Exact(double value, uint32_t sample_count) {
    for (const Spelling spelling : {kHalves, kSumOfSamples}) {
      const double divisor = spelling == kHalves ? 2 : sample_count;
      const double whole = std::round(value * divisor);
      if (whole >= 0 && whole < 0x1p53 && divisor > 0 && whole / divisor == value) {
        return Varint(static_cast<uint64_t>(whole) << 2 | spelling);
      }
    }
    Varint(kRawDouble);
    Fixed(value);
  }

  void Size(uint64_t bytes) {
    const bool is_power = std::has_single_bit(bytes);
    Varint(is_power ? std::countr_zero(bytes) + 1 : 0);
    if (!is_power) Varint(bytes);
  }

  void Cell(const CellSummary& cell) {
    Size(cell.size_bytes);
    Varint(cell.sample_count);
    Varint(cell.process_count);
    Varint(cell.stall_count);
    Exact(cell.median_ns, cell.sample_count);
    Exact(cell.mean_ns, cell.sample_count);
    Fixed(cell.typical_ns);
    for (const float time : {cell.low_ns, cell.high_ns, cell.min_ns, cell.max_ns, cell.tail_low_ns,
                             cell.tail_high_ns, cell.stall_ns}) {
      Rough(time, kTimeFloor);
    }
    Rough(cell.error, kErrorFloor);
    Rough(cell.shape_error, kErrorFloor);
  }

  std::string& bytes() { return bytes_; }

 private:
  std::string bytes_;
};

// No cell can be longer: seven varints, two doubles, a float and nine figures in full.
constexpr size_t kLongestCell = 7 * 10 + 2 * 8 + 4 + 9 * 6;

// Past the end of its bytes it reads zeros, and is no longer ok(). Without `kChecksEnd`, the caller
// has made sure that they last.
template <bool kChecksEnd = true>
class SummaryReader {
 public:
  explicit SummaryReader(absl::string_view bytes)
      : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  bool ok() const { return ok_; }
  bool more() const { return ok_ && next_ != end_; }

  template <typename T>
  T Fixed() {
    T value{};
    if (kChecksEnd && left() < sizeof value) {
      ok_ = false;
      return value;
    }
    std::memcpy(&value, next_, sizeof value);
    next_ += sizeof value;
    return value;
  }

  uint64_t Varint() {
    uint64_t number = 0;
#pragma GCC unroll 10
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = Fixed<uint8_t>();
      number |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) break;
    }
    return number;
  }

  uint32_t Varint32() { return static_cast<uint32_t>(Varint()); }

  // A count of things that each take at least a byte, so that damage cannot exhaust memory.
  size_t Length() {
    const uint64_t length = Varint();
    if (length <= left()) return length;
    ok_ = false;
    return 0;
  }

  absl::string_view Text() {
    const size_t length = Length();
    const absl::string_view text(next_, length);
    next_ += length;
    return text;
  }

  float Rough(uint32_t floor) {
    const auto code = Fixed<uint16_t>();
    if (code == kInFull) return Fixed<float>();
    return code == 0 ? 0 : std::bit_cast<float>((code + floor) << kDroppedBits);
  }

  double Exact(uint32_t sample_count) {
    const uint64_t tagged = Varint();
    const auto whole = static_cast<double>(static_cast<int64_t>(tagged >> 2));
    if ((tagged & 3) == kHalves) return whole / 2;
    return (tagged & 3) == kSumOfSamples ? whole / sample_count : Fixed<double>();
  }

  // Questions about a large lab spend more time here than anywhere else.
  [[gnu::flatten]] void Cell(CellSummary& cell) {
    if (left() < kLongestCell) return ReadCell(cell);
    SummaryReader<false> unchecked({next_, kLongestCell});
    unchecked.ReadCell(cell);
    next_ += kLongestCell - unchecked.left();
  }

  uint64_t Size() {
    const uint64_t power = Varint();
    return power == 0 ? Varint() : uint64_t{1} << ((power - 1) % 64);
  }

  void ReadCell(CellSummary& cell) {
    cell.size_bytes = Size();
    cell.sample_count = Varint32();
    cell.process_count = Varint32();
    cell.stall_count = Varint32();
    cell.median_ns = Exact(cell.sample_count);
    cell.mean_ns = Exact(cell.sample_count);
    cell.typical_ns = Fixed<float>();
    cell.low_ns = Rough(kTimeFloor);
    cell.high_ns = Rough(kTimeFloor);
    cell.min_ns = Rough(kTimeFloor);
    cell.max_ns = Rough(kTimeFloor);
    cell.tail_low_ns = Rough(kTimeFloor);
    cell.tail_high_ns = Rough(kTimeFloor);
    cell.stall_ns = Rough(kTimeFloor);
    cell.error = Rough(kErrorFloor);
    cell.shape_error = Rough(kErrorFloor);
  }

  size_t left() const { return static_cast<size_t>(end_ - next_); }

 private:
  const char* next_;
  const char* end_;
  bool ok_ = true;
};

std::string EncodeCurveBody(const CurveSummary& curve) {
  SummaryWriter out;
  out.Varint(curve.method);
  out.Varint(curve.reported ? 1 : 0);
  out.Varint(curve.disturbed ? 1 : 0);
  out.Fixed(curve.correlation);
  out.Varint(curve.failures.size());
  for (const FailureSummary& failure : curve.failures) {
    out.Varint(failure.size_bytes);
    out.Varint(static_cast<uint32_t>(failure.kind));
    out.Text(failure.reason);
    out.Varint(failure.process_count);
  }
  out.Varint(curve.cells.size());
  for (const CellSummary& cell : curve.cells) out.Cell(cell);
  // Added after the first release, whose summaries end here.
  out.Varint(curve.method_revision);
  out.Varint(curve.cpu_contended ? 1 : 0);
  out.Varint(curve.compaction_stall_count);
  for (const FailureSummary& failure : curve.failures) out.Text(failure.details);
  const auto had_contention = [](const CellSummary& cell) {
    return cell.left_out_count > 0 || cell.cpu_contended;
  };
  if (std::ranges::any_of(curve.cells, had_contention)) {
    for (const CellSummary& cell : curve.cells) {
      out.Varint(uint64_t{cell.left_out_count} << 1 | (cell.cpu_contended ? 1 : 0));
    }
  }
  return std::move(out.bytes());
}

bool DecodeCurveBody(absl::string_view body, CurveSummary& curve) {
  SummaryReader<> in(body);
  curve.method = in.Varint32();
  curve.reported = in.Varint() != 0;
  curve.disturbed = in.Varint() != 0;
  curve.correlation = in.Fixed<float>();
  curve.failures.resize(in.Length());
  for (FailureSummary& failure : curve.failures) {
    failure.size_bytes = in.Varint();
    failure.kind = static_cast<v1::Failure::Kind>(in.Varint32());
    failure.reason = std::string(in.Text());
    failure.process_count = in.Varint32();
  }
  curve.cells.resize(in.Length());
  for (CellSummary& cell : curve.cells) in.Cell(cell);
  if (!in.more()) return in.ok();
  curve.method_revision = in.Varint32();
  curve.cpu_contended = in.Varint() != 0;
  curve.compaction_stall_count = in.Varint();
  for (FailureSummary& failure : curve.failures) failure.details = std::string(in.Text());
  if (!in.more()) return in.ok();
  for (CellSummary& cell : curve.cells) {
    const uint64_t packed = in.Varint();
    cell.left_out_count = static_cast<uint32_t>(packed >> 1);
    cell.cpu_contended = (packed & 1) != 0;
  }
  return in.ok();
}

// No summary begins with it, since a series has a name.
constexpr char kRollupMark = '\0';

std::string EncodeRollupBody(const CurveSummary& curve) {
  SummaryWriter out;
  out.Varint(curve.method);
  out.Varint(curve.reported ? 1 : 0);
  out.Varint(curve.cells.size());
  for (const CellSummary& cell : curve.cells) {
    out.Size(cell.size_bytes);
    out.Fixed(cell.median_ns);
    out.Fixed(cell.mean_ns);
    out.Fixed(cell.typical_ns);
  }
  return std::move(out.bytes());
}

[[gnu::flatten]] bool DecodeRollupBody(absl::string_view body, CurveSummary& curve) {
  SummaryReader<> in(body);
  curve.method = in.Varint32();
  curve.reported = in.Varint() != 0;
  curve.cells.resize(in.Length());
  for (CellSummary& cell : curve.cells) {
    cell.size_bytes = in.Size();
    cell.median_ns = in.Fixed<double>();
    cell.mean_ns = in.Fixed<double>();
    cell.typical_ns = in.Fixed<float>();
  }
  return in.ok();
}

std::string EncodeCurves(const RunSummary& summary, std::string (*body)(const CurveSummary&)) {
  SummaryWriter out;
  for (const CurveSummary& curve : summary.curves) {
    out.Text(curve.series);
    out.Text(curve.phase);
    out.Text(body(curve));
  }
  return std::move(out.bytes());
}

absl::StatusOr<RunSummary> DecodeCurves(absl::string_view bytes, CurveChoice wanted,
                                        bool (*decode)(absl::string_view, CurveSummary&)) {
  constexpr size_t kCurvesOfDefaultRun = 21;
  RunSummary summary;
  summary.curves.reserve(kCurvesOfDefaultRun);
  SummaryReader<> in(bytes);
  bool whole = true;
  while (whole && in.more()) {
    const absl::string_view series = in.Text();
    const absl::string_view phase = in.Text();
    const absl::string_view body = in.Text();
    if (!wanted(series, phase)) continue;
    CurveSummary& curve = summary.curves.emplace_back();
    curve.series = std::string(series);
    curve.phase = std::string(phase);
    whole = decode(body, curve);
  }
  if (whole && in.ok()) return summary;
  return absl::DataLossError("a stored summary is damaged; restore a backup");
}

}  // namespace

std::string EncodeSummary(const RunSummary& summary) {
  return EncodeCurves(summary, EncodeCurveBody);
}

absl::StatusOr<RunSummary> DecodeSummary(absl::string_view bytes, CurveChoice wanted) {
  return DecodeCurves(bytes, wanted, DecodeCurveBody);
}

std::string EncodeRollup(const RunSummary& pooled) {
  return kRollupMark + EncodeCurves(pooled, EncodeRollupBody);
}

absl::StatusOr<RunSummary> DecodeRollup(absl::string_view bytes, CurveChoice wanted) {
  if (bytes.empty() || bytes.front() != kRollupMark) return DecodeSummary(bytes, wanted);
  return DecodeCurves(bytes.substr(1), wanted, DecodeRollupBody);
}

}  // namespace allocwatch::storage
