#include "engine/home.h"

#include <sys/auxv.h>
#include <sys/stat.h>

#include <cstdio>

#include "base/files.h"
#include "base/identity.h"
#include "base/process.h"

namespace stoker {
namespace {

std::string absolute(const std::string& path) {
  return path.starts_with('/') ? path : resolve(current_folder().value_or("/"), path);
}

// The XDG rules say to ignore a relative path.
std::optional<std::string> folder_from(const char* name) {
  auto folder = variable(name);
  return folder && folder->starts_with('/') ? folder : std::nullopt;
}

Home home_by_xdg() {
  const std::string home = folder_from("HOME").value_or("/nonexistent");
  std::string state = folder_from("XDG_STATE_HOME").value_or(home + "/.local/state") + "/stoker";
  // Service accounts and containers often have no home to write in.
  if (!folder_from("XDG_STATE_HOME") && access(home.c_str(), W_OK) != 0)
    state = fmt::format("/var/tmp/stoker-{}", geteuid());
  return {folder_from("XDG_CONFIG_HOME").value_or(home + "/.config") + "/stoker",
          resolve(state, host_name())};
}

Home home_of_user() {
  const auto folder = variable("STOKER_HOME");
  return folder ? Home::under(absolute(*folder)) : home_by_xdg();
}

// Our scripts and secrets go to no engine but root's.
std::optional<Home> shared_at(const std::string& state) {
  Home home{.state = state, .is_shared = true};
  struct stat mark {};
  if (lstat(home.shared_mark().c_str(), &mark) != 0 || mark.st_uid != 0 || !S_ISREG(mark.st_mode))
    return std::nullopt;
  home.config = read_file(home.shared_mark()).value_or("");
  return home;
}

// The engine that the enclosing job or sandbox names, unless STOKER_HOME has been pointed elsewhere since.
std::optional<std::string> enclosing_engine(const Home& of_user) {
  auto state = variable(kEngineVariable);
  // After `env -i`, the link that we were called through still shows whose we are.
  const std::string called_as =
      reinterpret_cast<const char*>(getauxval(AT_EXECFN));  // NOLINT(performance-no-int-to-ptr)
  const Home behind_link{.state = folder_of(folder_of(called_as))};
  if (!state && called_as.starts_with('/') && folder_of(called_as) == behind_link.commands() &&
      exists(behind_link.engine_lock()))
    state = behind_link.state;
  if (state && variable("STOKER_HOME") && folder_of(*state) != folder_of(of_user.state)) state.reset();
  return state;
}

}  // namespace

Home Home::under(const std::string& folder) { return {folder, resolve(folder, "state/" + host_name())}; }

Home Home::of_system() {
  const auto folder = variable("STOKER_HOME");
  Home home = folder ? under(absolute(*folder)) : Home{"/etc/stoker", "/var/lib/stoker/engine"};
  home.is_shared = true;
  return home;
}

Home Home::locate() {
  if (variable("STOKER_ON") == kOwnEngine) return own();
  Home home = home_of_user();
  const auto enclosing = enclosing_engine(home);
  home.state = enclosing.value_or(home.state);
  return shared_at(enclosing ? *enclosing : of_system().state).value_or(home);
}

Home Home::own() {
  Home home = home_of_user();
  if (const auto enclosing = enclosing_engine(home); enclosing && !shared_at(*enclosing))
    return {home.config, *enclosing};
  return shared_at(home.state) ? home_by_xdg() : home;
}

Result<> Home::prepare() const {
  if (contains(state, ':'))
    return fail("{} holds a colon, so jobs could not have srun on their PATH", state)
        .advise("Set STOKER_HOME to another folder.");
  if (const auto made = make_folders(state, 0700); !made) {
    return Failure{made.error()}.advise(
        "stoker keeps its queue there. Set STOKER_HOME to a folder that you may write in.");
  }
  for (const std::string& folder : {folder_of(state), state}) {
    struct stat status {};
    if (stat(folder.c_str(), &status) == 0 && status.st_uid != geteuid()) {
      return fail("{} belongs to {}", folder, user_name(status.st_uid))
          .advise("Each user has an engine of their own. Set STOKER_HOME to a folder of yours.");
    }
  }
  return {};
}

Strings Home::engine_command() const {
  return {own_executable(), "engine", "serve", "--detached", "--config", config, "--state", state};
}

std::string Home::announce_in(Environment& environment, JobId rehearsal) const {
  std::string folders = commands();
  environment.unset(kRehearsalVariable);
  if (rehearsal != 0) {
    environment.set(kRehearsalVariable, rehearsal);
    if (!environment.get("LMOD_CMD") && !environment.get("MODULESHOME")) {
      environment.prepend_path(module_stand_in());
      folders += ":" + module_stand_in();
    }
  }
  environment.prepend_path(commands());
  environment.set(kEngineVariable, state);
  // A STOKER_HOME that is the shared engine's would lead the job's commands there.
  if (const auto folder = environment.get("STOKER_HOME");
      folder && !is_shared && shared_at(under(std::string{*folder}).state))
    environment.unset("STOKER_HOME");
  environment.set("SLURM_CONF", barrier());
  // A relative one would mean something else in the job's folder.
  if (const auto folder = environment.get("STOKER_HOME");
      folder && !folder->empty() && !folder->starts_with('/'))
    environment.set("STOKER_HOME", config);
  return folders;
}

JobId enclosing_rehearsal() {
  if (!variable(kRehearsalVariable) || !enclosing_engine(home_of_user())) return 0;
  return parse_number<JobId>(*variable(kRehearsalVariable)).value_or(0);
}

Result<> link_names(const std::string& folder, std::span<const std::string_view> names) {
  TRY(make_folders(folder));
  const std::string target = own_executable();
  for (const std::string_view name : names) {
    const std::string link = resolve(folder, name);
    const auto present = read_link(link);
    if (present == target) continue;
    // A running job may be calling the name, so it must never be missing.
    const std::string draft = present ? link + ".new" : link;
    if (present) unlink(draft.c_str());
    if (symlink(target.c_str(), draft.c_str()) != 0 || std::rename(draft.c_str(), link.c_str()) != 0)
      return fail_errno("cannot link {}", link);
  }
  return {};
}

}  // namespace stoker
