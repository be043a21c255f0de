#include "slurm/output/accounting_fields.h"

#include <array>
#include <cmath>

#include "base/identity.h"
#include "slurm/job_ids.h"
#include "slurm/names.h"
#include "slurm/output/job_facts.h"
#include "slurm/output/tres.h"
#include "slurm/quantities.h"

namespace stoker::output {
namespace {

using Row = const AccountingRow&;
using AccountingField = ReportField<AccountingRow>;

Cell job_only(Row r, Cell cell) { return r.step != nullptr ? Cell{} : std::move(cell); }

std::string with_step(Row r, std::string job) {
  return r.step != nullptr ? job + "." + format_step_id(r.step->id) : std::move(job);
}

Tres allocated(Row r) { return r.step != nullptr ? r.step->resources : held_totals(r.job); }

Tres requested(Row r) { return r.step != nullptr ? r.step->resources : r.job.requested; }

Seconds elapsed(Row r) {
  if (r.step != nullptr) return seconds_ticked(r.step->started, step_elapsed(*r.step, r.style.now));
  return seconds_ticked(r.job.started, r.job.elapsed(r.style.now));
}

Seconds core_time(Row r) { return elapsed(r) * allocated(r).cpus; }

// From when the job could have started until it did.
Seconds waited(Row r) {
  if (!r.job.eligible) return 0s;
  const Time until = r.job.started.value_or(r.job.ended.value_or(r.style.now));
  return Seconds{std::max<std::int64_t>(0, unix_seconds(until) - unix_seconds(*r.job.eligible))};
}

Seconds core_time_waited(Row r) { return waited(r) * r.job.requested.cpus; }

Millis suspended(Row r) {
  return r.job.suspended_for + (r.style.now - r.job.suspended_since.value_or(r.style.now));
}

Cell start(Row r) {
  if (r.step != nullptr) return r.style.date(r.step->started, "");
  return r.style.date(r.job.started, r.job.ended ? "None" : "Unknown");
}

Cell state(Row r) {
  const JobState state = r.step != nullptr ? r.step->state : r.job.state;
  const std::optional<uid_t> user = r.step != nullptr ? r.step->cancelled_by : r.job.cancelled_by;
  if (state != JobState::Cancelled || !user) return state_name(state);
  return fmt::format("CANCELLED by {}", *user);
}

// A job that was stopped has the signal in its steps' rows alone.
Cell exit_code(Row r) {
  if (r.step != nullptr) return format_exit(r.step->exit);
  using enum JobState;
  const bool was_stopped = contains(std::array{Cancelled, Timeout, Requeued, Preempted}, r.job.state);
  return format_exit(was_stopped ? ExitStatus{} : r.job.exit);
}

// Accounting keeps only what held a job back, other than its turn.
Cell blocking_reason(Row r) {
  const bool is_turn = r.job.reason == Reason::Resources || r.job.reason == Reason::Priority;
  const bool is_throttle = r.job.reason == Reason::JobArrayTaskLimit;
  return job_only(r, r.job.started || is_turn || is_throttle ? "None" : reason_name(r.job));
}

Cell node_list(Row r) {
  return text_or(r.step != nullptr ? hosts(r.step->nodes).text : job_nodes(r.job).text, "None assigned");
}

Cell time_limit(Row r, bool raw) {
  const std::optional<Minutes> limit = r.step != nullptr ? r.step->time_limit : job_time_limit(r.job);
  if (!limit) return {};
  return raw && limit != kUnlimitedTime ? std::to_string(limit->count()) : format_limit(*limit);
}

Cell log_name(Row r, std::string (*shown)(const JobRecord&, const Style&)) {
  return job_only(r, r.job.request.is_batch ? shown(r.job, r.style) : "");
}

// Until the job has its own figure, the sum over its steps.
Usage usage(Row r) {
  if (r.step != nullptr) return r.step->usage;
  if (r.job.usage) return *r.job.usage;
  Usage sum;
  for (const StepRecord& step : r.job.steps) {
    sum.user_cpu += step.usage.user_cpu;
    sum.system_cpu += step.usage.system_cpu;
    // Not a sum: each step has all that the job used while it ran.
    sum.joules = std::max(sum.joules, step.usage.joules);
  }
  return sum;
}

// Below an hour, with milliseconds: 01:02.345.
std::string cpu_time(Millis time) {
  const auto count = time.count();
  if (time >= 1h || count % 1000 == 0) return long_duration(time).text;
  return fmt::format("{:02}:{:02}.{:03}", count / 60'000, count / 1000 % 60, count % 1000);
}

// 512, 10.21K, 3.60M.
std::string scaled(std::int64_t count, int factor, const Units& units) {
  auto amount = static_cast<double>(count);
  std::size_t unit = 0;
  for (; units.convert && amount >= factor && unit < kSizeUnits.size(); ++unit) amount /= factor;
  if (unit == 0) return std::to_string(count);
  return fmt::format("{:.{}f}{}", amount, amount == std::floor(amount) ? 0 : 2, kSizeUnits[unit - 1]);
}

Cell energy(Row r, bool raw) {
  const auto joules = usage(r).joules;
  return !joules ? Cell{} : raw ? Cell{*joules} : Cell{scaled(*joules, 1000, r.style.units)};
}

// A step has the CPU time and disk traffic of all its tasks, the memory of the largest, and what the job's
// sensors saw. The figures of each task, and so the least and the most, follow only when it has one task.
enum class Statistic { Mean, Most, Least, Total, WhichNode, WhichTask };

// By TRES, as in TRESUsageIn* and TRESUsageOut*. Empty when unknown.
struct Figures {
  std::string cpu;
  std::string energy;
  std::string read;
  std::string gpu_memory;
  std::string gpu_utilization;
  std::string memory;
  std::string written;
};

Figures figures(Row r, Statistic statistic, const Units& disk_units) {
  using enum Statistic;
  if (r.step == nullptr) return {};
  const Usage& used = r.step->usage;
  if (used.cpu() == 0ms && used.peak_memory_bytes == 0) return {};
  const int tasks = std::max(1, r.step->resources.tasks);
  const int parts = statistic == Mean ? tasks : 1;
  const auto size = [&](std::int64_t bytes) { return format_size(bytes / 1024, 'K', r.style.units); };
  Figures known;
  if (statistic == Mean || statistic == Total || statistic == WhichNode || tasks == 1) {
    known.cpu = long_duration(used.cpu() / parts).text;
    known.read = scaled(used.read_bytes / parts, 1024, disk_units);
    known.written = scaled(used.written_bytes / parts, 1024, disk_units);
    if (used.joules) known.energy = std::to_string(*used.joules / parts);
    if (used.gpu_memory_bytes) known.gpu_memory = size(*used.gpu_memory_bytes / parts);
    if (used.gpu_utilization_percent)
      known.gpu_utilization = std::to_string(*used.gpu_utilization_percent / parts);
  }
  if (used.peak_memory_bytes > 0 && (statistic == Most || statistic == WhichNode || tasks == 1))
    known.memory = size(used.peak_memory_bytes);
  if (statistic != WhichNode && statistic != WhichTask) return known;
  const std::string place = statistic == WhichTask      ? "0"
                            : r.step->nodes.size() == 1 ? r.step->nodes.front()
                                                        : "";
  for (std::string* figure : {&known.cpu, &known.energy, &known.read, &known.gpu_memory,
                              &known.gpu_utilization, &known.memory, &known.written}) {
    if (!figure->empty()) *figure = place;
  }
  return known;
}

template <Statistic Which, auto Figure>
constexpr auto kFigure = [](Row r) { return figures(r, Which, r.style.units).*Figure; };

template <Statistic Which>
constexpr auto kUsageIn = [](Row r) {
  const Figures known = figures(r, Which, {.convert = false});
  Strings parts;
  for (const auto& [name, figure] : {std::pair{"cpu", known.cpu},
                                     {"energy", known.energy},
                                     {"fs/disk", known.read},
                                     {"gres/gpumem", known.gpu_memory},
                                     {"gres/gpuutil", known.gpu_utilization},
                                     {"mem", known.memory}}) {
    if (!figure.empty()) parts.push_back(fmt::format("{}={}", name, figure));
  }
  return join(parts, ",");
};

template <Statistic Which>
constexpr auto kUsageOut = [](Row r) {
  const std::string written = figures(r, Which, {.convert = false}).written;
  return written.empty() ? written : "fs/disk=" + written;
};

using enum Statistic;

// clang-format off
constexpr auto kStepUsageFields = std::to_array<AccountingField>({
    {{"AveCPU"}, kFigure<Mean, &Figures::cpu>},
    {{"AveCPUFreq"}},
    {{"AvePages"}},
    {{"AveRSS"}, kFigure<Mean, &Figures::memory>},
    {{"AveVMSize"}},
    {{"ConsumedEnergy", 14}, [](Row r) { return energy(r, false); }},
    {{"ConsumedEnergyRaw", 17}, [](Row r) { return energy(r, true); }},
    {{"MaxDiskRead", 12}, kFigure<Most, &Figures::read>},
    {{"MaxDiskReadNode", 15}, kFigure<WhichNode, &Figures::read>},
    {{"MaxDiskReadTask", 15}, kFigure<WhichTask, &Figures::read>},
    {{"MaxDiskWrite", 12}, kFigure<Most, &Figures::written>},
    {{"MaxDiskWriteNode", 16}, kFigure<WhichNode, &Figures::written>},
    {{"MaxDiskWriteTask", 16}, kFigure<WhichTask, &Figures::written>},
    {{"MaxPages", 8}},
    {{"MaxPagesNode", 12}},
    {{"MaxPagesTask", 14}},
    {{"MaxRSS"}, kFigure<Most, &Figures::memory>},
    {{"MaxRSSNode"}, kFigure<WhichNode, &Figures::memory>},
    {{"MaxRSSTask"}, kFigure<WhichTask, &Figures::memory>},
    {{"MaxVMSize"}},
    {{"MaxVMSizeNode", 14}},
    {{"MaxVMSizeTask", 14}},
    {{"MinCPU"}, kFigure<Least, &Figures::cpu>},
    {{"MinCPUNode"}, kFigure<WhichNode, &Figures::cpu>},
    {{"MinCPUTask"}, kFigure<WhichTask, &Figures::cpu>},
    {{"NTasks", 8}, [](Row r) { return r.step != nullptr ? Cell{r.step->resources.tasks} : Cell{}; }},
    {{"ReqCPUFreq"}, "Unknown"},
    {{"ReqCPUFreqGov", 13}, "Unknown"},
    {{"ReqCPUFreqMax", 13}, "Unknown"},
    {{"ReqCPUFreqMin", 13}, "Unknown"},
    {{"TRESUsageInAve", 14}, kUsageIn<Mean>},
    {{"TRESUsageInMax", 14}, kUsageIn<Most>},
    {{"TRESUsageInMaxNode", 18}, kUsageIn<WhichNode>},
    {{"TRESUsageInMaxTask", 18}, kUsageIn<WhichTask>},
    {{"TRESUsageInMin", 14}, kUsageIn<Least>},
    {{"TRESUsageInMinNode", 18}, kUsageIn<WhichNode>},
    {{"TRESUsageInMinTask", 18}, kUsageIn<WhichTask>},
    {{"TRESUsageInTot", 14}, kUsageIn<Total>},
    {{"TRESUsageOutAve", 15}, kUsageOut<Mean>},
    {{"TRESUsageOutMax", 15}, kUsageOut<Most>},
    {{"TRESUsageOutMaxNode", 19}, kUsageOut<WhichNode>},
    {{"TRESUsageOutMaxTask", 19}, kUsageOut<WhichTask>},
    {{"TRESUsageOutMin", 15}, kUsageOut<Least>},
    {{"TRESUsageOutMinNode", 19}, kUsageOut<WhichNode>},
    {{"TRESUsageOutMinTask", 19}, kUsageOut<WhichTask>},
    {{"TRESUsageOutTot", 15}, kUsageOut<Total>},
});

constexpr auto kSstatFields = std::to_array<AccountingField>({
    {{"AveDiskRead", 12}, kFigure<Mean, &Figures::read>},
    {{"AveDiskWrite", 12}, kFigure<Mean, &Figures::written>},
    {{"JobID", -12}, [](Row r) { return with_step(r, std::to_string(r.job.id)); }},
    {{"Nodelist", 20}, [](Row r) { return node_list(r); }},
    {{"Pids", 20}},
});

constexpr auto kWaited = [](Row r) { return job_only(r, long_duration(waited(r))); };
constexpr auto kCoreTimeWaited = [](Row r) { return job_only(r, long_duration(core_time_waited(r))); };
constexpr auto kCoreSecondsWaited = [](Row r) { return job_only(r, core_time_waited(r).count()); };

constexpr auto kSacctFields = std::to_array<AccountingField>({
    {{"Account"}, [](Row r) { return r.job.request.account; }},
    {{"AdminComment", 15}},
    {{"AllocCPUS"}, [](Row r) { return allocated(r).cpus; }},
    {{"AllocNodes"}, [](Row r) { return allocated(r).nodes; }},
    {{"AllocTRES"},
     [](Row r) {
       const Billing billing = r.step != nullptr ? Billing::Omitted : Billing::Shown;
       return format_accounted_tres(allocated(r), billing, r.style.units);
     }},
    {{"AssocID", 7}, "0"},
    {{"AveDiskRead", 14}, kFigure<Mean, &Figures::read>},
    {{"AveDiskWrite", 14}, kFigure<Mean, &Figures::written>},
    {{"BlockID", 16}},
    {{"Cluster"}, [](Row r) { return r.job.cluster; }},
    {{"Comment", 14}, [](Row r) { return job_only(r, r.job.request.comment); }},
    {{"Constraints", 19}, [](Row r) { return job_only(r, r.job.request.resources.constraint); }},
    {{"Container", 19}},
    {{"CPUTime"}, [](Row r) { return long_duration(core_time(r)); }},
    {{"CPUTimeRAW"}, [](Row r) { return core_time(r).count(); }},
    {{"DBIndex"}},
    {{"DerivedExitCode", 15}, [](Row r) { return job_only(r, format_exit(derived_exit(r.job))); }},
    {{"Elapsed"}, [](Row r) { return long_duration(elapsed(r)); }},
    {{"ElapsedRaw"}, [](Row r) { return elapsed(r).count(); }},
    {{"Eligible", 19}, [](Row r) { return r.step != nullptr ? start(r) : r.style.date(r.job.eligible, "Unknown"); }},
    {{"End", 19}, [](Row r) { return r.style.date(r.step != nullptr ? r.step->ended : r.job.ended, "Unknown"); }},
    {{"ExitCode", 8}, [](Row r) { return exit_code(r); }},
    {{"Extra", 14}},
    {{"FailedNode"}},
    {{"Flags", 19}},
    {{"GID", 6}, [](Row r) { return job_only(r, r.job.gid); }},
    {{"Group", 9}, [](Row r) { return job_only(r, group_name(r.job.gid)); }},
    {{"JobID", -12}, [](Row r) { return with_step(r, job_id(r.job, r.task).text); }},
    {{"JobIDRaw", -12}, [](Row r) { return with_step(r, std::to_string(r.job.id)); }},
    {{"JobName"}, [](Row r) { return r.step != nullptr ? r.step->name : r.job.request.name; }},
    {{"Layout", 9}, [](Row r) { return r.step != nullptr ? "Unknown" : ""; }},
    {{"Licenses"}, [](Row r) { return job_only(r, r.job.request.licenses); }},
    {{"McsLabel", 12}},
    {{"NCPUS"}, [](Row r) { return allocated(r).cpus; }},
    {{"NNodes", 8}, [](Row r) { return r.step != nullptr ? r.step->resources.nodes : job_totals(r.job).nodes; }},
    {{"NodeList", 15}, [](Row r) { return node_list(r); }},
    {{"Partition"}, [](Row r) { return job_only(r, join(r.job.request.partitions, ",")); }},
    {{"Planned"}, kWaited},
    {{"PlannedCPU"}, kCoreTimeWaited},
    {{"PlannedCPURAW", 13}, kCoreSecondsWaited},
    {{"Priority"}, [](Row r) { return job_only(r, r.job.priority); }},
    {{"QOS"}, [](Row r) { return job_only(r, job_qos(r.job)); }},
    {{"QOSRAW", 6}, [](Row r) { return job_only(r, job_qos(r.job) == "normal" ? "1" : ""); }},
    {{"Reason", 22}, [](Row r) { return blocking_reason(r); }},
    {{"ReqCPUS", 8}, [](Row r) { return requested(r).cpus; }},
    {{"ReqMem"}, [](Row r) { return job_only(r, r.style.size(r.job.requested.memory).text); }},
    {{"ReqNodes", 8}, [](Row r) { return requested(r).nodes; }},
    {{"ReqTRES"},
     [](Row r) { return job_only(r, format_accounted_tres(r.job.requested, Billing::Shown, r.style.units)); }},
    {{"Reservation", 20}, [](Row r) { return job_only(r, r.job.request.reservation); }},
    {{"ReservationId", 8}},
    // The older names of the three Planned fields.
    {{"Reserved"}, kWaited},
    {{"ResvCPU"}, kCoreTimeWaited},
    {{"ResvCPURAW"}, kCoreSecondsWaited},
    {{"Restarts", 8}, [](Row r) { return job_only(r, r.job.restarts); }},
    {{"Start", 19}, [](Row r) { return start(r); }},
    {{"State"}, [](Row r) { return state(r); }},
    {{"StdErr", 20}, [](Row r) { return log_name(r, shown_error); }},
    {{"StdIn", 20}, [](Row r) { return log_name(r, shown_input); }},
    {{"StdOut", 20}, [](Row r) { return log_name(r, shown_output); }},
    {{"Submit", 19}, [](Row r) { return r.step != nullptr ? start(r) : r.style.date(r.job.submitted, ""); }},
    {{"SubmitLine", 20}, [](Row r) { return r.step != nullptr ? r.step->submit_line : r.job.request.submit_line; }},
    {{"Suspended"}, [](Row r) { return long_duration(suspended(r)); }},
    {{"SystemComment", 15}},
    {{"SystemCPU"}, [](Row r) { return cpu_time(usage(r).system_cpu); }},
    {{"Timelimit"}, [](Row r) { return time_limit(r, false); }},
    {{"TimelimitRaw"}, [](Row r) { return time_limit(r, true); }},
    {{"TotalCPU"}, [](Row r) { return cpu_time(usage(r).cpu()); }},
    {{"UID", 6}, [](Row r) { return job_only(r, r.job.uid); }},
    {{"User", 9}, [](Row r) { return job_only(r, user_name(r.job.uid)); }},
    {{"UserCPU"}, [](Row r) { return cpu_time(usage(r).user_cpu); }},
    {{"WCKey"}, [](Row r) { return job_only(r, r.job.request.wckey); }},
    {{"WCKeyID"}, [](Row r) { return job_only(r, 0); }},
    {{"WorkDir", 20}, [](Row r) { return job_only(r, r.job.request.work_dir); }},
});
// clang-format on

AccountingFields with_step_usage(std::span<const AccountingField> own) {
  AccountingFields fields{own.begin(), own.end()};
  fields.insert(fields.end(), kStepUsageFields.begin(), kStepUsageFields.end());
  std::ranges::sort(fields, {}, [](const AccountingField& field) { return lower(field.heading.name); });
  return fields;
}

}  // namespace

const AccountingFields& sacct_fields() {
  static const AccountingFields fields = with_step_usage(kSacctFields);
  return fields;
}

const AccountingFields& sstat_fields() {
  static const AccountingFields fields = with_step_usage(kSstatFields);
  return fields;
}

}  // namespace stoker::output
