#include "slurm/output/accounting_fields.h"

#include <array>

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

std::int64_t whole_seconds(Millis duration) { return std::chrono::floor<Seconds>(duration).count(); }

std::string with_step(Row r, std::string job) {
  return r.step != nullptr ? job + "." + format_step_id(r.step->id) : std::move(job);
}

Tres allocated(Row r) { return r.step != nullptr ? r.step->resources : totals(r.job.allocation); }

Tres requested(Row r) { return r.step != nullptr ? r.step->resources : r.job.requested; }

Millis elapsed(Row r) {
  return r.step != nullptr ? step_elapsed(*r.step, r.style.now) : r.job.elapsed(r.style.now);
}

Seconds core_time(Row r) { return Seconds{whole_seconds(elapsed(r)) * allocated(r).cpus}; }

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
  }
  return sum;
}

// Below an hour, with milliseconds: 01:02.345.
std::string cpu_time(Millis time) {
  const auto count = time.count();
  if (time >= 1h || count % 1000 == 0) return long_duration(time).text;
  return fmt::format("{:02}:{:02}.{:03}", count / 60'000, count / 1000 % 60, count % 1000);
}

// A step has the CPU time of all its tasks and the memory of the largest. The figures of each task,
// and so the least and the mean, follow from those only when it has one task.
struct Figures {
  std::string total_cpu;
  std::string mean_cpu;
  std::string only_cpu;
  std::string peak_memory;
  std::string only_memory;
  std::string only_node;
  std::string only_task;
};

Figures figures(Row r) {
  Figures known;
  if (r.step == nullptr) return known;
  const Usage& used = r.step->usage;
  if (used.cpu() == 0ms && used.peak_memory_bytes == 0) return known;
  const int tasks = std::max(1, r.step->resources.tasks);
  known.total_cpu = long_duration(used.cpu()).text;
  known.mean_cpu = long_duration(used.cpu() / tasks).text;
  if (used.peak_memory_bytes > 0)
    known.peak_memory = format_size(used.peak_memory_bytes / 1024, 'K', r.style.units);
  if (r.step->nodes.size() == 1) known.only_node = r.step->nodes.front();
  if (tasks > 1) return known;
  known.only_cpu = known.total_cpu;
  known.only_memory = known.peak_memory;
  known.only_task = "0";
  return known;
}

template <auto Cpu, auto Memory = Cpu>
constexpr auto kUsageTres = [](Row r) {
  const Figures known = figures(r);
  Strings parts;
  if (!(known.*Cpu).empty()) parts.push_back("cpu=" + known.*Cpu);
  if (!(known.*Memory).empty()) parts.push_back("mem=" + known.*Memory);
  return join(parts, ",");
};

// clang-format off
constexpr auto kStepUsageFields = std::to_array<AccountingField>({
    {{"AveCPU"}, [](Row r) { return figures(r).mean_cpu; }},
    {{"AveCPUFreq"}},
    {{"AvePages"}},
    {{"AveRSS"}, [](Row r) { return figures(r).only_memory; }},
    {{"AveVMSize"}},
    {{"ConsumedEnergy", 14}},
    {{"ConsumedEnergyRaw", 17}},
    {{"MaxDiskRead", 12}},
    {{"MaxDiskReadNode", 15}},
    {{"MaxDiskReadTask", 15}},
    {{"MaxDiskWrite", 12}},
    {{"MaxDiskWriteNode", 16}},
    {{"MaxDiskWriteTask", 16}},
    {{"MaxPages", 8}},
    {{"MaxPagesNode", 12}},
    {{"MaxPagesTask", 14}},
    {{"MaxRSS"}, [](Row r) { return figures(r).peak_memory; }},
    {{"MaxRSSNode"}, [](Row r) { return figures(r).only_node; }},
    {{"MaxRSSTask"}, [](Row r) { return figures(r).only_task; }},
    {{"MaxVMSize"}},
    {{"MaxVMSizeNode", 14}},
    {{"MaxVMSizeTask", 14}},
    {{"MinCPU"}, [](Row r) { return figures(r).only_cpu; }},
    {{"MinCPUNode"}, [](Row r) { return figures(r).only_node; }},
    {{"MinCPUTask"}, [](Row r) { return figures(r).only_task; }},
    {{"NTasks", 8}, [](Row r) { return r.step != nullptr ? Cell{r.step->resources.tasks} : Cell{}; }},
    {{"ReqCPUFreq"}, "Unknown"},
    {{"ReqCPUFreqGov", 13}, "Unknown"},
    {{"ReqCPUFreqMax", 13}, "Unknown"},
    {{"ReqCPUFreqMin", 13}, "Unknown"},
    {{"TRESUsageInAve", 14}, kUsageTres<&Figures::mean_cpu, &Figures::only_memory>},
    {{"TRESUsageInMax", 14}, kUsageTres<&Figures::only_cpu, &Figures::peak_memory>},
    {{"TRESUsageInMaxNode", 18}, kUsageTres<&Figures::only_node>},
    {{"TRESUsageInMaxTask", 18}, kUsageTres<&Figures::only_task>},
    {{"TRESUsageInMin", 14}, kUsageTres<&Figures::only_cpu, &Figures::only_memory>},
    {{"TRESUsageInMinNode", 18}, kUsageTres<&Figures::only_node>},
    {{"TRESUsageInMinTask", 18}, kUsageTres<&Figures::only_task>},
    {{"TRESUsageInTot", 14}, kUsageTres<&Figures::total_cpu, &Figures::only_memory>},
    {{"TRESUsageOutAve", 15}},
    {{"TRESUsageOutMax", 15}},
    {{"TRESUsageOutMaxNode", 19}},
    {{"TRESUsageOutMaxTask", 19}},
    {{"TRESUsageOutMin", 15}},
    {{"TRESUsageOutMinNode", 19}},
    {{"TRESUsageOutMinTask", 19}},
    {{"TRESUsageOutTot", 15}},
});

constexpr auto kSstatFields = std::to_array<AccountingField>({
    {{"AveDiskRead", 12}},
    {{"AveDiskWrite", 12}},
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
    {{"AveDiskRead", 14}},
    {{"AveDiskWrite", 14}},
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
    {{"ElapsedRaw"}, [](Row r) { return whole_seconds(elapsed(r)); }},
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
