#include "site/azure/steering.h"

#include <sys/file.h>

#include "base/console.h"
#include "base/files.h"
#include "site/azure/parcel.h"
#include "slurm/hostlist.h"

namespace stoker::azure {
namespace {

constexpr Minutes kSteeringPatience = 45min;

// Those of the named nodes that pass the test.
Result<Strings> nodes_that(const Fleet& fleet, const Strings& names,
                           const std::function<bool(const SlurmNode&)>& test) {
  Strings found;
  for (const SlurmNode& node : TRY(fleet.slurm_nodes())) {
    if (contains(names, node.name) && test(node)) found.push_back(node.name);
  }
  return found;
}

Result<> set_state(const Fleet& fleet, const Strings& names, std::string_view state) {
  if (names.empty()) return {};
  return fleet.scontrol({"update", "NodeName=" + fold_hostlist(names), fmt::format("State={}", state)});
}

Failure out_of_patience() {
  return fail("they are not there after {} minutes", kSteeringPatience.count())
      .advise("See `stoker cloud status`.");
}

// A node that failed or is on its way down has to be off before Slurm will start it.
Result<> bring_to_rest(const Fleet& fleet, const Strings& names) {
  const auto is_stuck = [](const SlurmNode& node) { return node.has_failed() && !node.is_off(); };
  TRY(set_state(fleet, TRY(nodes_that(fleet, names, is_stuck)), "POWER_DOWN_FORCE"));
  bool has_said = false;
  const bool rests = TRY(keep_trying(kSteeringPatience, [&]() -> Result<bool> {
    const Strings moving = TRY(nodes_that(
        fleet, names, [&](const SlurmNode& node) { return is_stuck(node) || node.is("powering_down"); }));
    if (!moving.empty() && !std::exchange(has_said, true))
      remark("waiting for {} to stop first, which takes Slurm's SuspendTimeout", fold_hostlist(moving));
    return moving.empty();
  }));
  if (!rests) return out_of_patience();
  return set_state(fleet, TRY(nodes_that(fleet, names, &SlurmNode::has_failed)), "RESUME");
}

}  // namespace

Result<> resume_nodes(Fleet& fleet, const NodeOrder& order) {
  const auto is_barred = [](const SlurmNode& node) { return node.is("down") && !node.has_failed(); };
  if (const Strings barred = TRY(nodes_that(fleet, order.names, is_barred)); !barred.empty()) {
    return fail("Slurm has {} down", fold_hostlist(barred))
        .advise("`sinfo -R` says why. To end that: scontrol update NodeName={} State=RESUME",
                fold_hostlist(barred));
  }
  TRY(bring_to_rest(fleet, order.names));
  TRY(set_state(fleet, TRY(nodes_that(fleet, order.names, &SlurmNode::is_off)), "POWER_UP"));
  if (!order.waits) return {};

  std::map<std::string, std::string> outcomes;  // empty for one that is up
  const bool are_there = TRY(keep_trying(kSteeringPatience, [&]() -> Result<bool> {
    for (const SlurmNode& node : TRY(fleet.slurm_nodes())) {
      if (contains(order.names, node.name) && (node.is_up() || node.is("down")))
        outcomes.try_emplace(node.name, node.is_up() ? "" : node.reason);
    }
    return outcomes.size() == order.names.size();
  }));
  Strings failures;
  for (const auto& [name, reason] : outcomes) {
    if (!reason.empty()) failures.push_back(fmt::format("{}: {}", name, replace_all(reason, kOurReason, "")));
  }
  if (!failures.empty()) return fail("{}", join(failures, "\n"));
  if (!are_there) return out_of_patience();
  print("Up: {}\n", fold_hostlist(order.names));
  return {};
}

Result<> suspend_nodes(Fleet& fleet, const NodeOrder& order) {
  if (const Strings busy = TRY(nodes_that(fleet, order.names, &SlurmNode::has_jobs));
      !busy.empty() && !order.ends_jobs)
    return fail("jobs are running on {}", fold_hostlist(busy))
        .advise("With --force, Slurm requeues or ends them.");
  const Strings on =
      TRY(nodes_that(fleet, order.names, [](const SlurmNode& node) { return !node.is_off(); }));
  // ASAP lets a job finish that has started since we looked.
  TRY(set_state(fleet, on, order.ends_jobs ? "POWER_DOWN_FORCE" : "POWER_DOWN_ASAP"));
  if (!order.waits) return {};

  Strings left = order.names;
  const bool are_gone = TRY(keep_trying(kSteeringPatience, [&]() -> Result<bool> {
    for (const NodeStanding& node : TRY(fleet.survey(TRY(fleet.slurm_nodes())))) {
      if (node.holdings.empty() && node.slurm && node.slurm->is_off()) std::erase(left, node.name);
    }
    return left.empty();
  }));
  if (!are_gone) return out_of_patience();
  print("Deleted: {}\n", fold_hostlist(order.names));
  return {};
}

Result<Strings> keep_alive(Fleet& fleet, const Strings& names, Keeping keeping) {
  const std::string path = fmt::format("/etc/slurm/{}", kKeepAliveFile);
  const Fd file = TRY(open_file(path, O_RDWR));
  flock(file.get(), LOCK_EX);
  const std::string text = TRY(read_all(file.get()));
  const std::string_view listed = trim(cut(text, '=').after.value_or(""));
  Strings kept = listed.empty() ? Strings{} : TRY(expand_hostlist(listed));
  if (names.empty()) return kept;

  std::erase_if(kept, [&](const std::string& name) { return contains(names, name); });
  if (keeping == Keeping::Add) kept.insert(kept.end(), names.begin(), names.end());
  std::ranges::sort(kept, natural_less);
  // Slurm logs an error for an empty file.
  TRY(write_file(path, kept.empty() ? "# none\n" : fmt::format("SuspendExcNodes={}\n", fold_hostlist(kept))));
  TRY(fleet.scontrol({"reconfigure"}));
  return kept;
}

}  // namespace stoker::azure
