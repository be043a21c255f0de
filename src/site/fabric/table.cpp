#include "site/fabric/table.h"

namespace stoker::fabric {

std::string table_head(const Run& run, const Settings& settings, std::int64_t last_bytes) {
  std::string text = fmt::format(
      "# nThread 1 nGpus {} minBytes {} maxBytes {} step: {}(factor) warmup iters: {} iters: {} agg iters: 1 "
      "validation: 1 graph: 0\n{}{}\n#\n# Using devices\n",
      run.is_tcp ? 0 : settings.gpus, std::min(settings.first_bytes, last_bytes), last_bytes, settings.factor,
      settings.warm_ups, settings.iterations, kTransportLine, run.is_tcp ? kTcpLabel : run.library);
  for (std::size_t number = 0; number < run.ranks.size(); ++number) {
    const Rank& rank = run.ranks[number];
    text += fmt::format("#  Rank {:2} Group  0 Pid {:6} on {:>10}", number, rank.pid, rank.node);
    text += run.is_tcp ? "\n" : fmt::format(" device {:2} [{}] {}\n", rank.device, rank.bus, rank.model);
  }
  std::string halves = fmt::format("#{:53}", "");
  std::string names = fmt::format("#{:>11}{:>14}{:>10}{:>8}{:>8}", "size", "count", "type", "redop", "root");
  std::string units = fmt::format("#{:>11}{:>14}{:26}", "(B)", "(elements)", "");
  for (const std::string_view half : {"out-of-place", "in-place"}) {
    if (half == "out-of-place" && !settings.out_of_place) continue;
    halves += fmt::format("{:^32}", half);
    names += "     time   algbw   busbw #wrong";
    units += "     (us)  (GB/s)  (GB/s)       ";
  }
  return text + fmt::format("#\n{}\n{}\n{}\n", trim(halves), names, trim(units));
}

std::string table_row(const Row& row) {
  std::string text = fmt::format("{:12}  {:12}     float     sum      -1", row.bytes, row.elements);
  for (const Timing& timing : row.timings()) {
    const int decimals = timing.microseconds >= 10'000 ? 0 : timing.microseconds >= 100 ? 1 : 2;
    text += fmt::format("  {:7.{}f}  {:6.2f}  {:6.2f}  {:5}", timing.microseconds, decimals,
                        timing.algorithm_bandwidth, timing.bus_bandwidth, timing.wrong.value_or(0));
  }
  return text + "\n";
}

std::string table_foot(const Run& run) {
  double total = 0;
  int count = 0;
  int failed = 0;
  for (const Row& row : run.rows) {
    for (const Timing& timing : row.timings()) {
      total += timing.bus_bandwidth;
      ++count;
      if (timing.wrong > 0) ++failed;
    }
  }
  return fmt::format("# Out of bounds values : {} {}\n# Avg bus bandwidth    : {:g}\n#\n", failed,
                     failed == 0 ? "OK" : "FAILED", total / std::max(count, 1));
}

}  // namespace stoker::fabric
