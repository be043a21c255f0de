// srun sends the child nothing. The end of its stream is the order to stop.
#include "commands/mpi/pmix_child.h"

#include <sys/socket.h>

#include <csignal>

#include "base/files.h"
#include "base/poller.h"
#include "base/process.h"
#include "base/socket.h"
#include "commands/mpi/pmix_server.h"

namespace stoker {
namespace {

constexpr int kSocketInChild = 3;
constexpr const char* kSharedMemory = "/dev/shm";
constexpr Seconds kPatienceToStart{60};
constexpr Seconds kPatienceToStop{5};

template <class... Args>
void report(fmt::format_string<Args...> text, Args&&... args) {
  std::ignore = write_all(kSocketInChild, fmt::format(text, std::forward<Args>(args)...) + '\0');
}

void report_event(const RankEvent& event) {
  report("event {} {} {} {}", event.rank, static_cast<int>(event.kind), event.exit_code, event.message);
}

Result<> serve_in(const std::string& folder, const PmixLibrary& library, const MpiWorld& world) {
  PmixServer server{library, world, folder};
  TRY(server.start(report_event));
  for (int rank = 0; rank < world.size(); ++rank) {
    const Environment variables = TRY(server.admit(rank));
    for (const std::string& entry : variables.entries) report("variable {} {}", rank, entry);
  }
  report("ready");
  wait_until_readable(kSocketInChild, std::nullopt);
  // At once, in case srun was killed and the job, with us in it, is about to be.
  remove_tree(folder);
  return {};
}

Result<> serve(const MpiWorld& world) {
  const PmixLibrary library = TRY(PmixLibrary::load());
  const std::string temporary = access(kSharedMemory, W_OK) == 0
                                    ? kSharedMemory
                                    : real_path(variable("TMPDIR").value_or("/tmp")).value_or("/tmp");
  std::string folder = temporary + "/stoker-pmix-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    return fail_errno("cannot make a folder in {}", temporary)
        .advise("Set TMPDIR to one that you may write in.");
  }
  auto served = serve_in(folder, library, world);
  remove_tree(folder);
  return served;
}

int act_as_child(int socket, const MpiWorld& world) {
  // Signals that are meant for srun or the job must not cut the tidying short.
  setsid();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) std::signal(signal, SIG_IGN);
  arrange_descriptors({-1, -1, STDERR_FILENO, socket});
  const auto served = serve(world);
  if (!served) report("failed {}\n{}", served.error().message, served.error().advice);
  return served ? 0 : 1;
}

}  // namespace

Result<std::unique_ptr<PmixChild>> PmixChild::start(const MpiWorld& world) {
  auto sockets = TRY(make_socket_pair());
  const pid_t pid = TRY(fork_child([&] { return act_as_child(sockets.second.get(), world); }));
  sockets.second.close();
  set_nonblocking(sockets.first.get());
  auto child = std::make_unique<PmixChild>(pid, std::move(sockets.first), world.size());
  while (!child->reports_.is_ready) {
    if (child->reports_.failure) return Failure{*child->reports_.failure};
    if (child->is_gone_) return fail("libpmix crashed");
    if (!wait_until_readable(child->fd(), Steady::now() + kPatienceToStart))
      return fail("libpmix gave no answer in {} s", kPatienceToStart.count());
    child->read_reports();
  }
  return child;
}

PmixChild::~PmixChild() {
  shutdown(fd(), SHUT_WR);
  const auto deadline = Steady::now() + kPatienceToStop;
  while (!is_gone_ && wait_until_readable(fd(), deadline)) read_reports();
  if (!is_gone_) kill(pid_, SIGKILL);
  wait_for(pid_);
}

std::vector<RankEvent> PmixChild::take_events() {
  read_reports();
  return std::exchange(reports_.events, {});
}

void PmixChild::read_reports() {
  ssize_t count = 0;
  while ((count = read_some(fd(), input_)) > 0) {
  }
  is_gone_ = count == 0 || errno != EAGAIN;
  reports_.take_from(input_);
}

}  // namespace stoker
