#include "view/web/watch.h"

#include "explain/examine.h"
#include "slurm/job_ids.h"
#include "slurm/names.h"

namespace stoker::web {
namespace {

constexpr Minutes kLongIdle{5};
constexpr Millis kSteeringPatience = 30s;

GpuReading last_reading(const GpuPulse& pulse) {
  GpuReading reading{pulse.node, pulse.gpu.number};
  if (pulse.samples.empty()) return reading;
  const GpuSample& last = pulse.samples.back();
  reading.percent = last.utilization_percent;
  reading.memory_bytes = last.memory_bytes;
  if (last.milliwatts) reading.watts = static_cast<double>(*last.milliwatts) / 1000;
  reading.is_long_idle = last.utilization_percent == 0 && pulse.idle_for >= kLongIdle;
  return reading;
}

}  // namespace

Watch::Watch(Sources sources)
    : sources_(std::move(sources)),
      history_(sources_.grid, wall_clock()),
      queue_lane_(sources_.open),
      file_lane_(sources_.open),
      diagnosis_lane_(sources_.open),
      history_lane_(sources_.open),
      news_(history_lane_, 2s),
      running_(history_lane_, 2s) {}

Promise<void> Watch::begin() {
  return queue_lane_.start<void>([this](Backend& backend) -> Result<> {
    const Result<Overview> first = look(backend, {});
    if (!first && is_link_failure(first.error())) return Failure{first.error()};
    fill_history();
    return {};
  });
}

std::string Watch::cluster_name() const {
  const std::scoped_lock lock{mutex_};
  return cluster_name_;
}

uid_t Watch::own_uid() const {
  const std::scoped_lock lock{mutex_};
  return own_uid_;
}

bool Watch::may_steer(const JobRecord& job) const { return job.uid == own_uid() || own_uid() == 0; }

bool Watch::may_read(const JobRecord& job) const { return job.uid == own_uid() || !job.site; }

Result<Overview> Watch::look(Backend& backend, const OverviewQuery& query) {
  auto overview = backend.overview(query);
  const uid_t own = backend.own_uid();
  const std::scoped_lock lock{mutex_};
  own_uid_ = own;
  if (overview) cluster_name_ = overview->cluster;
  return overview;
}

Known<Overview> Watch::overview(const OverviewQuery& query) {
  return overviews_
      .take(fmt::format("{} {} {}", query.most_waiting, query.owner.has_value(), query.text), queue_lane_, 1s)
      ->get([this, query](Backend& backend) { return look(backend, query); });
}

RunningJobs Watch::follow_running(Backend& backend, const Overview& overview) {
  RunningJobs running;
  std::map<JobId, LiveJob> before = std::exchange(followed_, {});
  for (const JobRecord& job : overview.running) {
    if (!may_read(job)) continue;
    followed_.insert(before.extract(job.id));
    LiveJob& live = followed_.try_emplace(job.id, Detail::Figures).first->second;
    live.follow(backend, job);
    RunningJob& one = running.emplace_back(RunningJob{job.id, Run::of(job, wall_clock())});
    one.run.figures = RunFigures::of(live.report(sources_.grid));
    for (const GpuPulse& pulse : live.gpus()) one.gpus.push_back(last_reading(pulse));
  }
  return running;
}

Known<RunningJobs> Watch::running(const Known<Overview>& overview, Millis patience) {
  if (!overview.value) return {};
  return running_.get([this, seen = overview.value](
                          Backend& backend) -> Result<RunningJobs> { return follow_running(backend, *seen); },
                      patience);
}

// One step at a time, so that other work in the lane comes between.
void Watch::fill_history() {
  if (is_filling_.exchange(true)) return;
  history_lane_.start<void>([this](Backend& backend) {
    is_filling_ = false;
    if (history_.step(backend).value_or(false)) fill_history();
    return Result<>{};
  });
}

const History& Watch::history(Millis patience) {
  news_.get(
      [this](Backend& backend) -> Result<bool> {
        history_.look_for_news();
        if (TRY(history_.step(backend))) fill_history();
        return true;
      },
      patience);
  return history_;
}

HistoryState Watch::each_run_since(Time time, const std::function<void(const Run&)>& visit) {
  // Its news is fetched while the queue is.
  history(0ms);
  const auto known = running(overview()).value;
  // One that has just ended may be in both.
  std::map<std::pair<std::string_view, std::optional<Time>>, const Run*> live;
  Time earliest = Time::max();
  for (const RunningJob& job : known ? std::span{*known} : std::span<const RunningJob>{}) {
    live[{job.run.label, job.run.started}] = &job.run;
    earliest = std::min(earliest, job.run.started.value_or(earliest));
  }
  const HistoryState state = history().each([&](const Run& run) {
    if (run.ended < time) return false;
    if (run.started >= earliest) live.erase({run.label, run.started});
    visit(run);
    return true;
  });
  for (const auto& [key, run] : live) visit(*run);
  return state;
}

Known<Jobs> Watch::jobs(const std::string& name) {
  const auto selector = parse_job_selector(name);
  if (!selector || selector->step) return {std::make_shared<const Jobs>(), wall_clock()};
  return jobs_.take(name, queue_lane_, 1s)->get([wanted = *selector](Backend& backend) -> Result<Jobs> {
    Jobs found = TRY(backend.find(wanted.id));
    // Without waiting, this has it look for news from the job's nodes.
    if (!found.empty() && found.front().site)
      std::ignore = backend.await_change(wanted.id, Steady::now(), -1);
    std::erase_if(found, [&](const JobRecord& job) { return !wanted.matches(job); });
    return found;
  });
}

Known<JobReport> Watch::report(const JobRecord& job) {
  const auto followed = reports_.take(format_job_id(job), file_lane_);
  const auto question = [this, live = followed->live, job](Backend& backend) -> Result<JobReport> {
    live->follow(backend, job);
    return live->report(sources_.grid);
  };
  Known<JobReport> known = followed->report.get(question);
  if (!known.value || known.value->state == job.state) return known;
  followed->report.expire();
  return followed->report.get(question);
}

Known<explain::Diagnosis> Watch::diagnosis(const std::string& name, std::shared_ptr<const Jobs> jobs,
                                           Millis patience) {
  // What was said of a job in another state is not shown even for a moment.
  const JobRecord& first = jobs->front();
  const std::string key =
      fmt::format("{} {} {} {} {}", name, state_code(first.state), reason_name(first), first.restarts,
                  std::ranges::all_of(*jobs, is_finished, &JobRecord::state));
  const auto question = [this, jobs = std::move(jobs)](Backend& backend) -> Result<explain::Diagnosis> {
    const auto report_of = [&](const JobRecord& job) {
      return report_on(backend, job, sources_.grid, Detail::Plots);
    };
    return explain::examine_jobs({.backend = backend, .report_of = report_of, .cluster = sources_.cluster},
                                 *jobs);
  };
  return diagnoses_.take(key, diagnosis_lane_, 10s)->get(question, patience);
}

Result<LogWindow> Watch::log(const JobRecord& job, LogStream stream,
                             std::function<Result<LogWindow>(const LogSource&)> choose) {
  return file_lane_.ask<LogWindow>(
      [job, stream, choose = std::move(choose)](Backend& backend) {
        return choose(
            [&](std::optional<std::int64_t> offset) { return backend.read_log(job, stream, offset); });
      },
      2 * kLongWait);
}

Result<> Watch::act(Action action, const JobSelector& job) {
  Result<> done = queue_lane_.ask<void>(
      [action, job](Backend& backend) {
        return action == Action::Cancel ? backend.cancel(job) : backend.hold(job, action == Action::Hold);
      },
      kSteeringPatience);
  overviews_.for_each([](Latest<Overview>& kept) { kept.expire(); });
  jobs_.for_each([](Latest<Jobs>& kept) { kept.expire(); });
  news_.expire();
  return done;
}

}  // namespace stoker::web
