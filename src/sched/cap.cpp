#include "sched/cap.h"

#include <cmath>

#include "sched/timeline.h"
#include "slurm/limit_keys.h"
#include "slurm/quantities.h"

namespace stoker {
namespace {

constexpr double kSecondsPerMinute = 60;
// Usage is a sum of fractions, and a job that takes exactly what is left must fit.
constexpr double kMinutesOfRounding = 1e-6;

std::int64_t whole(double count) { return static_cast<std::int64_t>(std::clamp(count, 0.0, 4e18)); }

// `kind` is QOS or Assoc, and `ending` Minutes or RunMinutes.
std::string reason_over_time(std::string_view kind, std::string_view tres, std::string_view ending) {
  if (tres == "cpu") return fmt::format("{}GrpCPU{}Limit", kind, ending);
  return fmt::format("{}Grp{}{}", kind, tres == "mem" && kind == "Assoc" ? "Mem" : tres_word(tres), ending);
}

}  // namespace

double Cap::taken() const {
  switch (kind) {
    case Kind::Submitted: return static_cast<double>(tally->submitted);
    case Kind::Jobs: return static_cast<double>(tally->running().size());
    case Kind::Held: return static_cast<double>(tally->held(tres));
    case Kind::Wall:
    case Kind::LaxBudget: return tally->used_seconds(tres) / kSecondsPerMinute;
    case Kind::Budget: return (tally->used_seconds(tres) + tally->booked_seconds(tres)) / kSecondsPerMinute;
    case Kind::Booked: return tally->booked_seconds(tres) / kSecondsPerMinute;
  }
  return 0;
}

double Cap::need_of(const Appetite& job) const {
  if (kind == Kind::Submitted || kind == Kind::Jobs) return 1;
  const auto amount = static_cast<double>(find_tres(job.amounts, tres).value_or(0));
  if (kind != Kind::Held) {
    return amount * usage_factor *
           static_cast<double>(std::min<Minutes>(job.time_limit, kPlanningHorizon).count());
  }
  if (tres != "node") return amount;
  // Until its nodes are chosen, they may all be among those that are held already.
  if (job.nodes.empty()) return std::max(0.0, amount - taken());
  return static_cast<double>(
      std::ranges::count_if(job.nodes, [&](const std::string& node) { return !tally->holds_node(node); }));
}

std::int64_t Cap::room_for(const Appetite& job) const {
  const double need = need_of(job);
  if (need == 0) return kNoLimit;
  const double left = static_cast<double>(most) - taken();
  if (kind == Kind::Wall || kind == Kind::LaxBudget) return left > 0 ? kNoLimit : 0;
  return whole((left + kMinutesOfRounding) / need);
}

Budget Cap::budget() const {
  return {owner, tres, most, whole(std::round(tally->used_seconds(tres) / kSecondsPerMinute)),
          whole(std::round(tally->booked_seconds(tres) / kSecondsPerMinute))};
}

// Whether past usage is in the job's way, and it would fit once that is forgotten.
bool Cap::refills_for(const Appetite& job) const {
  if (!tally->forgets() || most == 0) return false;
  if (kind != Kind::Budget) return kind == Kind::Wall || kind == Kind::LaxBudget;
  const double spare = static_cast<double>(most) - need_of(job);
  return spare >= 0 && tally->used_seconds(tres) / kSecondsPerMinute > spare;
}

Breach Cap::breach_by(const Appetite& job) const {
  const auto amount = [&](double count) { return format_tres_counts({{tres, whole(count)}}); };
  const auto said = [&](const std::string& text) {
    return Breach{reason, fmt::format("{}{} ({})", text, refills_for(job) ? kBudgetRefills : "", key)};
  };
  const std::string unit = fmt::format("{} minutes", tres);
  switch (kind) {
    case Kind::Submitted:
      return said(
          fmt::format("{} may have {} in the queue, and has {}", owner, counted(most, "job"), taken()));
    case Kind::Jobs:
      return said(fmt::format("{} may run {} at once, and runs {}", owner, counted(most, "job"), taken()));
    case Kind::Held:
      return said(fmt::format("it needs {}, and {} holds {} where {} is allowed", amount(need_of(job)), owner,
                              amount(taken()), amount(static_cast<double>(most))));
    case Kind::Wall:
      return said(fmt::format("{} has used all its {} of run time", owner, format_limit(Minutes{most})));
    case Kind::LaxBudget: return said(fmt::format("{} has used all its {} {}", owner, most, unit));
    case Kind::Budget:
    case Kind::Booked: break;
  }
  const Budget now = budget();
  const std::string need = job.time_limit == kUnlimitedTime
                               ? "it has no --time, and so could use any amount"
                               : fmt::format("it could use {} {}", whole(std::ceil(need_of(job))), unit);
  if (kind == Kind::Booked) {
    return said(fmt::format("{}; the running jobs of {} have booked {} of the {} {} allowed", need, owner,
                            *now.booked, most, unit));
  }
  return said(fmt::format("{}; {} has {} of {} {} left{}", need, owner, now.left(), most, unit,
                          now.booked > 0 ? fmt::format(", and running jobs may use {}", *now.booked) : ""));
}

void CapList::add(const Source& source, Cap::Kind kind, std::string_view key, const std::string& tres,
                  std::optional<std::int64_t> most, std::string reason) {
  if (!most || settled_.contains({key, tres})) return;
  if (source.is_qos) settled_.emplace(key, tres);
  Cap& cap = caps_.emplace_back();
  cap.kind = kind;
  cap.tres = tres;
  cap.most = *most;
  cap.tally = source.tally;
  cap.usage_factor = usage_factor_;
  cap.reason = std::move(reason);
  cap.key = key;
  cap.owner = source.owner;
}

void CapList::add_totals(const Limits& limits, const Source& source) {
  using enum Cap::Kind;
  const std::string kind = source.is_qos ? "QOS" : "Assoc";
  add(source, Submitted, "GrpSubmit", "", limits.submitted_in_all, kind + "GrpSubmitJobsLimit");
  add(source, Jobs, "GrpJobs", "", limits.running_in_all, kind + "GrpJobsLimit");
  if (limits.total_wall)
    add(source, Wall, "GrpWall", std::string{kWallTres}, limits.total_wall->count(), kind + "GrpWallLimit");
  for (const auto& [tres, most] : limits.budget)
    add(source, is_safe_ ? Budget : LaxBudget, "GrpTRESMins", tres, most,
        reason_over_time(kind, tres, "Minutes"));
  for (const auto& [tres, most] : limits.in_all)
    add(source, Held, "GrpTRES", tres, most, limit_reason(kind, "Grp", tres, ""));
  for (const auto& [tres, most] : limits.booked_minutes)
    add(source, Booked, "GrpTRESRunMins", tres, most, reason_over_time(kind, tres, "RunMinutes"));
}

void CapList::add_qos(const Qos& qos, const Tally& all, const Tally& of_account, const Tally& of_user) {
  using enum Cap::Kind;
  const Limits& limits = qos.limits;
  add_totals(limits, {true, "QOS " + qos.name, &all});
  const Source account{true, "its account in QOS " + qos.name, &of_account};
  add(account, Submitted, "MaxSubmitPA", "", limits.submitted_per_account, "MaxSubmitJobsPerAccount");
  add(account, Jobs, "MaxJobsPA", "", limits.running_per_account, "MaxJobsPerAccount");
  for (const auto& [tres, most] : limits.per_account)
    add(account, Held, "MaxTRESPA", tres, most, limit_reason("QOS", "Max", tres, "PerAccount"));
  const Source user{true, "its user in QOS " + qos.name, &of_user};
  add(user, Submitted, "MaxSubmitPU", "", limits.submitted_per_user, "QOSMaxSubmitJobPerUserLimit");
  add(user, Jobs, "MaxJobsPU", "", limits.running_per_user, "QOSMaxJobsPerUserLimit");
  for (const auto& [tres, most] : limits.per_user)
    add(user, Held, "MaxTRESPU", tres, most, limit_reason("QOS", "Max", tres, "PerUser"));
  if (limits.submitted_per_account || limits.submitted_per_user) settled_.emplace("MaxSubmit", "");
  if (limits.running_per_account || limits.running_per_user) settled_.emplace("MaxJobs", "");
}

void CapList::add_association(const Limits& limits, const std::string& owner, const Tally& tally,
                              bool is_users_own) {
  const Source source{false, owner, &tally};
  add_totals(limits, source);
  if (!is_users_own) return;
  add(source, Cap::Kind::Submitted, "MaxSubmit", "", limits.submitted_per_user, "AssocMaxSubmitJobLimit");
  add(source, Cap::Kind::Jobs, "MaxJobs", "", limits.running_per_user, "AssocMaxJobsLimit");
}

std::vector<Cap> CapList::finish() && {
  // What needs no choice of nodes comes first, whoever sets it.
  std::ranges::stable_partition(caps_, [](const Cap& cap) { return cap.kind <= Cap::Kind::Wall; });
  return std::move(caps_);
}

}  // namespace stoker
