#include "backend/slurm/submit.h"

#include <csignal>
#include <set>
#include <thread>

#include "backend/slurm/recorder.h"
#include "base/console.h"
#include "base/files.h"
#include "base/process.h"
#include "meter/schedule.h"
#include "slurm/answers/submission.h"
#include "slurm/log_names.h"
#include "slurm/wrapper.h"

namespace stoker {
namespace {

constexpr Seconds kTimeToKeepTrying{45};
// A request that timed out may still be waiting for the controller to read it.
constexpr int kLooksForLostJob = 3;

// Callers block these, to deal with them in their own time.
bool is_interrupted() {
  sigset_t pending;
  sigpending(&pending);
  return sigismember(&pending, SIGINT) == 1 || sigismember(&pending, SIGTERM) == 1;
}

bool mentions(const Answer& answer, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [text = lower(answer.errors)](std::string_view phrase) {
    return text.find(phrase) != std::string::npos;
  });
}

bool never_arrived(const Answer& answer) {
  return mentions(answer, {"(connect failure)", "in standby mode"});
}

bool may_have_arrived(const Answer& answer) {
  return answer.timed_out || answer.exit.signal != 0 || answer.exit.succeeded() ||
         mentions(answer, {"socket timed out", "connection timed out", "(send failure)", "(receive failure)",
                           "(shutdown failure)", "zero bytes", "connection reset", "broken pipe"});
}

// By the script's path, which no other job has.
Result<JobId> find_lost_job(const SlurmSite& site, const std::string& script, const std::string& trouble) {
  Patience patience;
  for (int looks = 0; looks < kLooksForLostJob &&
                      patience.allows_another_try(trouble + ". The job may be queued all the same");) {
    const auto jobs = site.queue({"--me"});
    if (!jobs) continue;
    ++looks;
    for (const JobRecord& job : *jobs) {
      if (job.request.command.starts_with(script)) return job.named_id();
    }
  }
  return fail("{}, and the job has not turned up", trouble)
      .advise("It was not sent again, since it might then run twice. Look in `stoker jobs` before you do.")
      .exit_code(kExitMaybeSubmitted);
}

Result<JobId> run_sbatch(SlurmSite& site, const Invocation& sbatch, const std::string& script,
                         Strings& remarks) {
  for (Patience patience;;) {
    const Answer answer = TRY(run_program(sbatch));
    Strings said = complaints_in(answer.errors);
    const answers::SbatchReply reply = answers::read_sbatch(answer.output);
    std::ranges::copy(reply.other_lines, std::back_inserter(said));
    if (reply.id) {
      if (reply.cluster) site.use_cluster(*reply.cluster);
      remarks = std::move(said);
      return *reply.id;
    }
    const std::string trouble = said.empty() ? "sbatch gave no answer" : join(said, "\n");
    if (!never_arrived(answer) && may_have_arrived(answer)) return find_lost_job(site, script, trouble);
    if (!never_arrived(answer))
      return fail("{}", trouble).exit_code(answer.exit.code == kExitBadOption ? kExitMisuse : 1);
    if (!patience.allows_another_try(trouble))
      return fail("{}", trouble)
          .advise("Nothing was submitted. Try again when `sinfo` answers.")
          .exit_code(kExitNoAnswer);
  }
}

JobRecord as_submitted(JobRequest request) {
  JobRecord job{.uid = getuid(), .gid = getgid(), .submitted = wall_clock(), .site = SiteFacts{}};
  if (const auto array = std::exchange(request.array, std::nullopt))
    job.array = {0, array->indices, array->throttle};
  job.has_default_time_limit = !request.time_limit;
  request.time_limit = request.time_limit.value_or(kUnlimitedTime);
  job.request = std::move(request);
  return job;
}

void give_id(JobRecord& job, JobId id) {
  job.id = id;
  if (job.array) job.array->array_id = id;
}

// It depends on where a task runs, or as which id.
bool has_unknowable_folder(const std::string& log, const JobRecord& job) {
  const std::string pattern = folder_of(log);
  return pattern.find("%N") != std::string::npos ||
         (job.array && lower(pattern).find("%j") != std::string::npos);
}

// Of all its tasks.
std::set<std::string> log_folders(JobRecord job) {
  std::set<std::string> folders;
  const std::vector<int> tasks = job.array ? job.array->tasks.expand() : std::vector{0};
  for (const std::string& log : {job.request.output, job.request.error}) {
    if (has_unknowable_folder(log, job)) continue;
    for (const int task : std::span{tasks}.first(contains(folder_of(log), '%') ? tasks.size() : 1)) {
      if (job.array) job.array->tasks = IndexSet::of({task});
      folders.insert(resolve(job.request.work_dir, folder_of(expand_log_pattern(log, job, {}))));
    }
  }
  return folders;
}

// Before 23.02, Slurm fails a job whose log has no folder, and has nowhere to say so.
Result<> make_log_folders(const JobRecord& job) {
  for (const std::string& folder : log_folders(job)) {
    if (const auto made = make_folders(folder); !made)
      return Failure{made.error()}.advise("The job's log goes there.");
  }
  return {};
}

bool log_folders_need_id(JobRecord job) {
  const auto without = log_folders(job);
  give_id(job, 1);
  return log_folders(job) != without;
}

}  // namespace

bool Patience::allows_another_try(const std::string& trouble) {
  if (Steady::now() - started_ > kTimeToKeepTrying || is_interrupted()) return false;
  remark("{}. Asking again in {} s", trouble, pause_ / 1s);
  std::this_thread::sleep_for(pause_);
  pause_ = std::min<Millis>(2 * pause_, 8s);
  return true;
}

Result<SlurmSubmitted> submit_to_slurm(SlurmSite& site, const SlurmStore& store, Submission job) {
  SlurmSubmitted result{as_submitted(job.request)};
  if (!is_folder(job.request.work_dir))
    return fail("the job's working folder {} does not exist", job.request.work_dir).advise("Check --chdir.");
  const bool folders_need_id = log_folders_need_id(result.job);
  if (!folders_need_id) TRY(make_log_folders(result.job));

  // Slurm names the job after the file.
  const std::string folder = fmt::format("{}/scripts/{}", store.folder(), random_word());
  const std::string script =
      resolve(folder, job.request.command.empty() ? "wrap" : base_name(job.request.command));
  const std::string text =
      wrapper_script(job, {recorder_command(site, store, interval_for(job.request)), store.folder()});
  if (const auto written =
          make_folders(folder, 0700).and_then([&] { return write_file(script, text, 0600); });
      !written)
    return Failure{written.error()}.advise(
        "Set STOKER_HOME to a folder that you may write in, and the compute nodes too.");

  Invocation sbatch{wrapper_flags(job), std::move(job.environment), 5min, true};
  sbatch.argv.insert(sbatch.argv.begin(), {site.program("sbatch"), "--parsable"});
  const bool holds = folders_need_id && !job.request.hold;
  if (holds) sbatch.argv.emplace_back("--hold");
  sbatch.argv.push_back(script);
  sbatch.argv.insert(sbatch.argv.end(), job.request.arguments.begin(), job.request.arguments.end());
  sbatch.environment.unset("SBATCH_WAIT");
  // For `stoker launch`, as in the engine's jobs.
  if (const std::string path{sbatch.environment.get("PATH").value_or("")};
      find_programs("stoker", path).empty())
    sbatch.environment.set("PATH", path + ":" + folder_of(own_executable()));

  const auto id = run_sbatch(site, sbatch, script, result.remarks);
  unlink(script.c_str());
  // Scripts find their own file by the Command that scontrol shows.
  if (!id || job.request.command.empty() || symlink(job.request.command.c_str(), script.c_str()) != 0)
    rmdir(folder.c_str());
  if (!id) return Failure{id.error()};
  give_id(result.job, *id);

  // From here on the job exists, and nothing may hide its id.
  const auto warn = [&](const Result<>& step) {
    if (!step)
      result.remarks.push_back(fmt::format("warning: {}. {}", step.error().message, step.error().advice));
  };
  for (const std::string& log : {job.request.output, job.request.error}) {
    if (has_unknowable_folder(log, result.job))
      warn(fail("the folder of {} cannot be made in advance", log)
               .advise("Before 23.02, Slurm fails the job without it."));
  }
  warn(store.note_submitted(result.job).and_then([&] { return store.keep_script(*id, job.script); }));
  if (folders_need_id) warn(make_log_folders(result.job));
  if (holds) warn(site.release(*id));
  return result;
}

}  // namespace stoker
