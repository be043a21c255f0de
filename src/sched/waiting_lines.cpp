#include "sched/waiting_lines.h"

#include "sched/admission.h"
#include "slurm/billing.h"

namespace stoker {
namespace {

// Everything is weighed again at most once in a millisecond for so many jobs and associations, which keeps
// that to a small part of the engine's time however fast the events come.
constexpr std::size_t kWeighedPerMilli = 20;
// Fair share alone can starve a wide job, while its owner's narrow ones backfill and use up the share. More
// weight on age would instead let a long backlog outrank everybody. So the owner's share is first saved for
// that one job, which costs the others nothing, and only much later is it overdue.
constexpr Minutes kSavesShareAfter = 12h;
constexpr Minutes kPatience = 60h;
constexpr std::int64_t kHighestPriority = 4'294'967'295;

Appetite appetite_of(Tres size, const std::string& gpu_type, const JobRequest& request, Minutes time_limit) {
  // As in Slurm, a job that names no type of GPU escapes the limits on types.
  size.gpus = {{gpu_type, size.gpu_count()}};
  Appetite appetite{amounts_of(size, request), time_limit};
  appetite.amounts.push_back({std::string{kWallTres}, 1});
  return appetite;
}

bool share_a_partition(const std::vector<Want>& some, const std::vector<Want>& others) {
  return std::ranges::any_of(
      some, [&](const Want& want) { return contains(others, want.partition, &Want::partition); });
}

}  // namespace

std::int64_t priority_of(const JobRecord& job) {
  constexpr std::int64_t kFirstPriority = 4'294'901'760;
  return std::max<std::int64_t>(1, kFirstPriority - job.named_id() - job.request.nice);
}

ArrayPlace array_place_of(const JobRecord& job) {
  return {job.named_id(), job.array ? job.array->tasks.front() : 0};
}

WaitingLines::WaitingLines(const Cluster& cluster, Scheduler& scheduler, Accounts& accounts)
    : cluster_(cluster), scheduler_(scheduler), accounts_(accounts) {
  for (const Node& node : cluster.nodes) total_cpus_ += node.cpus;
  for (const Partition& partition : cluster.partitions)
    highest_job_factor_ = std::max(highest_job_factor_, partition.job_factor);
}

WaitingLines::Way WaitingLines::make_way(const JobRecord& job, const Want& want) {
  const Partition& partition = cluster_.partitions[want.partition];
  const Payer& payer = accounts_.payer_of(job.uid, job.request.account, job.request.qos, partition.name);
  const double size = (static_cast<double>(job.requested.nodes) / static_cast<double>(cluster_.nodes.size()) +
                       static_cast<double>(job.requested.cpus) / static_cast<double>(total_cpus_)) /
                      2;
  Way way{
      .payer = &payer,
      .factors = {.partition_name = partition.name,
                  .job_size = std::clamp(cluster_.priority.favors_small ? 1 - size : size, 0.0, 1.0),
                  .partition = static_cast<double>(partition.job_factor) / std::max(highest_job_factor_, 1),
                  .qos = payer.qos_factor}};
  if (payer.caps.empty()) return way;
  const auto given = size_on_idle(cluster_, scheduler_.bookings().inventory(), want, job.request);
  way.appetite =
      appetite_of(given.value_or(job.requested), want.demand.gpu_type, job.request, want.time_limit);
  return way;
}

void WaitingLines::add(const JobRecord& job, const std::vector<Want>& wants, Time now) {
  const JobRequest& request = job.request;
  const auto [line, is_new] = lines_.try_emplace({job.uid, request.account, request.qos, request.nice,
                                                  request.licenses, request.resources.other_gres, wants});
  if (is_new) {
    for (const Want& want : wants) line->second.ways.push_back(make_way(job, want));
  }
  const bool ages = cluster_.priority.has_weights();
  const Ticket ticket{ages ? job.eligible.value_or(now) : Time{}, -priority_of(job), array_place_of(job),
                      job.id};
  line->second.waiting.insert(ticket);
  places_[job.id] = {line, ticket};
  changed_.emplace(&line->second, line);
}

void WaitingLines::remove(JobId job) {
  const auto place = places_.extract(job);
  if (!place) return;
  const auto [line, ticket] = place.mapped();
  line->second.waiting.erase(ticket);
  offered_ -= line->second.offered.erase(job);
  changed_.emplace(&line->second, line);
  if (const auto elder = elders_.find(line->first.uid); elder != elders_.end())
    has_stale_elders_ |= elder->second.saves_share && elder->second.ticket.job == job;
}

void WaitingLines::note_start(const JobRecord& job) {
  const auto elder = elders_.find(job.uid);
  if (elder == elders_.end() || elder->second.ticket.job != job.id) return;
  has_stale_elders_ |= elder->second.saves_share;
  elders_.erase(elder);
}

void WaitingLines::find_elders() {
  const std::map<uid_t, Elder> before = std::exchange(elders_, {});
  const auto is_stranded = [&](const Want& want) { return scheduler_.is_stranded(want); };
  for (const auto& [key, line] : lines_) {
    if (line.room == 0 || key.nice > 0) continue;
    const Ticket& head = *line.waiting.begin();
    const auto older = elders_.find(key.uid);
    if ((older != elders_.end() && older->second.ticket < head) ||
        std::ranges::all_of(key.wants, is_stranded))
      continue;
    elders_[key.uid] = {head, weighed_at_, accounts_.fair_share_of(*line.ways.front().payer), key.wants};
  }
  for (auto& [user, elder] : elders_) {
    if (const auto was = before.find(user); was != before.end() && was->second.ticket == elder.ticket)
      elder.since = was->second.since;
    const auto outranks = [&mine = elder](const auto& other) {
      return other.second.fair_share > mine.fair_share && share_a_partition(other.second.wants, mine.wants);
    };
    elder.saves_share =
        weighed_at_ - elder.since >= kSavesShareAfter && std::ranges::any_of(elders_, outranks);
  }
}

std::optional<JobId> WaitingLines::saved_for(const Key& key, JobId job) const {
  const auto found = elders_.find(key.uid);
  if (found == elders_.end()) return std::nullopt;
  const Elder& elder = found->second;
  if (!elder.saves_share || elder.ticket.job == job || !share_a_partition(key.wants, elder.wants))
    return std::nullopt;
  return elder.ticket.job;
}

bool WaitingLines::is_overdue(uid_t user, JobId job) const {
  const auto elder = elders_.find(user);
  return elder != elders_.end() && elder->second.ticket.job == job &&
         weighed_at_ - elder->second.since >= kPatience;
}

void WaitingLines::take_back(JobId job) {
  scheduler_.withdraw(job);
  const auto place = places_.find(job);
  if (place == places_.end()) return;
  const Lines::iterator line = place->second.line;
  offered_ -= line->second.offered.erase(job);
  changed_.emplace(&line->second, line);
}

void WaitingLines::withdraw_offers(Line& line) {
  for (const auto& [job, priority] : line.offered) scheduler_.withdraw(job);
  offered_ -= line.offered.size();
  line.offered.clear();
}

// Returns whether the line's offers must be made again.
bool WaitingLines::measure_room(Line& line, Time now) {
  std::int64_t most = 0;
  bool has_other_ways = false;
  for (Way& way : line.ways) {
    const bool was_open = way.barred_by == nullptr;
    std::int64_t room = Scheduler::kPlanDepth;
    way.barred_by = nullptr;
    if (!way.payer->caps.empty()) accounts_.advance(*way.payer, now);
    for (const Cap& cap : way.payer->caps) {
      if (cap.kind == Cap::Kind::Submitted) continue;
      room = std::min(room, cap.room_for(way.refused ? *way.refused : way.appetite));
      if (room > 0) continue;
      way.barred_by = &cap;
      waits_for_time_ |= cap.eases_with_time();
      break;
    }
    most = std::max(most, room);
    has_other_ways |= was_open != (room > 0);
  }
  line.breach.reset();
  if (has_other_ways) withdraw_offers(line);
  return std::exchange(line.room, most) != static_cast<std::size_t>(most) || has_other_ways;
}

// The scheduler takes one priority for all a job's partitions: the best of those that are open.
void WaitingLines::weigh(Line& line) const {
  const PrioritySettings& weights = cluster_.priority;
  if (!weights.has_weights()) return;
  line.merit = 0;
  for (Way& way : line.ways) {
    PriorityFactors& factors = way.factors;
    factors.fair_share = accounts_.fair_share_of(*way.payer);
    line.fair_share = factors.fair_share;
    if (way.barred_by != nullptr && line.room > 0) continue;
    line.merit = std::max(line.merit, static_cast<double>(weights.fair_share) * factors.fair_share +
                                          static_cast<double>(weights.job_size) * factors.job_size +
                                          static_cast<double>(weights.partition) * factors.partition +
                                          static_cast<double>(weights.qos) * factors.qos);
  }
}

double WaitingLines::age_of(const Ticket& ticket) const {
  const Minutes max_age = cluster_.priority.max_age;
  return max_age == 0min ? 1
                         : std::clamp(in_seconds(weighed_at_ - ticket.since) / in_seconds(max_age), 0.0, 1.0);
}

std::int64_t WaitingLines::priority_in(const Key& key, const Line& line, const Ticket& ticket) const {
  if (!cluster_.priority.has_weights()) return -ticket.place;
  double sum = line.merit + static_cast<double>(cluster_.priority.age) * age_of(ticket);
  if (is_overdue(key.uid, ticket.job))
    sum += static_cast<double>(cluster_.priority.fair_share) * (1 - line.fair_share);
  return std::clamp<std::int64_t>(static_cast<std::int64_t>(sum) - key.nice, 1, kHighestPriority);
}

void WaitingLines::offer(const Key& key, Line& line) {
  weigh(line);
  std::optional<std::vector<Want>> open;
  std::map<JobId, std::int64_t> before = std::exchange(line.offered, {});
  offered_ -= before.size();
  for (const Ticket& ticket : line.waiting) {
    if (line.offered.size() == line.room || saved_for(key, ticket.job)) break;
    const std::int64_t priority = priority_in(key, line, ticket);
    auto had = before.extract(ticket.job);
    if (had && had.mapped() == priority) {
      line.offered.insert(line.offered.end(), std::move(had));
      continue;
    }
    if (!open) {
      open.emplace();
      for (std::size_t way = 0; way < line.ways.size(); ++way) {
        if (line.ways[way].barred_by == nullptr) open->push_back(key.wants[way]);
      }
    }
    scheduler_.enqueue(ticket.job, priority, *open, ticket.in_array);
    line.offered.emplace(ticket.job, priority);
  }
  for (const auto& [job, priority] : before) scheduler_.withdraw(job);
  offered_ += line.offered.size();
}

void WaitingLines::settle(Time now) {
  // An array leaves its line and joins it again at every task, so an empty line is kept until now.
  std::erase_if(changed_, [&](const auto& entry) {
    if (!entry.first->waiting.empty()) return false;
    lines_.erase(entry.second);
    return true;
  });
  if (lines_.empty()) return;

  const bool has_weights = cluster_.priority.has_weights();
  const Millis rest{1 + (offered_ + lines_.size() + accounts_.size()) / kWeighedPerMilli};
  const bool is_due = std::exchange(has_stale_elders_, false) || (has_weights && !accounts_.is_ranked()) ||
                      now < weighed_at_ ||
                      now >= weighed_at_ + std::min<Millis>(rest, cluster_.priority.period);
  if (is_due) {
    weighed_at_ = now;
    if (has_weights) accounts_.rank(now);
    if (has_usual_weights(cluster_)) find_elders();
  }
  const bool has_released = std::exchange(releases_seen_, accounts_.releases()) != accounts_.releases();
  if (std::exchange(changes_seen_, accounts_.changes()) != accounts_.changes() || is_due) {
    waits_for_time_ = false;
    for (auto& [key, line] : lines_) {
      for (Way& way : line.ways) {
        if (has_released) way.refused.reset();
      }
      if (changed_.contains(&line)) continue;
      if (measure_room(line, now) || (is_due && has_weights)) offer(key, line);
    }
  }
  for (const auto& [address, line] : std::exchange(changed_, {})) {
    measure_room(line->second, now);
    offer(line->first, line->second);
  }
}

bool WaitingLines::lets_start(const JobRecord& job, const Start& start, Time now) {
  const auto place = places_.find(job.id);
  if (place == places_.end()) return true;
  auto& [key, line] = *place->second.line;
  const auto want = std::ranges::find(key.wants, start.partition, &Want::partition);
  Way& way = line.ways.at(want - key.wants.begin());
  if (way.payer->caps.empty()) return true;

  Tres size = totals(start.allocation);
  size.billing = billing_of(size, cluster_.partitions[start.partition].billing,
                            cluster_.settings.billing_rule, job.request);
  Appetite given = appetite_of(size, want->demand.gpu_type, job.request, start.time_limit);
  given.nodes = node_names(start.allocation);
  accounts_.advance(*way.payer, now);
  const auto fits = [&](const Cap& cap) {
    return cap.kind == Cap::Kind::Submitted || cap.room_for(given) > 0;
  };
  if (std::ranges::all_of(way.payer->caps, fits)) return true;
  way.refused = std::move(given);
  changed_.emplace(&line, place->second.line);
  return false;
}

std::optional<Time> WaitingLines::next_alarm() const {
  const bool may_reorder = cluster_.priority.has_weights() && lines_.size() > 1 && offered_ > 1;
  if (places_.empty() || (!waits_for_time_ && !may_reorder)) return std::nullopt;
  return weighed_at_ + cluster_.priority.period;
}

std::optional<std::int64_t> WaitingLines::priority(JobId job) const {
  const auto place = places_.find(job);
  if (place == places_.end()) return std::nullopt;
  return priority_in(place->second.line->first, place->second.line->second, place->second.ticket);
}

void WaitingLines::describe(JobRecord& job) {
  const auto place = places_.find(job.id);
  if (place == places_.end()) return;
  auto& [key, line] = *place->second.line;
  job.priority = priority_in(key, line, place->second.ticket);
  if (cluster_.priority.has_weights()) {
    job.factors.clear();
    for (const Way& way : line.ways) {
      PriorityFactors& factors = job.factors.emplace_back(way.factors);
      factors.age = age_of(place->second.ticket);
      if (is_overdue(job.uid, job.id)) factors.fair_share = 1;
    }
  }
  if (line.offered.contains(job.id)) return;
  const Way& way = line.ways.front();
  if (line.room > 0 || way.barred_by == nullptr) {
    job.reason = Reason::Priority;
    job.explanation = fmt::format("job {} is ahead of it", line.waiting.begin()->job);
    if (const auto elder = saved_for(key, job.id)) {
      job.explanation = fmt::format(
          "its owner's fair share is being saved for job {0}, which has waited long; scontrol update "
          "JobId={0} "
          "Nice=1 ends that",
          *elder);
    }
    return;
  }
  if (!line.breach) line.breach = way.barred_by->breach_by(way.refused ? *way.refused : way.appetite);
  job.reason = Reason::AccountingPolicy;
  job.limit = line.breach->limit;
  job.explanation = line.breach->explanation;
}

std::vector<JobId> WaitingLines::holders_of_limit(JobId job) const {
  std::vector<JobId> holders;
  const auto place = places_.find(job);
  if (place == places_.end() || place->second.line->second.room > 0) return holders;
  const Cap* cap = place->second.line->second.ways.front().barred_by;
  if (cap == nullptr) return holders;
  // They are not why it waits if it would not fit without them either.
  const Way& way = place->second.line->second.ways.front();
  Tally without = *cap->tally;
  without.forget_jobs();
  Cap alone = *cap;
  alone.tally = &without;
  if (alone.room_for(way.appetite) == 0) return holders;
  for (const auto& [id, charge] : cap->tally->running()) {
    if (cap->tres.empty() || contains(charge->amounts, cap->tres, &TresCount::tres)) holders.push_back(id);
  }
  return holders;
}

}  // namespace stoker
