#include "report/figures.h"

namespace stoker {
namespace {

Totals sum(std::span<const JobReport* const> reports) {
  Totals totals;
  bool lacks_host = false;
  bool lacks_gpu = false;
  for (const JobReport* report : reports) {
    const auto real_gpus = std::ranges::count(report->gpus, false, &GpuReport::is_virtual);
    ++totals.jobs;
    totals.elapsed += report->elapsed;
    totals.gpu_hours += static_cast<double>(real_gpus) * report->hours();
    add_known(totals.cpu_time, report->cpu_time);
    add_known(totals.grams, report->carbon.grams);
    if (report->billing) add_known(totals.billing_units, {billing_units(*report)});
    totals.cpu_energy += report->cpu_energy;
    totals.memory_energy += report->memory_energy;
    totals.gpu_energy += report->gpu_energy;
    totals.total_energy += report->total_energy;
    lacks_host = lacks_host || (report->started && !report->total_energy.is_known());
    lacks_gpu = lacks_gpu || (real_gpus > 0 && !report->gpu_energy.is_known());
  }
  if (lacks_gpu) totals.gpu_energy.weaken_to(Basis::Estimated);
  for (Energy* energy : {&totals.cpu_energy, &totals.memory_energy, &totals.total_energy}) {
    if (lacks_host) energy->weaken_to(Basis::Estimated);
  }
  return totals;
}

}  // namespace

std::optional<double> cpu_efficiency(const HostFigures& host, Millis time) {
  if (!host.cpu_time || host.cpus <= 0 || time <= 0ms) return std::nullopt;
  return static_cast<double>(host.cpu_time->count()) / static_cast<double>(time.count()) / host.cpus;
}

std::optional<double> mean_gpu_utilization(const JobReport& report) {
  std::optional<double> sum;
  int count = 0;
  for (const GpuReport& gpu : report.gpus) {
    add_known(sum, gpu.utilization_percent);
    count += gpu.utilization_percent ? 1 : 0;
  }
  return sum ? std::optional{*sum / count} : std::nullopt;
}

Strings distinct_nodes(const JobReport& report) {
  Strings names;
  for (const NodeReport& node : report.nodes) {
    if (names.empty() || names.back() != node.name) names.push_back(node.name);
  }
  return names;
}

Totals totals_of(std::span<const JobReport> reports) {
  std::vector<const JobReport*> all;
  for (const JobReport& report : reports) all.push_back(&report);
  return sum(all);
}

std::map<std::string, Totals> totals_by(std::span<const JobReport> reports, std::string JobReport::*key) {
  std::map<std::string, std::vector<const JobReport*>> groups;
  for (const JobReport& report : reports) groups[report.*key].push_back(&report);
  std::map<std::string, Totals> totals;
  for (const auto& [name, group] : groups) totals[name] = sum(group);
  return totals;
}

}  // namespace stoker
