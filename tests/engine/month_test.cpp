// A month of a lab's queue, through the engine's own Queue. docs/policy.md has the figures that these print.
#include <random>

#include "support/accounts_rig.h"

namespace stoker {
namespace {

constexpr std::chrono::days kMonth{30};
constexpr int kGpus = 8;

double hours(Millis time) { return in_seconds(time) / 3600; }

struct Work {
  uid_t user = 0;
  int gpus = 1;
  Minutes runs{};
  Minutes limit{};
  Time arrived;
};

// The standard's distributions differ among libraries, and its engines do not.
class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}
  double fraction() { return static_cast<double>(engine_()) / 4'294'967'296.0; }

  // Half the jobs take one GPU and a tenth all eight. They run 10 minutes to 8 hours, and ask for up to 3
  // times that.
  Work work(uid_t user, Time now) {
    constexpr std::array kSizes{1, 1, 1, 1, 1, 2, 2, 4, 4, 8};
    const int gpus = kSizes.at(engine_() % kSizes.size());
    const double minutes = 10 * std::pow(48, fraction());
    return {user, gpus, Minutes{std::lround(minutes)}, Minutes{std::lround(minutes * (1 + 2 * fraction()))},
            now};
  }

 private:
  std::mt19937 engine_;
};

class Lab : public AccountsRig {
 public:
  using AccountsRig::AccountsRig;

  void hand_in(const Work& work) {
    waiting.emplace(submit_as(work.user, fmt::format("-G {} -t {}", work.gpus, work.limit.count())), work);
    note_starts();
  }

  // To the next end of a job, the queue's next alarm, or `latest`.
  void step(Time latest) {
    const Time next_end = ends_.empty() ? Time::max() : ends_.begin()->first;
    now = std::min({latest, next_end, queue.next_alarm().value_or(Time::max())});
    if (now == next_end) {
      end(ends_.extract(ends_.begin()).mapped());
    } else {
      pass(0ms);
    }
    note_starts();
  }

  double gpu_use() const { return total_gpu_hours_ / (kGpus * hours(kMonth)); }
  double share_of(uid_t user) const { return gpu_hours_.at(user) / total_gpu_hours_; }

  const Time month_end = kMorning + kMonth;
  std::map<JobId, Work> waiting;
  std::vector<Millis> waits;

 private:
  void note_starts() {
    for (const JobId id : std::exchange(launched, {})) {
      const Work work = waiting.extract(id).mapped();
      ends_.emplace(now + work.runs, id);
      waits.push_back(now - work.arrived);
      const double used = work.gpus * hours(std::clamp<Millis>(month_end - now, 0ms, work.runs));
      gpu_hours_[work.user] += used;
      total_gpu_hours_ += used;
    }
  }

  std::multimap<Time, JobId> ends_;
  std::map<uid_t, double> gpu_hours_;
  double total_gpu_hours_ = 0;
};

class Month : public testing::TestWithParam<unsigned> {};

TEST_P(Month, UsageFollowsTheSharesAndNoJobStarves) {
  Lab lab{gpu_server("PriorityCalcPeriod=60")};
  lab.manage({"add account vision fairshare=5", "add account speech fairshare=3",
              "add account robots fairshare=2", "add user ann account=vision fairshare=3",
              "add user bo account=vision fairshare=2", "add user cy,di account=speech",
              "add user ed account=robots"});
  const std::map<uid_t, double> shares{{kAnn, 0.3}, {kBo, 0.2}, {kCy, 0.15}, {kDi, 0.15}, {kEd, 0.2}};
  Dice dice{GetParam()};
  // For each user: their oldest waiting job, and since when it has been that.
  std::map<uid_t, std::pair<JobId, Time>> heads;
  Millis longest_at_head{0};
  while (lab.now < lab.month_end || !lab.waiting.empty()) {
    for (const auto& [user, share] : shares) {
      const auto is_theirs = [uid = user](const auto& entry) { return entry.second.user == uid; };
      // One with a small share keeps ten times as many jobs waiting as the others.
      while (lab.now < lab.month_end &&
             std::ranges::count_if(lab.waiting, is_theirs) < (user == kCy ? 30 : 3))
        lab.hand_in(dice.work(user, lab.now));
      const auto oldest = std::ranges::find_if(lab.waiting, is_theirs);
      auto& [head, since] = heads[user];
      if (head != 0) longest_at_head = std::max(longest_at_head, lab.now - since);
      const JobId id = oldest == lab.waiting.end() ? 0 : oldest->first;
      if (std::exchange(head, id) != id) since = lab.now;
    }
    lab.step(Time::max());
  }
  double worst = 0;
  for (const auto& [user, share] : shares) worst = std::max(worst, std::abs(lab.share_of(user) / share - 1));
  fmt::print(
      "{} jobs; usage at most {:.1f}% off its share; a user's oldest job waited at most {:.0f} h more; "
      "GPUs {:.0f}% busy\n",
      lab.waits.size(), 100 * worst, hours(longest_at_head), 100 * lab.gpu_use());
  EXPECT_LT(worst, 0.05);
  EXPECT_LT(longest_at_head, 72h);
}

struct Service {
  double gpu_use = 0;
  double mean_wait = 0;
};

// Without backfill, a job is handed in only once all those before it have started.
Service serve(const std::vector<Work>& arrivals, bool backfills) {
  Lab lab{gpu_server("PriorityType=priority/basic")};
  for (const Work& work : arrivals) {
    while (lab.now < work.arrived) lab.step(work.arrived);
    while (!backfills && !lab.waiting.empty()) lab.step(Time::max());
    lab.hand_in(work);
  }
  while (!lab.waiting.empty()) lab.step(Time::max());
  Millis waited{0};
  for (const Millis wait : lab.waits) waited += wait;
  return {lab.gpu_use(), hours(waited) / static_cast<double>(lab.waits.size())};
}

TEST_P(Month, BackfillGainsOverFirstComeFirstServed) {
  Dice dice{GetParam()};
  std::vector<Work> arrivals;
  // At random times, with work for about three quarters of the GPUs' hours.
  for (Time now = kMorning; now < kMorning + kMonth;
       now += Seconds{std::lround(-3000 * std::log(1 - dice.fraction()))})
    arrivals.push_back(dice.work(kAnn, now));
  const Service strict = serve(arrivals, false);
  const Service backfill = serve(arrivals, true);
  fmt::print(
      "{} jobs; in strict order GPUs {:.0f}% busy and a mean wait of {:.1f} h; with backfill {:.0f}% and "
      "{:.1f} h\n",
      arrivals.size(), 100 * strict.gpu_use, strict.mean_wait, 100 * backfill.gpu_use, backfill.mean_wait);
  EXPECT_GT(backfill.gpu_use, strict.gpu_use);
  EXPECT_LT(backfill.mean_wait, strict.mean_wait / 2);
}

INSTANTIATE_TEST_SUITE_P(Seed, Month, testing::Values(1, 2, 3));

}  // namespace
}  // namespace stoker
