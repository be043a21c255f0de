#include "engine/mail.h"

#include "base/console.h"
#include "base/identity.h"
#include "base/process.h"
#include "base/signals.h"
#include "slurm/job_ids.h"
#include "slurm/names.h"
#include "slurm/quantities.h"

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
  if (is_finished(job.state))
    subject += fmt::format(", {}, ExitCode {}", state_name(job.state), job.exit.code);
  return subject;
}

void send_mail(const std::string& program, const Mail& mail, Time now) {
  const JobRecord& job = mail.job;
  const std::string& given = job.request.mail_user;
  // The program would take it for an option.
  const std::string recipient = given.empty() || given.starts_with('-') ? user_name(job.uid) : given;
  Environment environment;
  environment.set("PATH", "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin");
  environment.set("SLURM_CLUSTER_NAME", job.cluster);
  environment.set("SLURM_JOB_ID", job.id);
  environment.set("SLURM_JOBID", job.id);
  environment.set("SLURM_JOB_NAME", job.request.name);
  environment.set("SLURM_JOB_USER", user_name(job.uid));
  environment.set("SLURM_JOB_STATE", state_name(mail.event == kMailBegin ? JobState::Running : job.state));
  environment.set("SLURM_JOB_MAIL_TYPE", event_name(mail.event));
  std::ignore = fork_child([&] {
    arrange_descriptors({-1, -1, STDERR_FILENO});
    reset_signals();
    const int error_number = exec_command({program, "-s", mail_subject(mail, now), recipient}, environment);
    return complain(fail("job {}: cannot run MailProg {}", job.id, program).because(error_number).error());
  });
}

}  // namespace stoker
