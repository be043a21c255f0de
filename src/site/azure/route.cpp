#include "site/azure/route.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <thread>

#include "base/files.h"
#include "base/port.h"
#include "site/azure/parcel.h"

namespace stoker::azure {
namespace {

constexpr Minutes kBootPatience = 25min;
constexpr int kExitOfSsh = 255;

bool is_listened_on(int port) {
  const Fd probe{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  return connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

std::string without_tokens(std::string_view text) { return replace_all(text, "%", "%%"); }

std::string path_option(std::string_view name, std::string_view path) {
  return fmt::format("{}=\"{}\"", name,
                     without_tokens(replace_all(replace_all(path, "\\", "\\\\"), "\"", "\\\"")));
}

std::string last_words_of(const Answer& answer) {
  constexpr std::size_t kLines = 6;
  const Strings lines = words(answer.errors, "\r\n");
  return answer.timed_out ? "it took too long"
                          : join(std::span{lines}.last(std::min(lines.size(), kLines)), "\n");
}

}  // namespace

std::string command_text(const Strings& argv) {
  Strings quoted;
  for (const std::string& word : argv) quoted.push_back(shell_quote(word));
  return join(quoted, " ");
}

Result<bool> keep_trying(Minutes patience, const std::function<Result<bool>()>& attempt) {
  const auto start = Steady::now();
  while (!TRY(attempt())) {
    const auto waited = std::chrono::floor<Millis>(Steady::now() - start);
    if (waited > patience) return false;
    std::this_thread::sleep_for(std::clamp<Millis>(waited / 4, 200ms, 15s));
  }
  return true;
}

Result<Route> Route::to(Cloud& cloud) {
  Route route{cloud};
  if (cloud.is_on_scheduler()) return route;
  if (cloud.roster.identity.empty() || cloud.roster.public_address.empty())
    return fail("the cluster {} is not up", cloud.blueprint.name).advise("`stoker cloud up` makes it.");
  route.door_ = cloud.roster.public_address;
  if (route.door_ == kThroughBastion) TRY(route.open_tunnel());
  return route;
}

// The az command is a script, and its child has the tunnel.
Route::~Route() {
  if (tunnel_) tunnel_->abort();
}

Result<> Route::open_tunnel() {
  const Blueprint& blueprint = cloud_.blueprint;
  door_ = "127.0.0.1";
  const auto port = try_port(0);
  if (!port) return fail_errno("cannot find a free port");
  door_port_ = *port;
  const std::string log = cloud_.private_path("tunnel.log");
  const Fd said = TRY(open_log(log, true, 0600));
  tunnel_ = TRY(Companion::start(
      {"az", "network", "bastion", "tunnel", "--subscription", blueprint.sign_in.subscription,
       "--resource-group", blueprint.group, "--name", bastion_name(blueprint), "--target-resource-id",
       id_of(blueprint, kMachine, blueprint.login().name), "--resource-port", "22", "--port",
       std::to_string(door_port_)},
      {-1, said.get(), said.get()}));
  const bool has_answered =
      TRY(keep_trying(3min, [&] { return tunnel_->check() || is_listened_on(door_port_); }));
  if (has_answered && !tunnel_->check()) return {};
  return fail("cannot open the Bastion's tunnel: {}", trim(read_file(log).value_or("")))
      .advise("That takes Azure's CLI: az login && az extension add --name bastion");
}

Strings Route::ssh(const std::string& host, std::string_view user, const Strings& options) const {
  Strings argv{"ssh", "-F", "/dev/null"};
  const auto set = [&](std::string option) { argv.insert(argv.end(), {"-o", std::move(option)}); };
  for (const std::string& option : words(
           "BatchMode=yes IdentitiesOnly=yes StrictHostKeyChecking=accept-new GlobalKnownHostsFile=/dev/null "
           "UpdateHostKeys=no ConnectTimeout=20 ServerAliveInterval=15 LogLevel=ERROR"))
    set(option);
  set(path_option("IdentityFile", cloud_.private_path("ssh-key")));
  set(path_option("UserKnownHostsFile", cloud_.private_path("known-hosts/" + host)));
  set("HostKeyAlias=" + host);
  std::string address = cloud_.roster.address_of(host, cloud_.blueprint);
  if (const std::string login = cloud_.blueprint.login().name; !door_.empty() && host == login) {
    address = door_;
    set(fmt::format("Port={}", door_port_));
  } else if (!door_.empty()) {
    set("ProxyCommand=" + without_tokens(command_text(ssh(login, kCaretaker, {"-W", address + ":22"}))));
  }
  argv.insert(argv.end(), options.begin(), options.end());
  argv.push_back(fmt::format("{}@{}", user, address));
  return argv;
}

Result<Answer> Route::run_on_scheduler(const Strings& argv) const {
  if (door_.empty()) return run_program({argv});
  Strings remote = ssh(cloud_.blueprint.scheduler().name);
  remote.push_back("sudo " + command_text(argv));
  Answer answer = TRY(run_program({.argv = remote, .patience = 30min}));
  if (answer.exit.code != kExitOfSsh) return answer;
  return fail("cannot reach the scheduler: {}", last_words_of(answer));
}

Result<std::string> Route::await_first_boot(const Host& host, const std::function<Result<>()>& check) const {
  Strings argv = ssh(host.name);
  argv.push_back(fmt::format("cat {}", kOutcomeFile));
  Answer answer;
  const bool has_booted = TRY(keep_trying(kBootPatience, [&]() -> Result<bool> {
    answer = TRY(run_program({argv}));
    if (answer.exit.succeeded()) return true;
    if (answer.errors.find("Host key verification failed") != std::string::npos) {
      return fail("{} has another host key than before", host.name)
          .advise("If you know why, remove {}.", cloud_.private_path("known-hosts/" + host.name));
    }
    TRY(check());
    return false;
  }));
  if (!has_booted) {
    return fail("{} is not ready after {} minutes: {}", host.name, kBootPatience.count(),
                last_words_of(answer))
        .advise("SshFrom must hold this machine's public address, and the image must have cloud-init.");
  }
  const bool is_scheduler = host.name == cloud_.blueprint.scheduler().name;
  return slurm_version_in(answer.output, host, is_scheduler ? "" : cloud_.roster.slurm_version);
}

Result<> Route::deliver_parcel(const Host& host, Arrival arrival) const {
  const std::string unpack = fmt::format(
      R"(umask 077 && inbox=$(mktemp -d) && trap 'rm -rf "$inbox"' EXIT && tar -x --no-same-owner -C "$inbox" && )"
      R"(flock -o /run/stoker-node.lock bash "$inbox/parcel/stoker-node" accept "$inbox" {})",
      arrival == Arrival::New ? "new" : "");
  const bool is_scheduler = host.name == cloud_.blueprint.scheduler().name;
  Strings argv{"sh", "-c",
               fmt::format(R"(tar -chf - -C "$0" parcel {} | "$@")", is_scheduler ? "scheduler" : ""),
               cloud_.private_path("")};
  for (std::string& word : ssh(host.name)) argv.push_back(std::move(word));
  argv.push_back("sudo sh -c " + shell_quote(unpack));
  const Answer answer = TRY(run_program({.argv = argv, .patience = 10min}));
  if (answer.exit.succeeded()) return {};
  return fail("cannot set up {}: {}", host.name, last_words_of(answer));
}

}  // namespace stoker::azure
