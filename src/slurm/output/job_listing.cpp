#include "slurm/output/job_listing.h"

#include <array>

#include "base/identity.h"
#include "slurm/job_ids.h"
#include "slurm/names.h"
#include "slurm/output/job_facts.h"
#include "slurm/output/tres.h"

namespace stoker::output {
namespace {

struct JobRow {
  const JobRecord& job;
  const Style& style;
  std::optional<int> task;
  std::string_view partition;  // empty: all of the job's

  const JobRequest& request() const { return job.request; }
  const Resources& asked() const { return job.request.resources; }
};
using Row = const JobRow&;

std::string or_na(std::string text) { return text_or(std::move(text), "N/A"); }

int wait_status(ExitStatus exit) { return W_EXITCODE(exit.code, exit.signal); }

Cell array_tasks(Row r) {
  if (!r.job.array || r.task) return number_or(r.task, "N/A");
  return ranked(format_tasks(*r.job.array), r.job.array->tasks.front());
}

Cell partitions(Row r) {
  if (!r.partition.empty()) return r.partition;
  const Strings& names = r.request().partitions;
  return names.size() == 1 ? names.front() : join(names, ",");
}

Cell reason_or_nodes(Row r) {
  using enum JobState;
  const bool has_reason = contains(std::array{Pending, Failed, Timeout, Deadline, OutOfMemory}, r.job.state);
  return has_reason ? Cell{"(" + reason_name(r.job) + ")"} : job_nodes(r.job);
}

int node_count(const JobRecord& job) {
  return job.allocation.empty() ? job.requested.nodes : static_cast<int>(job.allocation.size());
}

Cell time_left(Row r) {
  const Minutes limit = job_time_limit(r.job);
  if (limit == kUnlimitedTime) return short_limit(limit);
  return short_duration(std::max(0s, limit - std::chrono::floor<Seconds>(r.job.elapsed(r.style.now))));
}

Cell pending_seconds(Row r) {
  const Time until = r.job.started.value_or(r.job.ended.value_or(r.style.now));
  return std::max<std::int64_t>(0, unix_seconds(until) - unix_seconds(r.job.submitted));
}

Cell sockets_cores_threads(Row r) {
  return fmt::format("{}:{}:{}", number_or(r.asked().sockets_per_node, "*").text,
                     number_or(r.asked().cores_per_socket, "*").text,
                     number_or(r.asked().threads_per_core, "*").text);
}

Cell batch_host(Row r) {
  if (!r.request().is_batch) return text_or(r.request().submit_host, "n/a");
  return r.job.allocation.empty() ? "n/a" : r.job.allocation.front().node;
}

Cell log_name(Row r, std::string (*shown)(const JobRecord&, const Style&)) {
  return r.request().is_batch ? shown(r.job, r.style) : "N/A";
}

std::string profile_names(const JobRequest& request) {
  if (!request.profile) return "NotSet";
  Strings names;
  for (const auto& [kind, name] : {std::pair{kProfileEnergy, "Energy"},
                                   {kProfileLustre, "Lustre"},
                                   {kProfileNetwork, "Network"},
                                   {kProfileTask, "Task"}}) {
    if ((*request.profile & kind) != 0) names.emplace_back(name);
  }
  return text_or(join(names, ","), "None");
}

// clang-format off
constexpr auto kFields = std::to_array<Field<JobRow>>({
    {{'a', "Account", "ACCOUNT"}, [](Row r) { return or_null(r.request().account); }},
    {{0, "AccrueTime", "ACCRUE_TIME"}, [](Row r) { return r.style.date(r.job.eligible, "N/A"); }},
    {{0, "admin_comment", "ADMIN_COMMENT"}, "(null)"},
    {{0, "AllocNodes", "ALLOC_NODES"}, [](Row r) { return or_null(r.request().submit_host); }},
    {{0, "AllocSID", "ALLOC_SID"}, [](Row r) { return r.request().submit_session; }},
    {{'F', "ArrayJobID", "ARRAY_JOB_ID"}, [](Row r) { return r.job.array ? r.job.array->array_id : r.job.id; }},
    {{'K', "ArrayTaskID", "ARRAY_TASK_ID"}, [](Row r) { return array_tasks(r); }},
    {{0, "AssocID", "ASSOC_ID"}, "0"},
    {{0, "BatchFlag", "BATCH_FLAG"}, [](Row r) { return r.request().is_batch ? 1 : 0; }},
    {{'B', "BatchHost", "EXEC_HOST"}, [](Row r) { return batch_host(r); }},
    {{0, "BoardsPerNode", "BOARDS_PER_NODE"}, "0"},
    {{0, "BurstBuffer", "BURST_BUFFER"}, "(null)"},
    {{0, "BurstBufferState", "BURST_BUFFER_STATE"}, "(null)"},
    {{0, "Cluster", "CLUSTER"}, [](Row r) { return r.job.cluster; }},
    {{0, "ClusterFeature", "CLUSTER_FEATURES"}, "(null)"},
    {{'o', "Command", "COMMAND"}, [](Row r) { return or_null(r.request().command); }},
    {{'k', "Comment", "COMMENT"}, [](Row r) { return or_null(r.request().comment); }},
    {{0, "Container", "CONTAINER"}, "(null)"},
    {{0, "ContainerID", "CONTAINER_ID"}, "(null)"},
    {{'O', "Contiguous", "CONTIGUOUS"}, "0"},
    {{'I', "Cores", "CORES_PER_SOCKET"}, [](Row r) { return number_or(r.asked().cores_per_socket, "*"); }},
    {{'X', "CoreSpec", "CORE_SPEC"}, "N/A"},
    {{0, "cpus-per-task", "CPUS_PER_TASK"}, [](Row r) { return r.asked().cpus_per_task.value_or(1); }},
    {{0, "cpus-per-tres", "CPUS_PER_TRES"}, [](Row r) { return or_na(per_gpu(r.asked().cpus_per_gpu)); }},
    {{0, "Deadline", "DEADLINE"}, [](Row r) { return r.style.date(r.request().deadline, "N/A"); }},
    {{0, "DelayBoot", "DELAY_BOOT"}, "0:00"},
    {{'E', "Dependency", "DEPENDENCY"},
     [](Row r) { return or_null(format_dependencies(r.request().dependencies)); }},
    {{0, "DerivedEC", "DERIVED_EC"}, [](Row r) { return wait_status(derived_exit(r.job)); }},
    {{0, "EligibleTime", "ELIGIBLE_TIME"}, [](Row r) { return r.style.date(r.job.eligible, "N/A"); }},
    {{'e', "EndTime", "END_TIME"}, [](Row r) { return r.style.date(end_time(r.job, r.style.now), "N/A"); }},
    {{'x', "ExcNodes", "EXC_NODES"}, [](Row r) { return hosts(r.asked().excluded_nodes); }},
    {{0, "exit_code", "EXIT_CODE"}, [](Row r) { return wait_status(r.job.exit); }},
    {{'f', "Feature", "FEATURES"}, [](Row r) { return or_null(r.asked().constraint); }},
    {{0, "Gres", "TRES_PER_NODE"}, [](Row r) { return or_na(tres_per_node(r.asked())); }},
    {{'G', "GroupID", "GROUP"}, [](Row r) { return r.job.gid; }},
    {{'g', "GroupName", "GROUP"}, [](Row r) { return group_name(r.job.gid); }},
    {{0, "HetJobID", "HET_JOB_ID"}, "N/A"},
    {{0, "HetJobIDSet", "HET_JOB_ID_SET"}, "N/A"},
    {{0, "HetJobOffset", "HET_JOB_OFFSET"}, "N/A"},
    {{'i', "JobArrayID", "JOBID"}, [](Row r) { return job_id(r.job, r.task); }},
    {{'A', "JobID", "JOBID"}, [](Row r) { return r.job.id; }},
    {{0, "LastSchedEval", "LAST_SCHED_EVAL"}, [](Row r) { return r.style.date(r.job.started, "N/A"); }},
    {{'W', "Licenses", "LICENSES"}, [](Row r) { return or_null(r.request().licenses); }},
    {{0, "MaxCPUs", "MAX_CPUS"}, [](Row r) { return job_totals(r.job).cpus; }},
    {{0, "MaxNodes", "MAX_NODES"}, [](Row r) { return r.asked().max_nodes.value_or(job_totals(r.job).nodes); }},
    {{0, "MCSLabel", "MCSLABEL"}, "(null)"},
    {{0, "mem-per-tres", "MEM_PER_TRES"}, [](Row r) { return or_na(memory_per_tres(r.job)); }},
    {{'c', "MinCpus", "MIN_CPUS"}, [](Row r) { return min_cpus_per_node(r.job); }},
    {{'m', "MinMemory", "MIN_MEMORY"}, [](Row r) { return r.style.size(memory_request(r.job).size); }},
    {{0, "MinTime", "TIME_MIN"}, [](Row r) { return short_limit(r.request().min_time.value_or(0min)); }},
    {{'d', "MinTmpDisk", "MIN_TMP_DISK"}, [](Row r) { return r.style.size(r.asked().tmp_disk); }},
    {{'j', "Name", "NAME"}, [](Row r) { return r.request().name; }},
    {{0, "Network", "NETWORK"}, "(null)"},
    {{'y', "Nice", "NICE"}, [](Row r) { return r.request().nice; }},
    {{'N', "NodeList", "NODELIST"}, [](Row r) { return overflowing(job_nodes(r.job)); }},
    {{0, "NTPerBoard", "NTASKS_PER_BOARD"}, "0"},
    {{0, "NTPerCore", "NTASKS_PER_CORE"}, [](Row r) { return number_or(r.asked().tasks_per_core, "N/A"); }},
    {{0, "NTPerNode", "NTASKS_PER_NODE"}, [](Row r) { return r.asked().tasks_per_node.value_or(0); }},
    {{0, "NTPerSocket", "NTASKS_PER_SOCKET"}, [](Row r) { return number_or(r.asked().tasks_per_socket, "N/A"); }},
    {{'C', "NumCPUs", "CPUS"}, [](Row r) { return job_totals(r.job).cpus; }},
    {{'D', "NumNodes", "NODES"}, [](Row r) { return node_count(r.job); }},
    {{0, "NumTasks", "TASKS"}, [](Row r) { return job_totals(r.job).tasks; }},
    {{0, "Origin", "ORIGIN"}, "NA"},
    {{0, "OriginRaw", "ORIGIN_RAW"}, "NA"},
    {{'h', "OverSubscribe", "OVER_SUBSCRIBE"}, [](Row r) { return r.asked().exclusive ? "NO" : "OK"; }},
    {{'P', "Partition", "PARTITION"}, [](Row r) { return partitions(r); }},
    {{0, "PendingTime", "PENDING_TIME"}, [](Row r) { return pending_seconds(r); }},
    {{0, "PreemptTime", "PREEMPT_TIME"}, [](Row r) { return r.style.date(r.job.is_preempted() ? std::optional{r.job.preemption->at} : std::nullopt, "N/A"); }},
    {{0, "Prefer", "PREFER"}, [](Row r) { return or_null(r.asked().preference); }},
    {{'p', "Priority", "PRIORITY"}, [](Row r) { return priority_fraction(r.job); }},
    {{'Q', "PriorityLong", "PRIORITY"}, [](Row r) { return r.job.priority; }},
    {{0, "Profile", "PROFILE"}, [](Row r) { return profile_names(r.job.request); }},
    {{'q', "QOS", "QOS"}, [](Row r) { return job_qos(r.job); }},
    {{'r', "Reason", "REASON"}, [](Row r) { return reason_name(r.job); }},
    {{'R', "ReasonList", "NODELIST(REASON)"}, [](Row r) { return overflowing(reason_or_nodes(r)); }},
    {{0, "Reboot", "REBOOT"}, "0"},
    {{'n', "ReqNodes", "REQ_NODES"}, [](Row r) { return hosts(r.asked().required_nodes); }},
    {{0, "ReqSwitch", "REQ_SWITCH"}, "0"},
    {{0, "Requeue", "REQUEUE"}, [](Row r) { return r.request().requeue.value_or(false) ? 1 : 0; }},
    {{'v', "Reservation", "RESERVATION"}, [](Row r) { return or_null(r.request().reservation); }},
    {{0, "ResizeTime", "RESIZE_TIME"}, "N/A"},
    {{0, "RestartCnt", "RESTART_COUNT"}, [](Row r) { return r.job.restarts; }},
    {{'Y', "SchedNodes", "SCHEDNODES"}, [](Row r) { return overflowing(or_null(hosts(r.job.expected_nodes).text)); }},
    {{'z', "SCT", "S:C:T"}, [](Row r) { return sockets_cores_threads(r); }},
    {{'s', "SelectJobInfo", ""}, ""},
    {{0, "SiblingsActive", "ACTIVE_SIBLINGS"}, "NA"},
    {{0, "SiblingsActiveRaw", "ACTIVE_SIBLINGS_RAW"}, "NA"},
    {{0, "SiblingsViable", "VIABLE_SIBLINGS"}, "NA"},
    {{0, "SiblingsViableRaw", "VIABLE_SIBLINGS_RAW"}, "NA"},
    {{'H', "Sockets", "SOCKETS_PER_NODE"}, [](Row r) { return number_or(r.asked().sockets_per_node, "*"); }},
    {{0, "SPerBoard", "SOCKETS_PER_BOARD"}, "0"},
    {{'S', "StartTime", "START_TIME"}, [](Row r) { return r.style.date(start_time(r.job), "N/A"); }},
    {{'T', "State", "STATE"}, [](Row r) { return state_name(r.job.state); }},
    {{'t', "StateCompact", "ST"}, [](Row r) { return state_code(r.job.state); }},
    {{0, "StdErr", "STDERR"}, [](Row r) { return log_name(r, shown_error); }},
    {{0, "StdIn", "STDIN"}, [](Row r) { return log_name(r, shown_input); }},
    {{0, "StdOut", "STDOUT"}, [](Row r) { return log_name(r, shown_output); }},
    {{'V', "SubmitTime", "SUBMIT_TIME"}, [](Row r) { return r.style.date(r.job.submitted, "N/A"); }},
    {{0, "system_comment", "SYSTEM_COMMENT"}, "(null)"},
    {{'J', "Threads", "THREADS_PER_CORE"}, [](Row r) { return number_or(r.asked().threads_per_core, "*"); }},
    {{'L', "TimeLeft", "TIME_LEFT"}, [](Row r) { return overflowing(time_left(r)); }},
    {{'l', "TimeLimit", "TIME_LIMIT"}, [](Row r) { return overflowing(short_limit(job_time_limit(r.job))); }},
    {{'M', "TimeUsed", "TIME"}, [](Row r) { return overflowing(short_duration(r.job.elapsed(r.style.now))); }},
    {{0, "tres-alloc", "TRES_ALLOC"}, [](Row r) { return format_tres(job_totals(r.job), Billing::Shown); }},
    {{0, "tres-bind", "TRES_BIND"}, [](Row r) { return or_na(tres_binding(r.asked())); }},
    {{0, "tres-freq", "TRES_FREQ"}, "N/A"},
    {{0, "tres-per-job", "TRES_PER_JOB"}, [](Row r) { return or_na(tres_per_job(r.asked())); }},
    {{'b', "tres-per-node", "TRES_PER_NODE"}, [](Row r) { return or_na(tres_per_node(r.asked())); }},
    {{0, "tres-per-socket", "TRES_PER_SOCKET"}, [](Row r) { return or_na(tres_per_socket(r.asked())); }},
    {{0, "tres-per-task", "TRES_PER_TASK"}, [](Row r) { return or_na(tres_per_task(r.asked())); }},
    {{'U', "UserID", "UID"}, [](Row r) { return r.job.uid; }},
    {{'u', "UserName", "USER"}, [](Row r) { return user_name(r.job.uid); }},
    {{0, "Wait4Switch", "WAIT4SWITCH"}, "0:00"},
    {{'w', "WCKey", "WCKEY"}, [](Row r) { return or_null(r.request().wckey); }},
    {{'Z', "WorkDir", "WORK_DIR"}, [](Row r) { return r.request().work_dir; }},
});
// clang-format on

}  // namespace

std::vector<FieldName> job_field_names() { return names_of(kFields); }

Listing list_jobs(const JobSource& jobs, const JobRows& shape, const View& view, const Style& style) {
  Lister lister{kFields, view, style};
  const auto add_tasks = [&](const JobRecord& job, std::string_view partition) {
    // Where the sort keys tie, Slurm has the newest job first, and an array's tasks in order.
    const SortedLines::Tiebreak age{-std::int64_t{job.named_id()}, job.array ? job.array->tasks.front() : 0};
    if (!shape.one_per_task || !job.array)
      return lister.add(JobRow{job, style, std::nullopt, partition}, age);
    for (const int task : job.array->tasks.expand()) lister.add(JobRow{job, style, task, partition}, age);
  };
  jobs([&](const JobRecord& job) {
    if (!shape.one_per_partition) return add_tasks(job, {});
    for (const std::string& partition : job.request.partitions) {
      if (shape.partitions.empty() || contains(shape.partitions, partition)) add_tasks(job, partition);
    }
  });
  return std::move(lister).finish();
}

}  // namespace stoker::output
