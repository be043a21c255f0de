#include "commands/allocation.h"

#include <thread>

#include "base/console.h"
#include "base/socket.h"
#include "commands/submission.h"
#include "commands/too_big.h"
#include "engine/access.h"
#include "engine/client.h"

namespace stoker {
namespace {

Failure revoked(JobId id) {
  const auto records = list_history({.ids = {id}});
  const std::string why = records && !records->empty() ? records->front().explanation : "";
  Failure failure = fail("Job allocation {} has been revoked", id);
  return why.empty() ? std::move(failure) : std::move(failure).advise("It ended because {}.", why);
}

bool is_interrupted(SignalSource& signals) {
  while (const auto caught = signals.next()) {
    if (contains(std::array{SIGINT, SIGTERM, SIGHUP, SIGQUIT}, caught->number)) return true;
  }
  return false;
}

std::optional<JoinedJob> greet_keeper(const Home& home, JobId id, Join::Role role) {
  auto socket = connect_to(home.keeper_socket(id));
  if (!socket) return std::nullopt;
  Channel keeper{*std::move(socket)};
  keeper.send(Join{role});
  while (auto reply = keeper.receive()) {
    if (auto* joined = reply->message.as<Joined>())
      return JoinedJob{std::move(joined->job), std::move(keeper)};
  }
  return std::nullopt;
}

Result<> await_start(EngineClient& engine, JobId id, const Options& options, SignalSource& signals) {
  std::optional<Steady::time_point> deadline;
  if (options.immediate) deadline = Steady::now() + *options.immediate;
  Phase phase = TRY(engine.watch({id, true}));
  const bool announces = phase == Phase::Waiting && !options.quiet && options.immediate != 0s;
  if (announces && program_name() == "salloc") remark("Pending job allocation {}", id);
  if (announces) remark("job {} queued and waiting for resources", id);
  while (phase == Phase::Waiting) {
    if (deadline && Steady::now() >= *deadline)
      return fail("Unable to allocate resources: Requested nodes are busy");
    phase = TRY(engine.await_change(deadline, signals.fd()));
    if (is_interrupted(signals)) return fail("Job allocation {} has been revoked", id);
  }
  if (phase == Phase::Finished) return revoked(id);
  if (announces) remark("job {} has been allocated resources", id);
  return {};
}

}  // namespace

void JoinedJob::release(ExitStatus exit) {
  keeper.send(ReleaseJob{exit});
  while (keeper.receive()) {
  }
}

Result<JoinedJob> join_job(const Home& home, JobId id) {
  if (auto joined = greet_keeper(home, id, Join::Role::Visitor)) return *std::move(joined);
  const auto known = TRY(list_queue({.ids = {id}, .with_steps = false}));
  if (known.empty()) {
    return fail("Unable to confirm allocation for job {}: Invalid job id specified", id)
        .advise("To get a new allocation, unset SLURM_JOB_ID and SLURM_JOBID.");
  }
  if (geteuid() != 0) {
    if (const auto own = check_owner(known.front(), geteuid()); !own)
      return Failure{own.error()}.within(fmt::format("Unable to confirm allocation for job {}", id));
  }
  return fail("Unable to confirm allocation for job {}: {}", id,
              is_finished(known.front().state) ? "Job/step already completing or completed"
                                               : "Job is pending execution");
}

Result<std::optional<JoinedJob>> allocate(const Home& home, JobRequest request, const Options& options,
                                          SignalSource& signals) {
  request.is_batch = false;
  EngineClient engine{home};
  const auto submitted =
      engine.submit({.submission = {.request = std::move(request), .inheritance = inheritance_for(options)},
                     .test_only = options.test_only});
  const bool is_too_big = (!submitted || !submitted->warnings.empty()) &&
                          fits_only_virtual_nodes(options.request, Clusters::BareMachine);
  constexpr std::string_view kSandbox =
      "To try it on virtual nodes, type it in `stoker sandbox --cluster DIR`.";
  if (!submitted) {
    Failure refusal = Failure{submitted.error()}.within("Unable to allocate resources");
    return is_too_big ? std::move(refusal).advise("{}", kSandbox) : std::move(refusal);
  }
  for (const std::string& warning : submitted->warnings) remark("warning: {}", warning);
  if (is_too_big) remark("{}", kSandbox);
  if (submitted->trial) {
    describe_trial(*submitted->trial);
    return std::nullopt;
  }
  if (!submitted->started) TRY(await_start(engine, submitted->id, options, signals));
  const Join::Role role = options.no_shell ? Join::Role::Leaver : Join::Role::Holder;
  auto keeper = greet_keeper(home, submitted->id, role);
  // An engine that is short of something launches the job late, or a second time.
  for (; !keeper; keeper = greet_keeper(home, submitted->id, role)) {
    if (TRY(engine.watch({submitted->id, true})) != Phase::Running || is_interrupted(signals))
      return revoked(submitted->id);
    std::this_thread::sleep_for(20ms);
  }
  engine.let_go(submitted->id);
  return keeper;
}

}  // namespace stoker
