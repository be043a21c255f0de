#include "site/fabric/run.h"

#include <set>

namespace stoker::fabric {

std::vector<Timing> Row::timings() const {
  std::vector<Timing> both;
  if (out_of_place) both.push_back(*out_of_place);
  if (in_place) both.push_back(*in_place);
  return both;
}

double Row::bus_bandwidth() const {
  return std::max(out_of_place.value_or(Timing{}).bus_bandwidth, in_place.value_or(Timing{}).bus_bandwidth);
}

Strings Run::nodes() const {
  Strings names;
  std::set<std::string> seen;
  for (const Rank& rank : ranks) {
    if (seen.insert(rank.node).second) names.push_back(rank.node);
  }
  return names;
}

std::string Run::model() const {
  for (const Rank& rank : ranks) {
    if (rank.model != ranks.front().model) return "";
  }
  return ranks.empty() ? "" : ranks.front().model;
}

std::optional<std::int64_t> Run::wrong() const {
  std::optional<std::int64_t> total;
  for (const Row& row : rows) {
    for (const Timing& timing : row.timings()) {
      if (!timing.wrong) continue;
      total = total.value_or(0);
      *total += std::min(*timing.wrong, INT64_MAX - *total);
    }
  }
  return total;
}

const Row* Run::peak() const {
  const Row* best = nullptr;
  for (const Row& row : rows) {
    if (best == nullptr || row.bus_bandwidth() >= best->bus_bandwidth()) best = &row;
  }
  return best;
}

double bus_factor(std::size_t ranks) { return 2.0 * (ranks - 1.0) / ranks; }

Timing timing_of(std::int64_t bytes, std::size_t ranks, double microseconds, std::int64_t wrong) {
  const double bandwidth = microseconds > 0 ? bytes / microseconds / 1e3 : 0;
  return {microseconds, bandwidth, bandwidth * bus_factor(ranks), wrong};
}

}  // namespace stoker::fabric
