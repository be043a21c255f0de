// The engine's answer to each request.
#include "base/version.h"
#include "engine/access.h"
#include "engine/engine.h"
#include "engine/well_formed.h"
#include "slurm/job_update.h"

namespace stoker {

Result<Message> Engine::answer(ClientKey key, Received& request) {
  Client& client = clients_.at(key);
  TRY(check_rights(client, request.message));
  using Answer = Result<Message>;
  return request.message.visit(Overloaded{
      [&](Submit& submission) -> Answer { return TRY(submit(client, submission)); },
      [&](const ListQueue& query) -> Answer {
        return query.may_pack ? queue_.list_packed(query, wall_clock())
                              : JobList{queue_.list(query, wall_clock())};
      },
      [&](const ListHistory& query) -> Answer { return TRY(list_history(query)); },
      [&](const OverviewQuery& query) -> Answer {
        gpus_.refresh(query.looks_at_gpus);
        return queue_.overview(query, wall_clock());
      },
      [&](const ListFinished& page) -> Answer { return JobList{TRY(ledger_.page_of_finished(page))}; },
      [&](const AskProspects& query) -> Answer { return queue_.prospects(query.job.id, wall_clock()); },
      [&](const DescribeCluster& query) -> Answer {
        if (query.looks_at_gpus && query.rehearsal == 0) gpus_.refresh(true);
        ClusterStatus status = stage_for(query.rehearsal).status();
        status.started = started_;
        return status;
      },
      [&](FetchScript query) -> Answer {
        const Job* job = queue_.jobs().find(query.id);
        if (job == nullptr || !job->belongings[kScript])
          return fail("job script retrieval failed: Invalid job id specified")
              .advise("A script is kept only while its job is in the queue.");
        return ScriptText{job->belongings[kScript]->bytes};
      },
      [&](const ControlJobs& order) -> Answer { return control(client, order); },
      [&](const UpdateJob& order) -> Answer {
        TRY(queue_.update(order, wall_clock()));
        return Done{};
      },
      [&](const DrainNodes& order) -> Answer { return TRY(drain(client, order)); },
      [&](SetReservation& order) -> Answer {
        return ReservationSet{TRY(queue_.set_reservation(std::move(order), wall_clock()))};
      },
      [&](const DeleteReservation& order) -> Answer {
        TRY(queue_.delete_reservation(order.name, wall_clock()));
        return Done{};
      },
      [&](Reconfigure order) -> Answer {
        loader_.ask(key);
        return order;
      },
      [&](DescribeAccounts) -> Answer { return queue_.describe_accounts(wall_clock()); },
      [&](StoreAccounts& order) -> Answer {
        return TRY(queue_.change_accounts(std::move(order), client.uid, wall_clock()));
      },
      [&](const AskBudgets& query) -> Answer {
        const JobRequest job{.partitions = {query.partition}, .account = query.account, .qos = query.qos};
        return BudgetList{queue_.accounts().budgets(query.uid, job, wall_clock())};
      },
      [&](const WatchJob& watch) -> Answer {
        client.cancels_on_hangup = watch.cancel_on_hangup ? std::optional{watch.id} : std::nullopt;
        const Phase phase = queue_.phase(watch.id);
        watches_[key] = {watch.id, phase};
        return Progress{phase};
      },
      [&](AskEngine) -> Answer { return describe(); },
      [&](StopEngine) -> Answer {
        stopping_ = true;
        return describe();
      },
      [&](LendSpawner& loan) -> Answer {
        if (request.fds.size() != 1) return fail("a spawner came without its socket");
        keepers_.borrow({std::move(request.fds.front()), loan.pid, std::move(loan.inheritance)});
        return Done{};
      },
      [](const auto&) -> Answer {
        return fail("the engine does not understand this request")
            .advise("After an upgrade, run `stoker engine stop`.");
      },
  });
}

Result<> Engine::check_jobs(const JobSelector& selector,
                            const std::function<Result<>(const JobRecord&)>& check) const {
  for (const JobId id : queue_.jobs().named_by(selector.id)) {
    if (const JobRecord& job = queue_.jobs().find(id)->record; !selector.tasks || selector.matches(job))
      TRY(check(job));
  }
  return {};
}

// But for ControlJobs, which has a verdict for each job.
Result<> Engine::check_rights(const Client& client, const Message& request) const {
  if (home_.is_shared) TRY(check_well_formed(request));
  if (queue_.is_administrator(client.uid)) return {};
  TRY(check_is_open(request));
  if (const auto* query = request.as<FetchScript>())
    return check_jobs({query->id}, [&](const JobRecord& job) { return check_owner(job, client.uid); });
  const auto* order = request.as<UpdateJob>();
  if (order == nullptr) return {};
  return check_jobs(order->job, [&](const JobRecord& job) {
    const auto changed = order->job.step ? job : updated_job(job, order->settings, wall_clock());
    return check_change(job, changed.value_or(job), client.uid);
  });
}

Result<Submitted> Engine::submit(Client& client, Submit& request) {
  Submission& submission = request.submission;
  const bool is_batch = submission.request.is_batch;
  const auto earlier = request.is_repeat ? TRY(ledger_.find_token(request.token)) : std::nullopt;
  if (earlier) return Submitted{.id = *earlier};
  if (home_.is_shared) {
    const std::size_t places = stage_for(0).cluster().settings.max_jobs;
    TRY(quotas_.check(client.uid, places - std::min(places, stage_for(0).unfinished_jobs)));
    submission.inheritance.groups = peer_groups(client.link.channel.fd());
  } else if (!keepers_.can_give(submission.inheritance)) {
    return Submitted{.lower_limits = Inheritance::current(),
                     .engine_is_replaceable = idle_limit_.has_value()};
  }

  TRY(check_options(request.rehearse_on ? *request.rehearse_on : stage_for(request.rehearsal).cluster(),
                    submission.options));

  Belongings belongings;
  belongings[kInheritance] = spool_.intern(encoded(submission.inheritance));
  if (is_batch) {
    belongings[kScript] = spool_.intern(std::move(submission.script));
    belongings[kEnvironment] = spool_.intern(encoded(submission.environment));
  }
  if (request.rehearse_on || request.rehearsal != 0) {
    belongings[kRehearsalCluster] =
        spool_.intern(encoded(request.rehearse_on.value_or(stage_for(request.rehearsal).cluster())));
  }
  const bool opens_rehearsal = request.rehearse_on.has_value();
  Submitted reply = TRY(queue_.submit(
      {std::move(submission.request), home_.is_shared ? client.uid : geteuid(),
       home_.is_shared ? client.gid : getegid(), std::move(belongings), request.token, request.if_hopeless,
       request.test_only, std::move(request.rehearse_on), request.rehearsal},
      wall_clock()));
  if (request.test_only) return reply;
  if (const Job* job = queue_.jobs().find(reply.id); job != nullptr && home_.is_shared) quotas_.note(*job);
  if (!is_batch) client.cancels_on_hangup = reply.id;
  if (auto loss = keepers_.prepare_nodes(opens_rehearsal ? reply.id : request.rehearsal))
    reply.warnings.push_back(*std::move(loss));
  return reply;
}

Result<JobList> Engine::list_history(const ListHistory& query) {
  // What changed in this turn is not in the ledger yet, so the queue speaks for every job that it has.
  std::vector<JobRecord> jobs = TRY(ledger_.finished_jobs(query));
  std::erase_if(jobs, [&](const JobRecord& stored) {
    const Job* current = queue_.jobs().find(stored.id);
    return current != nullptr && (!query.with_earlier_runs || current->record.restarts == stored.restarts);
  });
  for (JobRecord& job : queue_.list({query.ids}, wall_clock())) {
    const bool ended_before = job.ended && job.ended < query.since;
    if (!ended_before && job.submitted <= query.until.value_or(Time::max())) jobs.push_back(std::move(job));
  }
  if (query.newest) {
    const auto finished = std::partition(jobs.begin(), jobs.end(),
                                         [](const JobRecord& job) { return !is_finished(job.state); });
    std::ranges::sort(finished, jobs.end(), std::greater{}, &JobRecord::ended);
    if (jobs.end() - finished > *query.newest) jobs.erase(finished + std::max(*query.newest, 0), jobs.end());
  }
  const auto run_of = [](const JobRecord& job) { return std::pair{job.id, job.restarts}; };
  std::ranges::sort(jobs, {}, run_of);
  const auto are_same = [&](const JobRecord& a, const JobRecord& b) { return run_of(a) == run_of(b); };
  jobs.erase(std::unique(jobs.begin(), jobs.end(), are_same), jobs.end());
  return JobList{std::move(jobs)};
}

Verdicts Engine::control(const Client& client, ControlJobs request) {
  // As in Slurm, only an administrator's hold is not the user's. A private engine's owner is just its user.
  const bool holds_as_admin = client.uid == 0 || (home_.is_shared && queue_.is_administrator(client.uid));
  if (request.action == JobAction::HoldAsAdmin && !holds_as_admin) request.action = JobAction::Hold;
  Verdicts verdicts;
  for (const JobSelector& selector : request.jobs) {
    const auto may_act = [&](const JobRecord& job) { return check_action(job, request.action, client.uid); };
    auto done = queue_.is_administrator(client.uid) ? Result<>{} : check_jobs(selector, may_act);
    if (done) done = queue_.control(selector, request, client.uid, wall_clock());
    verdicts.errors.push_back(done ? std::nullopt : std::optional{std::move(done.error())});
  }
  return verdicts;
}

Result<Done> Engine::drain(const Client& client, const DrainNodes& request) {
  Stage* stage = queue_.stage(request.rehearsal);
  if (stage == nullptr) return fail("the rehearsal of job {} is over", request.rehearsal);
  const NodeStatus status{
      .drain_reason = request.reason, .drained_by = client.uid, .drained_at = wall_clock()};
  for (const std::string& node : request.nodes) {
    TRY(stage->set_drained(node, status));
    if (request.rehearsal == 0) TRY(ledger_.set_drained(node, status));
  }
  return Done{};
}

Stage& Engine::stage_for(JobId rehearsal) {
  Stage* stage = queue_.stage(rehearsal);
  return stage != nullptr ? *stage : *queue_.stage(0);
}

EngineInfo Engine::describe() {
  return {getpid(),
          std::string{version()},
          started_,
          queue_.stage(0)->cluster().config_file,
          static_cast<int>(queue_.jobs().waiting_count()),
          static_cast<int>(queue_.jobs().running_count())};
}

}  // namespace stoker
