#include "backend/ssh/sync.h"

#include <sys/socket.h>
#include <sys/stat.h>

#include <csignal>

#include "backend/ssh.h"
#include "backend/ssh/far_end.h"
#include "backend/ssh/link.h"
#include "base/console.h"
#include "base/files.h"
#include "base/fingerprint.h"
#include "base/identity.h"
#include "base/process.h"
#include "model/sizes.h"

namespace stoker {
namespace {

constexpr int kSessionFd = 3;  // in rsync, and in the shell that it starts
constexpr int kAttempts = 4;
constexpr int kRsyncFilesVanished = 24;
constexpr Seconds kProgressInterval{5};  // without a terminal
constexpr std::size_t kMostNamed = 5;

bool is_installed(std::string_view program) {
  return !find_programs(program, variable("PATH").value_or("")).empty();
}

class ScratchFolder {
 public:
  ScratchFolder() {
    if (mkdtemp(path_.data()) == nullptr) path_.clear();
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { remove_tree(path_); }

  Result<std::string> file(std::string_view name) const {
    if (path_.empty()) return fail("cannot make a temporary folder").advise("Set TMPDIR to one of yours.");
    return resolve(path_, name);
  }

 private:
  std::string path_ = resolve(variable("TMPDIR").value_or("/tmp"), "stoker-sync-XXXXXX");
};

Result<std::string> git(const std::string& folder, Strings arguments) {
  arguments.insert(arguments.begin(), {"git", "-C", folder});
  Answer answer = TRY(run_program({std::move(arguments)}));
  if (answer.exit.succeeded()) return std::move(answer.output);
  return fail("git cannot tell which files of {} to copy", folder).advise("{}", trim(answer.errors));
}

std::optional<std::string> work_tree_of(const std::string& folder) {
  const std::string top = git(folder, {"rev-parse", "--show-toplevel"}).value_or("");
  return top.ends_with('\n') && top.size() > 1 ? std::optional{top.substr(0, top.size() - 1)} : std::nullopt;
}

bool holds_home(const std::string& folder) {
  return path_within(folder, real_path(variable("HOME").value_or("/")).value_or("/")).has_value();
}

Result<std::string> find_project() {
  std::string folder = TRY(current_folder());
  // Some keep their whole home in git, for its dot files.
  if (auto top = work_tree_of(folder); top && !holds_home(*top)) return *std::move(top);
  if (!holds_home(folder)) return folder;
  return fail("--on ssh:// copies the current folder, and {} is too much to be one project", folder)
      .advise("Put the script and its files in a folder of their own, and run it from there.")
      .exit_code(kExitMisuse);
}

std::string default_far_folder(const std::string& project) {
  const std::string machine = read_file("/etc/machine-id").value_or("");
  return fmt::format("stoker-projects/{}-{}", base_name(project),
                     fingerprint((machine.empty() ? host_name() : machine) + project).substr(0, 8));
}

struct FileList {
  std::string names;  // each ends in a NUL
  std::int64_t count = 0;
  std::int64_t bytes = 0;
};

// What git does not ignore in `folder`, and in the repositories within it.
Result<> list_files(const std::string& folder, const std::string& prefix, const ScratchFolder& scratch,
                    FileList& list) {
  Strings command{"ls-files", "-z", "--cached", "--others", "--exclude-standard"};
  if (work_tree_of(folder) != folder) {
    // An empty repository elsewhere lets git read the .gitignore files of a plain folder.
    const std::string repository = TRY(scratch.file("git"));
    TRY(git(folder, {"init", "--quiet", "--bare", repository}));
    command.insert(command.begin(), {"--git-dir", repository, "--work-tree", "."});
  }
  for (std::string& name : words(TRY(git(folder, std::move(command))), {"\0", 1})) {
    if (name.ends_with('/')) name.pop_back();
    const std::string path = resolve(folder, name);
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0) continue;  // tracked, but deleted
    if (S_ISDIR(status.st_mode)) {
      TRY(list_files(path, prefix + name + "/", scratch, list));
      continue;
    }
    list.names += prefix + name + '\0';
    ++list.count;
    list.bytes += status.st_size;
  }
  return {};
}

// rsync's options that choose the files.
Result<Strings> selection(const SyncedProject& project, const std::string& host,
                          const ScratchFolder& scratch) {
  if (!is_installed("git")) {
    remark("syncing {} to {}:{}", project.near_root, host, project.far_root);
    if (exists(resolve(project.near_root, ".gitignore")))
      remark("warning: without the package git, lines of .gitignore that begin with ! have no effect");
    return Strings{"--recursive", "--exclude=.git", "--filter=:- .gitignore"};
  }
  FileList list;
  // Without the dot, rsync takes a name that begins with # for a comment.
  TRY(list_files(project.near_root, "./", scratch, list));
  remark("syncing {} ({}) to {}:{}", counted(list.count, "file"), human_bytes(list.bytes), host,
         project.far_root);
  const std::string path = TRY(scratch.file("files"));
  TRY(write_file(path, list.names));
  return Strings{"--from0", "--files-from=" + path};
}

// rsync's standard output: its progress, and the files that it left alone.
class RsyncOutput {
 public:
  void read_from(Fd& output) {
    if (read_some(output.get(), pending_) <= 0) output.close();
    for (std::size_t end; (end = pending_.find_first_of("\r\n")) != std::string::npos;
         pending_.erase(0, end + 1))
      take(std::string_view{pending_}.substr(0, end));
  }

  void conclude(const std::string& host) {
    if (has_drawn_) std::ignore = write_all(STDERR_FILENO, "\r\x1B[K");
    if (newer_.empty()) return;
    const std::size_t count = newer_.size();
    newer_.resize(std::min(count, kMostNamed));
    remark("warning: newer on {}, and so kept as it is there: {}{}. To send yours, `touch` it", host,
           join(newer_, ", "), count > kMostNamed ? fmt::format(" and {} more", count - kMostNamed) : "");
  }

 private:
  void take(std::string_view line) {
    constexpr std::string_view kNewer = " is newer";
    if (line.ends_with(kNewer)) {
      newer_.emplace_back(line.substr(0, line.size() - kNewer.size()));
      return;
    }
    const Strings figures = words(line);  // bytes, share, speed
    if (figures.size() < 3 || !figures[1].ends_with('%')) return;
    const std::string progress = fmt::format("{} bytes sent, {}, {}", figures[0], figures[1], figures[2]);
    if (isatty(STDERR_FILENO) == 1) {
      has_drawn_ = write_all(STDERR_FILENO, fmt::format("\r{}\x1B[K", printable(progress))).has_value();
    } else if (Steady::now() >= next_remark_) {
      remark("{}", progress);
      next_remark_ = Steady::now() + kProgressInterval;
    }
  }

  std::string pending_;
  Strings newer_;
  bool has_drawn_ = false;
  Steady::time_point next_remark_ = Steady::now() + kProgressInterval;
};

Result<ExitStatus> run_rsync(SshLink& link, const Strings& argv) {
  Fd session = TRY(link.hand_over());
  Pipe output = TRY(make_pipe());
  const auto rsync = TRY(Companion::start(argv, {-1, output.write.get(), STDERR_FILENO, session.get()}));
  session.close();
  output.write.close();
  RsyncOutput said;
  Result<> waited;
  while (waited && (output.read || !rsync->check())) {
    Poller poller;
    poller.on(output.read.get(), POLLIN, [&] { said.read_from(output.read); });
    if (!output.read) poller.until(Steady::now() + 2ms);
    waited = link.wait(std::move(poller));
  }
  said.conclude(link.address().host);
  if (waited) return *rsync->check();
  rsync->abort();
  return Failure{waited.error()};
}

bool went_well(ExitStatus rsync) { return rsync.succeeded() || rsync.code == kRsyncFilesVanished; }

void copy_stream(int from, int to) {
  set_nonblocking(from, false);
  for (std::string bytes; read_some(from, bytes) > 0 && write_all(to, bytes);) bytes.clear();
  shutdown(to, SHUT_WR);
}

}  // namespace

std::optional<std::string> SyncedProject::far_path(std::string_view near) const {
  const auto rest = path_within(near_root, near);
  return rest ? std::optional{resolve(far_root, *rest)} : std::nullopt;
}

std::optional<std::string> SyncedProject::near_path(std::string_view far) const {
  return SyncedProject{far_root, near_root}.far_path(far);
}

Result<SyncedProject> sync_project(SshLink& link) {
  if (!is_installed("rsync"))
    return fail("there is no rsync on this machine").advise("Install the package rsync.");
  const SshAddress& address = link.address();
  SyncedProject project;
  project.near_root = TRY(find_project());
  const std::string wanted = address.folder.empty() ? default_far_folder(project.near_root) : address.folder;
  project.far_root = TRY(link.ask(PrepareFolder{wanted})).path;

  const ScratchFolder scratch;
  Strings argv = TRY(selection(project, address.host, scratch));
  // rsync splits its shell's command at spaces, but for those in quotes, where a quote is doubled.
  const std::string shell = fmt::format("--rsh=/proc/{}/exe {} {} '{}'", getpid(), kFarEndMode,
                                        kRsyncShellMode, replace_all(project.far_root, "'", "''"));
  // --keep-dirlinks: a folder that is a link there, say to scratch space, stays one.
  argv.insert(argv.begin(), {"rsync", "--links", "--times", "--executability", "--update", "--keep-dirlinks",
                             "--omit-dir-times", "--info=progress2,skip1", shell});
  argv.insert(argv.end(), {project.near_root + "/", "far:."});
  for (int attempt = 1;; ++attempt) {
    const ExitStatus here = TRY(run_rsync(link, argv));
    // Of some failures there, rsync would learn only from the status of an ssh of its own.
    const auto there = link.await_exit();
    if (there && went_well(here) && went_well(*there)) return project;
    if (there) {
      return fail("rsync could not copy everything, so nothing was submitted")
          .advise("See that {} on {} is yours to write and has room, or put what failed in .gitignore.",
                  project.far_root, address.host)
          .advise("Both ends need rsync 3.1 or later.");
    }
    if (there.error().exit_code != kExitNoAnswer || attempt == kAttempts) return Failure{there.error()};
    remark("lost the connection to {}. Syncing again", address.host);
  }
}

Result<int> carry_rsync(Arguments arguments) {
  constexpr std::size_t kBeforeServers = 3;  // FOLDER HOST rsync
  if (arguments.size() <= kBeforeServers) return fail("this is for rsync to run").exit_code(kExitMisuse);
  std::string request;
  append_frame(BecomeRsync{arguments.front(), {arguments.begin() + kBeforeServers, arguments.end()}}, 0,
               request);
  TRY(write_all(kSessionFd, request));
  TRY(fork_child([] {
    close(STDOUT_FILENO);
    copy_stream(STDIN_FILENO, kSessionFd);
    return 0;
  }));
  copy_stream(kSessionFd, STDOUT_FILENO);
  return 0;
}

}  // namespace stoker
