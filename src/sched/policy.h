// What a site's accounting allows one job. Limits on many jobs together are held against this job alone;
// sched/cap.h holds them against all.
#pragma once

#include "base/result.h"
#include "model/job_request.h"
#include "slurm/amounts.h"

namespace stoker {

struct Breach {
  std::string limit;  // Slurm's word, such as QOSMaxGRESPerJob
  std::string explanation;
};

// What Slurm says when it refuses a job for that.
Error refusal_for(const Breach& breach);

// In Slurm's reasons: Cpu, GRES.
std::string_view tres_word(std::string_view tres);
// `kind` is QOS or Assoc; `before` and `after` stand around the resource, as in Max, PerJob.
std::string limit_reason(std::string_view kind, std::string_view before, std::string_view tres,
                         std::string_view after);

// Refers to the cluster and the request, which must outlive it.
class Policy {
 public:
  // Fails on an account or a QOS that the site would not let the user name.
  static Result<Policy> find(const Accounting& accounting, const Partition& partition,
                             const JobRequest& request);

  // With the user's defaults filled in. Empty where there are none.
  const std::string& account() const { return account_; }
  const std::string& qos() const { return qos_; }

  bool has_limits() const { return !authorities_.empty(); }
  // Of the job's own QOS.
  bool has_flag(std::string_view flag) const;
  // DenyOnLimit: a job over a limit is refused, rather than queued for ever.
  bool denies() const { return denies_; }

  std::optional<Minutes> max_wall() const;
  int max_nodes() const;

  // Slurm refuses these whatever the flags.
  std::optional<Breach> check_submission() const;
  std::optional<Breach> check_wall(Minutes time_limit) const;
  std::optional<Breach> check_size(const Tres& size, Minutes time_limit) const;
  // What needs no choice of nodes: their number, the time, and MaxJobs=0 and its like.
  std::optional<Breach> check_outline(int nodes, Minutes time_limit) const;

 private:
  struct Authority {
    const Limits* limits = nullptr;
    std::string_view kind;  // as Slurm's reasons begin: QOS or Assoc
    std::string name;       // for people
  };
  struct TresRule;
  struct JobRule;

  explicit Policy(const JobRequest& request) : request_(&request) {}

  // The first that sets the limit, or null.
  template <class T>
  const Authority* setter_of(std::optional<T> Limits::*limit) const;
  std::optional<Breach> check(const TresRule& rule, const Tres& size, Minutes time_limit) const;
  std::optional<Breach> check(std::span<const JobRule> rules, std::int64_t jobs) const;

  const JobRequest* request_;
  std::string account_;
  std::string qos_;
  const Qos* own_qos_ = nullptr;
  std::vector<Authority> authorities_;  // where several set one limit, the first holds, even if it is looser
  bool denies_ = false;
};

}  // namespace stoker
