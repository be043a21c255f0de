// Reservations: who may change them, who may use them, and what happens when their time is up.
#include "engine/queue.h"
#include "slurm/quantities.h"
#include "wire/codec.h"

namespace stoker {
namespace {

constexpr std::size_t kMostReservations = 1000;
constexpr std::size_t kLongestReservationName = 255;
constexpr std::chrono::years kFurthestReservation{100};
// A start of "now" has taken a moment to get here.
constexpr Minutes kStartLeeway{10};

Failure no_such_reservation(const std::string& name) {
  return fail("Requested reservation is invalid")
      .advise("There is no reservation \"{}\"; sinfo -T lists them.", name);
}

Failure bad_reservation_time() { return fail("Invalid time specified"); }

Result<> check_span(const Reservation& asked, const Reservation* old, Time now) {
  if (old != nullptr && old->start <= now && asked.start != old->start)
    return fail("Reservation already started").advise("Only its end can be moved now.");
  if ((old == nullptr || asked.start != old->start) && asked.start < now - kStartLeeway)
    return bad_reservation_time().advise("It would begin in the past. Give StartTime=now, or a later one.");
  if (asked.end <= asked.start || asked.end > now + kFurthestReservation ||
      (old == nullptr && asked.end <= now))
    return bad_reservation_time().advise("It must end after it begins, and within the next {} years.",
                                         kFurthestReservation.count());
  if (asked.has(kDaily) && asked.has(kWeekly))
    return bad_reservation_time().advise("It can be DAILY or WEEKLY, but not both.");
  if ((asked.has(kDaily) && asked.end - asked.start > 24h) ||
      (asked.has(kWeekly) && asked.end - asked.start > 7 * 24h))
    return bad_reservation_time().advise("It would still last when it comes round again. Shorten it.");
  return {};
}

Result<> check_form(const Reservation& asked, const Cluster& cluster) {
  const std::string& name = asked.name;
  if (name.size() > kLongestReservationName || printable(name) != name ||
      name.find_first_of(", ") != name.npos) {
    return fail("Requested reservation is invalid")
        .advise("A name is one word without commas, of at most {} bytes.", kLongestReservationName);
  }
  if (asked.cores < 0 || asked.node_count < 0 || asked.gpus.count < 0 ||
      asked.uids.size() != asked.users.size() || (asked.users.empty() && asked.accounts.empty()))
    return fail("Requested reservation is invalid").advise("Its amounts or its users make no sense.");
  if (!asked.partition.empty() && !contains(cluster.partitions, asked.partition, &Partition::name))
    return fail("Invalid partition name specified")
        .advise("There is no partition \"{}\"; sinfo lists them.", asked.partition);
  return {};
}

bool asks_the_same(const Reservation& a, const Reservation& b) {
  const auto request = [](const Reservation& x) {
    return std::tie(x.start, x.flags, x.nodes, x.partition, x.node_count, x.cores, x.gpus);
  };
  return request(a) == request(b);
}

std::string unused_name(const Reservation& asked, const Cluster& cluster) {
  const std::string& owner = asked.accounts.empty() ? asked.users.front() : asked.accounts.front();
  for (int number = 1;; ++number) {
    std::string name = fmt::format("{}_{}", printable(owner), number);
    if (find_reservation(cluster, name) == nullptr) return name;
  }
}

}  // namespace

std::vector<gid_t> groups_of(gid_t primary, const Belongings& belongings) {
  const auto& blob = belongings[kInheritance];
  std::vector<gid_t> groups =
      blob ? decode<Inheritance>(blob->bytes).value_or(Inheritance{}).groups : std::vector<gid_t>{};
  groups.push_back(primary);
  return groups;
}

Result<> check_reservation(const Cluster& cluster, const JobRecord& job) {
  const Reservation* reservation = find_reservation(cluster, job.request.reservation);
  return reservation != nullptr ? check_guest(*reservation, job.uid, job.request.account) : Result<>{};
}

Result<std::string> Queue::set_reservation(SetReservation request, Time now) {
  Stage& own = *stages_.at(0);
  const Cluster& cluster = own.cluster();
  Reservation& asked = request.reservation;
  const Reservation* old = find_reservation(cluster, asked.name);
  if (request.is_new && old != nullptr)
    return fail("Duplicate reservation name")
        .advise("Choose another, or change that one with scontrol update.");
  if (!request.is_new && old == nullptr) return no_such_reservation(asked.name);
  if (request.is_new && cluster.reservations.size() >= kMostReservations)
    return fail("Requested reservation is invalid")
        .advise("There may be at most {}. Delete one.", kMostReservations);
  TRY(check_form(asked, cluster));
  TRY(check_span(asked, old, now));
  if (asked.name.empty()) asked.name = unused_name(asked, cluster);
  const auto usual = std::ranges::find(cluster.partitions, true, &Partition::is_default);
  if (!asked.has(kNamedNodes) && asked.partition.empty() && usual != cluster.partitions.end())
    asked.partition = usual->name;

  if (old != nullptr && asks_the_same(asked, *old) && asked.end <= old->end) {
    asked.shares = old->shares;
  } else {
    // What is in the way of one that has begun was there already, so only its added time counts.
    const Time from = old != nullptr && asks_the_same(asked, *old) ? old->end : std::max(asked.start, now);
    asked.shares = TRY(allot(asked, cluster, own.inventory(),
                             [&](int node) { return own.scheduler().in_use_at(node, from, asked.name); }));
  }
  std::vector<Reservation> all = cluster.reservations;
  (old != nullptr ? all[old - cluster.reservations.data()] : all.emplace_back()) = asked;
  replace_reservations(std::move(all), now);
  return asked.name;
}

Result<> Queue::delete_reservation(const std::string& name, Time now) {
  std::vector<Reservation> all = stages_.at(0)->cluster().reservations;
  if (std::erase_if(all, [&](const Reservation& one) { return one.name == name; }) == 0)
    return no_such_reservation(name);
  for (const auto& [id, job] : table_.awake()) {
    if (job.record.rehearsal != 0 || is_finished(job.record.state) || job.record.request.reservation != name)
      continue;
    return fail("Requested reservation is in use")
        .advise("Job {} names it. `scancel --reservation={}` cancels all that do.", id, shell_quote(name));
  }
  replace_reservations(std::move(all), now);
  return {};
}

void Queue::replace_reservations(std::vector<Reservation> reservations, Time now) {
  stages_.at(0)->set_reservations(std::move(reservations));
  effects_.reservations_changed = true;
  for (const auto& [id, job] : table_.awake()) {
    if (job.record.rehearsal != 0 || job.record.request.reservation.empty()) continue;
    if (holds_resources(job.record.state)) book(job, now);
    to_review_.insert(id);
  }
}

std::optional<Time> Queue::next_turn_of_reservations(Time now) const {
  std::optional<Time> next;
  for (const Reservation& one : stages_.at(0)->cluster().reservations)
    next = std::min(next.value_or(Time::max()), one.start > now ? one.start : one.end);
  return next;
}

void Queue::hold_for_lost_reservation(Job& job) {
  job.record.reason = Reason::ReservationDeleted;
  job.record.request.hold = true;
  job.record.request.reservation.clear();
  touch(job);
}

void Queue::end_reservations(Time now) {
  const std::vector<Reservation>& present = stages_.at(0)->cluster().reservations;
  if (std::ranges::none_of(present, [&](const Reservation& one) { return one.end <= now; })) return;
  std::vector<Reservation> kept;
  std::map<std::string, bool> comes_again;  // of those whose time is up
  for (const Reservation& one : present) {
    std::optional turn = one;
    while (turn && turn->end <= now) turn = next_turn(*std::move(turn));
    if (one.end <= now) comes_again[one.name] = turn.has_value();
    if (turn) kept.push_back(*std::move(turn));
  }
  for (const auto& [id, entry] : table_.awake()) {
    const auto over = comes_again.find(entry.record.request.reservation);
    if (over == comes_again.end() || entry.record.rehearsal != 0) continue;
    Job& job = *table_.find(id);
    JobRecord& record = job.record;
    if (record.state == JobState::Running || record.state == JobState::Suspended) {
      record.reason = Reason::TimeLimit;
      record.explanation = fmt::format("reservation {} came to its end", over->first);
      wind_up(job, now);
    } else if (record.state == JobState::Pending && !over->second) {
      hold_for_lost_reservation(job);
      to_review_.insert(id);
    }
  }
  replace_reservations(std::move(kept), now);
}

}  // namespace stoker
