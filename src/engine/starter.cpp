#include "engine/starter.h"

#include <sys/file.h>

#include <thread>

#include "base/console.h"
#include "base/files.h"
#include "base/identity.h"
#include "base/process.h"
#include "base/socket.h"
#include "keeper/task.h"
#include "wire/channel.h"

namespace stoker {
namespace {

// An engine that dies without a word while starting was killed, and the next may fare better.
constexpr int kStartAttempts = 20;
constexpr Seconds kWakePatience{60};
constexpr Seconds kRestartPatience{10};

// A scope of the user's systemd is not ended with the login session that we may be in.
Strings systemd_prefix() {
  const std::string runtime = variable("XDG_RUNTIME_DIR").value_or("");
  const Strings programs = find_programs("systemd-run", variable("PATH").value_or(""));
  if (runtime.empty() || programs.empty() || !is_folder(runtime + "/systemd")) return {};
  return {programs.front(), "--user", "--scope", "--quiet", "--collect", "--description=stoker engine", "--"};
}

// What the engine said before it began to listen, or died.
Result<std::string> launch(Strings command, const Strings& prefix) {
  command.insert(command.begin(), prefix.begin(), prefix.end());
  Pipe report = TRY(make_pipe());
  const pid_t go_between = TRY(fork_child([&] {
    arrange_descriptors({-1, -1, report.write.get()});
    leave_starter();
    const auto engine = fork_child([&] {
      const int error_number = exec_command(command, unmarked_environment());
      return complain(fail("cannot run {}", command.front()).because(error_number).error());
    });
    return engine ? 0 : complain(engine.error());
  }));
  report.write.close();
  wait_for(go_between);
  return read_all(report.read.get());
}

Result<Fd> start_here(const Home& home) {
  Strings prefix = exists(home.disposable_mark()) ? Strings{} : systemd_prefix();
  std::string said;
  for (int attempt = 0; attempt < kStartAttempts; ++attempt) {
    said = TRY(launch(home.engine_command(), prefix));
    if (auto socket = connect_to(home.socket())) {
      std::ignore = write_all(STDERR_FILENO, said);
      if (!prefix.empty() && !exists("/var/lib/systemd/linger/" + user_name(geteuid()))) {
        remark(
            "warning: systemd will end your jobs when you log out. To keep them, run: loginctl "
            "enable-linger");
      }
      return socket;
    }
    if (prefix.empty() && said.find("error: ") != std::string::npos) break;
    if (!said.empty()) prefix.clear();
  }
  constexpr std::string_view kPrefix = "stoker: error: ";
  const auto [first, advice] = cut(trim(said), '\n');
  if (!first.starts_with(kPrefix))
    return fail("the engine does not start")
        .advise("{}", said.empty() ? "Run `stoker engine serve` to see why." : trim(said));
  return Failure{
      Error{std::string{first.substr(kPrefix.size())}, replace_all(trim(advice.value_or("")), "\n  ", "\n")}};
}

// Inside a job, an engine that we started would be ended with the job. Its keeper can start one outside.
std::optional<Fd> start_through_keeper(const Home& home) {
  const std::string journal = variable(kJobMarker).value_or("");
  const auto job = parse_number<JobId>(cut(base_name(journal), '.').before);
  if (!job || folder_of(journal) != home.keepers()) return std::nullopt;
  auto keeper_socket = connect_to(home.keeper_socket(*job));
  if (!keeper_socket) return std::nullopt;
  Channel keeper{*std::move(keeper_socket)};
  const auto deadline = Steady::now() + kWakePatience;
  while (Steady::now() < deadline && !keeper.is_closed()) {
    keeper.send(WakeEngine{});
    keeper.receive(deadline);
    for (const auto retry_at = Steady::now() + 1s; Steady::now() < retry_at;
         std::this_thread::sleep_for(5ms)) {
      if (auto socket = connect_to(home.socket())) return *std::move(socket);
    }
  }
  return std::nullopt;
}

// It may be restarting. An engine of our own in its place would hand out the same GPUs.
Result<Fd> await_shared_engine(const Home& home) {
  const auto deadline = Steady::now() + (variable(kJobMarker) ? kWakePatience : kRestartPatience);
  for (; Steady::now() < deadline; std::this_thread::sleep_for(20ms)) {
    if (auto socket = connect_to(home.socket())) return socket;
  }
  return fail("this machine's shared engine is not running")
      .advise(
          "An administrator starts it with `sudo systemctl start stoker`, or ends the sharing by removing "
          "{}.",
          home.shared_mark());
}

}  // namespace

Result<Fd> reach_engine(const Home& home) {
  if (auto socket = connect_to(home.socket())) return socket;
  if (home.is_shared) return await_shared_engine(home);
  TRY(home.prepare());
  if (auto socket = start_through_keeper(home)) return *std::move(socket);
  const Fd turn = TRY(open_file(home.start_lock(), O_RDWR | O_CREAT, 0600));
  // Where locks do not work, the engine's own lock says so.
  TEMP_FAILURE_RETRY(flock(turn.get(), LOCK_EX));
  if (auto socket = connect_to(home.socket())) return socket;
  return start_here(home);
}

}  // namespace stoker
