#include "commands/step_streams.h"

#include <sys/stat.h>

#include <climits>

#include "base/files.h"
#include "engine/home.h"
#include "keeper/task.h"
#include "slurm/log_names.h"

namespace stoker {
namespace {

constexpr const char* kNowhere = "/dev/null";
constexpr Millis kForegroundCheck{500};

bool is_nowhere(int fd) {
  struct stat mine {};
  struct stat null {};
  return fstat(fd, &mine) == 0 && stat(kNowhere, &null) == 0 && S_ISCHR(mine.st_mode) &&
         mine.st_rdev == null.st_rdev;
}

// --input, --output and --error name a file, or which ranks use srun's own stream: all, none or one.
std::optional<bool> uses_own_stream(const std::string& mode, int rank) {
  if (mode.empty() || mode == "-" || equal_ignoring_case(mode, "all")) return true;
  if (equal_ignoring_case(mode, "none")) return false;
  const auto only = parse_number(mode);
  return only ? std::optional{*only == rank} : std::nullopt;
}

}  // namespace

StepStreams::StepStreams(const Options& options, const JobRecord& job, int step, const StepLayout& layout,
                         std::string work_dir)
    : options_(options),
      job_(job),
      step_(step),
      layout_(layout),
      work_dir_(std::move(work_dir)),
      places_(task_places(layout)) {}

std::string StepStreams::path_for(const std::string& pattern, int rank) const {
  const int share = places_[rank].share;
  return resolve(
      work_dir_,
      expand_log_pattern(pattern, job_, {step_, rank, share, job_.allocation[layout_[share].node].node}));
}

Result<std::vector<Fd>> StepStreams::open_for(int rank) {
  if (is_on_terminal(rank)) return open_terminal();
  const JobRequest& request = options_.request;
  const std::string output_mode = options_.pty ? "none" : request.output;
  const Sink output = TRY(find_sink(output_mode, STDOUT_FILENO, rank));
  const Sink error = TRY(find_sink(request.error.empty() ? output_mode : request.error, STDERR_FILENO, rank));
  std::vector<Fd> fds;
  fds.push_back(TRY(open_input(rank)));
  fds.push_back(TRY(connect(output, rank)));
  fds.push_back(TRY(error.fd == output.fd ? duplicate(fds.back().get()) : connect(error, rank)));
  return fds;
}

Result<std::vector<Fd>> StepStreams::open_terminal() {
  PseudoTerminal terminal = TRY(PseudoTerminal::open());
  std::vector<Fd> fds;
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) fds.push_back(TRY(duplicate(terminal.slave.get())));
  inputs_.emplace_back().to = TRY(duplicate(terminal.master.get()));
  outputs_.push_back({std::move(terminal.master), STDOUT_FILENO, {"", true}});
  raw_mode_.emplace();
  return fds;
}

Result<Fd> StepStreams::open_input(int rank) {
  const std::string& mode = options_.request.input;
  const auto own = options_.pty ? false : uses_own_stream(mode, rank);
  if (!own) return open_file(path_for(mode, rank), O_RDONLY);
  if (!*own || is_nowhere(STDIN_FILENO)) return open_file(kNowhere, O_RDONLY);
  if ((places_.size() == 1 || parse_number(mode)) && isatty(STDIN_FILENO) == 0)
    return duplicate(STDIN_FILENO);
  Pipe pipe = TRY(make_pipe());
  set_nonblocking(pipe.write.get());
  inputs_.push_back({std::move(pipe.write)});
  return std::move(pipe.read);
}

Result<StepStreams::Sink> StepStreams::find_sink(const std::string& mode, int own_fd, int rank) {
  const auto own = uses_own_stream(mode, rank);
  if (own == true) return Sink{own_fd, places_.size() > 1 && !parse_number(mode)};
  const std::string path = own ? kNowhere : path_for(mode, rank);
  if (!files_.contains(path)) {
    auto file = open_log(path, !options_.request.append, Home::locate().is_shared ? kPrivateLogMode : 0666);
    if (!file)
      return Failure{file.error()}.within(own_fd == STDOUT_FILENO ? "Could not open stdout file"
                                                                  : "Could not open stderr file");
    files_.emplace(path, *std::move(file));
  }
  // Ranks that share a file are neighbours, or a whole node apart; either way the first or the next shows it.
  const int tasks = static_cast<int>(places_.size());
  const std::vector<int>& on_node = layout_[places_[rank].share].ranks;
  const auto shares_with = [&](int other) { return other != rank && path_for(mode, other) == path; };
  return Sink{files_.at(path).get(), !own && (shares_with((rank + 1) % tasks) ||
                                              shares_with(on_node.front()) || shares_with(on_node.back()))};
}

Result<Fd> StepStreams::connect(Sink sink, int rank) {
  const bool is_direct = !options_.label && !sink.is_shared && isatty(sink.fd) == 0;
  if (is_direct || is_nowhere(sink.fd)) return duplicate(sink.fd);
  Pipe pipe = TRY(make_pipe());
  set_nonblocking(pipe.read.get());
  const std::string label =
      options_.label ? fmt::format("{:>{}}: ", rank, std::to_string(places_.size() - 1).size()) : "";
  outputs_.push_back({std::move(pipe.read), sink.fd, {label, options_.unbuffered || !sink.is_shared}});
  return std::move(pipe.write);
}

void StepStreams::watch(Poller& poller) {
  outputs_.remove_if([](const Output& output) { return !output.from; });
  inputs_.remove_if(
      [&](const Input& input) { return !input.to || (input_has_ended_ && input.pending.empty()); });
  for (Output& output : outputs_) {
    if (backlogs_[output.to].empty()) poller.on(output.from.get(), POLLIN, [&] { pump(output); });
  }
  for (const auto& [to, backlog] : backlogs_) {
    if (!backlog.empty()) poller.on(to, POLLOUT, [this, fd = to] { write_backlog(fd); });
  }

  bool all_have_room = !inputs_.empty();
  for (Input& input : inputs_) {
    if (input.pending.empty()) continue;
    all_have_room = false;
    poller.on(input.to.get(), POLLOUT, [&] {
      const ssize_t written = write(input.to.get(), input.pending.data(), input.pending.size());
      if (written >= 0) input.pending.erase(0, written);
      if (written < 0 && errno != EAGAIN) input.to.close();
    });
  }
  if (!all_have_room) return;
  if (may_read_terminal(STDIN_FILENO)) {
    poller.on(STDIN_FILENO, POLLIN, [&] { read_input(); });
  } else {
    poller.until(Steady::now() + kForegroundCheck);
  }
}

void StepStreams::read_input() {
  std::string bytes;
  if (!may_read_terminal(STDIN_FILENO)) return;
  const ssize_t count = read_some(STDIN_FILENO, bytes);
  input_has_ended_ = count == 0 || (count < 0 && errno != EAGAIN);
  for (Input& input : inputs_) input.pending += bytes;
}

// False when there was nothing to read.
bool StepStreams::pump(Output& output) {
  std::string bytes;
  const ssize_t count = output.from ? read_some(output.from.get(), bytes) : 0;
  if (count < 0 && errno == EAGAIN) return false;
  backlogs_[output.to] += count > 0 ? output.relay.pass(bytes) : output.relay.finish();
  if (count <= 0) output.from.close();
  write_backlog(output.to);
  return bool{output.from};
}

// The descriptor is not ours to make non-blocking, but a write of up to PIPE_BUF bytes to one that has room
// does not block.
void StepStreams::write_backlog(int to) {
  std::string& backlog = backlogs_[to];
  std::string_view rest = backlog;
  for (pollfd room{to, POLLOUT, 0}; !rest.empty() && poll(&room, 1, 0) > 0;) {
    // Whole lines if possible, since other steps may be writing there too.
    const std::string_view most = rest.substr(0, PIPE_BUF);
    const std::size_t lines = most.rfind('\n') + 1;
    const ssize_t written =
        write(to, most.data(), lines > 0 && most.size() < rest.size() ? lines : most.size());
    if (written < 0 && errno == EAGAIN) break;
    rest.remove_prefix(written < 0 ? rest.size() : written);
    // Once nobody reads us, the tasks should learn that nobody reads them.
    for (Output& output : outputs_) {
      if (written < 0 && output.to == to) output.from.close();
    }
  }
  backlog.erase(0, backlog.size() - rest.size());
}

void StepStreams::window_changed() const {
  if (raw_mode_ && !inputs_.empty()) copy_window_size(inputs_.front().to.get());
}

void StepStreams::take_the_rest() {
  // A pipe holds at most this much, and a daemon that the task left behind might write for ever.
  constexpr int kMostReads = 32;
  for (Output& output : outputs_) {
    for (int reads = 0; reads < kMostReads && pump(output);) ++reads;
    backlogs_[output.to] += output.relay.finish();
  }
  outputs_.clear();
  inputs_.clear();
}

bool StepStreams::has_backlog() const {
  return std::ranges::any_of(backlogs_, [](const auto& entry) { return !entry.second.empty(); });
}

}  // namespace stoker
