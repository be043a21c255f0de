#include "view/top/session.h"

#include "base/console.h"
#include "base/poller.h"
#include "base/process.h"
#include "base/signals.h"
#include "view/job_shell.h"
#include "view/top/feed.h"
#include "view/top/layout.h"
#include "view/top/screen.h"

namespace stoker::top {
namespace {

// For the rest of a key's sequence.
constexpr Millis kEscapePatience = 50ms;
constexpr int kSnapshotColumns = 100;
// News comes oftener, unless the back end hangs.
constexpr Millis kLongestStill = 2s;
constexpr Seconds kRemarkLife{10};

class Session {
 public:
  Session(Gatherer& gatherer, SharedPicture& picture, const Interest& interest, Pipe bell, Pipe remarks)
      : picture_(picture),
        bell_(std::move(bell)),
        remarks_(std::move(remarks)),
        state_{.interest = interest},
        feed_(gatherer, picture, interest, bell_.write.get()) {}

  int run() {
    screen_.emplace(remarks_.write.get());
    while (!exit_code_ && draw()) {
      Poller poller;
      poller.on(signals_.fd(), POLLIN, [&] { take_signals(); });
      poller.on(STDIN_FILENO, POLLIN, [&] { take_input(); });
      poller.on(remarks_.read.get(), POLLIN, [&] { take_remarks(); });
      poller.on(bell_.read.get(), POLLIN, [&] { take_news(); });
      poller.until(Steady::now() + kLongestStill);
      poller.wait();
    }
    screen_.reset();
    signals_.unblock();
    return leave();
  }

 private:
  // A cancellation is seen through. Nothing is lost with any other question that has yet to be answered.
  int leave() {
    if (feed_.is_cancelling()) remark("waiting for the job to be cancelled");
    const bool has_ended = feed_.finish();
    int code = exit_code_.value_or(1);
    for (const Outcome& outcome : feed_.take_outcomes()) {
      if (!outcome.is_failure) continue;
      remark("error: {}", outcome.notice);
      code = std::max(code, 1);
    }
    if (!has_ended) std::_Exit(code);
    return code;
  }

  bool draw() {
    state_.size = Screen::size();
    // What the back end said of itself would else outlast its trouble.
    if (state_.notice == remark_ && Steady::now() > remark_stale_) state_.notice.clear();
    const Lines lines = picture_.with([&](const Picture& picture) {
      // From now on the choice stays with its job, wherever that moves in the list.
      if (const Row* row = picture.chosen(state_.interest.job)) state_.interest.job = row->job.id;
      return lay_out(state_, picture, look_, wall_clock());
    });
    feed_.attend_to(state_.interest);
    return screen_->show(lines, state_.size, look_).has_value();
  }

  void take_signals() {
    while (const auto signal = signals_.next()) {
      if (signal->number == SIGWINCH || signal->number == SIGCONT) {
        screen_->forget();
      } else if (signal->number == SIGTSTP) {
        suspend();
      } else {
        exit_code_ = ExitStatus{.signal = signal->number}.shell_code();
      }
    }
  }

  void take_input() {
    if (exit_code_ || !wait_until_readable(STDIN_FILENO, Steady::now())) return;
    if (read_some(STDIN_FILENO, input_) <= 0) exit_code_ = 1;
    std::vector<Key> keys = take_keys(input_, false);
    if (!input_.empty() && !wait_until_readable(STDIN_FILENO, Steady::now() + kEscapePatience))
      std::ranges::copy(take_keys(input_, true), std::back_inserter(keys));
    for (const Key& key : keys) {
      Order order = picture_.with([&](const Picture& picture) { return press(state_, key, picture); });
      if (order.kind == Order::Quit) exit_code_ = 0;
      if (order.kind == Order::Suspend) suspend();
      if (order.kind == Order::Redraw) screen_->forget();
      if (order.kind == Order::Cancel || order.kind == Order::Shell) feed_.carry_out(std::move(order));
    }
  }

  void take_remarks() {
    std::string text;
    read_some(remarks_.read.get(), text);
    if (const Strings lines = words(text, "\r\n"); !lines.empty()) {
      state_.notice = remark_ = lines.back();
      remark_stale_ = Steady::now() + kRemarkLife;
    }
  }

  void take_news() {
    std::string rings;
    read_some(bell_.read.get(), rings);
    if (exit_code_) return;
    for (const Outcome& outcome : feed_.take_outcomes()) {
      state_.notice = outcome.notice;
      if (!outcome.shell.empty()) open_shell(outcome.shell);
    }
  }

  void suspend() {
    screen_.reset();
    kill(getpid(), SIGSTOP);
    screen_.emplace(remarks_.write.get());
  }

  void open_shell(const Strings& command) {
    screen_.reset();
    print_text("A shell in the job; `exit` goes back to top.\n");
    const Environment environment = environment_for_shell();
    const auto shell = fork_child([&] {
      reset_signals();
      return complain(
          fail("cannot run {}", command.front()).because(exec_command(command, environment)).error());
    });
    if (const int code = shell ? wait_for(*shell).shell_code() : 1; code != 0)
      state_.notice = fmt::format("The shell ended with status {}; `stoker shell` shows its messages.", code);
    // A Ctrl-C of that time was the shell's.
    while (const auto signal = signals_.next()) {
      if (signal->number == SIGTERM || signal->number == SIGHUP)
        exit_code_ = ExitStatus{.signal = signal->number}.shell_code();
    }
    screen_.emplace(remarks_.write.get());
  }

  SharedPicture& picture_;
  Pipe bell_;
  Pipe remarks_;
  State state_;
  Look look_ = Look::of(STDOUT_FILENO);
  // Before the feed, whose thread must have them blocked too.
  SignalSource signals_{SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH, SIGTSTP, SIGCONT};
  Feed feed_;
  std::optional<Screen> screen_;
  std::string input_;
  std::string remark_;
  Steady::time_point remark_stale_;
  std::optional<int> exit_code_;
};

void print_snapshot(const Picture& picture, const Interest& interest) {
  const int columns =
      std::clamp(parse_number(variable("COLUMNS").value_or("")).value_or(kSnapshotColumns), 40, 1000);
  std::string text;
  for (const Line& line : lay_out_snapshot({.size = {columns}, .interest = interest}, picture,
                                           Look::of(STDOUT_FILENO), wall_clock()))
    text += line.plain(columns) + "\n";
  print_text(text);
}

}  // namespace

Result<int> watch(Gatherer::Sources sources, std::vector<JobRecord> named, Interest interest) {
  SharedPicture picture;
  Gatherer gatherer{std::move(sources), std::move(named), picture};
  // A back end that is not there is an error, and a password is asked for, before the screen is taken.
  const Result<> listed = gatherer.update_list(interest);
  if (!listed && picture.with([](const Picture& first) { return first.cluster.empty(); }))
    return Failure{listed.error()};

  if (isatty(STDIN_FILENO) != 1 || isatty(STDOUT_FILENO) != 1 || variable("TERM") == "dumb") {
    if (!listed) remark("warning: {}", listed.error().message);
    gatherer.update_close_up(interest);
    gatherer.update_log(interest.stream);
    gatherer.update_diagnosis();
    picture.with([&](const Picture& whole) { print_snapshot(whole, interest); });
    return 0;
  }
  Pipe bell = TRY(make_pipe());
  Pipe remarks = TRY(make_pipe());
  set_nonblocking(bell.write.get());
  return Session{gatherer, picture, interest, std::move(bell), std::move(remarks)}.run();
}

}  // namespace stoker::top
