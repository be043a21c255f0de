#include "container/programs.h"

#include <sys/mman.h>

#include "base/files.h"
#include "base/process.h"

namespace stoker::container {
namespace {

constexpr std::string_view kNul{"\0", 1};

}  // namespace

Failure become(const Strings& command, const Environment& environment) {
  const int error_number = exec_command(command, environment);
  Failure failure = fail("execve(): {}", command.front()).because(error_number).exit_code(error_number);
  if (error_number != ENOENT) return failure;
  return std::move(failure).advise(
      "The container lacks it, or the interpreter that it names. Its working folder is {}, and only what is "
      "mounted comes from outside.",
      current_folder().value_or("unknown"));
}

std::optional<std::string> EntrypointReport::folder() const {
  if (text.empty()) return std::nullopt;
  return std::string{cut(text, '\0').before};
}

void EntrypointReport::apply_to(Environment& environment) const {
  for (const std::string& change : words(cut(text, '\0').after.value_or(""), kNul)) {
    const auto [name, value] = cut(change, '=');
    environment.set(name, value.value_or(""));
  }
}

Result<EntrypointReport> run_entrypoint(const Environment& environment, bool shows_output) {
  if (!exists("/bin/sh"))
    return fail("the image's entrypoint needs /bin/sh, which the image lacks")
        .advise("Add --no-container-entrypoint, and make the entrypoint the command.");
  constexpr int kReportFd = 3;
  const Fd report{memfd_create("entrypoint", MFD_CLOEXEC)};
  const pid_t child = TRY(fork_child([&] {
    arrange_descriptors(
        {-1, shows_output ? STDERR_FILENO : -1, shows_output ? STDERR_FILENO : -1, report.get()});
    const std::string tell =
        fmt::format(R"(printf '%s\000' "$PWD" >&{0}; cat /proc/$$/environ >&{0})", kReportFd);
    return exec_command({"/bin/sh", "/etc/rc", "/bin/sh", "-c", tell}, environment);
  }));
  const ExitStatus exit = wait_for(child);
  lseek(report.get(), 0, SEEK_SET);
  Strings told = words(TRY(read_all(report.get())), kNul);
  if (!exit.succeeded() || told.empty()) {
    return fail("the image's entrypoint ended with status {} and did not run its arguments",
                exit.shell_code())
        .advise("--container-entrypoint-log shows its output, and --no-container-entrypoint skips it.");
  }
  std::erase_if(told, [&](const std::string& entry) { return contains(environment.entries, entry); });
  return EntrypointReport{join(told, kNul)};
}

}  // namespace stoker::container
