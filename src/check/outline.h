// What a job will get.
#pragma once

#include <optional>
#include <string>

#include "model/resources.h"

namespace stoker {

struct Outline {
  std::string partition;         // empty: the default one of an unknown cluster
  Tres size;                     // of one task of an array; its memory is 0 where the site decides
  bool has_whole_nodes = false;  // of an unknown size, so `size` is the least
  bool is_granted = false;       // by a cluster; otherwise it is only what is asked for
  std::optional<Minutes> time_limit;
  std::int64_t array_tasks = 1;
  std::optional<std::int64_t> ranks;  // of its widest launch

  // If every task runs to its limit.
  std::optional<double> most_billing_units() const {
    if (!size.billing || !time_limit || time_limit == kUnlimitedTime) return std::nullopt;
    constexpr double kMinutesInHour = 60;
    return static_cast<double>(*size.billing) * static_cast<double>(time_limit->count()) / kMinutesInHour *
           static_cast<double>(array_tasks);
  }
};

}  // namespace stoker
