// The order of each struct's fields in the encoding. Ledgers on users' disks depend on it: add a
// field at the end of its list, and never remove or move one. A field left out fails to compile.
#pragma once

#include <tuple>

#include "wire/codec.h"

namespace stoker::schema {

using std::tie;

// clang-format off
inline auto fields(Error& x) { return tie(x.message, x.advice, x.exit_code, x.is_unsupported); }
inline auto fields(Environment& x) { return tie(x.entries); }
inline auto fields(ExitStatus& x) { return tie(x.code, x.signal); }
inline auto fields(ResourceLimit& x) { return tie(x.resource, x.soft, x.hard); }
inline auto fields(Inheritance& x) { return tie(x.umask, x.nice, x.limits, x.groups); }
inline auto fields(ProcessId& x) { return tie(x.pid, x.start_ticks); }

inline auto fields(Gpu& x) { return tie(x.type, x.variables, x.visible_index, x.is_virtual, x.model, x.uuid, x.near_cpus, x.file,
             x.shards, x.is_named_by_uuid, x.access_files); }
inline auto fields(Gres& x) { return tie(x.name, x.count); }
inline auto fields(Node& x) {
  return tie(x.name, x.cpus, x.sockets, x.cores_per_socket, x.threads_per_core, x.memory, x.tmp_disk, x.weight,
             x.features, x.gpus, x.other_gres, x.is_virtual, x.kernel_cpus, x.down_reason, x.lost_gpus);
}
inline auto fields(JobDefaults& x) {
  return tie(x.memory_per_cpu, x.memory_per_node, x.memory_per_gpu, x.cpus_per_gpu, x.max_memory_per_cpu,
             x.max_memory_per_node);
}
inline auto fields(BillingWeights::Weight& x) { return tie(x.tres, x.per_unit); }
inline auto fields(BillingWeights& x) { return tie(x.text, x.weights); }
inline auto fields(Partition& x) {
  return tie(x.name, x.nodes, x.is_default, x.hidden, x.whole_nodes, x.state, x.priority_tier, x.max_time,
             x.default_time, x.min_nodes, x.max_nodes, x.max_cpus_per_node, x.defaults, x.allow_accounts,
             x.deny_accounts, x.allow_qos, x.deny_qos, x.billing, x.qos, x.needs_reservation, x.is_closed,
             x.job_factor,
             x.preempt_mode, x.grace_time, x.allow_groups, x.allowed_gids, x.use, x.attracts_under);
}
inline auto fields(TresCount& x) { return tie(x.tres, x.count); }
inline auto fields(Limits& x) {
  return tie(x.max_wall, x.min_per_job, x.per_job, x.per_node, x.minutes_per_job, x.per_user, x.per_account, x.in_all,
             x.running_per_user, x.running_per_account, x.running_in_all, x.submitted_per_user,
             x.submitted_per_account, x.submitted_in_all,
             x.budget, x.booked_minutes, x.total_wall);
}
inline auto fields(Qos& x) { return tie(x.name, x.priority, x.flags, x.limits,
             x.preempts, x.preempt_mode, x.grace_time, x.usage_factor, x.description, x.id); }
inline auto fields(Association& x) { return tie(x.account, x.partition, x.qos, x.default_qos, x.limits); }
inline auto fields(Accounting& x) {
  return tie(x.enforces_associations, x.enforces_qos, x.enforces_limits, x.qos, x.associations, x.default_account,
             x.enforces_safely, x.is_complete, x.otherwise);
}
inline auto fields(SlurmRelease& x) { return tie(x.year, x.month); }
inline auto fields(ClusterSettings& x) {
  return tie(x.whole_cores, x.shares_out_memory, x.refuses_over_limits, x.requeues, x.kills_invalid_dependents,
             x.max_array_size, x.max_jobs, x.first_job_id, x.kill_wait, x.min_job_age, x.mail_program, x.default_mpi,
             x.licenses, x.defaults, x.billing_rule, x.needs_every_partition, x.max_tasks_per_node, x.license_totals);
}
inline auto fields(SiteHabits& x) { return tie(x.memory_is_in_gigabytes, x.filters_jobs, x.kills_on_bad_exit, x.local_scratch); }
inline auto fields(Upkeep& x) { return tie(x.prolog, x.epilog, x.patience, x.scratch, x.ends_over_memory,
             x.idle_warning, x.idle_limit, x.harmless_programs); }
inline auto fields(PreemptionRules& x) { return tie(x.by, x.mode, x.exempt_time, x.sends_user_signal); }
inline auto fields(Reservation::Share& x) { return tie(x.node, x.cores, x.gpus); }
inline auto fields(Reservation& x) {
  return tie(x.name, x.start, x.end, x.flags, x.users, x.uids, x.bars_users, x.accounts, x.bars_accounts, x.nodes,
             x.partition, x.node_count, x.cores, x.gpus, x.shares);
}
inline auto fields(Cluster& x) {
  return tie(x.name, x.nodes, x.partitions, x.settings, x.config_file, x.accounting, x.release, x.habits, x.upkeep,
             x.is_shared,
             x.priority,
             x.preemption, x.reservations);
}
inline auto fields(GpuUser& x) { return tie(x.pid, x.program, x.uid, x.user, x.memory_bytes); }
inline auto fields(WithheldGpu& x) { return tie(x.position, x.type, x.cause, x.fault, x.users, x.since); }
inline auto fields(NodeStatus& x) { return tie(x.cpus, x.memory, x.gpus, x.drain_reason, x.drained_by, x.drained_at,
             x.is_reserved, x.is_in_maintenance, x.shards, x.withheld); }
inline auto fields(ClusterStatus& x) { return tie(x.cluster, x.nodes, x.started); }

inline auto fields(IndexSet::Run& x) { return tie(x.first, x.last, x.stride); }
inline auto fields(IndexSet& x) { return tie(x.runs); }
inline auto fields(GpuCount& x) { return tie(x.type, x.count); }
inline auto fields(Resources& x) {
  return tie(x.min_nodes, x.max_nodes, x.tasks, x.tasks_per_node, x.tasks_per_socket, x.tasks_per_core,
             x.tasks_per_gpu, x.cpus_per_task, x.cpus_per_gpu, x.min_cpus_per_node, x.sockets_per_node,
             x.cores_per_socket, x.threads_per_core, x.gpus, x.gpus_per_node, x.gpus_per_socket, x.gpus_per_task,
             x.gpus_from_gres, x.other_gres, x.memory_per_node, x.memory_per_cpu, x.memory_per_gpu, x.tmp_disk,
             x.constraint, x.preference, x.required_nodes, x.excluded_nodes, x.exclusive, x.overcommit,
             x.shard_type);
}
inline auto fields(Tres& x) { return tie(x.nodes, x.tasks, x.cpus, x.memory, x.gpus, x.billing, x.shards); }
inline auto fields(HeldGpu& x) { return tie(x.position, x.gpu, x.shards); }
inline auto fields(NodeShare& x) {
  return tie(x.node, x.is_virtual, x.tasks, x.cpus, x.memory, x.gpus, x.kernel_cpus, x.real_gpu_variables);
}
inline auto fields(ArrayRequest& x) { return tie(x.indices, x.throttle); }
inline auto fields(Dependency& x) { return tie(x.kind, x.job, x.task, x.delay, x.status, x.is_on_whole_array); }
inline auto fields(Dependencies& x) { return tie(x.terms, x.any_of); }
inline auto fields(WarningSignal& x) { return tie(x.number, x.before, x.batch_shell_only); }
inline auto fields(JobRequest& x) {
  return tie(x.is_batch, x.name, x.partitions, x.account, x.qos, x.reservation, x.licenses, x.wckey, x.comment,
             x.resources, x.time_limit, x.min_time, x.begin, x.deadline, x.nice, x.hold, x.requeue, x.array,
             x.dependencies, x.kill_on_invalid_dependency, x.warning_signal, x.mail_events, x.mail_user, x.work_dir,
             x.output, x.error, x.input, x.append, x.command, x.arguments, x.submit_line, x.submit_dir, x.submit_host,
             x.submit_session, x.profile, x.sample_interval);
}
inline auto fields(Setting& x) { return tie(x.name, x.value, x.origin, x.place); }
inline auto fields(Submission& x) {
  return tie(x.request, x.script, x.environment, x.inheritance, x.options, x.variable_changes);
}
inline auto fields(Usage& x) {
  return tie(x.user_cpu, x.system_cpu, x.peak_memory_bytes, x.read_bytes, x.written_bytes, x.joules,
             x.gpu_utilization_percent, x.gpu_memory_bytes);
}
inline auto fields(StepRecord& x) {
  return tie(x.id, x.name, x.state, x.nodes, x.resources, x.started, x.ended, x.time_limit, x.exit, x.usage,
             x.submit_line, x.output_offset, x.error_offset, x.cancelled_by);
}
inline auto fields(ArrayMembership& x) { return tie(x.array_id, x.tasks, x.throttle, x.count, x.min, x.max, x.stride); }
inline auto fields(SiteFacts& x) { return tie(x.reason, x.node_joules, x.recorder_trouble); }
inline auto fields(Preemption& x) { return tie(x.by, x.why, x.run, x.at, x.grace_ends, x.requeues); }
inline auto fields(JobRecord& x) {
  return tie(x.id, x.uid, x.gid, x.request, x.array, x.rehearsal, x.cluster, x.state, x.reason, x.explanation,
             x.priority, x.restarts, x.has_default_time_limit, x.requested, x.default_memory_per_cpu, x.default_memory_per_node,
             x.default_memory_per_gpu, x.submitted, x.eligible, x.expected_start, x.expected_nodes, x.started, x.ended,
             x.suspended_since, x.suspended_for, x.allocation, x.exit, x.cancelled_by, x.usage, x.steps, x.billing, x.site,
             x.limit, x.factors,
             x.preemption);
}
inline auto fields(JobSelector& x) { return tie(x.id, x.tasks, x.step); }
inline auto fields(Distribution& x) { return tie(x.kind, x.plane, x.pack); }
inline auto fields(StepRequest& x) {
  return tie(x.name, x.resources, x.distribution, x.exact, x.overlap, x.without_gpus, x.first_node, x.time_limit,
             x.submit_line);
}
inline auto fields(StepShare& x) { return tie(x.node, x.ranks, x.cpus, x.gpus, x.memory, x.shards); }

inline auto fields(Refusal& x) { return tie(x.error); }
inline auto fields(Submit& x) {
  return tie(x.submission, x.if_hopeless, x.test_only, x.rehearse_on, x.rehearsal, x.token, x.is_repeat);
}
inline auto fields(Submitted& x) { return tie(x.id, x.warnings, x.started, x.lower_limits, x.engine_is_replaceable, x.trial); }
inline auto fields(Particulars& x) { return tie(x.id, x.name, x.submitted, x.eligible, x.priority, x.reason, x.limit); }
inline auto fields(PackedJob& x) { return tie(x.form, x.particulars); }
inline auto fields(JobList& x) { return tie(x.jobs, x.forms, x.packed); }
inline auto fields(ListQueue& x) { return tie(x.ids, x.with_finished, x.with_steps, x.may_pack); }
inline auto fields(ListHistory& x) { return tie(x.ids, x.since, x.until, x.with_earlier_runs, x.newest); }
inline auto fields(DescribeCluster& x) { return tie(x.rehearsal, x.looks_at_gpus); }
inline auto fields(ControlJobs& x) { return tie(x.action, x.jobs, x.signal, x.target); }
inline auto fields(Verdicts& x) { return tie(x.errors); }
inline auto fields(UpdateJob& x) { return tie(x.job, x.settings); }
inline auto fields(DrainNodes& x) { return tie(x.nodes, x.reason, x.rehearsal); }
inline auto fields(SetReservation& x) { return tie(x.reservation, x.is_new); }
inline auto fields(ReservationSet& x) { return tie(x.name); }
inline auto fields(DeleteReservation& x) { return tie(x.name); }
inline auto fields(Reconfigured& x) { return tie(x.warnings); }
inline auto fields(LoadedCluster& x) { return tie(x.cluster, x.warnings); }
inline auto fields(WatchJob& x) { return tie(x.id, x.cancel_on_hangup); }
inline auto fields(Progress& x) { return tie(x.phase); }
inline auto fields(EngineInfo& x) {
  return tie(x.pid, x.version, x.started, x.config_file, x.waiting_jobs, x.running_jobs);
}
inline auto fields(PrioritySettings& x) {
  return tie(x.is_basic, x.age, x.fair_share, x.job_size, x.partition, x.qos, x.favors_small,
             x.half_life, x.max_age, x.period, x.reset);
}
inline auto fields(PriorityFactors& x) { return tie(x.partition_name, x.age, x.fair_share, x.job_size, x.partition, x.qos); }
inline auto fields(Account& x) { return tie(x.name, x.parent, x.description, x.organization); }
inline auto fields(AccountUser& x) { return tie(x.name, x.uid, x.default_account, x.level); }
inline auto fields(Membership& x) { return tie(x.id, x.user, x.shares, x.terms); }
inline auto fields(AccountBook& x) { return tie(x.revision, x.next_id, x.accounts, x.users, x.memberships, x.qos); }
inline auto fields(TresUse& x) { return tie(x.tres, x.seconds); }
inline auto fields(Spending& x) { return tie(x.key, x.as_of, x.uses); }
inline auto fields(Standing& x) {
  return tie(x.account, x.user, x.uid, x.partition, x.id, x.depth, x.shares,
             x.usage, x.share_of_level, x.usage_of_level, x.factor, x.budget_minutes, x.used_minutes, x.booked_minutes);
}
inline auto fields(Budget& x) { return tie(x.owner, x.tres, x.limit, x.used, x.booked); }
inline auto fields(AccountStatus& x) { return tie(x.book, x.shares, x.priority, x.cluster, x.enforces_limits); }
inline auto fields(AccountsStored& x) { return tie(x.is_stale); }
inline auto fields(StoreAccounts& x) { return tie(x.book, x.cleared); }
inline auto fields(BudgetList& x) { return tie(x.budgets); }
inline auto fields(AskBudgets& x) { return tie(x.uid, x.account, x.qos, x.partition); }
inline auto fields(Hardware& x) { return tie(x.node, x.gpu_files, x.warnings); }
inline auto fields(LendSpawner& x) { return tie(x.inheritance, x.pid); }

inline auto fields(Orders& x) { return tie(x.time_limit, x.suspended, x.stop); }
inline auto fields(Confinement& x) { return tie(x.hidden_devices, x.cgroup, x.folder); }
inline auto fields(Launch& x) {
  return tie(x.job, x.orders, x.script_path, x.environment, x.inheritance, x.kill_wait, x.journal_path,
             x.commands_folder, x.engine_command, x.variables_to_hide, x.default_mpi, x.recording_folder,
             x.upkeep, x.confinement);
}
inline auto fields(SendSignal& x) { return tie(x.signal, x.target, x.step, x.sender); }
inline auto fields(LimitStep& x) { return tie(x.step, x.time_limit); }
inline auto fields(FetchScript& x) { return tie(x.id); }
inline auto fields(ScriptText& x) { return tie(x.text); }
inline auto fields(StepNews& x) { return tie(x.step); }
inline auto fields(Outcome& x) { return tie(x.cause, x.explanation, x.ended, x.exit, x.usage, x.steps, x.node_trouble, x.troubled_node); }
inline auto fields(ProcessNote& x) { return tie(x.process); }
inline auto fields(Join& x) { return tie(x.role); }
inline auto fields(Joined& x) { return tie(x.job); }
inline auto fields(ReleaseJob& x) { return tie(x.exit); }
inline auto fields(StartStep& x) { return tie(x.request, x.work_dir, x.inheritance); }
inline auto fields(StepPlaced& x) { return tie(x.id, x.layout, x.default_mpi); }
inline auto fields(StartTask& x) { return tie(x.rank, x.argv, x.environment, x.cpus, x.has_terminal); }
inline auto fields(EndStep& x) { return tie(x.signal); }
inline auto fields(TaskEnded& x) { return tie(x.rank, x.exit); }
inline auto fields(JobNotice& x) { return tie(x.text); }
inline auto fields(Revoked& x) { return tie(x.why); }
inline auto fields(TaskUse& x) { return tie(x.pid, x.node, x.usage); }
inline auto fields(Sweep& x) { return tie(x.tasks, x.ended, x.exit, x.asked_at); }
inline auto fields(Swept& x) { return tie(x.tasks, x.job, x.gpu_percents); }

inline auto fields(Greeting& x) { return tie(x.protocol, x.version, x.uid, x.user); }
inline auto fields(Login& x) { return tie(x.environment, x.inheritance); }
inline auto fields(AwaitChange& x) { return tie(x.id, x.patience); }
inline auto fields(Change& x) { return tie(x.is_possible); }
inline auto fields(ReadLog& x) { return tie(x.job, x.is_error_stream, x.offset); }
inline auto fields(ReadRecording& x) { return tie(x.job, x.node, x.offset); }
inline auto fields(FilePiece& x) { return tie(x.bytes, x.next, x.was_written_since, x.written, x.size); }
inline auto fields(PrepareFolder& x) { return tie(x.path); }
inline auto fields(ReadyFolder& x) { return tie(x.path); }
inline auto fields(BecomeRsync& x) { return tie(x.folder, x.arguments); }
inline auto fields(RunProgram& x) { return tie(x.argv); }
inline auto fields(ProgramAnswer& x) { return tie(x.exit, x.output, x.errors, x.timed_out); }
inline auto fields(AskProspects& x) { return tie(x.job); }
inline auto fields(Alternative& x) { return tie(x.option, x.start); }
inline auto fields(Prospects& x) { return tie(x.holders, x.dependencies, x.alternatives, x.withheld); }
inline auto fields(GpuStock& x) { return tie(x.type, x.count, x.used, x.is_virtual,
             x.withheld, x.shards, x.used_shards); }
inline auto fields(NodeView& x) {
  return tie(x.name, x.partitions, x.state, x.power, x.reason, x.cpus, x.used_cpus, x.memory, x.used_memory, x.gpus,
             x.withheld);
}
inline auto fields(Overview& x) { return tie(x.cluster, x.nodes, x.running, x.waiting, x.waiting_count, x.user_names); }
inline auto fields(OverviewQuery& x) { return tie(x.most_waiting, x.text, x.owner, x.looks_at_gpus); }
inline auto fields(ListFinished& x) { return tie(x.since, x.before, x.most, x.with_earlier_runs); }
inline auto fields(AskShell& x) { return tie(x.job, x.node, x.command, x.has_terminal); }
inline auto fields(ShellCommand& x) { return tie(x.argv); }
// clang-format on

template <class T>
requires std::is_empty_v<T>
auto fields(T&) { return tie(); }

}  // namespace stoker::schema
