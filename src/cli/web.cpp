#include <sys/utsname.h>

#include <array>

#include "base/console.h"
#include "base/identity.h"
#include "base/signals.h"
#include "cli/verbs.h"
#include "engine/home.h"
#include "site/at_hand.h"
#include "view/web/http/gate.h"
#include "view/web/http/server.h"
#include "view/web/portal.h"
#include "view/web/shared_backend.h"

namespace stoker {
namespace {

constexpr std::uint16_t kUsualPort = 8642;

constexpr auto kWebFlags = std::to_array<Flag>({
    {"port", 0, "NUMBER", "the port on 127.0.0.1; 0 for any (8642, or any if that is taken)"},
    {"token-file", 0, "FILE",
     "keep the token in FILE, which is made if it is missing, rather than make a new one"},
    {"json", 0, "", "print the address as JSON"},
    kCountryFlag,
    kIntensityFlag,
    kPueFlag,
    kOnFlag,
});

Result<web::Listener> listen_as_asked(const CommandLine& line) {
  const auto asked = line.value("port");
  if (!asked) {
    auto usual = web::listen_on_loopback(kUsualPort);
    return usual ? std::move(usual) : web::listen_on_loopback(0);
  }
  const auto port = parse_number<std::uint16_t>(*asked);
  if (!port) return misuse("--port={} is not a port", *asked).advise("Give a number from 0 to 65535.");
  auto listener = web::listen_on_loopback(*port);
  if (!listener) return Failure{listener.error()}.advise("Name another port, or leave out --port.");
  return listener;
}

bool is_over_ssh(const std::optional<std::string>& on) {
  return lower(on.value_or(variable("STOKER_ON").value_or(""))).starts_with("ssh:");
}

Result<web::BackendOpener> opener_of(const std::optional<std::string>& on) {
  std::unique_ptr<Backend> backend = TRY(open_backend(on));
  if (is_over_ssh(on)) return web::share_backend(std::move(backend));
  return [on] { return open_backend(on); };
}

// It names this very machine: the name that the user logged in to may stand for several login nodes.
std::optional<std::string> tunnel_line(std::uint16_t port) {
  const Strings connection = words(variable("SSH_CONNECTION").value_or(""));
  utsname system{};
  if (connection.size() != 4 || uname(&system) != 0) return std::nullopt;
  return fmt::format("ssh -N -L {0}:127.0.0.1:{0} {1}{2}", port,
                     connection[3] == "22" ? "" : fmt::format("-p {} ", shell_quote(connection[3])),
                     shell_quote(fmt::format("{}@{}", user_name(geteuid()), system.nodename)));
}

// False if a signal came first.
Result<bool> make_contact(web::Watch& watch, SignalSource& signals) {
  for (const web::Promise<void> contact = watch.begin(); !signals.next();) {
    const auto outcome = contact.await(50ms);
    if (outcome && !*outcome) return Failure{outcome->error()};
    if (outcome) return true;
  }
  return false;
}

void announce(const CommandLine& line, std::uint16_t port, const std::string& token) {
  const std::string address = fmt::format("http://127.0.0.1:{}/?token={}", port, token);
  if (const auto tunnel = tunnel_line(port))
    remark("this machine is remote. On your own, run this, and then open the address:\n  {}", *tunnel);
  if (line.has("json")) {
    print("{{\"url\": \"{}\", \"port\": {}, \"token\": \"{}\"}}\n", address, port, token);
  } else {
    print("{}\n", address);
  }
  remark("whoever has this address can see your jobs and cancel them. Ctrl-C stops the portal, and no job.");
}

Result<int> run_web(const CommandLine& line, Arguments) {
  if (!line.operands.empty()) return misuse("web takes no operand, and got \"{}\"", line.operands.front());
  const auto on = line.value("on");
  web::BackendOpener opener = TRY(opener_of(on));
  const Grid grid = TRY(Grid::locate(Home::locate().config, line));
  const web::Listener listener = TRY(listen_as_asked(line));
  const auto token_file = line.value("token-file");
  const std::string token = TRY(token_file ? web::token_in_file(*token_file) : web::make_token());

  // Before any thread is made, so that all have them blocked.
  SignalSource signals{SIGINT, SIGTERM, SIGHUP};
  // Over ssh, to ask for the cluster's description would take a second login.
  web::Watch watch{{std::move(opener), grid, [on] {
                      return is_over_ssh(on) ? std::nullopt
                                             : cluster_at_hand(on, Freshness::Recent).value_or(std::nullopt);
                    }}};
  const Result<bool> has_contact = make_contact(watch, signals);
  if (has_contact.value_or(false)) {
    announce(line, listener.port, token);
    web::serve(
        listener, token, [&](const web::Request& request) { return web::answer(request, token, watch); },
        signals.fd());
  }
  // Threads may be waiting for a cluster, and hold nothing that must be saved.
  std::_Exit(has_contact ? 0 : complain(has_contact.error()));
}

}  // namespace

constexpr Verb kWebVerb{
    "web",
    "[OPTIONS]",
    "Serve a portal of nodes, the queue, history, usage and each job's live report.\n"
    "It listens on 127.0.0.1 and prints its address, with a token that every request needs.",
    "stoker web",
    kWebFlags,
    run_web};

}  // namespace stoker
