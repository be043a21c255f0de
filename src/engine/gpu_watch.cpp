#include "engine/gpu_watch.h"

#include "keeper/countdown.h"
#include "keeper/spawner.h"

namespace stoker {
namespace {

// After this the queue goes on without the GPUs that have not answered.
constexpr Seconds kRoundPatience{1};
// After this the lookout is replaced. It doubles each time, since one that is stuck in a driver never dies.
constexpr Seconds kLookoutPatience{30};
constexpr int kMostDoublings = 7;
constexpr Seconds kOldView{10};
constexpr Millis kShortestPoll{50};
constexpr Seconds kLongestPoll{2};
constexpr Seconds kLongestPollOfBroken{30};
// For another engine to wake up and take a lock that it has waited for.
constexpr Millis kRivalsTurn{250};
// So that a holder who only hangs up cannot keep the engine spinning.
constexpr Millis kShortestContest{5};

bool is_same_gpu(const Gpu& a, const Gpu& b) {
  return std::tie(a.uuid, a.file, a.visible_index, a.type) ==
         std::tie(b.uuid, b.file, b.visible_index, b.type);
}

}  // namespace

GpuWatch::GpuWatch(Reactor& reactor, Queue& queue) : reactor_(reactor), queue_(queue) {
  queue.clear_gpus = [this](Allocation& allocation) { return clear(allocation); };
  follow_cluster();
}

GpuWatch::Watched* GpuWatch::find(int position) {
  const auto found = std::ranges::find(watched_, position, &Watched::position);
  return found == watched_.end() ? nullptr : &*found;
}

// It changes with `scontrol reconfigure`.
void GpuWatch::follow_cluster() {
  const Cluster& cluster = queue_.stage(0)->cluster();
  node_ = scheduler().bookings().real_node();
  const std::span<const Gpu> gpus = node_ ? cluster.nodes[*node_].gpus : std::span<const Gpu>{};
  if (std::ranges::equal(gpus, gpus_, is_same_gpu) && harmless_programs_ == cluster.upkeep.harmless_programs)
    return;
  gpus_.assign(gpus.begin(), gpus.end());
  harmless_programs_ = cluster.upkeep.harmless_programs;
  dismiss_lookout();
  has_news_ |= std::exchange(round_, std::nullopt).has_value();
  std::list<Watched> before = std::exchange(watched_, {});
  for (int position = 0; position < std::ssize(gpus_); ++position) {
    if (gpus_[position].is_virtual) continue;
    Watched& one = watched_.emplace_back();
    one.gpu = gpus_[position];
    one.position = position;
    one.lock_name = gpu_lock_name(one.gpu, roots_);
    const auto same = std::ranges::find(before, one.lock_name, &Watched::lock_name);
    if (same != before.end()) one.lock = std::move(same->lock);
  }
}

void GpuWatch::follow_loads() {
  const NodeStatus status = scheduler().bookings().status(*node_);
  for (Watched& one : watched_) {
    const int load = contains(status.gpus, one.position) ? kWhole
                     : status.shards.empty()             ? 0
                                                         : status.shards[one.position];
    if (std::exchange(one.load, load) == 0 || load != 0 || !one.lock) continue;
    // Else an engine with a long queue would never let go.
    if (auto rival = rival_for_gpu(*one.lock)) {
      one.lock.reset();
      contest(one, {Fd{}, rival->pid, rival->uid});
    }
  }
}

void GpuWatch::take_stock() {
  follow_cluster();
  if (!node_) return;
  if (watched_.empty()) return publish();
  follow_loads();
  const auto now = Steady::now();
  const bool is_complete = std::ranges::none_of(
      watched_, [](const Watched& one) { return one.asked_at_load && !one.answer && !one.is_silent; });
  const bool ends = round_ && (is_complete || now >= round_->began + kRoundPatience);
  for (Watched& one : watched_) {
    if (one.contest && has_come(one.contest->ends)) {
      one.contest.reset();
      one.outsiders.clear();
    }
    if (one.answer && (ends || !round_)) take_in(one, ends && !one.is_silent);
    if (ends && one.asked_at_load) one.is_silent = true;
  }
  if (ends) {
    starts_slowly_ |= !is_complete;
    last_round_took_ = now - round_->began;
    last_round_ = now;
    round_.reset();
    has_news_ = true;
  }
  publish();
}

void GpuWatch::take_in(Watched& one, bool is_fresh) {
  const GpuSight sight = *std::exchange(one.answer, std::nullopt);
  const int load = *std::exchange(one.asked_at_load, std::nullopt);
  one.is_silent = false;
  if (sight.is_known) one.fault = sight.fault ? sight.fault->str() : "";
  one.has_moved = sight.has_moved;
  // What it saw may have been a job's that has ended since.
  if (load != one.load) return;
  one.is_fresh = is_fresh;
  one.outsiders.clear();
  for (const GpuSight::Process& process : std::span{sight.processes}.first(sight.count)) {
    if (load == 0 || !process.may_be_a_jobs)
      one.outsiders.push_back({process.pid, process.program.str(), process.uid, "", process.memory_bytes});
  }
  // A job may have its work done elsewhere, such as by Docker. The next look judges what is left of that.
  if (load == kWhole) one.outsiders.clear();
}

void GpuWatch::publish() {
  using Cause = WithheldGpu::Cause;
  std::vector<WithheldGpu> all;
  for (const Watched& one : watched_) {
    if (one.fault.empty() && !one.contest && one.outsiders.empty() && !one.is_silent) continue;
    const Cause cause = !one.fault.empty()       ? Cause::Lost
                        : one.contest            ? Cause::OtherEngine
                        : !one.outsiders.empty() ? Cause::Outsiders
                                                 : Cause::Silent;
    WithheldGpu& gpu =
        all.emplace_back(WithheldGpu{one.position, one.gpu.type, cause, one.fault, one.outsiders});
    if (cause != Cause::OtherEngine) continue;
    const Peer& holder = one.contest->holder;
    const bool is_known = holder.socket || holder.pid != 0;
    gpu.users.insert(gpu.users.begin(),
                     {holder.pid, "stoker", is_known ? std::optional{holder.uid} : std::nullopt});
  }
  // The configuration may have put a virtual GPU in the place of one that was not found.
  auto stand_in = gpus_.begin();
  for (const std::string& fault : queue_.stage(0)->cluster().nodes[*node_].lost_gpus) {
    WithheldGpu& gpu = all.emplace_back(WithheldGpu{-1, "", Cause::Lost, fault});
    stand_in = std::ranges::find(stand_in, gpus_.end(), true, &Gpu::is_virtual);
    if (stand_in == gpus_.end()) continue;
    gpu.position = static_cast<int>(stand_in - gpus_.begin());
    gpu.type = stand_in++->type;
  }
  const std::vector<WithheldGpu>& before = scheduler().bookings().withheld(*node_);
  for (WithheldGpu& gpu : all) {
    const auto same = std::ranges::find(before, gpu.position, &WithheldGpu::position);
    gpu.since = same != before.end() && same->cause == gpu.cause ? same->since : wall_clock();
  }
  scheduler().withhold(*node_, std::move(all));
}

GpuClearance GpuWatch::clear(Allocation& allocation) {
  const auto share = std::ranges::find(allocation, false, &NodeShare::is_virtual);
  if (share == allocation.end() ||
      !contains(share->gpus, false, [](const HeldGpu& held) { return held.gpu.is_virtual; }))
    return GpuClearance::Granted;
  follow_cluster();
  bool is_fresh = true;
  for (HeldGpu& held : share->gpus) {
    Watched* one = find(held.position);
    if (one == nullptr) continue;
    // Before the look, so that an engine that has waited gets its turn however slow its driver is.
    if (!lock(*one)) {
      publish();
      return GpuClearance::Others;
    }
    is_fresh &= one->is_fresh;
    held.gpu.is_named_by_uuid |= one->has_moved && !held.gpu.uuid.empty();
  }
  if (is_fresh) return GpuClearance::Granted;
  begin_round().is_for_start = true;
  return GpuClearance::NotYet;
}

bool GpuWatch::lock(Watched& one) {
  for (int attempt = 0; !one.lock && !one.contest; ++attempt) {
    one.lock = take_gpu_lock(one.lock_name);
    if (one.lock) break;
    // It may have been let go between the two calls.
    if (auto holder = call_gpu_holder(one.lock_name); holder || attempt > 0)
      contest(one, holder ? *std::move(holder) : Peer{});
  }
  return one.lock.has_value();
}

void GpuWatch::contest(Watched& one, Peer holder) {
  Contest& contest = one.contest.emplace(std::move(holder));
  if (!contest.holder.socket) {
    contest.ends = Steady::now() + kRivalsTurn;
    return;
  }
  contest.on_release.emplace(reactor_, contest.holder.socket.get(),
                             [&contest, soonest = Steady::now() + kShortestContest] {
                               contest.ends = soonest;
                               contest.on_release.reset();
                             });
}

std::vector<Fd> GpuWatch::locks_of(const Allocation& allocation) {
  std::vector<Fd> locks;
  for (const NodeShare& share : allocation) {
    for (const HeldGpu& held : share.gpus) {
      if (held.gpu.is_virtual) continue;
      const auto one = std::ranges::find(watched_, gpu_lock_name(held.gpu, roots_), &Watched::lock_name);
      if (one == watched_.end() || !lock(*one)) continue;
      if (auto copy = duplicate(one->lock->get())) locks.push_back(*std::move(copy));
    }
  }
  return locks;
}

void GpuWatch::adopt(Fd lock) {
  const auto one = std::ranges::find(watched_, name_of_gpu_lock(lock), &Watched::lock_name);
  if (one == watched_.end() || one->lock) return;
  set_nonblocking(lock.get());
  one->lock = std::move(lock);
  one->contest.reset();
}

void GpuWatch::refresh(bool insists) {
  follow_cluster();
  if (watched_.empty() || (!insists && Steady::now() < last_round_ + kOldView)) return;
  begin_round().is_for_query |= insists;
}

GpuWatch::Round& GpuWatch::begin_round() {
  if (round_) return *round_;
  follow_loads();
  // A session with the driver does not find a GPU again that it has lost.
  const bool has_lost_one =
      std::ranges::any_of(watched_, [](const Watched& one) { return !one.fault.empty(); });
  if (has_lost_one && !is_owed_answers() && Steady::now() >= renewed_ + kLongestPoll) dismiss_lookout();
  if (!lookout_) {
    GpuViewer viewer{roots_, harmless_programs_, kKeeperName};
    if (auto started = Lookout::start(gpus_, viewer)) {
      lookout_ = *std::move(started);
      on_answer_.emplace(reactor_, lookout_->fd(), [this] { hear_lookout(); });
    }
    renewed_ = Steady::now();
  }
  if (!is_owed_answers()) owed_since_ = Steady::now();
  for (Watched& one : watched_) {
    if (one.load == 0 && !one.lock && !one.contest) {
      if (auto holder = call_gpu_holder(one.lock_name)) contest(one, *std::move(holder));
    }
    if (one.asked_at_load) continue;
    one.asked_at_load = one.load;
    if (lookout_) {
      lookout_->ask(one.position);
    } else {
      one.answer.emplace();
    }
  }
  return round_.emplace(Round{Steady::now()});
}

void GpuWatch::hear_lookout() {
  for (const GpuSight& sight : lookout_->receive()) {
    if (Watched* one = find(sight.position); one != nullptr && one->asked_at_load) one->answer = sight;
  }
  if (!is_owed_answers()) hung_lookouts_ = 0;
  if (!lookout_->has_died()) return;
  // A library that crashes says nothing of the GPUs, which is no reason to withhold them.
  for (Watched& one : watched_) {
    if (one.asked_at_load && !one.answer) one.answer.emplace();
  }
  dismiss_lookout();
}

void GpuWatch::dismiss_lookout() {
  on_answer_.reset();
  lookout_.reset();
  for (Watched& one : watched_) {
    if (!one.answer) one.asked_at_load.reset();
  }
}

bool GpuWatch::is_owed_answers() const {
  return std::ranges::any_of(watched_, [](const Watched& one) { return one.asked_at_load && !one.answer; });
}

Steady::time_point GpuWatch::lookout_due() const {
  return owed_since_ + kLookoutPatience * (1 << hung_lookouts_);
}

// Often at first, since a process that has just ended lingers in the driver's list.
Steady::time_point GpuWatch::next_poll() const {
  const bool are_broken =
      std::ranges::all_of(scheduler().bookings().withheld(*node_), &WithheldGpu::is_broken);
  const Steady::duration gap = std::clamp<Steady::duration>(
      (last_round_ - *awaited_since_) / 10, kShortestPoll, are_broken ? kLongestPollOfBroken : kLongestPoll);
  return last_round_ + std::max(gap, 4 * last_round_took_);
}

void GpuWatch::rest() {
  if (watched_.empty()) return;
  follow_loads();
  const auto now = Steady::now();
  if (!round_ && is_owed_answers() && now >= lookout_due()) {
    hung_lookouts_ = std::min(hung_lookouts_ + 1, kMostDoublings);
    dismiss_lookout();
  }
  const std::vector<WithheldGpu>& withheld = scheduler().bookings().withheld(*node_);
  if (withheld.empty() || !scheduler().awaits_withheld()) {
    awaited_since_.reset();
  } else if (!awaited_since_) {
    awaited_since_ = now;
    // What withholds them may be long gone.
    if (now >= last_round_ + kShortestPoll) begin_round().is_for_start = true;
  } else if (now >= next_poll()) {
    begin_round();
  }

  for (Watched& one : watched_) {
    one.is_fresh = false;
    if (one.load == 0 && !round_) one.lock.reset();
    if (one.contest && awaited_since_ && !std::exchange(one.contest->has_asked, true))
      ask_for_gpu(one.contest->holder);
  }
  // An open session stands in the way of a reset, and of a change to MIG.
  const bool may_need_it = (awaited_since_ && !std::ranges::all_of(withheld, &WithheldGpu::is_broken)) ||
                           (starts_slowly_ && !awaited_since_ && queue_.jobs().waiting_count() > 0) ||
                           std::ranges::any_of(watched_, [](const Watched& one) { return one.load != 0; });
  if (!round_ && !is_owed_answers() && !may_need_it) dismiss_lookout();
}

std::optional<Steady::time_point> GpuWatch::due() const {
  if (round_) return is_owed_answers() ? round_->began + kRoundPatience : round_->began;
  std::vector<Steady::time_point> times;
  if (is_owed_answers()) times.push_back(lookout_due());
  if (awaited_since_) times.push_back(next_poll());
  for (const Watched& one : watched_) {
    if (awaited_since_ && one.contest && one.contest->ends) times.push_back(*one.contest->ends);
  }
  return times.empty() ? std::nullopt : std::optional{std::ranges::min(times)};
}

}  // namespace stoker
