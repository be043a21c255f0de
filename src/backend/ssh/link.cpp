#include "backend/ssh/link.h"

#include <sys/signalfd.h>
#include <sys/stat.h>

#include "backend/ssh.h"
#include "backend/ssh/far_end.h"
#include "base/console.h"
#include "base/files.h"
#include "base/fingerprint.h"
#include "base/identity.h"
#include "base/process.h"
#include "base/signals.h"
#include "base/socket.h"

namespace stoker {
namespace {

constexpr const char* kOwnBinary = "/proc/self/exe";  // even after an upgrade has replaced the file
constexpr int kExitNotCopiedYet = 97;
constexpr int kMostRepeats = 5;
constexpr Millis kTick{20};  // no descriptor tells that a child has stopped
constexpr Millis kLongestPause = 30s;
constexpr Minutes kLongestOutage{60};
constexpr Seconds kFarewellPatience{1};

// Scripts reach sh through the login shell, in single quotes. To mean the same to csh and fish they hold no
// single quote, backslash, `!` or newline, and so nothing that a user typed.
std::string start_script(std::string_view folder) {
  return fmt::format(R"(p="{}/stoker"; test -f "$p" || exit {}; "$p" {}; exit $?)", folder, kExitNotCopiedYet,
                     kFarEndMode);
}

// A broken connection looks like the end of the input, hence the size.
std::string copy_script(std::string_view folder, std::size_t size) {
  return fmt::format(
      R"(d="{}"; mkdir -p "$d" && t=$(mktemp "$d/part.XXXXXX") || exit 1; )"
      R"(cat >"$t" && test $(wc -c <"$t") -eq {} && chmod 755 "$t" && mv -n "$t" "$d/stoker"; )"
      R"(rm -f "$t"; test -f "$d/stoker")",
      folder, size);
}

// Only the search is made in a login shell, whose profile might read from the session.
std::string installed_script() {
  return fmt::format(R"(p=$(case $SHELL in (*csh) echo "echo; which stoker" | "$SHELL" -l;; )"
                     R"((*) "$SHELL" -l -c "echo; command -v stoker" </dev/null;; esac 2>/dev/null | )"
                     R"(grep -x "/.*/stoker" | tail -n 1); test -n "$p" && "$p" {}; exit $?)",
                     kFarEndMode);
}

// Readable while a signal that the command has blocked is waiting for it. Never read, so it takes none away.
Fd pending_signals() {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&set, number);
  return Fd{signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK)};
}

// Under /tmp, since a socket's path must be short and a home may be on NFS.
Result<std::string> socket_folder() {
  std::string folder = fmt::format("/tmp/stoker-ssh-{}", geteuid());
  TRY(make_folders(folder, 0700));
  struct stat status {};
  if (lstat(folder.c_str(), &status) != 0 || status.st_uid != geteuid() || (status.st_mode & 077) != 0) {
    return fail("{} is not a private folder of yours, so it cannot hold ssh's sockets", folder)
        .advise("Remove it, or set ControlPath in your ssh configuration.");
  }
  return folder;
}

Result<Strings> find_ssh_command(const SshAddress& address) {
  if (find_programs("ssh", variable("PATH").value_or("")).empty())
    return fail("there is no ssh on this machine").advise("Install the package openssh-client.");
  const auto with_options = [&](Strings options) {
    options.insert(options.begin(), "ssh");
    std::ranges::move(address.ssh_arguments(), std::back_inserter(options));
    return options;
  };
  const Answer configured = TRY(run_program({with_options({"-G"})}));
  // What is wrong with a configuration, ssh will say again when it is to connect.
  const bool has_socket = configured.output.find("\ncontrolpath ") != std::string::npos;
  const std::string folder = has_socket ? "" : TRY(socket_folder());
  return with_options(connection_options(configured.output, folder));
}

// Trying again would not help, and might lock the account.
bool tells_of_refusal(std::string_view line) {
  return std::ranges::any_of(Strings{"Permission denied (", "Host key verification failed", "Too many auth"},
                             [&](const std::string& phrase) { return line.find(phrase) != line.npos; });
}

}  // namespace

SshLink::SshLink(SshAddress address) : address_(std::move(address)), signals_(pending_signals()) {}

Failure SshLink::unreachable() const {
  Strings arguments = address_.ssh_arguments();
  std::erase(arguments, "--");
  return fail("cannot reach {}", address_.host)
      .advise("See that `ssh {}` logs you in.", join(arguments, " "))
      .exit_code(kExitNoAnswer);
}

void SshLink::relay_errors() {
  if (read_some(errors_.get(), unfinished_line_) <= 0) {
    errors_.close();
    if (!unfinished_line_.empty()) unfinished_line_ += '\n';
  }
  for (std::size_t end; (end = unfinished_line_.find('\n')) != std::string::npos;) {
    std::string line = unfinished_line_.substr(0, end);
    unfinished_line_.erase(0, end + 1);
    if (line.ends_with('\r')) line.pop_back();
    was_turned_away_ = was_turned_away_ || tells_of_refusal(line);
    // A banner or a refused connection is news only once.
    if (channel_ ? !said_at_login_.contains(line) : said_at_login_.insert(line).second)
      std::ignore = write_all(STDERR_FILENO, printable(line) + "\n");
  }
}

Result<> SshLink::wait(Poller poller, int interrupt) {
  bool is_interrupted = false;
  poller.on(errors_.get(), POLLIN, [&] { relay_errors(); });
  for (const int fd : {signals_.get(), interrupt}) poller.on(fd, POLLIN, [&] { is_interrupted = true; });
  poller.wait();
  if (!is_interrupted) return {};
  return fail("interrupted while waiting for {}", address_.host).exit_code(kExitInterrupted);
}

Result<> SshLink::start_ssh(const std::string& script, int input, int output) {
  hang_up();
  if (ssh_command_.empty()) ssh_command_ = TRY(find_ssh_command(address_));
  Strings argv = ssh_command_;
  argv.push_back(fmt::format("sh -c '{}'", script));
  Pipe errors = TRY(make_pipe());
  ssh_ = TRY(Companion::start(argv, {input, output, errors.write.get()}));
  errors_ = std::move(errors.read);
  was_turned_away_ = false;
  return {};
}

Result<ExitStatus> SshLink::await_exit() {
  while (!ssh_->check()) {
    Poller poller;
    poller.until(Steady::now() + kTick);
    TRY(wait(std::move(poller)));
  }
  const ExitStatus exit = *ssh_->check();
  hang_up();
  // The terminal was ssh's, so Ctrl-C went there.
  if (exit.signal == SIGINT) raise(SIGINT);
  if (exit.signal != 0 || exit.code == kExitOfSshItself) return unreachable();
  return exit;
}

// Nothing once the far end has greeted us, or else how the script ended.
Result<std::optional<ExitStatus>> SshLink::start_far_end(const std::string& script) {
  auto ends = TRY(make_socket_pair());
  TRY(start_ssh(script, ends.second.get(), ends.second.get()));
  ends.second.close();
  MarkerSearch search;
  while (!search.is_over() && !ssh_->check()) {
    Poller poller;
    poller.on(ends.first.get(), POLLIN, [&] { search.read_from(ends.first.get()); });
    poller.until(Steady::now() + kTick);
    TRY(wait(std::move(poller)));
  }
  if (!search.has_found()) return TRY(await_exit());

  ssh_->take_terminal_back();
  channel_.emplace(std::move(ends.first));
  unanswered_ = 1;
  auto first_words = TRY(await_reply({.grace = 0s}));
  if (!first_words) return TRY(await_exit());
  const Greeting greeting = TRY(expect<Greeting>(*std::move(first_words)));
  if (greeting.protocol != kFarEndProtocol) {
    return fail("the stoker on {} is version {}, which this one cannot talk to", address_.host,
                greeting.version)
        .advise("Use the same version at both ends.");
  }
  far_uid_ = greeting.uid;
  name_user(greeting.uid, greeting.user);
  start_script_ = script;
  return std::nullopt;
}

Result<> SshLink::copy_binary(const std::string& folder, std::size_t size) {
  remark("copying stoker to {}", address_.host);
  const Fd binary = TRY(open_file(kOwnBinary, O_RDONLY));
  TRY(start_ssh(copy_script(folder, size), binary.get(), -1));
  if (TRY(await_exit()).succeeded()) return {};
  return fail("cannot copy stoker into ~/{} on {}", kFarFolder, address_.host)
      .advise("Is your home folder there full, or read-only?");
}

Result<> SshLink::log_in() {
  if (!start_script_.empty()) return TRY(start_far_end(start_script_)) ? unreachable() : Result<>{};

  const std::string binary = TRY(read_file(kOwnBinary));
  const std::string folder = fmt::format("$HOME/{}/builds/{}", kFarFolder, fingerprint(binary));
  auto exit = TRY(start_far_end(start_script(folder)));
  Error trouble = fail("this build of stoker does not start on {}", address_.host)
                      .advise(
                          "`make dist` builds one that starts on an older system. For another kind of "
                          "processor, build stoker there and put it on your PATH.")
                      .error();
  if (exit && exit->code == kExitNotCopiedYet) {
    auto copied = copy_binary(folder, binary.size());
    if (copied) {
      exit = TRY(start_far_end(start_script(folder)));
    } else if (trouble = copied.error(); is_link_failure(trouble)) {
      return copied;
    }
  }
  if (!exit) return {};
  if (TRY(start_far_end(installed_script()))) return Failure{trouble};
  remark("{}, so the stoker on your PATH there is used. {}", trouble.message, trouble.advice);
  return {};
}

Result<> SshLink::connect(int interrupt) {
  while (!channel_) {
    while (outage_ && Steady::now() < outage_->retry_at) {
      Poller poller;
      poller.until(outage_->retry_at);
      TRY(wait(std::move(poller), interrupt));
    }
    auto logged_in = log_in();
    if (logged_in) break;
    if (ssh_) ssh_->abort();
    hang_up();
    if (start_script_.empty() || logged_in.error().exit_code != kExitNoAnswer) return logged_in;
    note_break();
    if (was_turned_away_ || Steady::now() - outage_->since > kLongestOutage) return logged_in;
    outage_->retry_at = Steady::now() + outage_->pause;
    outage_->pause = std::min(2 * outage_->pause, kLongestPause);
  }
  if (std::exchange(outage_, std::nullopt)) remark("connected to {} again", address_.host);
  return {};
}

void SshLink::note_break() {
  if (outage_) return;
  outage_.emplace();
  remark("lost the connection to {}. Jobs there go on. Reconnecting", address_.host);
}

// To the latest request: those before it were given up. Nothing when the connection breaks.
Result<std::optional<Message>> SshLink::await_reply(const Waiting& waiting) {
  Result<> waited;
  Steady::time_point give_up_at;
  while (true) {
    while (auto received = channel_->next()) {
      if (--unanswered_ == 0) return std::move(received->message);
    }
    if (channel_->is_closed()) return std::nullopt;
    if (!waited && Steady::now() >= give_up_at) return Failure{waited.error()};
    channel_->flush();
    Poller poller;
    poller.on(channel_->fd(), POLLIN | (channel_->has_output() ? POLLOUT : 0), [&] { channel_->fill(); });
    if (waited) {
      waited = wait(std::move(poller), waiting.interrupt);
      give_up_at = Steady::now() + waiting.grace;
    } else {
      poller.until(give_up_at);
      poller.wait();
    }
  }
}

Result<Message> SshLink::exchange(Message request, const Waiting& waiting) {
  for (int repeats = 0; repeats <= (waiting.may_repeat ? kMostRepeats : 0); ++repeats) {
    if (repeats > 0) note_break();
    TRY(connect(waiting.interrupt));
    channel_->post(request);
    ++unanswered_;
    if (auto reply = TRY(await_reply(waiting))) return *std::move(reply);
    hang_up();
    if (auto* submission = request.as<Submit>()) submission->is_repeat = true;
  }
  return fail("{} hangs up without an answer", address_.host)
      .advise("Does the site end your processes there, or limit their memory?")
      .exit_code(kExitNoAnswer);
}

Result<Fd> SshLink::hand_over() {
  if (unanswered_ > 0) hang_up();
  TRY(connect());
  Fd socket = TRY(duplicate(channel_->fd()));
  channel_.reset();
  set_nonblocking(socket.get(), false);
  return socket;
}

void SshLink::hang_up() {
  channel_.reset();
  unanswered_ = 0;
  if (!ssh_) return;
  // The far end's last remarks may still be on their way.
  const auto deadline = Steady::now() + kFarewellPatience;
  while (Steady::now() < deadline) {
    const bool has_ended = ssh_->check().has_value();
    if (wait_until_readable(errors_.get(), Steady::now() + (has_ended ? 0ms : 2ms))) {
      relay_errors();
    } else if (has_ended) {
      break;
    }
  }
  errors_.close();
  ssh_.reset();
}

}  // namespace stoker
