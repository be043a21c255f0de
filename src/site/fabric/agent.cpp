#include "site/fabric/agent.h"

#include <sys/prctl.h>

#include <csignal>
#include <cstring>

#include "base/process.h"
#include "base/socket.h"
#include "base/subprocess.h"
#include "launch/plan.h"
#include "site/fabric/worker.h"

namespace stoker::fabric {
namespace {

constexpr Seconds kGreetingPatience{5};
constexpr Seconds kWorkerExitPatience{5};

// A node's name in Slurm need not resolve. The controller is asked only then, since every task would ask.
Result<Strings> conductor_addresses(const Seat& seat) {
  Strings addresses = addresses_of(seat.host);
  if (!addresses.empty()) return addresses;
  const Answer node = TRY(run_program({{"scontrol", "show", "node", seat.nodes.front()}}));
  const LaunchPlan plan{.nodes = {{seat.nodes.front()}, {seat.nodes.back()}}};
  addresses = addresses_of(choose_address(plan, {.node_record = node.output, .host = seat.host}));
  if (!addresses.empty()) return addresses;
  return fail("{} cannot resolve {}, where the ranks meet", seat.node, seat.host)
      .advise("Add the name to DNS or /etc/hosts, or give the node a NodeAddr in slurm.conf.");
}

struct Connection {
  Line line;
  std::string address;
};

Result<Connection> find_conductor(const Seat& seat, Seconds patience) {
  const Strings addresses = TRY(conductor_addresses(seat));
  const auto deadline = Steady::now() + patience;
  std::string trouble;
  for (Millis pause = 2ms; Steady::now() < deadline; pause = std::min<Millis>(2 * pause, 500ms)) {
    for (const int port : seat.ports) {
      for (const std::string& address : addresses) {
        const auto limit = Steady::now() + kGreetingPatience;
        auto socket = dial(address, port, limit);
        if (!socket && port == seat.ports.front()) trouble = ": " + socket.error().message;
        if (!socket) continue;
        // Whoever else may have the port is told nothing.
        Line line{*std::move(socket)};
        if (line.await(limit) != Strings{printable(seat.greeting)}) continue;
        line.send({seat.key, std::to_string(seat.task), seat.node, std::to_string(getpid())});
        return Connection{std::move(line), address};
      }
    }
    usleep(std::chrono::microseconds{pause}.count());
  }
  return fail("{} did not find the first task on {} within {} s{}", seat.node, seat.nodes.front(),
              patience.count(), trouble)
      .advise("Is that node up, and does a firewall close its port {}?", join(seat.ports, " or "));
}

class Agent {
 public:
  Agent(const Seat& seat, const Settings& settings, Connection conductor)
      : seat_(seat),
        settings_(settings),
        conductor_(std::move(conductor.line)),
        address_(std::move(conductor.address)) {}
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;
  ~Agent() { end_worker(); }

  Result<> run() {
    // A test in which we have no part has four steps, and then everybody is reset.
    const Seconds silence = 5 * settings_.patience + 30s;
    for (auto deadline = Steady::now() + silence; conductor_.is_open() && Steady::now() < deadline;) {
      Poller poller;
      poller.on(conductor_.fd(), POLLIN, [&] { conductor_.pump(); });
      if (worker_.is_open()) poller.on(worker_.fd(), POLLIN, [&] { hear_worker(); });
      poller.until(deadline);
      poller.wait();
      while (const auto order = conductor_.next()) {
        if (order->front() == say::kBye) return {};
        deadline = Steady::now() + silence;
        obey(*order);
      }
    }
    return fail("{} lost the first task, on {}, which {}", seat_.node, seat_.nodes.front(),
                conductor_.is_open() ? "fell silent" : "hung up")
        .advise("Look at that node, or leave it out with --exclude.");
  }

 private:
  void obey(const Strings& order) {
    order_number_ = text_at(order, 1);
    if (order.front() == say::kReset) {
      end_worker();
      return conductor_.send({say::kDone, order_number_});
    }
    if (const auto started = worker_.is_open() ? Result<>{} : start_worker(); !started)
      return conductor_.send({say::kFailed, order_number_, started.error().message});
    worker_.send(order);
  }

  Result<> start_worker() {
    auto ends = TRY(make_socket_pair());
    worker_pid_ = TRY(fork_child([&] {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      // NCCL logs to standard output, where the table is.
      arrange_descriptors({-1, STDERR_FILENO, STDERR_FILENO, ends.second.get()});
      serve_as_worker(Line{Fd{3}}, seat_, settings_, address_);
      return 0;
    }));
    worker_ = Line{std::move(ends.first)};
    return {};
  }

  void hear_worker() {
    const bool is_alive = worker_.pump();
    while (const auto answer = worker_.next()) conductor_.send(*answer);
    if (is_alive) return;
    const ExitStatus exit = wait_for(worker_pid_);
    conductor_.send({say::kDied, order_number_,
                     exit.signal != 0
                         ? fmt::format("died of signal {} ({})", exit.signal, strsignal(exit.signal))
                         : fmt::format("exited with status {}", exit.code)});
  }

  // Its GPU memory is free once it has gone. One that is stuck in the driver never goes.
  void end_worker() {
    if (!worker_.is_open()) return;
    kill(worker_pid_, SIGKILL);
    const auto deadline = Steady::now() + kWorkerExitPatience;
    while (waitpid(worker_pid_, nullptr, WNOHANG) == 0 && Steady::now() < deadline) usleep(1000);
    worker_ = {};
  }

  const Seat& seat_;
  const Settings& settings_;
  Line conductor_;
  std::string address_;
  std::string order_number_;
  Line worker_;
  pid_t worker_pid_ = 0;
};

}  // namespace

Result<> attend(const Seat& seat, const Settings& settings) {
  Connection conductor = TRY(find_conductor(seat, settings.patience));
  return Agent{seat, settings, std::move(conductor)}.run();
}

}  // namespace stoker::fabric
