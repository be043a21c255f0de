#include "sched/policy.h"

#include <set>

#include "base/arithmetic.h"
#include "slurm/account_words.h"
#include "slurm/limit_keys.h"
#include "slurm/quantities.h"

namespace stoker {

struct Policy::TresRule {
  TresCounts Limits::*counts;
  std::string_view key;
  std::string_view before;  // in Slurm's reason, around the resource
  std::string_view after;
};

struct Policy::JobRule {
  std::optional<int> Limits::*count;
  std::string_view qos_reason;
  std::string_view association_reason;
  std::string_view what;
};

namespace {

bool is_flagged(const Qos* qos, std::string_view flag) {
  return qos != nullptr && std::ranges::any_of(qos->flags, [&](const std::string& set) {
           return equal_ignoring_case(set, flag);
         });
}

// One for the partition comes before one for any.
const Association* find_association(const Accounting& accounting, const std::string& account,
                                    const Partition& partition) {
  const Association* general = nullptr;
  for (const Association& association : accounting.associations) {
    if (association.account != account) continue;
    if (equal_ignoring_case(association.partition, partition.name)) return &association;
    if (association.partition.empty()) general = &association;
  }
  return general;
}

Failure invalid_account(const Accounting& accounting, const std::string& account,
                        const Partition& partition) {
  if (accounting.associations.empty()) {
    return fail("Invalid account or account/partition combination specified")
        .advise("You are in no account. An administrator can run `sacctmgr add user NAME account=ACCOUNT`.");
  }
  Strings usable;
  for (const Association& association : accounting.associations) {
    if (find_association(accounting, association.account, partition) == &association)
      usable.push_back(association.account);
  }
  return fail("Invalid account or account/partition combination specified")
      .advise("{} {}",
              account.empty()
                  ? "You have no default account."
                  : fmt::format("You cannot charge \"{}\" in partition {}.", account, partition.name),
              usable.empty() ? "None of your accounts may use that partition."
                             : fmt::format("Give --account={}.", join(usable, " or ")));
}

std::string default_qos(const Association& association) {
  if (!association.default_qos.empty()) return association.default_qos;
  return association.qos.size() == 1 ? association.qos.front() : "normal";
}

Result<> check_qos(const Accounting& accounting, const Association* association, const std::string& name) {
  Strings usable = association != nullptr ? association->qos : Strings{};
  if (usable.empty()) {
    for (const Qos& qos : accounting.qos) usable.push_back(qos.name);
  }
  if (name.empty() || usable.empty() || contains(usable, name)) return {};
  return fail("Invalid qos specification")
      .advise("{} no QOS \"{}\". Give --qos={}.",
              association != nullptr ? fmt::format("Account {} has", association->account) : "There is", name,
              join(usable, " or "));
}

std::string format_amount(std::string_view tres, std::int64_t count) {
  return fmt::format("{}={}", tres, tres == "mem" ? format_memory(count) : std::to_string(count));
}

}  // namespace

std::string_view tres_word(std::string_view tres) {
  return tres == "cpu"                  ? "Cpu"
         : tres == "node"               ? "Node"
         : tres == "mem"                ? "Memory"
         : tres == "billing"            ? "Billing"
         : tres.starts_with("license/") ? "License"
                                        : "GRES";
}

// Slurm's reasons follow a pattern, but for some beginnings and endings.
std::string limit_reason(std::string_view kind, std::string_view before, std::string_view tres,
                         std::string_view after) {
  if (tres == "cpu" && before == "Min") return fmt::format("{}MinCpuNotSatisfied", kind);
  if (tres == "mem" && before == "Grp") return fmt::format("{}GrpMemLimit", kind);
  if (after == "PerAccount") return fmt::format("Max{}PerAccount", tres_word(tres));
  const bool is_oldest = tres == "cpu" || tres == "node";
  return fmt::format("{}{}{}{}{}", kind, before, tres_word(tres), after,
                     is_oldest && before != "Min" ? "Limit" : "");
}

Error refusal_for(const Breach& breach) {
  return {"Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)",
          fmt::format("{}: {}", breach.limit, breach.explanation)};
}

Result<Policy> Policy::find(const Accounting& accounting, const Partition& partition,
                            const JobRequest& request) {
  Policy policy{request};
  policy.account_ = request.account.empty() ? accounting.default_account : lower(request.account);
  const Association* association = find_association(accounting, policy.account_, partition);
  if (association == nullptr && accounting.enforces_associations &&
      (accounting.is_complete || !accounting.associations.empty()))
    return invalid_account(accounting, policy.account_, partition);
  if (association == nullptr && accounting.otherwise) association = &*accounting.otherwise;

  policy.qos_ =
      request.qos.empty() && association != nullptr ? default_qos(*association) : lower(request.qos);
  if (accounting.enforces_qos) TRY(check_qos(accounting, association, policy.qos_));
  policy.own_qos_ = find_named(accounting.qos, policy.qos_.empty() ? "normal" : policy.qos_);
  if (!accounting.enforces_limits) return policy;

  const Qos* first = find_named(accounting.qos, partition.qos);
  const Qos* second = policy.own_qos_;
  if (policy.has_flag("OverPartQOS")) std::swap(first, second);
  for (const Qos* qos : {first, second}) {
    if (qos == nullptr) continue;
    const std::string owner = qos == policy.own_qos_ ? "" : " of partition " + partition.name;
    policy.authorities_.push_back({&qos->limits, "QOS", fmt::format("QOS {}{}", qos->name, owner)});
    policy.denies_ |= is_flagged(qos, "DenyOnLimit");
  }
  if (association != nullptr)
    policy.authorities_.push_back({&association->limits, "Assoc", "account " + association->account});
  return policy;
}

bool Policy::has_flag(std::string_view flag) const { return is_flagged(own_qos_, flag); }

template <class T>
const Policy::Authority* Policy::setter_of(std::optional<T> Limits::*limit) const {
  const auto found = std::ranges::find_if(
      authorities_, [&](const Authority& authority) { return (authority.limits->*limit).has_value(); });
  return found == authorities_.end() ? nullptr : &*found;
}

std::optional<Minutes> Policy::max_wall() const {
  const Authority* authority = setter_of(&Limits::max_wall);
  return authority != nullptr ? authority->limits->max_wall : std::nullopt;
}

int Policy::max_nodes() const {
  for (const Authority& authority : authorities_) {
    std::int64_t most = kNoLimit;
    for (const auto counts : {&Limits::per_job, &Limits::per_user, &Limits::in_all}) {
      for (const TresCount& limit : authority.limits->*counts) {
        if (limit.tres == "node") most = std::min(most, limit.count);
      }
    }
    if (most < kNoLimit) return static_cast<int>(most);
  }
  return kNoLimit;
}

std::optional<Breach> Policy::check(const TresRule& rule, const Tres& size, Minutes time_limit) const {
  const bool is_least = rule.counts == &Limits::min_per_job;
  std::set<std::string_view> settled;
  for (const Authority& authority : authorities_) {
    for (const auto& [tres, limit] : authority.limits->*rule.counts) {
      if (!settled.insert(tres).second) continue;
      std::int64_t amount = find_tres(amounts_of(size, *request_), tres).value_or(0);
      if (rule.counts == &Limits::per_node) amount /= std::max(size.nodes, 1);
      if (rule.counts == &Limits::minutes_per_job) amount = times(amount, time_limit.count());
      if (is_least ? amount >= limit : amount <= limit) continue;
      return Breach{
          limit_reason(authority.kind, rule.before, tres, rule.after),
          fmt::format("It comes to {}, and {} {} {} ({}).", format_amount(tres, amount), authority.name,
                      is_least ? "needs at least" : "allows at most", format_amount(tres, limit), rule.key)};
    }
  }
  return std::nullopt;
}

std::optional<Breach> Policy::check_wall(Minutes time_limit) const {
  if (const auto most = max_wall(); most && time_limit > *most) {
    const Authority& authority = *setter_of(&Limits::max_wall);
    return Breach{fmt::format("{}MaxWallDurationPerJobLimit", authority.kind),
                  fmt::format("Its time limit is {}, and {} allows at most --time={}.",
                              format_limit(time_limit), authority.name, format_limit(*most))};
  }
  return std::nullopt;
}

std::optional<Breach> Policy::check_size(const Tres& size, Minutes time_limit) const {
  static constexpr TresRule kRules[] = {{&Limits::per_user, "MaxTRESPU", "Max", "PerUser"},
                                        {&Limits::per_account, "MaxTRESPA", "Max", "PerAccount"},
                                        {&Limits::in_all, "GrpTRES", "Grp", ""},
                                        {&Limits::minutes_per_job, "MaxTRESMins", "Max", "MinutesPerJob"},
                                        {&Limits::per_job, "MaxTRES", "Max", "PerJob"},
                                        {&Limits::per_node, "MaxTRESPerNode", "Max", "PerNode"},
                                        {&Limits::min_per_job, "MinTRES", "Min", ""}};
  if (auto breach = check_wall(time_limit)) return breach;
  for (const TresRule& rule : kRules) {
    if (auto breach = check(rule, size, time_limit)) return breach;
  }
  return std::nullopt;
}

std::optional<Breach> Policy::check(std::span<const JobRule> rules, std::int64_t jobs) const {
  for (const JobRule& rule : rules) {
    const Authority* authority = setter_of(rule.count);
    if (authority == nullptr || jobs <= authority->limits->*rule.count) continue;
    return Breach{std::string{authority->kind == "QOS" ? rule.qos_reason : rule.association_reason},
                  fmt::format("It is {}, and {} allows {} {}.", counted(jobs, "job"), authority->name,
                              *(authority->limits->*rule.count), rule.what)};
  }
  return std::nullopt;
}

std::optional<Breach> Policy::check_submission() const {
  static constexpr JobRule kRules[] = {
      {&Limits::submitted_in_all, "QOSGrpSubmitJobsLimit", "AssocGrpSubmitJobsLimit", "in the queue"},
      {&Limits::submitted_per_account, "MaxSubmitJobsPerAccount", "AssocMaxSubmitJobLimit",
       "in the queue for an account"},
      {&Limits::submitted_per_user, "QOSMaxSubmitJobPerUserLimit", "AssocMaxSubmitJobLimit",
       "in the queue for a user"}};
  return check(kRules, request_->array ? static_cast<std::int64_t>(request_->array->indices.size()) : 1);
}

std::optional<Breach> Policy::check_outline(int nodes, Minutes time_limit) const {
  static constexpr JobRule kRules[] = {
      {&Limits::running_in_all, "QOSGrpJobsLimit", "AssocGrpJobsLimit", "to run"},
      {&Limits::running_per_account, "MaxJobsPerAccount", "AssocMaxJobsLimit", "to run for an account"},
      {&Limits::running_per_user, "QOSMaxJobsPerUserLimit", "AssocMaxJobsLimit", "to run for a user"}};
  if (auto breach = check(kRules, 1)) return breach;
  return nodes > max_nodes() ? check_size({.nodes = nodes}, time_limit) : check_wall(time_limit);
}

}  // namespace stoker
