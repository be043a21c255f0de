#include "meter/probe.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstring>
#include <mutex>

#include "base/poller.h"
#include "base/process.h"
#include "base/socket.h"

namespace stoker {
namespace {

// A sensor that is merely slow stays out of the report.
constexpr auto kSilenceWorthNoting = 900ms;
constexpr int kSocket = 3;

struct SensorFound {
  int id = 0;
  FixedText<160> name;
  FixedText<160> remedy;
};

struct SearchEnded {
  int id = 0;
};

struct SensorAnswered {
  int id = 0;
  int request = 0;
  std::optional<FixedText<200>> fault;
};

using ProbeMessage = std::variant<Observation, SensorFound, SearchEnded, SensorAnswered>;
static_assert(std::is_trivially_copyable_v<ProbeMessage>);

// std::thread would reserve 8 MB of stack each, which counts against a job's `ulimit -v`.
void start_thread(std::function<void()> body) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kBytesPerMiB / 2);
  const auto run = [](void* function) -> void* {
    (*std::unique_ptr<std::function<void()>>{static_cast<std::function<void()>*>(function)})();
    return nullptr;
  };
  pthread_t thread{};
  if (pthread_create(&thread, &attributes, run, new std::function<void()>{std::move(body)}) != 0) _exit(1);
  pthread_attr_destroy(&attributes);
  pthread_detach(thread);
}

// The child's side. Its threads are never joined: any of them may be stuck for good.
class ProbeServer {
 public:
  explicit ProbeServer(int searches) : next_id_(searches), threads_(searches) {}

  [[noreturn]] void run(const std::vector<SensorSearch>& searches) {
    for (int id = 0; id < std::ssize(searches); ++id)
      start_thread([this, &searches, id] { search(id, searches[id]); });
    for (char request = 0; TEMP_FAILURE_RETRY(::read(kSocket, &request, 1)) == 1; asked_.notify_all()) {
      const std::lock_guard lock{mutex_};
      ++requests_;
    }
    _exit(0);
  }

 private:
  void search(int id, const SensorSearch& search) {
    Observations seen;
    SensorList sensors = search.run(seen);
    const int count = static_cast<int>(sensors.size());
    int next = next_id_.fetch_add(count);
    std::vector<ProbeMessage> messages{seen.begin(), seen.end()};
    for (int i = 0; i < count; ++i)
      messages.emplace_back(SensorFound{next + i, sensors[i]->name(), sensors[i]->remedy()});
    messages.emplace_back(SearchEnded{id});
    send(messages);
    if ((threads_ += count - 1) == 0) _exit(0);
    for (auto& sensor : sensors)
      start_thread([this, own_id = next++, own = sensor.release()] { serve(own_id, *own); });
  }

  [[noreturn]] void serve(int id, Sensor& sensor) {
    for (int answered = 0;;) {
      const int request = await_request(answered, answered > 0 ? sensor.poll_after() : std::nullopt);
      if (request == answered) {
        sensor.poll();
        continue;
      }
      Observations seen;
      const auto fault = sensor.read(seen);
      std::vector<ProbeMessage> messages{seen.begin(), seen.end()};
      messages.emplace_back(SensorAnswered{id, request, fault});
      send(messages);
      answered = request;
    }
  }

  int await_request(int answered, std::optional<Millis> patience) {
    std::unique_lock lock{mutex_};
    asked_.wait_for(lock, patience.value_or(24h), [&] { return requests_ != answered; });
    return requests_;
  }

  void send(std::span<const ProbeMessage> messages) {
    const std::lock_guard lock{sending_};
    if (!write_all(kSocket, {reinterpret_cast<const char*>(messages.data()), messages.size_bytes()}))
      _exit(0);
  }

  std::atomic<int> next_id_;
  std::atomic<int> threads_;
  std::mutex mutex_;
  std::condition_variable asked_;
  int requests_ = 0;
  std::mutex sending_;
};

void become_probe(const char* name, pid_t parent, int socket) {
  // Ctrl-C and scancel reach every process of a job, and the last reading comes after them.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  prctl(PR_SET_NAME, name);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(0);
  arrange_descriptors({-1, -1, -1, socket});
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  mallopt(M_ARENA_MAX, 1);
}

}  // namespace

Probe::Probe(const char* process_name, const std::vector<SensorSearch>& searches) {
  if (searches.empty()) return;
  for (const SensorSearch& search : searches) {
    searches_.push_back({search.name, search.remedy});
    watched_.emplace(static_cast<int>(watched_.size()), searches_.back());
  }
  auto sockets = make_socket_pair();
  if (!sockets) {
    lose(sockets.error().message);
    return;
  }
  const auto child = fork_child([&, parent = getpid()]() -> int {
    become_probe(process_name, parent, sockets->second.get());
    ProbeServer{static_cast<int>(searches.size())}.run(searches);
  });
  if (!child) {
    lose(child.error().message);
    return;
  }
  pid_ = *child;
  socket_ = std::move(sockets->first);
  set_nonblocking(socket_.get());
}

Probe::~Probe() {
  // Once it has been reaped, by whomever, its number may be another process's.
  if (pid_ == 0 || waitpid(pid_, nullptr, WNOHANG) != 0) return;
  constexpr long kPidfdOpen = 434;  // Linux 5.3, and so not in the headers that `make dist` builds with
  const Fd process{static_cast<int>(syscall(kPidfdOpen, pid_, 0))};
  kill(pid_, SIGKILL);
  // It takes a millisecond to die, unless it is stuck in a driver.
  if (process) wait_until_readable(process.get(), Steady::now() + 50ms);
  waitpid(pid_, nullptr, WNOHANG);
}

void Probe::ask() {
  receive();
  if (!socket_ || ::send(socket_.get(), "?", 1, MSG_NOSIGNAL) != 1) return;
  ++asked_;
  asked_at_ = Steady::now();
  for (auto& [id, sensor] : watched_) {
    sensor.is_awaited = !sensor.silent_since;
    if (sensor.is_awaited) sensor.silent_since = asked_at_;
  }
}

bool Probe::is_awaited() const {
  return socket_ && std::ranges::any_of(watched_, [](const auto& entry) { return entry.second.is_awaited; });
}

void Probe::receive() {
  if (!socket_) return;
  ssize_t count = 0;
  while ((count = read_some(socket_.get(), received_)) > 0) continue;
  const bool has_ended = count == 0 || errno != EAGAIN;

  const auto expect = [&](Watched& sensor, bool is_owing) {
    sensor.is_awaited = is_owing;
    sensor.silent_since = is_owing ? std::optional{asked_at_} : std::nullopt;
  };
  std::size_t taken = 0;
  for (ProbeMessage message; received_.size() - taken >= sizeof message; taken += sizeof message) {
    std::memcpy(static_cast<void*>(&message), received_.data() + taken, sizeof message);
    if (const auto* observation = std::get_if<Observation>(&message)) {
      observations_.push_back(*observation);
    } else if (const auto* found = std::get_if<SensorFound>(&message)) {
      expect(watched_[found->id] = {found->name.str(), found->remedy.str()}, asked_ > 0);
      if (asked_ > 0) watched_[found->id].silent_since = Steady::now();
    } else if (const auto* ended = std::get_if<SearchEnded>(&message)) {
      watched_.erase(ended->id);
    } else if (const auto* answer = std::get_if<SensorAnswered>(&message)) {
      Watched& sensor = watched_[answer->id];
      expect(sensor, answer->request != asked_);
      if (answer->fault) note(sensor, fmt::format("could not be read in full: {}", answer->fault->str()));
    }
  }
  received_.erase(0, taken);
  if (has_ended) lose("the process that reads it died");
}

Observations Probe::collect() {
  const auto now = Steady::now();
  for (auto& [id, sensor] : watched_) {
    if (now - sensor.silent_since.value_or(now) >= kSilenceWorthNoting)
      note(sensor, "did not answer in time, so some or all of its readings are missing");
  }
  // A probe that found nothing to read ends by itself.
  if (!socket_ && pid_ != 0 && waitpid(pid_, nullptr, WNOHANG) != 0) pid_ = 0;
  return std::exchange(observations_, {});
}

void Probe::note(Watched& sensor, std::string_view trouble) {
  if (std::exchange(sensor.is_noted, true)) return;
  observations_.emplace_back(SensorRemark{fmt::format("{} {}. {}", sensor.name, trouble, sensor.remedy)});
}

void Probe::lose(std::string_view cause) {
  socket_.close();
  if (watched_.empty()) return;
  watched_.clear();
  for (Watched& search : searches_) note(search, fmt::format("gives no more readings: {}", cause));
}

}  // namespace stoker
