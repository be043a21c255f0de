#include "report/facts.h"

#include <cstring>
#include <map>

#include "base/identity.h"
#include "model/sizes.h"
#include "report/summary.h"
#include "slurm/hostlist.h"
#include "slurm/log_names.h"
#include "slurm/names.h"

namespace stoker {
namespace {

constexpr std::string_view kUnknown = "-";

double ratio(auto part, auto whole) { return static_cast<double>(part) / static_cast<double>(whole); }

std::string bytes_or_dash(std::optional<std::int64_t> bytes) {
  return bytes ? human_bytes(*bytes) : std::string{kUnknown};
}

bool has_virtual_nodes(const JobReport& report) {
  return contains(report.nodes, true, &NodeReport::is_virtual);
}

Fact time_fact(const JobReport& report) {
  Fact fact{"Time", human_duration(report.elapsed)};
  if (!report.job) return fact;
  const Minutes limit = report.job->request.time_limit.value_or(kUnlimitedTime);
  if (limit == kUnlimitedTime) {
    fact.text += ", with no time limit";
  } else {
    fact.share = ratio(report.elapsed.count(), Millis{limit}.count());
    fact.text += fmt::format(" of a {} limit ({})", human_duration(limit), human_share(*fact.share));
  }
  if (const Millis waited = *report.started - report.job->submitted; waited >= 1s)
    fact.text += ", after waiting " + human_duration(waited);
  return fact;
}

Fact cpu_fact(const JobReport& report) {
  const std::string cpus = counted(report.cpus, has_virtual_nodes(report) ? "virtual CPU" : "CPU");
  const auto share = cpu_efficiency(report, report.metered);
  if (!share) return {"CPU", "efficiency unknown, on " + cpus};
  return {"CPU",
          fmt::format("{} efficiency: {} of CPU time on {}", human_share(*share),
                      human_duration(*report.cpu_time), cpus),
          share};
}

Fact memory_fact(const JobReport& report) {
  const std::string peak =
      "peak " + (report.memory_peak_bytes ? human_bytes(*report.memory_peak_bytes) : "unknown");
  const std::int64_t granted = report.memory_requested_bytes.value_or(0);
  if (granted <= 0) return {"Memory", peak};
  const bool is_default = report.job && !names_memory(report.job->request.resources);
  const std::string of = human_bytes(granted) + (is_default ? " given by default" : " requested");
  if (!report.memory_peak_bytes) return {"Memory", fmt::format("{}, of {}", peak, of)};
  const double share = ratio(*report.memory_peak_bytes, granted);
  return {"Memory", fmt::format("{} of {} ({})", peak, of, human_share(share)), share};
}

std::string gpu_models(const JobReport& report) {
  std::map<std::string, int> counts;
  for (const GpuReport& gpu : report.gpus)
    ++counts[(gpu.model.empty() ? "GPU" : gpu.model) + (gpu.is_virtual ? " (virtual)" : "")];
  Strings parts;
  for (const auto& [name, count] : counts) parts.push_back(fmt::format("{} x {}", count, name));
  return join(parts, ", ");
}

void add_gpu_facts(const JobReport& report, std::vector<Fact>& facts) {
  if (const auto percent = mean_gpu_utilization(report)) {
    facts.push_back({"GPUs", fmt::format("{} use of {}", human_share(*percent / 100), gpu_models(report)),
                     *percent / 100});
  } else {
    const bool has_real = contains(report.gpus, false, &GpuReport::is_virtual);
    facts.push_back(
        {"GPUs", report.gpus.empty() ? "none" : gpu_models(report) + (has_real ? ", use unknown" : "")});
  }
  const auto fill = [](const GpuReport& gpu) {
    return gpu.memory_peak_bytes && gpu.memory_bytes > 0 ? ratio(*gpu.memory_peak_bytes, *gpu.memory_bytes)
                                                         : -1;
  };
  const auto fullest = std::ranges::max_element(report.gpus, {}, fill);
  if (fullest == report.gpus.end() || fill(*fullest) < 0) return;
  facts.push_back({"GPU mem",
                   fmt::format("peak {} of {} ({}){}", bytes_or_dash(fullest->memory_peak_bytes),
                               bytes_or_dash(fullest->memory_bytes), human_share(fill(*fullest)),
                               report.gpus.size() > 1 ? " on the fullest" : ""),
                   fill(*fullest)});
}

Fact energy_fact(const JobReport& report) {
  if (!report.total_energy.is_known()) return {"Energy", "unknown"};
  std::vector<std::pair<std::string_view, Energy>> parts{{"CPUs", report.cpu_energy},
                                                         {"memory", report.memory_energy}};
  if (contains(report.gpus, false, &GpuReport::is_virtual))
    parts.insert(parts.begin(), {"GPUs", report.gpu_energy});
  const Energy& total = report.total_energy;
  if (std::ranges::none_of(parts, [](const auto& part) { return part.second.is_known(); }))
    return {"Energy", describe(total)};
  const bool are_alike =
      std::ranges::all_of(parts, [&](const auto& part) { return part.second.basis == total.basis; });
  Strings texts;
  for (const auto& [name, energy] : parts)
    texts.push_back(
        fmt::format("{} {}", name,
                    are_alike ? human_energy(energy.joules, total.joules) : describe(energy, total.joules)));
  return {"Energy", fmt::format("{} {}{}: {}", human_energy(total.joules), are_alike ? "" : "partly ",
                                basis_name(total.basis), join(texts, ", "))};
}

Fact carbon_fact(const Carbon& carbon) {
  if (!carbon.grams) return {"Carbon", "unknown"};
  return {"Carbon",
          fmt::format("{} CO2e at {:.0f} g/kWh{}: {}", human_mass(*carbon.grams), carbon.grams_per_kwh,
                      carbon.pue != 1 ? fmt::format(" and PUE {:g}", carbon.pue) : "", carbon.source)};
}

std::string log_names(const JobRecord& job) {
  const LogPaths paths = log_paths(job);
  const std::string here = job.request.submit_dir + "/";
  const auto shortened = [&](const std::string& path) {
    return path.starts_with(here) ? path.substr(here.size()) : path;
  };
  return shortened(paths.output) +
         (paths.error == paths.output ? "" : ", errors in " + shortened(paths.error));
}

}  // namespace

std::string title_of(const JobReport& report) {
  const std::string title = (report.job ? "Job " : "Recording ") + report.label;
  return report.name.empty() ? title : fmt::format("{} ({})", title, report.name);
}

std::string_view state_of(const JobReport& report) {
  return report.state ? state_name(*report.state) : "UNFINISHED";
}

std::string ending_of(const JobReport& report) {
  const JobRecord* job = report.job ? &*report.job : nullptr;
  if (job != nullptr) {
    if (job->state == JobState::Pending) return describe_wait(*job, wall_clock());
    if (job->cancelled_by && !job->started)
      return fmt::format("cancelled by {} before it started", user_name(*job->cancelled_by));
    if (job->reason == Reason::JobLaunchFailure) return "it could not start: " + job->explanation;
    if (!job->explanation.empty()) return job->explanation;
  }
  if (!report.state) return "it still runs, or was cut short";
  if (!report.exit) return is_finished(*report.state) ? "" : "figures so far";
  const int signal = report.exit->signal;
  std::string how = signal != 0 ? fmt::format("ended by signal {} ({})", signal, strsignal(signal))
                                : fmt::format("exit code {}", report.exit->code);
  if (report.state == JobState::Timeout) return how + " at its time limit";
  return job != nullptr && job->cancelled_by
             ? fmt::format("{}, cancelled by {}", how, user_name(*job->cancelled_by))
             : how;
}

std::string describe(const Budget& budget) {
  return fmt::format("{} has {} of {} {} minutes left{}", budget.owner, budget.left(), budget.limit,
                     budget.tres,
                     budget.booked > 0 ? fmt::format("; running jobs may use {}", *budget.booked) : "");
}

std::vector<Fact> facts_of(const JobReport& report) {
  if (!report.started) return {};
  std::vector<Fact> facts{time_fact(report), cpu_fact(report), memory_fact(report)};
  add_gpu_facts(report, facts);
  facts.push_back(energy_fact(report));
  facts.push_back(carbon_fact(report.carbon));
  if (report.read_bytes.value_or(0) + report.written_bytes.value_or(0) >= kBytesPerMiB)
    facts.push_back({"Disk", fmt::format("{} read, {} written", bytes_or_dash(report.read_bytes),
                                         bytes_or_dash(report.written_bytes))});
  // Without weights a unit is a CPU, and the line would say nothing new.
  if (report.job && report.job->billing && (!report.job->site || report.job->billing != report.cpus))
    facts.push_back({"Billing", fmt::format("{} units, at {} an hour", human_number(billing_units(report)),
                                            *report.job->billing)});
  for (const Budget& budget : report.budgets) facts.push_back({"Budget", describe(budget)});
  facts.push_back(
      {"Nodes", fold_hostlist(distinct_nodes(report)) + (has_virtual_nodes(report) ? " (virtual)" : "")});
  if (report.job && report.job->request.is_batch) facts.push_back({"Log", log_names(*report.job)});
  return facts;
}

Table gpu_table(const JobReport& report) {
  Table table{{"GPU", "Model", "Use", "Memory", "Power", "Hottest", "Energy"}};
  const auto amount = [](auto value, std::string_view unit) {
    return value ? fmt::format("{:.0f}{}", static_cast<double>(*value), unit) : std::string{kUnknown};
  };
  for (const GpuReport& gpu : report.gpus) {
    table.rows.push_back({name_of(gpu, report), gpu.model + (gpu.is_virtual ? " (virtual)" : ""),
                          amount(gpu.utilization_percent, "%"), bytes_or_dash(gpu.memory_peak_bytes),
                          amount(gpu.mean_watts, " W"), amount(gpu.peak_celsius, " °C"),
                          describe(gpu.energy, report.gpu_energy.joules)});
  }
  return table;
}

Table node_table(const JobReport& report) {
  Table table{{"Node", "CPUs", "Use", "Memory", "Read", "Written", "CPU and memory energy"}};
  for (const NodeReport& node : report.nodes) {
    const auto share = cpu_efficiency(node, report.metered);
    table.rows.push_back(
        {node.name, std::to_string(node.cpus), share ? human_share(*share) : std::string{kUnknown},
         bytes_or_dash(node.memory_peak_bytes), bytes_or_dash(node.read_bytes),
         bytes_or_dash(node.written_bytes), describe(Energy{node.cpu_energy} += node.memory_energy)});
  }
  return table;
}

std::string name_of(const GpuReport& gpu, const JobReport& report) {
  const bool is_one_node = report.nodes.empty() || report.nodes.front().name == report.nodes.back().name;
  return fmt::format("{}GPU {}", is_one_node ? "" : gpu.node + " ", gpu.number);
}

std::string human_number(double number) {
  if (number > 0 && number < 0.01) return "<0.01";
  return fmt::format("{:.{}f}", number, number == 0 || number >= 99.95 ? 0 : number >= 9.995 ? 1 : 2);
}

std::string human_energy(double joules, double beside) {
  constexpr std::array<std::pair<double, std::string_view>, 3> kUnits{
      {{1000 * kJoulesPerKwh, "MWh"}, {kJoulesPerKwh, "kWh"}, {3600, "Wh"}}};
  const double scale = std::max(joules, std::min(beside, kJoulesPerKwh - 1));
  for (const auto& [size, unit] : kUnits) {
    if (scale >= size) return fmt::format("{} {}", human_number(joules / size), unit);
  }
  return human_number(joules) + " J";
}

std::string describe(const Energy& energy, double beside) {
  return energy.is_known()
             ? fmt::format("{} {}", human_energy(energy.joules, beside), basis_name(energy.basis))
             : "unknown";
}

std::string_view basis_name(Basis basis) {
  constexpr std::array kNames{"measured", "apportioned", "estimated", "unknown"};
  return kNames.at(static_cast<std::size_t>(basis));
}

std::string human_mass(double grams) {
  if (grams < 1) return human_number(grams * 1000) + " mg";
  if (grams < 1000) return human_number(grams) + " g";
  return grams < 1e6 ? human_number(grams / 1000) + " kg" : human_number(grams / 1e6) + " t";
}

std::string human_share(double share) {
  return share > 0 && share < 0.01 ? "<1%" : fmt::format("{:.0f}%", 100 * share);
}

}  // namespace stoker
