#include "sched/accounts.h"

#include "base/arithmetic.h"
#include "sched/fair_tree.h"
#include "sched/timeline.h"
#include "slurm/account_words.h"
#include "slurm/limit_keys.h"

namespace stoker {
namespace {

// Of a shared engine whose configuration names no weight.
constexpr std::int64_t kUsualFairShareWeight = 100'000;
constexpr std::int64_t kUsualQosWeight = 100'000;
constexpr std::int64_t kUsualAgeWeight = 1'000;

// The keys of tallies are stored. Associations and QOS draw their ids from one series.
constexpr std::string_view kGuestKey = "uid ";
std::string key_of_id(int id) { return fmt::format("id {}", id); }
std::string key_of_guest(uid_t user) { return fmt::format("{}{}", kGuestKey, user); }
// A QOS's count of one user or account, which has no budget.
bool is_stored(const std::string& key) { return !contains(key, '/'); }

std::string owner_of(const Membership& member) {
  return fmt::format("{}account {}", member.user.empty() ? "" : fmt::format("user {} in ", member.user),
                     member.terms.account);
}

std::int64_t task_count(const JobRecord& job) {
  return is_finished(job.state) ? 0 : job.array ? static_cast<std::int64_t>(job.array->tasks.size()) : 1;
}

Appetite appetite_as_asked(const JobRecord& job) {
  return {amounts_of(job.requested, job.request), job.request.time_limit.value_or(kUnlimitedTime)};
}

bool is_charged_to(const Payer& payer, const Tally* tally) {
  return contains(payer.tallies, tally, [](const auto* entry) { return &entry->second; });
}

// Those are held against all the jobs together, and must not bar one that is in the queue already.
void drop_submit_limits(Limits& limits) {
  limits.submitted_per_user = limits.submitted_per_account = limits.submitted_in_all = std::nullopt;
}

// Slurm bills CPUs where there are no weights, which on a GPU machine would make its GPUs free.
std::int64_t billed_for_shares(const Tres& size, const Cluster& cluster) {
  if (size.billing) return *size.billing;
  if (cluster.is_configured() || cluster.nodes.front().gpus.empty()) return size.cpus;
  const Node& machine = cluster.nodes.front();
  return std::max<std::int64_t>(size.cpus,
                                divide_up(times(size.gpu_count(), machine.cpus), std::ssize(machine.gpus)));
}

}  // namespace

bool has_site_accounts(const Cluster& cluster) {
  return !cluster.accounting.associations.empty() || contains(cluster.accounting.qos, 0, &Qos::id);
}

bool has_usual_weights(const Cluster& cluster) {
  const PrioritySettings& weights = cluster.priority;
  return cluster.is_shared && weights.fair_share == kUsualFairShareWeight && weights.qos == kUsualQosWeight &&
         weights.age == kUsualAgeWeight && weights.job_size + weights.partition == 0;
}

void Accounts::apply_to(Cluster& cluster, Time now) {
  for (auto& [key, tally] : tallies_) {
    tally.advance(now, decay_);
    tally.forget_jobs();
  }
  cluster_ = &cluster;
  has_book_ = book_.revision > 0 && !has_site_accounts(cluster);
  if (has_book_) cluster.accounting.qos = book_.qos;
  PrioritySettings& priority = cluster.priority;
  if (priority.is_basic) {
    priority.age = priority.fair_share = priority.job_size = priority.partition = priority.qos = 0;
  } else if (cluster.is_shared && !priority.has_weights()) {
    priority.fair_share = kUsualFairShareWeight;
    priority.qos = kUsualQosWeight;
    priority.age = kUsualAgeWeight;
  }
  is_active_ = has_book_ || priority.has_weights();
  decay_ = {priority.half_life, start_of_period(priority.reset, now)};
  views_.clear();
  payers_.clear();
  counted_.clear();
  held_.clear();
  is_ranked_ = false;
  index_book();
}

void Accounts::index_book() {
  rooted_ = has_book_ ? book_ : new_book();
  plant_root(rooted_);
  tree_ = AccountTree{rooted_};
  users_.clear();
  uids_.clear();
  entries_of_.clear();
  for (const AccountUser& user : rooted_.users) {
    if (!user.uid) continue;
    users_.emplace(*user.uid, &user);
    uids_.emplace(user.name, *user.uid);
  }
  for (int entry = 0; entry < std::ssize(tree_.entries()); ++entry) {
    if (const auto uid = uids_.find(tree_.entries()[entry].member->user); uid != uids_.end())
      entries_of_[uid->second].push_back(entry);
  }

  std::erase_if(guests_, [&](uid_t user) { return entries_of_.contains(user); });
  std::set<std::string> live;
  for (const uid_t user : guests_) live.insert(key_of_guest(user));
  for (const AccountBook* book : {&book_, &rooted_}) {
    for (const Membership& member : book->memberships) live.insert(key_of_id(member.id));
    for (const Qos& qos : book->qos) live.insert(key_of_id(qos.id));
  }
  std::erase_if(tallies_, [&](const auto& entry) { return !live.contains(entry.first); });
  for (const Qos& qos : rooted_.qos) tallies_[key_of_id(qos.id)].decays = !contains(qos.flags, "NoDecay");
  unsaved_.clear();
  if (!is_active_) return;
  for (const auto& entry : tallies_) unsaved_.insert(&entry);
}

bool Accounts::enforces_limits() const {
  return !cluster_->is_configured() || cluster_->accounting.enforces_limits;
}

AdminLevel Accounts::level_of(uid_t user) const {
  const auto found = users_.find(user);
  return found == users_.end() ? AdminLevel::None : found->second->level;
}

const Decay& Accounts::decay_at(Time now) {
  // Every period begins at a whole minute.
  if (const Time minute = std::chrono::floor<Minutes>(now); std::exchange(decay_as_of_, minute) != minute)
    decay_.period_start = start_of_period(cluster_->priority.reset, now);
  return decay_;
}

// What no job of that association could exceed, even with nothing else running.
Association Accounts::terms_alone(int entry) const {
  Association terms = tree_.entries()[entry].terms;
  drop_submit_limits(terms.limits);
  for (int above = tree_.entries()[entry].parent; above >= 0; above = tree_.entries()[above].parent) {
    for (const TresCount& limit : tree_.entries()[above].terms.limits.in_all) {
      const auto own = std::ranges::find(terms.limits.in_all, limit.tres, &TresCount::tres);
      if (own == terms.limits.in_all.end()) {
        terms.limits.in_all.push_back(limit);
      } else {
        own->count = std::min(own->count, limit.count);
      }
    }
  }
  return terms;
}

const Accounting& Accounts::view_of(uid_t user) {
  if (!has_book_) return cluster_->accounting;
  const auto [found, is_new] = views_.try_emplace(user);
  Accounting& view = found->second;
  if (!is_new) return view;
  view = cluster_->accounting;
  for (Qos& qos : view.qos) drop_submit_limits(qos.limits);
  if (!cluster_->is_configured())
    view.enforces_associations = view.enforces_qos = view.enforces_limits = true;
  if (book_.accounts.empty()) return view;

  view.is_complete = true;
  if (const auto entries = entries_of_.find(user); entries != entries_of_.end()) {
    for (const int entry : entries->second) view.associations.push_back(terms_alone(entry));
    view.default_account = users_.at(user)->default_account;
  } else if (!cluster_->is_configured()) {
    view.associations = {terms_alone(0)};
    view.default_account = kRootAccount;
  }
  if (!view.enforces_associations) view.otherwise = terms_alone(find_entry(user, "", ""));
  return view;
}

// Without a configuration, every name is that of the one partition.
const Partition* Accounts::find_partition(const std::string& name) const {
  return cluster_->is_configured() ? find_named(cluster_->partitions, name) : &cluster_->partitions.front();
}

// 0, the root, for a guest.
int Accounts::find_entry(uid_t user, const std::string& account, const std::string& partition) const {
  const auto entries = entries_of_.find(user);
  if (entries == entries_of_.end()) return 0;
  for (const std::string& name : {lower(account), users_.at(user)->default_account}) {
    int general = 0;
    for (const int entry : entries->second) {
      const Association& terms = tree_.entries()[entry].terms;
      if (terms.account != name) continue;
      if (equal_ignoring_case(terms.partition, partition)) return entry;
      if (terms.partition.empty()) general = entry;
    }
    if (general != 0) return general;
  }
  return entries->second.front();
}

const Payer& Accounts::payer_of(uid_t user, const std::string& account, const std::string& qos,
                                const std::string& partition_name) {
  const Partition* partition = find_partition(partition_name);
  const int entry = find_entry(user, account, partition != nullptr ? partition->name : partition_name);
  const Qos* own = find_named(rooted_.qos, lower(qos));
  if (own == nullptr) own = find_named(rooted_.qos, kNormalQos);
  const Qos* of_partition = partition != nullptr ? find_named(rooted_.qos, partition->qos) : nullptr;
  const std::tuple key{user, entry, own, of_partition == own ? nullptr : of_partition};
  auto found = payers_.find(key);
  if (found == payers_.end())
    found = payers_.emplace(key, make_payer(user, entry, own, std::get<3>(key))).first;
  return found->second;
}

const Payer& Accounts::payer_of(const JobRecord& job) {
  const JobRequest& request = job.request;
  return payer_of(job.uid, request.account, request.qos,
                  request.partitions.empty() ? "" : request.partitions.front());
}

Payer Accounts::make_payer(uid_t user, int entry, const Qos* own, const Qos* of_partition) {
  const auto& entries = tree_.entries();
  const std::int64_t highest = std::ranges::max(rooted_.qos, {}, &Qos::priority).priority;
  Payer payer{
      .qos_factor = highest > 0 ? static_cast<double>(own->priority) / static_cast<double>(highest) : 0,
      .usage_factor = own->usage_factor};
  const auto tally = [&](const std::string& key) -> const Tally& {
    return payer.tallies.emplace_back(&*tallies_.try_emplace(key).first)->second;
  };
  const Tally& users_own = tally(entry == 0 ? key_of_guest(user) : key_of_id(entries[entry].member->id));
  if (entry == 0 && guests_.insert(user).second) is_ranked_ = false;

  CapList caps{!cluster_->is_configured() || cluster_->accounting.enforces_safely, own->usage_factor};
  const bool own_is_first = contains(own->flags, "OverPartQOS");
  for (const Qos* qos : {own_is_first ? own : of_partition, own_is_first ? of_partition : own}) {
    if (qos == nullptr) continue;
    const std::string key = key_of_id(qos->id);
    const Tally& all = tally(key);
    const Tally& of_account = tally(fmt::format("{}/{}", key, entries[entry].terms.account));
    caps.add_qos(*qos, all, of_account, tally(fmt::format("{}/{}", key, key_of_guest(user))));
    payer.denies |= contains(qos->flags, "DenyOnLimit");
  }
  const Limits& limits = entries[entry].terms.limits;
  if (entry == 0) {
    caps.add_association(
        {.running_per_user = limits.running_per_user, .submitted_per_user = limits.submitted_per_user},
        "its user", users_own, true);
  } else {
    caps.add_association(limits, owner_of(*entries[entry].member), users_own, true);
  }
  for (int above = entry == 0 ? 0 : entries[entry].parent; above >= 0; above = entries[above].parent) {
    const Membership& account = *entries[above].member;
    caps.add_association(account.terms.limits, owner_of(account), tally(key_of_id(account.id)), false);
  }
  if (enforces_limits()) payer.caps = std::move(caps).finish();
  return payer;
}

void Accounts::advance(const Payer& payer, Time now) {
  for (auto* entry : payer.tallies) entry->second.advance(now, decay_at(now));
}

Result<> Accounts::check_submission(const JobRecord& job, Time now) {
  if (!has_book_ || job.rehearsal != 0) return {};
  const Payer& payer = payer_of(job);
  advance(payer, now);
  const auto before = counted_.find(job.id);
  const auto is_counted_in = [&](const Tally* tally) {
    return before != counted_.end() && is_charged_to(*before->second.payer, tally);
  };
  const Appetite appetite = appetite_as_asked(job);
  for (const Cap& cap : payer.caps) {
    bool is_refused = cap.kind == Cap::Kind::Submitted && !is_counted_in(cap.tally) &&
                      cap.room_for(appetite) < task_count(job);
    if (payer.denies && (cap.kind == Cap::Kind::Budget || cap.kind == Cap::Kind::Booked)) {
      const Tally unused;
      Cap alone = cap;
      alone.tally = &unused;
      is_refused = alone.room_for(appetite) == 0;
    }
    if (is_refused) return Failure{refusal_for(cap.breach_by(appetite))};
  }
  return {};
}

bool Accounts::fits_after(const JobRecord& job, std::span<const JobRecord* const> others, Time now) {
  const Payer& payer = payer_of(job);
  if (payer.caps.empty() || others.empty()) return true;
  advance(payer, now);
  std::vector<Held> coming;
  for (const JobRecord* other : others) {
    const Payer& theirs = payer_of(*other);
    const Appetite wanted = appetite_as_asked(*other);
    coming.push_back({&theirs,
                      {.job = other->id,
                       .amounts = wanted.amounts,
                       .factor = theirs.usage_factor,
                       .counted_at = now,
                       .time_left = std::min<Minutes>(wanted.time_limit, kPlanningHorizon)}});
  }
  return std::ranges::all_of(payer.caps, [&](Cap cap) {
    if (cap.kind == Cap::Kind::Submitted) return true;
    Tally then = *cap.tally;
    for (const Held& one : coming) {
      if (is_charged_to(*one.payer, cap.tally)) then.add(one.charge);
    }
    if (then.running().size() == cap.tally->running().size()) return true;
    cap.tally = &then;
    return cap.room_for(appetite_as_asked(job)) > 0;
  });
}

Result<> Accounts::check_removals(const AccountBook& next) const {
  std::set<int> kept;
  for (const Membership& member : next.memberships) kept.insert(member.id);
  for (const Qos& qos : next.qos) kept.insert(qos.id);
  const auto check = [&](int id, const std::string& owner) -> Result<> {
    const auto tally = kept.contains(id) ? tallies_.end() : tallies_.find(key_of_id(id));
    if (tally == tallies_.end() || tally->second.submitted == 0) return {};
    return fail("Job(s) active, cancel job(s) before remove")
        .advise("{} of {} {} not finished.", counted(tally->second.submitted, "job"), owner,
                tally->second.submitted == 1 ? "has" : "have");
  };
  for (const Membership& member : book_.memberships) TRY(check(member.id, owner_of(member)));
  for (const Qos& qos : book_.qos) TRY(check(qos.id, "QOS " + qos.name));
  return {};
}

void Accounts::count(const JobRecord& job) {
  if (!has_book_ || job.rehearsal != 0) return;
  const auto add = [](const Counted& one, int sign) {
    for (auto* entry : one.payer->tallies) entry->second.submitted += sign * one.tasks;
  };
  if (const auto before = counted_.extract(job.id)) add(before.mapped(), -1);
  if (task_count(job) > 0) add(counted_[job.id] = {&payer_of(job), task_count(job)}, 1);
}

void Accounts::note_change(const Payer& payer) {
  ++changes_;
  for (const auto* entry : payer.tallies) {
    if (is_stored(entry->first)) unsaved_.insert(entry);
  }
}

void Accounts::hold(const JobRecord& job, Time now) {
  if (!is_active_ || job.rehearsal != 0) return;
  release(job.id, now, now);
  Tres size = totals(job.allocation);
  size.billing = job.billing;
  const Payer& payer = payer_of(job);
  const Millis limit = std::min<Minutes>(job.request.time_limit.value_or(kUnlimitedTime), kPlanningHorizon);
  Held& held =
      held_[job.id] = {&payer,
                       {job.id, amounts_of(size, job.request), node_names(job.allocation), payer.usage_factor,
                        job.state == JobState::Suspended, now, limit - job.elapsed(now)}};
  held.charge.amounts.push_back({std::string{kWallTres}, 1});
  held.charge.amounts.push_back({std::string{kShareTres}, billed_for_shares(size, *cluster_)});
  advance(payer, now);
  for (auto* entry : payer.tallies) entry->second.add(held.charge);
  note_change(payer);
}

void Accounts::release(JobId job, Time ended, Time now) {
  const auto held = held_.extract(job);
  if (!held) return;
  const Payer& payer = *held.mapped().payer;
  advance(payer, now);
  for (auto* entry : payer.tallies) entry->second.remove(held.mapped().charge, ended);
  note_change(payer);
  ++releases_;
}

// Returns the tally of each row.
std::vector<const Tally*> Accounts::list_standings(std::vector<Standing>& rows, Time now) {
  std::vector<const Tally*> tallies;
  const auto add = [&](Standing row, const std::string& key) {
    Tally& tally = tallies_[key];
    tally.advance(now, decay_at(now));
    row.usage = tally.used_seconds(kShareTres);
    rows.push_back(std::move(row));
    tallies.push_back(&tally);
  };
  for (const auto& [member, parent, depth, terms] : tree_.entries()) {
    const auto uid = uids_.find(member->user);
    add({.account = terms.account,
         .user = member->user,
         .uid = uid == uids_.end() ? std::nullopt : std::optional{uid->second},
         .partition = terms.partition,
         .id = member->id,
         .depth = depth,
         .shares = member->shares,
         .budget_minutes = terms.limits.budget},
        key_of_id(member->id));
    if (depth > 0) continue;
    for (const uid_t user : guests_)
      add({.account = terms.account, .uid = user, .depth = 1}, key_of_guest(user));
  }
  rank_fairly(rows);
  return tallies;
}

void Accounts::rank(Time now) {
  std::vector<Standing> rows;
  const std::vector<const Tally*> tallies = list_standings(rows, now);
  fair_shares_.clear();
  for (std::size_t row = 0; row < rows.size(); ++row)
    fair_shares_[tallies[row]] = rows[row].factor.value_or(0);
  is_ranked_ = true;
}

std::vector<Standing> Accounts::standings(Time now) {
  std::vector<Standing> rows;
  if (!is_active_) return rows;
  const std::vector<const Tally*> tallies = list_standings(rows, now);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (const TresUse& use : tallies[row]->spending("").uses) {
      if (use.tres == kWallTres || use.tres == kShareTres) continue;
      Cap meter;
      meter.tres = use.tres;
      meter.tally = tallies[row];
      const Budget figures = meter.budget();
      rows[row].used_minutes.push_back({use.tres, figures.used});
      rows[row].booked_minutes.push_back({use.tres, *figures.booked});
    }
  }
  return rows;
}

std::vector<Budget> Accounts::budgets(uid_t user, const JobRequest& request, Time now) {
  std::vector<Budget> budgets;
  // A question must not make a guest of whomever it names.
  if (!has_book_ || (!entries_of_.contains(user) && !guests_.contains(user))) return budgets;
  const Payer& payer = payer_of({.uid = user, .request = request});
  advance(payer, now);
  for (const Cap& cap : payer.caps) {
    if (cap.is_budget()) budgets.push_back(cap.budget());
  }
  return budgets;
}

std::vector<Spending> Accounts::take_spendings() {
  std::vector<Spending> spendings;
  for (const auto* entry : std::exchange(unsaved_, {}))
    spendings.push_back(entry->second.spending(entry->first));
  return spendings;
}

std::vector<Spending> Accounts::all_spendings() const {
  std::vector<Spending> spendings;
  for (const auto& [key, tally] : tallies_) {
    if (is_stored(key)) spendings.push_back(tally.spending(key));
  }
  return spendings;
}

void Accounts::restore(std::span<const Spending> spendings) {
  for (const Spending& spending : spendings) {
    tallies_[spending.key].restore(spending);
    if (!spending.key.starts_with(kGuestKey)) continue;
    const auto user = parse_number<uid_t>(spending.key.substr(kGuestKey.size()));
    if (user && !entries_of_.contains(*user)) guests_.insert(*user);
  }
  is_ranked_ = false;
}

void Accounts::clear_usage(int id, Time now) {
  if (const auto tally = tallies_.find(key_of_id(id)); tally != tallies_.end())
    tally->second.restore({.as_of = now});
}

}  // namespace stoker
