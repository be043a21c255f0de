#include "backend/ssh/far_end.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <set>

#include "backend/backend.h"
#include "backend/ssh/address.h"
#include "backend/ssh/sync.h"
#include "base/console.h"
#include "base/files.h"
#include "base/identity.h"
#include "base/poller.h"
#include "base/process.h"
#include "base/signals.h"
#include "base/subprocess.h"
#include "base/version.h"
#include "commands/submission.h"
#include "wire/channel.h"

namespace stoker {
namespace {

constexpr std::string_view kLoginMode = "login";
constexpr std::string_view kExecMode = "exec";
constexpr const char* kSelfVariable = "STOKER_FAR_END";
constexpr Seconds kLoginPatience{60};
constexpr std::chrono::days kReceiptLife{7};
// Each piece costs a round trip.
constexpr std::size_t kPieceBytes = std::size_t{1} << 20;

Result<> send(int fd, const Message& message, std::string_view prefix = "") {
  std::string bytes{prefix};
  append_frame(message, 0, bytes);
  return write_all(fd, bytes);
}

// We serve from outside the login shell, so that no profile can read or write on the session.
Result<Login> ask_login_shell() {
  const std::string shell = variable("SHELL").value_or("/bin/sh");
  const std::string command = fmt::format("exec \"${}\" {} {}\n", kSelfVariable, kFarEndMode, kLoginMode);
  Strings argv{shell, "-l", "-c", command};
  Pipe input = TRY(make_pipe());
  if (shell.ends_with("csh")) {  // which takes -l only by itself
    argv.resize(2);
    TRY(write_all(input.write.get(), command));
  }
  input.write.close();
  Environment environment = Environment::current();
  environment.set(kSelfVariable, own_executable());

  Pipe output = TRY(make_pipe());
  const pid_t child = TRY(fork_child([&] {
    reset_signals();
    arrange_descriptors({input.read.get(), output.write.get(), -1});
    return exec_command(argv, environment);
  }));
  output.write.close();
  MarkerSearch search;
  const auto deadline = Steady::now() + kLoginPatience;
  while (!search.is_over() && Steady::now() < deadline && wait_until_readable(output.read.get(), deadline))
    search.read_from(output.read.get());
  auto login = search.has_found() ? read_frame(output.read.get()) : std::nullopt;
  kill(child, SIGKILL);
  wait_for(child);
  if (!login) return fail("your login shell on {}, {}, does not get through its profile", host_name(), shell);
  return expect<Login>(*std::move(login));
}

void take_on_login() {
  if (const auto login = ask_login_shell()) {
    login->inheritance.adopt();
    clearenv();
    for (const std::string& entry : login->environment.entries) {
      const auto [name, value] = cut(entry, '=');
      if (name != kSelfVariable)
        setenv(std::string{name}.c_str(), std::string{value.value_or("")}.c_str(), 1);
    }
  } else {
    remark("warning: {}, so what that sets is missing", login.error().message);
  }
  // A profile that both ends share would send us round in circles.
  if (lower(variable("STOKER_ON").value_or("")).starts_with(kSshScheme)) unsetenv("STOKER_ON");
}

Result<> enter(const std::string& folder) {
  TRY(make_folders(folder));
  if (chdir(folder.c_str()) != 0) return fail_errno("cannot enter {}", folder);
  setenv("PWD", folder.c_str(), 1);
  return {};
}

void forget_old_receipts(const std::string& folder) {
  for (const std::string& name : list_folder(folder)) {
    const std::string path = resolve(folder, name);
    struct stat status {};
    if (stat(path.c_str(), &status) == 0 && status.st_mtime < unix_seconds(wall_clock() - kReceiptLife))
      unlink(path.c_str());
  }
}

// After an x, so that an empty word is still one.
std::string in_hexadecimal(std::string_view word) {
  std::string digits = "x";
  for (const unsigned char byte : word) digits += fmt::format("{:02x}", byte);
  return digits;
}

Result<int> exec_as_logged_in(Arguments words) {
  Strings argv;
  for (const std::string& digits : words) {
    std::string& word = argv.emplace_back();
    for (std::size_t at = 1; at + 2 <= digits.size(); at += 2) {
      unsigned char byte = 0;
      std::from_chars(&digits[at], &digits[at + 2], byte, 16);
      word += static_cast<char>(byte);
    }
  }
  take_on_login();
  return fail("cannot run {}", argv.front()).because(exec_command(argv, Environment::current()));
}

Message or_refusal(Result<Message> reply) { return reply ? *std::move(reply) : Refusal{reply.error()}; }

class FarEnd {
 public:
  Result<Message> answer(Message request) {
    return request.visit([&](auto& content) { return this->on(content); });
  }

 private:
  Result<Backend*> backend() {
    if (backend_) return backend_.get();
    auto opened = open_backend(std::nullopt);
    if (!opened) {
      return Failure{opened.error()}
          .within(host_name())
          .advise("Over ssh, STOKER_ON in your login profile on that machine chooses.");
    }
    return (backend_ = *std::move(opened)).get();
  }

  Result<Message> submit(Submission job) {
    Backend& here = *TRY(backend());
    TRY(enter(job.request.submit_dir));
    auto read = reread(std::move(job), here.judge());
    if (!read)
      return Failure{read.error()}.exit_code(read.error().exit_code == kExitBadOption ? kExitMisuse : 1);
    Accepted accepted = TRY(here.submit(*std::move(read), std::nullopt));
    return Submitted{accepted.id, std::move(accepted.remarks)};
  }

  // The last message in a token's receipt is the answer. It is locked while the job is being submitted, and
  // begins with what to say should we die meanwhile.
  Result<Message> on(Submit& request) {
    const std::string folder = fmt::format("{}/{}/receipts", home_, kFarFolder);
    TRY(make_folders(folder, 0700));
    if (!request.is_repeat) forget_old_receipts(folder);
    const std::string path = fmt::format("{}/{:016x}", folder, static_cast<std::uint64_t>(request.token));
    const Fd receipt = TRY(open_file(path, O_RDWR | O_CREAT | O_APPEND, 0600));
    const bool is_locked = TEMP_FAILURE_RETRY(flock(receipt.get(), LOCK_EX)) == 0;
    if (auto said = read_frames(TRY(read_all(receipt.get()))); !said.empty()) return std::move(said.back());

    Refusal doubt{fail("the connection broke while the job was being submitted")
                      .advise("It may be in the queue: look with `stoker jobs` before you submit again.")
                      .exit_code(kExitMaybeSubmitted)
                      .error()};
    if (request.is_repeat && !is_locked) return doubt;
    if (!send(receipt.get(), doubt) || fdatasync(receipt.get()) != 0)
      return fail_errno("cannot write {}", path).advise("Is your home folder on {} full?", host_name());
    Message reply = or_refusal(submit(std::move(request.submission)));
    std::ignore = send(receipt.get(), reply);
    return reply;
  }

  Result<Message> on(const ControlJobs& request) {
    Backend& here = *TRY(backend());
    Verdicts verdicts;
    for (const JobSelector& job : request.jobs) {
      const auto done = request.action == JobAction::Cancel
                            ? here.cancel(job)
                            : here.hold(job, request.action == JobAction::Hold);
      verdicts.errors.push_back(done ? std::nullopt : std::optional{done.error()});
    }
    return verdicts;
  }

  Result<Message> on(const ListHistory& request) {
    Backend& here = *TRY(backend());
    std::vector<JobRecord> jobs = TRY(!request.ids.empty() ? here.find(request.ids.front())
                                      : request.since      ? here.runs_since(*request.since)
                                                           : here.recent(request.newest));
    return JobList{std::move(jobs)};
  }

  Result<Message> on(const ListFinished& page) {
    std::vector<JobRecord> jobs = TRY(TRY(backend())->finished(page));
    return JobList{std::move(jobs)};
  }

  Result<Message> on(const OverviewQuery& query) {
    Overview overview = TRY(TRY(backend())->overview(query));
    std::set<uid_t> users;
    for (const auto* jobs : {&overview.running, &overview.waiting}) {
      for (const JobRecord& job : *jobs) users.insert(job.uid);
    }
    for (const uid_t uid : users) overview.user_names.push_back(fmt::format("{}={}", uid, user_name(uid)));
    return overview;
  }

  // It comes back in another session, whose words pass through a login shell of any kind.
  Result<Message> on(const AskShell& order) {
    if (!contains(order.job.allocation, order.node, &NodeShare::node))
      return fail("job {} does not run on {}", order.job.id, order.node);
    ShellCommand command{{own_executable(), std::string{kFarEndMode}, std::string{kExecMode}}};
    for (const std::string& word : TRY(TRY(backend())->shell_command(order)))
      command.argv.push_back(in_hexadecimal(word));
    return command;
  }

  Result<Message> on(const AwaitChange& request) {
    const bool may_have_changed =
        TRY(TRY(backend())->await_change(request.id, Steady::now() + request.patience, STDIN_FILENO));
    return Change{may_have_changed};
  }

  Result<Message> on(const AskProspects& request) { return TRY(TRY(backend())->prospects(request.job)); }

  Result<Message> on(const AskBudgets& request) {
    const JobRecord job{
        .uid = request.uid,
        .request = {.partitions = {request.partition}, .account = request.account, .qos = request.qos}};
    auto budgets = TRY(TRY(backend())->budgets(job));
    return BudgetList{std::move(budgets)};
  }

  Result<Message> on(const FetchScript& request) {
    Backend& here = *TRY(backend());
    const std::vector<JobRecord> jobs = TRY(here.find(request.id));
    if (jobs.empty()) return fail("there is no job {}", request.id);
    std::string text = TRY(here.script_of(jobs.front()));
    return ScriptText{std::move(text)};
  }

  Result<Message> on(const ReadLog& request) {
    Backend& here = *TRY(backend());
    const LogStream stream = request.is_error_stream ? LogStream::Error : LogStream::Output;
    LogPiece piece = TRY(here.read_log(request.job, stream, request.offset));
    while (!piece.bytes.empty() && piece.bytes.size() < kPieceBytes) {
      const auto more = here.read_log(request.job, stream, piece.next);
      if (!more || more->bytes.empty()) break;
      piece.bytes += more->bytes;
      piece.next = more->next;
    }
    return FilePiece{std::move(piece.bytes), piece.next, piece.was_written_since, piece.written, piece.size};
  }

  Result<Message> on(const ReadRecording& request) {
    Backend& here = *TRY(backend());
    std::string bytes = TRY(here.read_recording(request.job, request.node, request.offset));
    while (!bytes.empty() && bytes.size() < kPieceBytes) {
      const auto more = here.read_recording(request.job, request.node, request.offset + std::ssize(bytes));
      if (!more || more->empty()) break;
      bytes += *more;
    }
    return FilePiece{std::move(bytes)};
  }

  Result<Message> on(const PrepareFolder& request) {
    if (find_programs("rsync", variable("PATH").value_or("")).empty())
      return fail("there is no rsync on {}", host_name()).advise("Have the package rsync installed there.");
    const std::string path = resolve(home_, request.path);
    if (const auto made = make_folders(path); !made)
      return Failure{made.error()}
          .within(host_name())
          .advise("A folder in your home is ssh://HOST/~/FOLDER.");
    std::string real = TRY(real_path(path));
    return ReadyFolder{std::move(real)};
  }

  static Result<Message> on(BecomeRsync& request) {
    request.arguments.insert(request.arguments.begin(), "rsync");
    reset_signals();
    const auto entered = enter(request.folder);
    const int error_number = entered ? exec_command(request.arguments, Environment::current()) : 0;
    // Nobody is left at the other end who could read a Refusal.
    _exit(complain(entered ? fail("cannot run rsync").because(error_number).error() : entered.error()));
  }

  static Result<Message> on(RunProgram& request) {
    if (request.argv.empty()) return fail("no program was named");
    Answer answer = TRY(run_program({std::move(request.argv)}));
    return ProgramAnswer{answer.exit, std::move(answer.output), std::move(answer.errors), answer.timed_out};
  }

  template <class Other>
  static Result<Message> on(const Other&) {
    return fail("the stoker on {} does not know this request", host_name())
        .advise("Use the same version at both ends.");
  }

  std::string home_ = variable("HOME").value_or(current_folder().value_or("/"));
  std::unique_ptr<Backend> backend_;
};

Result<int> serve() {
  // A submission is seen through to its receipt, whatever becomes of the connection.
  for (const int signal : {SIGHUP, SIGPIPE}) std::signal(signal, SIG_IGN);
  take_on_login();
  TRY(send(STDOUT_FILENO, Greeting{kFarEndProtocol, std::string{version()}, geteuid(), user_name(geteuid())},
           MarkerSearch::kMarker));
  FarEnd far_end;
  while (auto request = read_frame(STDIN_FILENO))
    std::ignore = send(STDOUT_FILENO, or_refusal(far_end.answer(*std::move(request))));
  return 0;
}

}  // namespace

void MarkerSearch::read_from(int fd) {
  char byte = 0;
  has_ended_ = TEMP_FAILURE_RETRY(read(fd, &byte, 1)) != 1;
  // The marker's first byte does not come again within it.
  matched_ = byte == kMarker[matched_] ? matched_ + 1 : byte == kMarker.front() ? 1 : 0;
}

Result<int> far_end(Arguments arguments) {
  if (arguments.empty()) return serve();
  if (arguments.front() == kRsyncShellMode) return carry_rsync(arguments.subspan(1));
  if (arguments.front() == kExecMode && arguments.size() > 1) return exec_as_logged_in(arguments.subspan(1));
  if (arguments.front() != kLoginMode)
    return fail("`stoker {}` is what --on ssh:// runs at the other end", kFarEndMode).exit_code(kExitMisuse);
  TRY(send(STDOUT_FILENO, Login{Environment::current(), Inheritance::current()}, MarkerSearch::kMarker));
  return 0;
}

}  // namespace stoker
