// What a job used. Every form of report is a function of this alone.
#pragma once

#include "model/accounts.h"
#include "model/energy.h"
#include "model/job_record.h"
#include "model/trace.h"

namespace stoker {

struct GpuReport {
  std::string node;
  int number = 0;  // among the job's GPUs on that node
  std::string uuid;
  std::string model;
  bool is_virtual = false;

  int samples = 0;                            // of its utilisation
  std::optional<double> utilization_percent;  // the mean over time
  double watched_share = 0;                   // of the time, with a sensor that answered
  double busy_share = 0;                      // of the time, with any work at all
  std::optional<double> throttled_share;      // of the time, for heat or by the hardware
  std::optional<std::int64_t> memory_peak_bytes;
  std::optional<std::int64_t> memory_bytes;
  std::optional<double> mean_watts;
  std::optional<double> power_limit_watts;
  std::optional<int> peak_celsius;
  Energy energy;

  // Enough to say what it did throughout.
  bool was_watched() const { return watched_share >= 0.9; }

  Trace utilization;  // percent
  Trace memory;       // bytes
  Trace power;        // watts
};

// Of a node, or of all of a job's.
struct HostFigures {
  int cpus = 0;
  std::optional<Millis> cpu_time;
  std::optional<std::int64_t> memory_requested_bytes;  // absent for a command that was only recorded
  std::optional<std::int64_t> memory_peak_bytes;
  std::optional<std::int64_t> read_bytes;
  std::optional<std::int64_t> written_bytes;
  Energy cpu_energy;
  Energy memory_energy;
};

struct NodeReport : HostFigures {
  std::string name;
  bool is_virtual = false;
  std::string cpu_model;
  std::string system;
  int samples = 0;

  Trace busy_cpus;
  Trace memory;   // bytes
  Trace reading;  // bytes a second
  Trace writing;
};

struct Carbon {
  std::optional<double> grams;  // of CO2e, PUE included
  double grams_per_kwh = 0;     // where it changes by the hour, the mean over the job's energy
  double pue = 1;
  std::string source;  // of the intensity, and how the place was found
  // Any of these may be empty.
  std::string country;
  std::string country_code;  // three letters
  std::string cloud;
  std::string cloud_region;
};

struct Advice {
  std::string rule;     // a name for programs: idle-gpu
  std::string message;  // what was seen, and what to do
  Strings directives;   // #SBATCH lines for next time
};

struct JobReport : HostFigures {
  std::optional<JobRecord> job;  // absent for a recording that is read by itself
  JobId id = 0;                  // 0 for a command that was no job
  std::string label;             // 12, 12_3, or the recording's folder
  std::string name;
  std::string user;
  std::string account;
  std::optional<JobState> state;  // unknown for a recording that stops short of its end
  std::optional<ExitStatus> exit;
  std::optional<Time> started;
  Millis elapsed{0};
  Millis metered{0};  // the part of that which the figures cover

  std::vector<NodeReport> nodes;
  std::vector<GpuReport> gpus;
  Energy gpu_energy;
  Energy total_energy;                     // before PUE, as all the others
  std::vector<EnergySpan> energy_by_time;  // in order; they add up to the total
  Carbon carbon;
  std::optional<std::int64_t> billing;  // units an hour

  std::vector<Advice> advice;
  Strings notes;                // why a figure is missing or weak
  std::vector<Budget> budgets;  // that it is charged to, as they stand now

  double hours() const { return std::chrono::duration<double, std::ratio<3600>>{elapsed}.count(); }
};

}  // namespace stoker
