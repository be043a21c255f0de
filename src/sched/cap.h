// One limit on many jobs together, and whether another job fits under it.
#pragma once

#include "sched/policy.h"
#include "sched/tally.h"

namespace stoker {

// What a job would add to a tally.
struct Appetite {
  TresCounts amounts;
  Minutes time_limit{};
  Strings nodes;  // once they are chosen
};

// In the explanation of a job that waits for a budget which will come to cover it.
inline constexpr std::string_view kBudgetRefills = "; that refills as past usage is forgotten";

struct Cap {
  // In the order in which Slurm looks at them. Budget is that of AccountingStorageEnforce=safe.
  enum class Kind { Submitted, Jobs, Wall, Budget, LaxBudget, Held, Booked };

  Kind kind = Kind::Jobs;
  std::string tres;
  std::int64_t most = 0;
  const Tally* tally = nullptr;
  double usage_factor = 1;
  std::string reason;    // Slurm's word
  std::string_view key;  // sacctmgr's
  std::string owner;     // "account physics"

  // How many more such jobs may start, or for Submitted, be queued.
  std::int64_t room_for(const Appetite& job) const;
  Breach breach_by(const Appetite& job) const;

  bool is_budget() const { return kind == Kind::Budget || kind == Kind::LaxBudget; }
  // Whether there can come to be room with no job's end.
  bool eases_with_time() const { return is_budget() || kind == Kind::Wall || kind == Kind::Booked; }
  Budget budget() const;

 private:
  double taken() const;
  double need_of(const Appetite& job) const;
  bool refills_for(const Appetite& job) const;
};

// Gathers the caps of a job from its QOS and associations. Of a limit that a QOS sets, the first QOS has the
// only say; those of associations hold at every level.
class CapList {
 public:
  CapList(bool is_safe, double usage_factor) : is_safe_(is_safe), usage_factor_(usage_factor) {}

  void add_qos(const Qos& qos, const Tally& all, const Tally& of_account, const Tally& of_user);
  void add_association(const Limits& limits, const std::string& owner, const Tally& tally, bool is_users_own);
  std::vector<Cap> finish() &&;

 private:
  struct Source {
    bool is_qos = false;
    std::string owner;
    const Tally* tally = nullptr;
  };

  void add_totals(const Limits& limits, const Source& source);
  void add(const Source& source, Cap::Kind kind, std::string_view key, const std::string& tres,
           std::optional<std::int64_t> most, std::string reason);

  bool is_safe_;
  double usage_factor_;
  std::vector<Cap> caps_;
  std::set<std::pair<std::string_view, std::string>> settled_;
};

}  // namespace stoker
