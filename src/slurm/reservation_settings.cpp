#include "slurm/reservation_settings.h"

#include <array>

#include "slurm/account_words.h"
#include "slurm/hostlist.h"
#include "slurm/quantities.h"

namespace stoker {
namespace {

constexpr std::chrono::days kUnlimitedDuration{365};

struct FlagName {
  std::string_view name;
  ReservationFlag flag;
  bool is_settable = true;
};

// In the order that Slurm shows them.
constexpr auto kFlagNames = std::to_array<FlagName>({
    {"MAINT", kMaintenance},
    {"OVERLAP", kOverlap},
    {"IGNORE_JOBS", kIgnoreJobs},
    {"DAILY", kDaily},
    {"WEEKLY", kWeekly},
    {"SPEC_NODES", kNamedNodes, false},
    {"ALL_NODES", kAllNodes, false},
});

constexpr std::string_view kReservationKeys =
    "ReservationName StartTime EndTime Duration Users Accounts Nodes NodeCnt CoreCnt PartitionName TRES "
    "Flags";

// Key=Value, Key+=Value or Key-=Value.
struct Edit {
  std::string key;  // as in kReservationKeys
  char sign = 0;
  std::string value;

  Failure refuse() const { return fail("Invalid {}: {}", key, value); }
};

// A key may be cut short, and the first that it begins is meant.
Result<Edit> read_edit(std::string_view setting) {
  auto [name, value] = cut(setting, '=');
  Edit edit{.value = std::string{value.value_or("")}};
  if (name.ends_with('+') || name.ends_with('-')) {
    edit.sign = name.back();
    name.remove_suffix(1);
  }
  const Strings keys = words(kReservationKeys);
  const auto key = std::ranges::find_if(keys, [start = lower(name)](const std::string& known) {
    return lower(known).starts_with(start) ||
           (known.ends_with("Cnt") && start == lower(known.substr(0, 4)) + "count");
  });
  if (!value || name.empty() || key == keys.end())
    return fail("Unknown parameter {}", setting)
        .advise("Write Key=Value. The keys are {}.", join(keys, ", "));
  edit.key = *key;
  if (edit.sign != 0 && !contains(words("Duration Users Accounts Nodes Flags"), edit.key))
    return fail("Unknown parameter {}", setting).advise("Write {}=VALUE.", edit.key);
  return edit;
}

// A minus before each name bars them and admits all others. So does -= on a list that admits nobody by name.
Result<> edit_guests(const Edit& edit, Strings& names, bool& are_barred) {
  Strings given = words(edit.value, ",");
  const auto minuses =
      std::ranges::count_if(given, [](const std::string& name) { return name.starts_with('-'); });
  if (minuses > 0 && (minuses < std::ssize(given) || edit.sign != 0))
    return edit.refuse().advise(
        "Either list those who may use it, or, each after a minus, those who may not.");
  for (std::string& name : given) name.erase(0, minuses > 0 ? 1 : 0);
  if (edit.sign == 0 || names.empty()) are_barred = minuses > 0 || edit.sign == '-';
  edit_list(edit.sign == 0 ? '\0' : (edit.sign == '-') == are_barred ? '+' : '-', given, names);
  return {};
}

Result<> edit_flags(const Edit& edit, std::uint8_t& flags) {
  for (const std::string& word : words(upper(edit.value), ",")) {
    const bool removes = edit.sign == '-' || word.starts_with('-');
    std::string name = word.substr(word.starts_with('-') || word.starts_with('+') ? 1 : 0);
    if (name == "MAINTENANCE") name = "MAINT";
    const auto* known = std::ranges::find(kFlagNames, name, &FlagName::name);
    if (known == kFlagNames.end() || !known->is_settable) {
      return fail("Error parsing flags {}", word)
          .advise("stoker has MAINT, OVERLAP, IGNORE_JOBS, DAILY and WEEKLY.");
    }
    flags = removes ? flags & ~known->flag : flags | known->flag;
  }
  return {};
}

Result<int> read_amount(const Edit& edit, std::string_view text) {
  const auto count = parse_number(text);
  if (!count || *count < 0) return edit.refuse().advise("Give one whole number, for all its nodes together.");
  return *count;
}

Result<> edit_resources(const Edit& edit, Reservation& reservation) {
  for (const std::string& item : words(edit.value, ",")) {
    const auto [name, count] = cut(item, '=');
    const auto [resource, type] = cut(name, ':');
    const bool is_gpu = equal_ignoring_case(resource, "gres/gpu");
    if (!count || (!is_gpu && lower(name) != "cpu" && lower(name) != "node"))
      return edit.refuse().advise("Give cpu=CORES, node=COUNT, gres/gpu=COUNT or gres/gpu:TYPE=COUNT.");
    const int amount = TRY(read_amount(edit, *count));
    if (is_gpu) {
      reservation.gpus = {std::string{type.value_or("")}, amount};
    } else {
      (lower(name) == "cpu" ? reservation.cores : reservation.node_count) = amount;
    }
  }
  return {};
}

Result<> edit_nodes(const Edit& edit, Reservation& reservation) {
  if (edit.sign != 0) {
    reservation.nodes.clear();
    for (const Reservation::Share& share : reservation.shares) reservation.nodes.push_back(share.node);
  }
  const bool is_all = equal_ignoring_case(edit.value, "ALL");
  if (is_all && edit.sign != 0) return edit.refuse().advise("Write Nodes=ALL.");
  edit_list(edit.sign, is_all ? Strings{} : TRY(expand_hostlist(edit.value)), reservation.nodes);
  reservation.flags &= ~(kNamedNodes | kAllNodes);
  if (is_all || !reservation.nodes.empty())
    reservation.flags |= is_all ? kNamedNodes | kAllNodes : kNamedNodes;
  return {};
}

// What the settings say of its times, in whatever order they come.
struct Times {
  std::optional<Time> start;
  std::optional<Time> end;
  std::optional<Millis> duration;
};

Result<> edit_times(const Edit& edit, const Reservation& reservation, Time now, Times& times) {
  if (edit.key != "Duration") {
    const auto time = parse_date(edit.value, now, Tense::Future);
    if (!time) return edit.refuse().advise("Give a time such as now, now+2hours, 18:00 or 2027-01-31T09:00.");
    (edit.key == "StartTime" ? times.start : times.end) = std::chrono::floor<Seconds>(*time);
    return {};
  }
  const auto limit = parse_time_limit(edit.value);
  if (!limit) return edit.refuse().advise("Write it as for --time, or as UNLIMITED.");
  const Millis amount = *limit == kUnlimitedTime ? kUnlimitedDuration : *limit;
  times.duration =
      edit.sign == 0 ? amount : reservation.end - reservation.start + (edit.sign == '+' ? amount : -amount);
  return {};
}

Result<Times> apply_edits(const Strings& settings, Time now, Reservation& reservation) {
  Times times;
  std::vector<Edit> edits;
  for (const std::string& setting : settings) edits.push_back(TRY(read_edit(setting)));
  // A list of nodes replaces an earlier number of them.
  if (contains(edits, "Nodes", &Edit::key)) reservation.node_count = 0;
  for (Edit& edit : edits) {
    if (edit.key == "Accounts") edit.value = lower(edit.value);
    if (edit.key == "ReservationName") reservation.name = edit.value;
    if (edit.key == "PartitionName") reservation.partition = edit.value;
    if (edit.key == "Users") TRY(edit_guests(edit, reservation.users, reservation.bars_users));
    if (edit.key == "Accounts") TRY(edit_guests(edit, reservation.accounts, reservation.bars_accounts));
    if (edit.key == "Nodes") TRY(edit_nodes(edit, reservation));
    if (edit.key == "NodeCnt") reservation.node_count = TRY(read_amount(edit, edit.value));
    if (edit.key == "CoreCnt") reservation.cores = TRY(read_amount(edit, edit.value));
    if (edit.key == "TRES") TRY(edit_resources(edit, reservation));
    if (edit.key == "Flags") TRY(edit_flags(edit, reservation.flags));
    if (edit.key.ends_with("Time") || edit.key == "Duration") TRY(edit_times(edit, reservation, now, times));
  }
  if (times.end && times.duration)
    return fail("EndTime and Duration cannot both be given").advise("Leave one of them out.");
  return times;
}

Result<Reservation> complete(Reservation reservation, const Times& times, const UserFinder& find_user) {
  const Millis duration = times.duration.value_or(reservation.end - reservation.start);
  reservation.start = times.start.value_or(reservation.start);
  reservation.end = times.end.value_or(reservation.start + duration);
  if (reservation.end <= reservation.start)
    return fail("Start time cannot be after end time").advise("Give a later EndTime or a longer Duration.");
  if (!reservation.has(kNamedNodes) && reservation.node_count == 0 && reservation.is_of_whole_nodes() &&
      reservation.partition.empty()) {
    return fail("CoreCnt, Nodes, NodeCnt, TRES or PartitionName must be specified")
        .advise("Say what to reserve, as in Nodes=ALL or TRES=gres/gpu=2.");
  }
  if (reservation.users.empty() && reservation.accounts.empty()) {
    return fail("Either Users and/or Accounts must be specified")
        .advise("Say who may use it. For maintenance, give Users=root.");
  }
  reservation.uids.clear();
  for (const std::string& name : reservation.users) {
    const auto uid = find_user(name);
    if (!uid) return fail("Invalid user id").advise("This machine has no user \"{}\".", name);
    reservation.uids.push_back(*uid);
  }
  return reservation;
}

}  // namespace

Result<Reservation> new_reservation(const Strings& settings, Time now, const UserFinder& find_user) {
  Reservation reservation;
  const Times times = TRY(apply_edits(settings, now, reservation));
  if (!times.start) return fail("A start time must be given").advise("Add StartTime=now, or a later one.");
  if (!times.end && !times.duration)
    return fail("An end time or duration must be given").advise("Add Duration=MINUTES or EndTime=TIME.");
  return complete(std::move(reservation), times, find_user);
}

Result<Reservation> updated_reservation(Reservation reservation, const Strings& settings, Time now,
                                        const UserFinder& find_user) {
  const Times times = TRY(apply_edits(settings, now, reservation));
  return complete(std::move(reservation), times, find_user);
}

std::string format_reservation_flags(std::uint8_t flags) {
  std::vector<std::string_view> names;
  for (const FlagName& known : kFlagNames) {
    if ((flags & known.flag) != 0) names.push_back(known.name);
  }
  return join(names, ",");
}

}  // namespace stoker
