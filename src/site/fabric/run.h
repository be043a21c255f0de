// One sweep of an all-reduce over sizes, whether we ran it or read it. Bandwidths are in GB/s.
#pragma once

#include "base/text.h"

namespace stoker::fabric {

struct Timing {
  double microseconds = 0;  // for one operation
  double algorithm_bandwidth = 0;
  double bus_bandwidth = 0;
  std::optional<std::int64_t> wrong;  // elements; absent where they were not counted
};

struct Row {
  std::int64_t bytes = 0;
  std::int64_t elements = 0;
  std::optional<Timing> out_of_place;
  std::optional<Timing> in_place;

  std::vector<Timing> timings() const;
  // Of its better half.
  double bus_bandwidth() const;
};

struct Rank {
  std::string node;
  int pid = 0;
  int device = 0;
  std::string bus;
  std::string model;  // empty without a GPU
};

struct Run {
  std::string origin;   // FILE:LINE, of one that was read
  std::string library;  // "NCCL 2.30.7"; may be unknown
  bool is_tcp = false;
  std::vector<Rank> ranks;
  std::vector<Row> rows;
  std::optional<std::int64_t> out_of_bounds;  // the footer's count of failed checks
  std::string failure;                        // what ended it early
  bool is_cut_short = false;
  Strings notes;

  // In the order of their first ranks.
  Strings nodes() const;
  // Empty unless all ranks have the same.
  std::string model() const;
  std::optional<std::int64_t> wrong() const;
  // Null without rows.
  const Row* peak() const;
};

// What an all-reduce's bus bandwidth is to its algorithm's.
double bus_factor(std::size_t ranks);
Timing timing_of(std::int64_t bytes, std::size_t ranks, double microseconds, std::int64_t wrong);

}  // namespace stoker::fabric
