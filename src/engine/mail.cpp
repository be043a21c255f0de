#include "engine/mail.h"

#include "base/console.h"
#include "base/identity.h"
#include "base/privilege.h"
#include "base/process.h"
#include "base/signals.h"
#include "slurm/hostlist.h"
#include "slurm/job_ids.h"
#include "slurm/names.h"
#include "slurm/quantities.h"
#include "slurm/variables.h"

namespace stoker {
namespace {

std::string_view event_name(MailEvent event) {
  switch (event) {
    case kMailBegin: return "Began";
    case kMailEnd: return "Ended";
    case kMailFail: return "Failed";
    case kMailRequeue: return "Requeued";
    case kMailInvalidDependency: return "Invalid dependency";
    case kMailTimeLimit90: return "Reached 90% of time limit";
    case kMailTimeLimit80: return "Reached 80% of time limit";
    case kMailTimeLimit50: return "Reached 50% of time limit";
    default: return "Reached time limit";
  }
}

std::string clock(Millis duration) { return format_duration(std::chrono::floor<Seconds>(duration)); }

Environment mail_variables(const Mail& mail, Time now) {
  const JobRecord& job = mail.job;
  Environment environment{{"PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"}};
  set_identity_variables(environment, job);
  environment.set("SLURM_JOB_GROUP", group_name(job.gid));
  environment.set("SLURM_JOB_NODELIST",
                  job.allocation.empty() ? "(null)" : fold_hostlist(node_names(job.allocation)));
  environment.set("SLURM_JOB_WORK_DIR", job.request.work_dir);
  environment.set("SLURM_JOB_RESTART_COUNT", job.restarts);
  environment.set("SLURM_JOB_STATE", state_name(mail.event == kMailBegin ? JobState::Running : job.state));
  environment.set("SLURM_JOB_MAIL_TYPE", event_name(mail.event));
  if (mail.event == kMailBegin) environment.set("SLURM_JOB_QUEUED_TIME", clock(now - job.submitted));
  if (job.started) environment.set("SLURM_JOB_RUN_TIME", clock(job.elapsed(now)));
  if (is_finished(job.state)) {
    environment.set("SLURM_JOB_EXIT_CODE", W_EXITCODE(job.exit.code, job.exit.signal));
    environment.set("SLURM_JOB_EXIT_CODE2", fmt::format("{}:{}", job.exit.code, job.exit.signal));
    environment.set("SLURM_JOB_EXIT_CODE_MAX", std::max(job.exit.code, mail.highest_exit_code));
  }
  return environment;
}

}  // namespace

std::string mail_subject(const Mail& mail, Time now) {
  const JobRecord& job = mail.job;
  std::string subject = !job.array ? fmt::format("Slurm Job_id={}", job.id)
                        : mail.for_whole_array
                            ? fmt::format("Slurm Array Summary Job_id={0}_* ({0})", job.array->array_id)
                            : fmt::format("Slurm Array Task Job_id={} ({})", format_job_id(job), job.id);
  subject += fmt::format(" Name={} {}", printable(job.request.name), event_name(mail.event));
  if (mail.event == kMailInvalidDependency) return subject;
  if (!mail.for_whole_array) {
    subject += mail.event == kMailBegin ? ", Queued time " + clock(now - job.submitted)
                                        : ", Run time " + clock(job.elapsed(now));
  }
  if (mail.event != kMailEnd && mail.event != kMailFail) return subject;
  subject += fmt::format(", {}", mail.is_mixed ? "Mixed" : state_name(job.state));
  if (mail.for_whole_array)
    return fmt::format("{}, ExitCode [{}-{}]", subject, mail.lowest_exit_code, mail.highest_exit_code);
  const bool was_killed = job.state == JobState::Failed && job.exit.signal != 0;
  return was_killed ? subject : fmt::format("{}, ExitCode {}", subject, job.exit.code);
}

void send_mail(const std::string& program, const Mail& mail, Time now) {
  const JobRecord& job = mail.job;
  const std::string& given = job.request.mail_user;
  // The program would take it for an option.
  const std::string recipient = given.empty() || given.starts_with('-') ? user_name(job.uid) : given;
  const Environment environment = mail_variables(mail, now);
  std::ignore = fork_child([&] {
    arrange_descriptors({-1, -1, STDERR_FILENO});
    reset_signals();
    // The address is the user's text, and a mail program takes a file or a command for one.
    if (job.uid != geteuid()) {
      const auto became = act_as(Identity::of(job.uid, job.gid, {})).and_then(give_up_root);
      if (!became) return complain(became.error());
    }
    const int error_number = exec_command({program, "-s", mail_subject(mail, now), recipient}, environment);
    return complain(fail("job {}: cannot run MailProg {}", job.id, program).because(error_number).error());
  });
}

}  // namespace stoker
