#include <array>

#include "base/console.h"
#include "base/json.h"
#include "cli/verbs.h"
#include "engine/client.h"
#include "engine/serve.h"
#include "engine/sharing.h"
#include "model/sizes.h"

namespace stoker {
namespace {

constexpr auto kEngineFlags = std::to_array<Flag>({
    {"json", 0, "", "print the status as JSON"},
    {"system", 0, "", "serve all this machine's users, as root"},
    {"service", 0, "", "with --system: systemd has delegated a cgroup to it, and restarts it"},
    // How an engine is started in the background.
    {"detached"},
    {"config", 0, "DIR"},
    {"state", 0, "DIR"},
});

Result<int> status(const Home& home, bool as_json) {
  const std::optional<EngineInfo> engine = TRY(find_engine(home));
  if (as_json) {
    const auto known = [&](auto EngineInfo::*member) { return engine ? Json((*engine).*member) : Json(); };
    print_text(json_text({{"pid", known(&EngineInfo::pid)},
                          {"version", known(&EngineInfo::version)},
                          {"waiting_jobs", known(&EngineInfo::waiting_jobs)},
                          {"running_jobs", known(&EngineInfo::running_jobs)},
                          {"config_file", engine ? or_null(engine->config_file) : Json()},
                          {"shared", home.is_shared},
                          {"config_folder", home.config},
                          {"state_folder", home.state}}));
    return 0;
  }
  if (engine) {
    print("The engine (pid {}, stoker {}) has been up for {}. Jobs: {} running, {} waiting.\n", engine->pid,
          engine->version, human_duration(wall_clock() - engine->started), engine->running_jobs,
          engine->waiting_jobs);
    print("Cluster: {}\n", engine->config_file.empty()
                               ? fmt::format("this machine, as there is no {}/slurm.conf", home.config)
                               : engine->config_file);
  } else {
    print_text(home.is_shared ? "This machine's shared engine is not running.\n"
                              : "No engine is running. Any command that needs one starts it.\n");
  }
  print("State: {}{}\n", home.state, home.is_shared ? ", shared by this machine's users" : "");
  return 0;
}

Result<int> stop(const Home& home) {
  const std::optional<EngineInfo> engine = TRY(stop_engine(home));
  if (engine && engine->running_jobs + engine->waiting_jobs > 0) {
    remark("the engine has stopped. Running jobs ({}) go on; waiting ones ({}) wait until {} starts it again",
           engine->running_jobs, engine->waiting_jobs, home.is_shared ? "an administrator" : "a command");
  }
  return 0;
}

Result<int> serve_everybody(EngineMode mode) {
  const Home home = Home::of_system();
  TRY(prepare_for_sharing(home));
  TRY(serve(home, mode));
  return 0;
}

Result<int> run_engine(const CommandLine& line, Arguments) {
  Home home = Home::locate();
  const std::string action = line.operands.size() == 1 ? line.operands.front() : "";
  if (action == "status") return status(home, line.has("json"));
  if (action == "stop") return stop(home);
  if (action != "serve") return misuse("say what to do with the engine: status, stop or serve");
  if (line.has("system"))
    return serve_everybody(line.has("service") ? EngineMode::Service : EngineMode::Foreground);
  if (line.has("service")) return misuse("--service is for a shared engine").advise("Add --system.");
  home = Home::own();
  home = {line.value("config").value_or(home.config), line.value("state").value_or(home.state)};
  // A keeper may start an engine after its state has been deleted, and must not bring it back.
  if (!line.has("detached")) TRY(home.prepare());
  TRY(serve(home, line.has("detached") ? EngineMode::Detached : EngineMode::Foreground));
  return 0;
}

}  // namespace

constexpr Verb kEngineVerb{"engine",
                           "status [--json] | stop | serve [--system]",
                           "Look at the daemon, stop it, or run it in the foreground.\n"
                           "It starts by itself and exits after ten idle minutes. Running jobs outlive it.",
                           "stoker engine status",
                           kEngineFlags,
                           run_engine};

}  // namespace stoker
