// What follows from reports by arithmetic.
#pragma once

#include <map>

#include "model/job_report.h"

namespace stoker {

// CPU time over what its CPUs could have given in that time.
std::optional<double> cpu_efficiency(const HostFigures& host, Millis time);
// Over the GPUs whose use is known.
std::optional<double> mean_gpu_utilization(const JobReport& report);
inline double billing_units(const JobReport& report) {
  return static_cast<double>(report.billing.value_or(0)) * report.hours();
}
Strings distinct_nodes(const JobReport& report);

inline bool names_memory(const Resources& asked) {
  return asked.memory_per_node || asked.memory_per_cpu || asked.memory_per_gpu;
}

struct Totals {
  int jobs = 0;
  Millis elapsed{0};
  std::optional<Millis> cpu_time;
  double gpu_hours = 0;  // of real GPUs
  std::optional<double> billing_units;
  Energy cpu_energy;
  Energy memory_energy;
  Energy gpu_energy;
  Energy total_energy;
  std::optional<double> grams;
};

// An energy that lacks a job's part is an estimate.
Totals totals_of(std::span<const JobReport> reports);
// By JobReport::account or JobReport::user.
std::map<std::string, Totals> totals_by(std::span<const JobReport> reports, std::string JobReport::*key);

template <class T>
void add_known(std::optional<T>& sum, const std::optional<T>& more) {
  if (more) sum = sum.value_or(T{}) + *more;
}

}  // namespace stoker
