// What the jobs of one association or QOS hold now, and have used.
//
// Usage is an integral with a closed form, so it is exact at any moment and needs no timer.
#pragma once

#include <map>
#include <set>

#include "model/accounts.h"

namespace stoker {

// Beside Slurm's resources: the one of which every job has 1, and the one that fair share goes by.
inline constexpr std::string_view kWallTres = "wall";
inline constexpr std::string_view kShareTres = "share";

// A running job, as the tallies that it is charged to see it.
struct Charge {
  JobId job = 0;
  TresCounts amounts;
  Strings nodes;
  double factor = 1;  // UsageFactor
  bool is_suspended = false;
  Time counted_at;
  Millis time_left{0};  // then

  double seconds_left(Time now) const;
};

struct Decay {
  Minutes half_life{0};  // 0: none
  Time period_start;     // what was used before it is forgotten
};

class Tally {
 public:
  // Call it before anything else at that time.
  void advance(Time now, const Decay& decay);

  // The charge must stay where it is until it is removed.
  void add(const Charge& charge);
  // `ended` may be well in the past: the job may have ended while no engine ran.
  void remove(const Charge& charge, Time ended);
  // Keeps only the usage.
  void forget_jobs();

  const std::map<JobId, const Charge*>& running() const { return running_; }
  // A node that several jobs are on counts once.
  std::int64_t held(std::string_view tres) const;
  bool holds_node(const std::string& name) const { return nodes_.contains(name); }
  double used_seconds(std::string_view tres) const;
  // Whether usage comes to be forgotten, by decay or at the end of a period.
  bool forgets() const { return decay_.half_life > 0min || decay_.period_start != Time{}; }
  // What the running jobs will add if they run to their limits.
  double booked_seconds(std::string_view tres) const;

  Spending spending(std::string key) const;
  void restore(const Spending& spending);

  std::int64_t submitted = 0;  // tasks that wait or run
  bool decays = true;

 private:
  struct Figures {
    std::int64_t held = 0;
    double rate = 0;
    double used = 0;
  };

  double weighted_seconds(Millis span) const;

  std::map<std::string, Figures, std::less<>> figures_;
  std::map<JobId, const Charge*> running_;
  std::map<std::string, int> nodes_;
  Time as_of_;
  Decay decay_;
};

// When the period that `now` is in began, in the local time zone. A week begins on Sunday, as in Slurm.
Time start_of_period(ResetPeriod period, Time now);

}  // namespace stoker
