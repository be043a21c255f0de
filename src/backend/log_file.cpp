#include "backend/log_file.h"

#include <sys/stat.h>

#include <array>

#include "base/files.h"
#include "meter/recording_file.h"
#include "slurm/log_names.h"

namespace stoker {
namespace {

// Showing such a log would feed it to itself.
bool is_own_output(const struct stat& file) {
  return std::ranges::any_of(std::array{STDOUT_FILENO, STDERR_FILENO}, [&](int fd) {
    struct stat own {};
    return fstat(fd, &own) == 0 && own.st_dev == file.st_dev && own.st_ino == file.st_ino;
  });
}

// Another user's job may name any file for its log, or put a link in its place, and we may be root.
Result<Fd> open_log_of(const JobRecord& job, const std::string& path) {
  if (job.uid == geteuid()) return open_file(path, O_RDONLY | O_NONBLOCK);
  const Fd place = TRY(open_file(path, O_PATH));
  struct stat status {};
  if (fstat(place.get(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != job.uid)
    return fail("{} is not a file of the owner of job {}", path, job.id);
  auto file = open_file(fmt::format("/proc/self/fd/{}", place.get()), O_RDONLY | O_NONBLOCK);
  return file ? std::move(file) : fail_errno("cannot open {}", path);
}

}  // namespace

Result<LogPiece> read_log_file(const JobRecord& job, LogStream stream, std::optional<std::int64_t> offset) {
  LogPiece piece;
  // Until the batch step is there, a file of that name is some other job's.
  if (job.steps.empty() || job.steps.front().id != kBatchStep) return piece;
  const LogPaths paths = log_paths(job);
  const bool is_output = stream == LogStream::Output;
  if (!is_output && paths.error == paths.output) return piece;
  const Fd file = TRY(open_log_of(job, is_output ? paths.output : paths.error));
  struct stat status {};
  if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode) || is_own_output(status)) return piece;

  piece.next = offset.value_or(is_output ? job.steps.front().output_offset : job.steps.front().error_offset);
  // `echo failed >/dev/stderr` in a script empties its log first.
  if (piece.next > status.st_size) piece.next = 0;
  lseek(file.get(), piece.next, SEEK_SET);
  if (read_some(file.get(), piece.bytes) < 0) return fail_errno("cannot read the log of job {}", job.id);
  piece.next += std::ssize(piece.bytes);
  piece.was_written_since = job.ended && status.st_mtime > unix_seconds(*job.ended) + 1;
  piece.written = Time{Seconds{status.st_mtime}};
  piece.size = status.st_size;
  return piece;
}

Result<std::string> read_unchanged_script(const JobRecord& job) {
  const std::string& path = job.request.command;
  struct stat file {};
  // A requeued job has a new time of submission.
  if (job.restarts > 0 || stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode) ||
      file.st_ctime > unix_seconds(job.submitted))
    return fail("the script of job {} is no longer to be had as it was submitted", job.id);
  return read_file(path, kMaxScriptBytes);
}

Result<std::string> read_recording_file(const std::string& folder, const std::string& node,
                                        std::int64_t offset) {
  const std::string path = resolve(folder, node + std::string{kRecordingSuffix});
  std::string piece;
  if (!exists(path)) return piece;
  const Fd file = TRY(open_file(path, O_RDONLY));
  lseek(file.get(), offset, SEEK_SET);
  if (read_some(file.get(), piece) < 0) return fail_errno("cannot read {}", path);
  return piece;
}

}  // namespace stoker
