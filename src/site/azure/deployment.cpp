#include "site/azure/deployment.h"

#include "base/console.h"
#include "base/files.h"
#include "base/process.h"
#include "site/azure/parcel.h"
#include "site/azure/route.h"
#include "site/setup/config_folder.h"
#include "slurm/settings.h"
#include "slurm/site_config.h"

namespace stoker::azure {
namespace {

// Azure allows itself this long to make a new role known.
constexpr Minutes kRolePatience = 10min;

Result<std::string> read_whole(const std::string& path) { return read_file(path); }

Result<> write_tree(const std::string& folder, const ConfigFiles& files) {
  remove_tree(folder);
  for (const auto& [name, text] : files) {
    TRY(make_folders(folder_of(resolve(folder, name)), 0700));
    TRY(write_file(resolve(folder, name), text, 0600));
  }
  return {};
}

Result<> write_slurm_files(const Cloud& cloud, const Preflight& checked) {
  const SlurmRelease release = parse_release(cloud.roster.slurm_version).value_or(kOldestSlurm);
  const FolderUpdate update =
      TRY(plan_update(cloud.folder, slurm_files(site_plan(cloud.blueprint, checked.sizes, release))));
  if (cloud.roster.was_ready) print_text(update.diff);
  for (const std::string& note : update.remarks) remark("{}", note);
  for (const std::string& backup : TRY(apply_update(cloud.folder, update)))
    remark("kept the old file as {}", backup);
  // The scheduler has the real one. This lets the folder run in a sandbox.
  return write_file(resolve(cloud.folder, kKeepAliveFile), "");
}

Result<> pack_parcel(const Cloud& cloud) {
  const std::string key = TRY(cloud.public_key());
  ConfigFiles parcel = TRY(parcel_files(cloud.blueprint, cloud.roster, key, read_whole));
  parcel["munge.key"] = TRY(read_file(cloud.private_path("munge.key")));
  parcel["stoker"] = TRY(read_file("/proc/self/exe"));
  const std::string slurm_conf = TRY(read_file(resolve(cloud.folder, "slurm.conf")));
  for (const std::string& name : files_for_slurm(list_folder(cloud.folder), slurm_conf)) {
    if (const auto text = read_file(resolve(cloud.folder, name))) {
      parcel["slurm/" + name] = as_unix_text(*text);
    } else {
      return Failure{text.error()}.advise(
          "slurm.conf names it in /etc/slurm, which is filled from this folder.");
    }
  }
  TRY(write_tree(cloud.private_path("parcel"), parcel));

  ConfigFiles for_scheduler{{std::string{kSettingsFile}, cloud.blueprint.for_scheduler}};
  for (const std::string name : {"roster", "ssh-key", "ssh-key.pub"})
    for_scheduler["private/" + name] = TRY(read_file(cloud.private_path(name)));
  return write_tree(cloud.private_path("scheduler"), for_scheduler);
}

Result<> provide_head(Cloud& cloud, const Host& host) {
  if (TRY(cloud.estate.has_machine(host.name)))
    return cloud.estate.make(interface_of(host, cloud.blueprint, cloud.roster));
  const bool has_homes = host.name == cloud.blueprint.scheduler().name && cloud.roster.was_ready;
  if (has_homes && !TRY(cloud.estate.machinery(host.name)).empty()) {
    return fail("{} is not running, and its disk has the users' homes", host.name)
        .advise("Start or repair it in Azure's portal. `stoker cloud down` would delete the homes.");
  }
  remark("making the machine {}", host.name);
  return cloud.build(host);
}

Result<> provide_resources(Cloud& cloud, const Preflight& checked) {
  const Blueprint& blueprint = cloud.blueprint;
  for (const Purchase& purchase : checked.unaccepted) TRY(accept_terms(cloud.azure, purchase));
  for (const Resource& resource : groundwork(blueprint, cloud.roster)) {
    const bool is_there =
        resource.kind == &kGroup ? checked.has_group : checked.has(*resource.kind, resource.name);
    if (!is_there) remark("making the {} {}", resource.kind->noun, resource.name);
    TRY(cloud.estate.make(resource));
  }
  TRY(provide_head(cloud, blueprint.scheduler()));
  TRY(provide_head(cloud, blueprint.login()));
  const Holding scheduler = TRY(cloud.estate.find(kMachine, blueprint.scheduler().name)).value_or(Holding{});
  for (const Grant& grant : grants_for(scheduler.principal, blueprint)) {
    if (const Result<> given = cloud.azure.put(grant.path, grant.body); !given)
      return Failure{given.error()}.within("cannot give the scheduler its role");
  }
  const std::string door = fmt::format("{}{}", blueprint.login().name, kAddressSuffix);
  cloud.roster.public_address = blueprint.has_bastion
                                    ? std::string{kThroughBastion}
                                    : TRY(cloud.estate.find(kAddress, door)).value_or(Holding{}).address;
  return cloud.save_roster();
}

// Such as a Bastion that is no longer asked for.
Result<> remove_the_unwanted(Cloud& cloud, const Preflight& checked) {
  const std::vector<Resource> wanted = groundwork(cloud.blueprint, cloud.roster);
  for (const Holding& holding : checked.holdings) {
    const auto is_it = [&](const Resource& one) {
      return one.kind == holding.kind && one.name == holding.name;
    };
    if (!holding.host().empty() || std::ranges::any_of(wanted, is_it)) continue;
    remark("deleting the {} {}", holding.kind->noun, holding.name);
    TRY(cloud.estate.remove(*holding.kind, holding.name));
  }
  return {};
}

// The scheduler's first look at Azure, as itself.
Result<> await_role(const Route& route) {
  Answer answer;
  TRY(keep_trying(kRolePatience, [&]() -> Result<bool> {
    answer = TRY(route.run_on_scheduler({"/usr/local/bin/stoker", "cloud", "refresh"}));
    return answer.errors.find("AuthorizationFailed") == std::string::npos;
  }));
  if (answer.exit.succeeded()) return {};
  return fail("on the scheduler: {}", trim(answer.errors));
}

Result<> set_up(Cloud& cloud, const Preflight& checked) {
  const Blueprint& blueprint = cloud.blueprint;
  TRY(provide_resources(cloud, checked));
  const Route route = TRY(Route::to(cloud));
  if (!cloud.roster.was_ready) remark("waiting for the machines to install Slurm");
  const auto await_boot = [&](const Host& host) {
    return route.await_first_boot(host, [&]() -> Result<> {
      if (!TRY(cloud.estate.is_running(host.name))) return fail("{} has stopped", host.name);
      return {};
    });
  };
  cloud.roster.slurm_version = TRY(await_boot(blueprint.scheduler()));
  TRY(await_boot(blueprint.login()));
  TRY(cloud.save_roster());
  TRY(write_slurm_files(cloud, checked));
  TRY(pack_parcel(cloud));
  remark("delivering stoker, the keys and the configuration");
  TRY(route.deliver_parcel(blueprint.scheduler(), Route::Arrival::Running));
  TRY(route.deliver_parcel(blueprint.login(), Route::Arrival::Running));
  // Users can log in from here on, and may have files.
  cloud.roster.was_ready = true;
  TRY(cloud.save_roster());
  TRY(await_role(route));
  return remove_the_unwanted(cloud, checked);
}

}  // namespace

std::vector<Resource> standing_resources(const Cloud& cloud, std::string_view public_key) {
  std::vector<Resource> all = groundwork(cloud.blueprint, cloud.roster);
  for (const Host& host : {cloud.blueprint.scheduler(), cloud.blueprint.login()}) {
    all.push_back(interface_of(host, cloud.blueprint, cloud.roster));
    all.push_back(machine_of(host, cloud.blueprint, cloud.roster, public_key));
  }
  return all;
}

std::vector<Resource> first_nodes(const Cloud& cloud, std::string_view public_key) {
  std::vector<Resource> machines;
  const Pool* last = nullptr;
  for (const Host& host : cloud.blueprint.hosts()) {
    if (host.pool != std::exchange(last, host.pool))
      machines.push_back(machine_of(host, cloud.blueprint, cloud.roster, public_key));
  }
  return machines;
}

Result<> deploy(Cloud& cloud, const Preflight& checked, OnFailure on_failure) {
  const std::string key = cloud.public_key().value_or("");
  const auto has_another_key = [&](const Holding& holding) {
    return holding.kind == &kMachine && cloud.blueprint.is_head(holding.name) && holding.public_key != key;
  };
  if (std::ranges::any_of(checked.holdings, has_another_key)) {
    return fail("the cluster {} was made from another folder, which has its keys", cloud.blueprint.name)
        .advise("Use that folder, or another CloudName. `stoker cloud down` works from here too.");
  }
  if (checked.holdings.empty()) cloud.roster.was_ready = false;  // it was deleted from elsewhere
  TRY(cloud.provide_keys());
  cloud.roster.identity = cloud.blueprint.identity();
  cloud.roster.accelerated_sizes = checked.accelerated_sizes;
  cloud.roster.purchases = checked.purchases;
  TRY(cloud.save_roster());

  Result<> done = set_up(cloud, checked);
  if (done || cloud.roster.was_ready) return done;
  if (on_failure == OnFailure::Keep)
    return Failure{done.error()}.advise("What was made is still there, and bills until `stoker cloud down`.");
  remark("that failed, so what was made is being deleted");
  if (const Result<> cleared = tear_down(cloud); !cleared) {
    return Failure{done.error()}.advise("Not all could be deleted: {}\nRun `stoker cloud down`.",
                                        cleared.error().message);
  }
  return Failure{done.error()}.advise("Nothing is left that bills. With --keep it would be, to look into.");
}

Result<> tear_down(Cloud& cloud) {
  const Strings others = TRY(cloud.estate.raze_all(
      [](const Holding& holding) { remark("deleting the {} {}", holding.kind->noun, holding.name); }));
  if (!others.empty())
    remark("the group {} stays, since it also holds {}", cloud.blueprint.group, join(others, ", "));
  for (const std::string name : {"parcel", "scheduler", "known-hosts", "munge.key", "ssh-key.pub", "ssh-key"})
    remove_tree(cloud.private_path(name));
  // Users keep their numbers, for the sake of files that were copied out.
  cloud.roster = {.users = std::move(cloud.roster.users)};
  return cloud.save_roster();
}

}  // namespace stoker::azure
