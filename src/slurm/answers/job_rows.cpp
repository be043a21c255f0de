#include "slurm/answers/job_rows.h"

#include "base/files.h"
#include "slurm/answers/job_fields.h"
#include "slurm/hostlist.h"
#include "slurm/job_ids.h"
#include "slurm/names.h"
#include "slurm/quantities.h"

namespace stoker::answers {
namespace {

constexpr std::string_view kSqueueFields =
    "JobID ArrayJobID ArrayTaskID Name State Reason Partition Account QOS UserId GroupId SubmitTime "
    "EligibleTime StartTime "
    "EndTime TimeLimit TimeUsed NodeList NumTasks tres-alloc exit_code RestartCnt StdOut StdErr WorkDir "
    "Command BatchFlag";
constexpr std::string_view kSacctFields =
    "JobID JobIDRaw JobName UID GID Account Partition QOS State ExitCode Submit Eligible Start End "
    "ElapsedRaw Timelimit NodeList "
    "ReqTRES AllocTRES UserCPU SystemCPU MaxRSS TRESUsageInTot ConsumedEnergyRaw WorkDir";

Strings sacct_fields(LogNames logs) {
  return words(fmt::format("{} {}", kSacctFields, logs == LogNames::Ask ? "StdOut StdErr" : ""));
}

struct Row {
  const Strings& names;
  std::vector<std::string_view> cells;

  std::string_view operator[](std::string_view name) const {
    const auto column = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
    return column < cells.size() ? cells[column] : std::string_view{};
  }
  template <class T = int>
  T number(std::string_view name) const {
    return parse_number<T>((*this)[name]).value_or(0);
  }
};

template <class Take>
void for_each_row(std::string_view answer, std::string_view mark, const Strings& names, Take take) {
  Row row{names};
  for (std::size_t end = 0; (end = answer.find(mark)) != std::string_view::npos;
       answer.remove_prefix(end + mark.size())) {
    const std::string_view cell = answer.substr(0, end);
    // The first cell is a number. Before it are the last row's line break and perhaps a cluster's name.
    row.cells.push_back(row.cells.empty() ? cell.substr(cell.rfind('\n') + 1) : cell);
    if (row.cells.size() < names.size()) continue;
    take(row);
    row.cells.clear();
  }
}

// squeue of 22.05 fills in the default log, and for an array's task does so wrongly.
std::string log_pattern(std::string_view text, const JobRecord& job) {
  const std::string path = resolve(job.request.work_dir, given(text));
  const bool is_default =
      text == "slurm-%j.out" || path == resolve(job.request.work_dir, fmt::format("slurm-{}.out", job.id));
  return is_default ? "" : std::string{given(text)};
}

void read_common_fields(JobRecord& job, const Row& row, std::string_view limit) {
  JobRequest& request = job.request;
  request.account = given(row["Account"]);
  request.qos = given(row["QOS"]);
  request.partitions = words(row["Partition"], ",");
  request.time_limit = parse_time_limit(limit).value_or(kUnlimitedTime);
  request.submit_dir = request.work_dir = row["WorkDir"];
  request.output = log_pattern(row["StdOut"], job);
  request.error = log_pattern(row["StdErr"], job);
}

// Slurm gives the time spent running, and we work it out from what was not.
void read_time_used(JobRecord& job, std::optional<Millis> used, Time now) {
  if (job.state == JobState::Suspended) job.suspended_since = now;
  if (!job.started || !used) return;
  const Millis paused = job.ended.value_or(now) - *job.started - *used;
  if (paused > 2s) job.suspended_for = paused;
}

JobRecord queued_job(const Row& row, Time now) {
  JobRecord job{.id = row.number<JobId>("JobID"),
                .uid = row.number<uid_t>("UserId"),
                .gid = row.number<gid_t>("GroupId")};
  read_common_fields(job, row, row["TimeLimit"]);
  job.request.name = row["Name"];
  job.request.command = given(row["Command"]);
  job.request.is_batch = row.number("BatchFlag") != 0;
  read_array(job, row.number<JobId>("ArrayJobID"), row["ArrayTaskID"]);
  read_state(job, row["State"], row["Reason"]);
  // In the queue it is on its way back, where in accounting it is a run that is over.
  if (job.state == JobState::Requeued) job.state = JobState::Pending;
  job.restarts = row.number("RestartCnt");
  job.submitted = read_time(row["SubmitTime"]).value_or(Time{});
  job.eligible = read_time(row["EligibleTime"]);
  const auto start = read_time(row["StartTime"]);
  if (job.state == JobState::Pending) {
    if (start > now) job.expected_start = start;
  } else if (!given(row["NodeList"]).empty()) {
    job.started = start;
  }
  if (is_finished(job.state)) job.ended = read_time(row["EndTime"]).value_or(now);
  // Before 23.02 it is the number that wait(2) gave.
  job.exit = contains(row["exit_code"], ':') ? read_exit(row["exit_code"])
                                             : ExitStatus::from_wait(row.number("exit_code"));
  read_time_used(job, read_duration(row["TimeUsed"]), now);
  read_resources(job, row["tres-alloc"], row["NodeList"]);
  job.requested.tasks = row.number("NumTasks");
  imply_batch_step(job);
  return job;
}

JobRecord accounted_job(const Row& row) {
  JobRecord job{
      .id = row.number<JobId>("JobIDRaw"), .uid = row.number<uid_t>("UID"), .gid = row.number<gid_t>("GID")};
  read_common_fields(job, row, row["Timelimit"]);
  job.request.name = row["JobName"];
  if (const auto [array, tasks] = cut(row["JobID"], '_'); tasks)
    read_array(job, parse_number<JobId>(array).value_or(0),
               replace_all(replace_all(*tasks, "[", ""), "]", ""));
  read_state(job, row["State"], "");
  job.submitted = read_time(row["Submit"]).value_or(Time{});
  job.eligible = read_time(row["Eligible"]);
  if (!given(row["NodeList"]).empty()) job.started = read_time(row["Start"]);
  if (is_finished(job.state)) job.ended = read_time(row["End"]).value_or(job.submitted);
  job.exit = read_exit(row["ExitCode"]);
  if (job.ended) read_time_used(job, Seconds{row.number("ElapsedRaw")}, *job.ended);
  read_resources(job, row["AllocTRES"].empty() ? row["ReqTRES"] : row["AllocTRES"], row["NodeList"]);
  // Unknown is written as a number too, near the top of 64 bits.
  if (const auto joules = row.number<std::int64_t>("ConsumedEnergyRaw"); joules > 0 && job.site)
    job.site->node_joules = joules;
  return job;
}

void add_step(JobRecord& job, std::string_view id, const Row& row) {
  if (row["JobName"] == kRecorderStep || read_time(row["End"]) == std::nullopt) return;
  const TresList sums = read_tres_list(row["TRESUsageInTot"]);
  const auto sum = [&](std::string_view name) {
    return sums.contains(name) ? read_bytes(sums.find(name)->second) : std::nullopt;
  };
  Usage& usage = job.usage ? *job.usage : job.usage.emplace();
  usage.user_cpu += read_duration(row["UserCPU"]).value_or(0ms);
  usage.system_cpu += read_duration(row["SystemCPU"]).value_or(0ms);
  usage.peak_memory_bytes =
      std::max({usage.peak_memory_bytes, sum("mem").value_or(0), read_bytes(row["MaxRSS"]).value_or(0)});
  usage.gpu_memory_bytes = std::max(usage.gpu_memory_bytes, sum("gres/gpumem"));
  if (const auto percent = sum("gres/gpuutil"))
    usage.gpu_utilization_percent =
        std::max<std::int64_t>(usage.gpu_utilization_percent.value_or(0), *percent);
  if (const auto number = parse_number(id)) {
    job.steps.push_back({.id = *number,
                         .name = std::string{row["JobName"]},
                         .state = parse_state(cut(row["State"], ' ').before).value_or(JobState::Unknown),
                         .nodes = expand_hostlist(row["NodeList"]).value_or(Strings{}),
                         .started = read_time(row["Start"]).value_or(Time{}),
                         .ended = read_time(row["End"]),
                         .exit = read_exit(row["ExitCode"])});
  }
  // The job's own row has 0:0 when it was stopped from outside.
  if (id == "batch" && job.exit.succeeded() && job.state != JobState::Completed)
    job.exit = read_exit(row["ExitCode"]);
}

}  // namespace

Strings squeue_flags(std::string_view mark) {
  return {"--noheader", "--all", "--states=all", "--noconvert",
          fmt::format("--Format={}:{}", join(words(kSqueueFields), fmt::format(":{},", mark)), mark)};
}

std::vector<JobRecord> read_squeue(std::string_view answer, std::string_view mark, Time now) {
  std::vector<JobRecord> jobs;
  for_each_row(answer, mark, words(kSqueueFields),
               [&](const Row& row) { jobs.push_back(queued_job(row, now)); });
  std::erase_if(jobs, [](const JobRecord& job) { return job.id == 0; });
  return jobs;
}

Strings sacct_flags(std::string_view mark, LogNames logs) {
  return {"--noheader",
          "--parsable",
          "--duplicates",
          "--noconvert",
          fmt::format("--delimiter={}", mark),
          "--format=" + join(sacct_fields(logs), ",")};
}

std::vector<JobRecord> read_sacct(std::string_view answer, std::string_view mark, LogNames logs) {
  std::vector<JobRecord> jobs;
  for_each_row(answer, mark, sacct_fields(logs), [&](const Row& row) {
    const auto [id, step] = cut(row["JobIDRaw"], '.');
    if (!step) return jobs.push_back(accounted_job(row));
    if (!jobs.empty() && jobs.back().id == parse_number<JobId>(id) && jobs.back().ended)
      add_step(jobs.back(), *step, row);
  });
  std::erase_if(jobs, [](const JobRecord& job) { return job.id == 0; });
  for (JobRecord& job : jobs) {
    const std::vector<StepRecord> others = std::exchange(job.steps, {});
    imply_batch_step(job);
    job.steps.insert(job.steps.end(), others.begin(), others.end());
  }
  return jobs;
}

Dependencies read_dependencies(std::string_view text) {
  Dependencies all{.any_of = contains(text, '?')};
  for (const std::string& term : words(text, ",? \r")) {
    const auto [written, status] = cut(term, '(');
    const auto one = parse_dependencies(replace_all(written, "_*", ""));
    if (!one || one->terms.empty()) continue;
    Dependency& added = all.terms.emplace_back(one->terms.front());
    added.is_on_whole_array = written.ends_with("_*");
    if (status == "failed)") added.status = Dependency::Status::Failed;
  }
  return all;
}

}  // namespace stoker::answers
