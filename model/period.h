// The spans of time by which a history can be grouped, in place of a fact.

#pragma once

#include <cstdint>

#include "absl/strings/string_view.h"
#include "absl/time/civil_time.h"
#include "absl/time/time.h"

namespace allocwatch {

// Both are in UTC, and a week begins on Monday.
inline bool IsPeriod(absl::string_view name) { return name == "day" || name == "week"; }

inline int64_t DaysInPeriod(absl::string_view period) { return period == "day" ? 1 : 7; }

// Periods count from the year 1, which began on a Monday.
inline int64_t PeriodNumber(absl::string_view period, absl::Time time) {
  constexpr int64_t kDaySeconds = 86'400;
  constexpr int64_t kDaysBefore1970 = absl::CivilDay(1970) - absl::CivilDay(1);
  return (absl::ToUnixSeconds(time) + kDaysBefore1970 * kDaySeconds) /
         (kDaySeconds * DaysInPeriod(period));
}

inline absl::CivilDay StartOfPeriod(absl::string_view period, int64_t number) {
  return absl::CivilDay(1) + number * DaysInPeriod(period);
}

}  // namespace allocwatch
