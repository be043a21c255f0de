#include "slurm/output/job_records.h"

#include <array>

#include "base/identity.h"
#include "slurm/hostlist.h"
#include "slurm/job_ids.h"
#include "slurm/log_names.h"
#include "slurm/names.h"
#include "slurm/output/job_facts.h"
#include "slurm/output/tres.h"
#include "slurm/quantities.h"

namespace stoker::output {
namespace {

std::string or_star(std::optional<int> number) { return number_or(number, "*").text; }

std::string array_words(const JobRecord& job) {
  if (!job.array) return {};
  return fmt::format(
      "ArrayJobId={} ArrayTaskId={} {}", job.array->array_id, format_tasks(*job.array),
      job.array->throttle > 0 ? fmt::format("ArrayTaskThrottle={} ", job.array->throttle) : "");
}

std::string mail_events(std::uint16_t events) {
  static constexpr auto kNames = std::to_array<std::pair<MailEvent, std::string_view>>({
      {kMailEachArrayTask, "ARRAY_TASKS"},
      {kMailInvalidDependency, "INVALID_DEPEND"},
      {kMailBegin, "BEGIN"},
      {kMailEnd, "END"},
      {kMailFail, "FAIL"},
      {kMailRequeue, "REQUEUE"},
      {kMailStageOut, "STAGE_OUT"},
      {kMailTimeLimit, "TIME_LIMIT"},
      {kMailTimeLimit90, "TIME_LIMIT_90"},
      {kMailTimeLimit80, "TIME_LIMIT_80"},
      {kMailTimeLimit50, "TIME_LIMIT_50"},
  });
  Strings names;
  for (const auto& [event, name] : kNames) {
    if ((events & event) != 0) names.emplace_back(name);
  }
  return join(names, ",");
}

void add_identity(RecordWriter& out, const JobRecord& job, const RecordStyle& style) {
  const JobRequest& request = job.request;
  out.line("JobId={} {}JobName={}", job.id, array_words(job), request.name);
  out.line("UserId={}({}) GroupId={}({}) MCS_label=N/A", user_name(job.uid), job.uid, group_name(job.gid),
           job.gid);
  out.line("Priority={} Nice={} Account={} QOS={}{}", job.priority, request.nice, or_null(request.account),
           job_qos(job), request.wckey.empty() ? "" : " WCKey=" + request.wckey);
  out.line("JobState={} Reason={} Dependency={}", state_name(job.state), reason_name(job),
           or_null(format_dependencies(request.dependencies)));
  out.line("Requeue={:d} Restarts={} BatchFlag={:d} Reboot=0 ExitCode={}", request.requeue.value_or(false),
           job.restarts, request.is_batch, format_exit(job.exit));
  if (style.details) out.line("DerivedExitCode={}", format_exit(derived_exit(job)));
}

void add_times(RecordWriter& out, const JobRecord& job, const Style& style) {
  const auto date = [&](std::optional<Time> time, const char* absent = "Unknown") {
    return style.date(time, absent).text;
  };
  const Seconds run_time = seconds_ticked(job.started, job.elapsed(style.now));
  out.line("RunTime={} TimeLimit={} TimeMin={}", long_duration(run_time).text,
           format_limit(job_time_limit(job)),
           job.request.min_time ? format_limit(*job.request.min_time) : "N/A");
  out.line("SubmitTime={} EligibleTime={}", date(job.submitted), date(job.eligible));
  out.line("AccrueTime={}", date(job.eligible));
  out.line("StartTime={} EndTime={} Deadline={}", date(start_time(job)), date(end_time(job, style.now)),
           date(job.request.deadline, "N/A"));
  if (job.is_preempted()) out.line("PreemptTime={}", date(job.preemption->at));
  out.line("SuspendTime={} SecsPreSuspend={} LastSchedEval={} Scheduler=Main",
           date(job.suspended_since, "None"), job.suspended_since ? run_time.count() : 0, date(job.started));
}

void add_placement(RecordWriter& out, const JobRecord& job) {
  const JobRequest& request = job.request;
  out.line("Partition={} AllocNode:Sid={}:{}", join(request.partitions, ","), or_null(request.submit_host),
           request.submit_session);
  out.line("ReqNodeList={} ExcNodeList={}", or_null(fold_hostlist(request.resources.required_nodes)),
           or_null(fold_hostlist(request.resources.excluded_nodes)));
  const bool is_planned = job.state == JobState::Pending && !job.expected_nodes.empty();
  out.line("NodeList={}{}", job_nodes(job).text,
           is_planned ? " SchedNodeList=" + fold_hostlist(job.expected_nodes) : "");
  if (!job.allocation.empty()) out.line("BatchHost={}", job.allocation.front().node);
}

// Neighbours with equal shares take one line.
void add_shares(RecordWriter& out, const JobRecord& job) {
  const auto describe = [&](const NodeShare& share) {
    return fmt::format("CPU_IDs={} Mem={} GRES={}", fold_numbers(share.cpus), share.memory,
                       holds_resources(job.state) ? format_held_gpus(share) : "");
  };
  out.line("JOB_GRES={}", or_null(format_gpus(totals(job.allocation))));
  for (auto share = job.allocation.begin(); share != job.allocation.end();) {
    const std::string description = describe(*share);
    Strings nodes;
    for (; share != job.allocation.end() && describe(*share) == description; ++share)
      nodes.push_back(share->node);
    out.inner_line(fmt::format("Nodes={} {}", fold_hostlist(nodes), description));
  }
}

void add_resources(RecordWriter& out, const JobRecord& job, const RecordStyle& style) {
  const Resources& asked = job.request.resources;
  const Tres size = job_totals(job);
  const bool is_range = job.allocation.empty() && asked.min_nodes;
  out.line("NumNodes={}{} NumCPUs={} NumTasks={} CPUs/Task={} ReqB:S:C:T=0:0:{}:{}", size.nodes,
           is_range ? fmt::format("-{}", asked.max_nodes.value_or(size.nodes)) : "", size.cpus, size.tasks,
           asked.cpus_per_task.value_or(1), or_star(asked.cores_per_socket), or_star(asked.threads_per_core));
  out.line("ReqTRES={}", format_tres(job.requested, Billing::Shown));
  out.line("AllocTRES={}", or_null(format_tres(held_totals(job), Billing::Shown)));
  out.line("Socks/Node={} NtasksPerN:B:S:C={}:0:{}:{} CoreSpec=*", or_star(asked.sockets_per_node),
           asked.tasks_per_node.value_or(0), or_star(asked.tasks_per_socket), or_star(asked.tasks_per_core));
  if (style.details && !job.allocation.empty()) add_shares(out, job);

  // In the order of MemoryRequest::Per.
  static constexpr auto kMemoryKeys = std::to_array<std::string_view>({"Node", "CPU", "TRES"});
  const MemoryRequest memory = memory_request(job);
  out.line("MinCPUsNode={} MinMemory{}={} MinTmpDiskNode={}", min_cpus_per_node(job),
           kMemoryKeys.at(static_cast<std::size_t>(memory.per)), format_memory(memory.size),
           format_memory(asked.tmp_disk));
  out.line("Features={} DelayBoot=00:00:00", or_null(asked.constraint));
  out.line_if_any("Prefer", asked.preference);
  out.line_if_any("Reservation", job.request.reservation);
  out.line("OverSubscribe=NO Exclusive={} Contiguous=0 Licenses={} LicensesAlloc=(null) Network=(null)",
           asked.exclusive ? "NODE" : "NO", or_null(job.request.licenses));
}

void add_command(RecordWriter& out, const JobRecord& job) {
  const JobRequest& request = job.request;
  out.line("Command={}", or_null(request.command));
  out.line("SubmitLine={}", or_null(request.submit_line));
  out.line("WorkDir={}", request.work_dir);
  out.line_if_any("Comment", request.comment);
  if (!request.is_batch) return;
  const LogPaths logs = log_paths(job);
  out.line("StdErr={}", request.error.empty() ? "" : logs.error);
  out.line("StdIn={}", logs.input);
  out.line("StdOut={}", logs.output);
}

void add_options(RecordWriter& out, const JobRecord& job) {
  const Resources& asked = job.request.resources;
  out.line_if_any("CpusPerTres", per_gpu(asked.cpus_per_gpu));
  out.line_if_any("MemPerTres", memory_per_tres(job));
  out.line_if_any("TresBind", tres_binding(asked));
  out.line_if_any("TresPerJob", tres_per_job(asked));
  out.line_if_any("TresPerNode", tres_per_node(asked));
  out.line_if_any("TresPerSocket", tres_per_socket(asked));
  out.line_if_any("TresPerTask", tres_per_task(asked));
  if (job.request.mail_events != 0) {
    out.line("MailUser={} MailType={}", text_or(job.request.mail_user, user_name(job.uid).c_str()),
             mail_events(job.request.mail_events));
  }
}

std::string show_job(const JobRecord& job, const RecordStyle& style) {
  RecordWriter out{style};
  add_identity(out, job, style);
  add_times(out, job, style.base);
  add_placement(out, job);
  add_resources(out, job, style);
  add_command(out, job);
  add_options(out, job);
  return std::move(out).finish();
}

std::string show_step(const JobRecord& job, const StepRecord& step, const RecordStyle& style) {
  RecordWriter out{style};
  // Slurm counts nothing against the batch step: it runs on whatever the job has.
  const bool is_batch = step.id == kBatchStep;
  out.line("StepId={}.{} UserId={} StartTime={} TimeLimit={}", format_job_id(job), format_step_id(step.id),
           job.uid, style.base.date(step.started, "").text,
           format_limit(step.time_limit.value_or(kUnlimitedTime)));
  out.line("State={} Partition={} NodeList={}", state_name(step.state), join(job.request.partitions, ","),
           fold_hostlist(step.nodes));
  out.line("Nodes={} CPUs={} Tasks={} Name={} Network=(null)", step.nodes.size(),
           is_batch ? 0 : step.resources.cpus, step.resources.tasks, step.name);
  out.line("TRES={}", is_batch ? "(null)" : format_accounted_tres(step.resources, Billing::Omitted));
  out.line("ResvPorts=(null)");
  out.line("CPUFreqReq=Default");
  out.line("SrunHost:Pid=(null):0");
  return std::move(out).finish();
}

}  // namespace

std::string show_jobs(std::span<const JobRecord> jobs, const RecordStyle& style) {
  std::vector<const JobRecord*> ordered;
  for (const JobRecord& job : jobs) ordered.push_back(&job);
  std::ranges::sort(ordered, {}, [](const JobRecord* job) {
    return job->array ? std::pair{job->array->array_id, -job->array->tasks.front()} : std::pair{job->id, 0};
  });
  std::string text;
  for (const JobRecord* job : ordered) text += show_job(*job, style);
  return text;
}

std::string show_steps(std::span<const JobRecord> jobs, std::optional<int> only, const RecordStyle& style) {
  std::string text;
  for (const JobRecord& job : jobs) {
    auto steps = live_steps(job);
    std::ranges::sort(steps, {}, &StepRecord::id);
    for (const StepRecord* step : steps) {
      if (only.value_or(step->id) == step->id) text += show_step(job, *step, style);
    }
  }
  return text;
}

}  // namespace stoker::output
