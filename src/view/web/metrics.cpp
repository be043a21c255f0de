#include "view/web/metrics.h"

#include <array>

#include "report/facts.h"
#include "slurm/names.h"
#include "view/web/tally.h"

namespace stoker::web {
namespace {

using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

class Exposition {
 public:
  // Samples with the same labels add up.
  void add(std::string_view name, std::string_view help, std::string_view labels,
           std::optional<double> value) {
    if (!value) return;
    Family& family = families_[name];
    family.help = help;
    family.samples[std::string{labels}] += *value;
  }

  std::string text() const {
    std::string lines;
    for (const auto& [name, family] : families_) {
      lines += fmt::format("# HELP stoker_{0} {1}\n# TYPE stoker_{0} {2}\n", name, family.help,
                           name.ends_with("_total") ? "counter" : "gauge");
      for (const auto& [labels, value] : family.samples)
        lines += fmt::format("stoker_{}{} {}\n", name, labels, value);
    }
    return lines;
  }

 private:
  struct Family {
    std::string_view help;
    std::map<std::string, double> samples;
  };
  std::map<std::string_view, Family> families_;
};

std::string labelled(Labels labels) {
  std::string text;
  for (const auto& [name, value] : labels) {
    text += fmt::format("{}{}=\"{}\"", text.empty() ? '{' : ',', name,
                        replace_all(replace_all(printable(value), "\\", "\\\\"), "\"", "\\\""));
  }
  return text + '}';
}

void add_node_metrics(Exposition& out, const NodeView& node) {
  constexpr std::array<std::string_view, 4> kPowers{"on", "off", "starting", "stopping"};
  const auto bytes = [](MiB size) { return static_cast<double>(size * kBytesPerMiB); };
  const std::string name = labelled({{"node", node.name}});
  out.add("node_info", "A node's state and power state.",
          labelled({{"node", node.name},
                    {"state", node.state},
                    {"power", kPowers.at(static_cast<std::size_t>(node.power))}}),
          1);
  out.add("node_cpus", "CPUs.", name, node.cpus);
  out.add("node_cpus_used", "CPUs that jobs hold.", name, node.used_cpus);
  out.add("node_memory_bytes", "Memory.", name, bytes(node.memory));
  out.add("node_memory_used_bytes", "Memory that jobs hold.", name, bytes(node.used_memory));
  for (const GpuStock& stock : node.gpus) {
    const std::string kind = labelled(
        {{"node", node.name}, {"type", stock.type}, {"virtual", stock.is_virtual ? "true" : "false"}});
    out.add("node_gpus", "GPUs.", kind, stock.count);
    out.add("node_gpus_used", "GPUs that jobs hold.", kind, stock.used);
    out.add("node_gpus_withheld", "GPUs that are lost, or in use outside the queue.", kind, stock.withheld);
  }
}

// Prometheus keeps the label `job` for itself.
void add_job_metrics(Exposition& out, const RunningJob& job) {
  const Run& run = job.run;
  out.add("job_info", "A running job.",
          labelled({{"job_id", run.label}, {"name", run.name}, {"user", run.user}, {"account", run.account}}),
          1);
  if (const RunFigures figures = run.figures.value_or(RunFigures{}); figures.energy.is_known()) {
    out.add("job_energy_joules", "Energy of a running job so far, before PUE.",
            labelled({{"job_id", run.label}, {"basis", basis_name(figures.energy.basis)}}),
            figures.energy.joules);
  }
  for (const GpuReading& gpu : job.gpus) {
    const std::string which =
        labelled({{"job_id", run.label}, {"node", gpu.node}, {"gpu", std::to_string(gpu.number)}});
    out.add("gpu_utilization_ratio", "Latest use of a job's GPU.", which,
            gpu.percent ? std::optional{*gpu.percent / 100} : std::nullopt);
    out.add("gpu_memory_used_bytes", "Latest memory in use on a job's GPU.", which, gpu.memory_bytes);
    out.add("gpu_power_watts", "Latest power of a job's GPU.", which, gpu.watts);
  }
}

void add_totals(Exposition& out, const std::string& whose, const Used& used) {
  out.add("gpu_seconds_total", "Time for which finished jobs held real GPUs.", whose, 3600 * used.gpu_hours);
  out.add("cpu_seconds_total", "Time for which finished jobs held CPUs.", whose, 3600 * used.cpu_hours);
  out.add("energy_joules_total", "Known energy of finished jobs, before PUE.", whose,
          used.energy.is_known() ? std::optional{used.energy.joules} : std::nullopt);
  out.add("carbon_grams_total", "Known CO2e of finished jobs.", whose, used.grams);
}

void add_history_metrics(Exposition& out, const History& history) {
  std::unordered_map<std::string, std::unordered_map<std::string, Used>> sums;
  std::map<JobState, int> ends;
  const HistoryState state = history.each([&](const Run& run) {
    ++ends[run.state];
    if (run.started) sums[run.user][run.account].add(run, 1);
    return true;
  });
  // A counter that grew while the history is being read would pass for work done.
  if (!state.was_whole) return;
  for (const auto& [end, count] : ends)
    out.add("finished_jobs_total", "Finished jobs.", labelled({{"state", lower(state_name(end))}}), count);
  for (const auto& [user, by_account] : sums) {
    for (const auto& [account, used] : by_account)
      add_totals(out, labelled({{"user", user}, {"account", account}}), used);
  }
}

}  // namespace

std::string metrics_text(Watch& watch) {
  Exposition out;
  // Its news is fetched while the queue is.
  watch.history(0ms);
  const Known<Overview> known = watch.overview();
  const bool is_up = known.value && !known.trouble && wall_clock() - known.time < 2min;
  out.add("up", "Whether the back end answers.", "", is_up ? 1 : 0);
  if (is_up) {
    for (const NodeView& node : known.value->nodes) add_node_metrics(out, node);
    out.add("running_jobs", "Jobs that hold resources.", "", known.value->running.size());
    out.add("waiting_jobs", "Jobs that wait. An array's waiting tasks count as one.", "",
            known.value->waiting_count);
    if (const auto running = watch.running(known).value) {
      for (const RunningJob& job : *running) add_job_metrics(out, job);
    }
  }
  add_history_metrics(out, watch.history());
  return out.text();
}

}  // namespace stoker::web
