#include "site/azure/cloud.h"

#include <sys/file.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/privilege.h"
#include "base/subprocess.h"
#include "site/azure/parcel.h"
#include "slurm/settings.h"

namespace stoker::azure {
namespace {

constexpr std::size_t kMungeKeyBytes = 128;

// Or root would leave files that Slurm's own calls cannot write.
Result<> become_owner_of(const std::string& folder) {
  struct stat facts {};
  if (geteuid() != 0 || stat(folder.c_str(), &facts) != 0 || facts.st_uid == 0) return {};
  TRY(act_as(Identity::of(facts.st_uid, facts.st_gid, {})));
  return give_up_root();
}

}  // namespace

Cloud::Cloud(std::string root, Blueprint wanted, Roster known)
    : folder(std::move(root)),
      blueprint(std::move(wanted)),
      roster(std::move(known)),
      azure(blueprint.sign_in, Environment::current(), real_wire()),
      estate(blueprint, azure) {}

Result<std::unique_ptr<Cloud>> Cloud::open(const std::optional<std::string>& named) {
  const std::string scheduler_folder{kSchedulerFolder};
  const bool has_own = exists(std::string{kSettingsFile}) || !is_folder(scheduler_folder);
  const std::string folder = resolve(TRY(current_folder()), named.value_or(has_own ? "." : scheduler_folder));
  const std::string file = resolve(folder, kSettingsFile);
  if (!exists(file)) {
    return fail("cannot find {}", file)
        .advise(
            "{}",
            folder == scheduler_folder
                ? "On the scheduler, use sudo."
                : "Name the cluster's folder with --cluster. `stoker cloud --help` shows what goes in it.");
  }
  const std::string root = TRY(real_path(folder));
  if (root == scheduler_folder) {
    TRY(become_owner_of(root));
    umask(077);
    if (chdir(root.c_str()) != 0) return fail_errno("cannot enter {}", root);
  }
  Blueprint blueprint = TRY(
      read_blueprint(resolve(root, kSettingsFile), [](const std::string& path) { return read_file(path); }));
  Roster roster = TRY(read_roster(root + "/private/roster"));
  if (!roster.identity.empty() && roster.identity != blueprint.identity()) {
    return fail("{} now says {}, but this folder's cluster is {}", file, blueprint.identity(),
                roster.identity)
        .advise("Change it back. A cluster's name and place can change only after `stoker cloud down`.");
  }
  return std::make_unique<Cloud>(root, std::move(blueprint), std::move(roster));
}

bool Cloud::is_on_scheduler() const { return folder == kSchedulerFolder; }

std::string Cloud::private_path(std::string_view name) const {
  return fmt::format("{}/private/{}", folder, name);
}

Result<> Cloud::save_roster() const { return replace_file(private_path("roster"), roster.text(), 0600); }

Result<Fd> Cloud::lock(std::string_view name, Queueing queueing) const {
  for (const std::string_view part : {"", "locks", "known-hosts"})
    TRY(make_folders(private_path(part), 0700));
  Fd file = TRY(open_file(private_path(fmt::format("locks/{}", name)), O_RDWR | O_CREAT, 0600));
  if (TEMP_FAILURE_RETRY(flock(file.get(), LOCK_EX | (queueing == Queueing::Wait ? 0 : LOCK_NB))) == 0)
    return file;
  if (errno != EWOULDBLOCK) return fail_errno("cannot lock {}", private_path("locks"));
  return Fd{};
}

Result<> Cloud::provide_keys() const {
  TRY(write_file(private_path(".gitignore"), "*\n"));
  if (!exists(private_path("munge.key"))) {
    const std::string random = TRY(read_file("/dev/urandom", kMungeKeyBytes));
    TRY(replace_file(private_path("munge.key"), random.substr(0, kMungeKeyBytes), 0600));
  }
  // ssh-keygen writes the public half last.
  const std::string key = private_path("ssh-key");
  if (exists(key + ".pub")) return {};
  remove_tree(key);
  const Answer made = TRY(
      run_program({{"ssh-keygen", "-q", "-t", "rsa", "-b", "3072", "-N", "", "-C", "stoker", "-f", key}}));
  if (made.exit.succeeded()) return {};
  return fail("cannot make an ssh key: {}", trim(made.errors)).advise("Install openssh-client.");
}

Result<std::string> Cloud::public_key() const {
  return std::string{trim(TRY(read_file(private_path("ssh-key.pub"))))};
}

Result<> Cloud::build(const Host& host) {
  TRY(estate.raze(host.name));
  remove_tree(private_path("known-hosts/" + host.name));
  TRY(estate.make(interface_of(host, blueprint, roster)));
  const std::string key = TRY(public_key());
  return estate.make(machine_of(host, blueprint, roster, key));
}

}  // namespace stoker::azure
