#include "base/fd.h"

#include <fcntl.h>
#include <poll.h>

#include <array>

namespace stoker {

std::vector<int> numbers_of(std::span<const Fd> fds) {
  std::vector<int> numbers;
  for (const Fd& fd : fds) numbers.push_back(fd.get());
  return numbers;
}

Result<Pipe> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno("cannot make a pipe");
  return Pipe{Fd{ends[0]}, Fd{ends[1]}};
}

Result<Fd> duplicate(int fd) {
  Fd copy{fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)};
  if (!copy) return fail_errno("cannot duplicate descriptor {}", fd);
  return copy;
}

void set_nonblocking(int fd, bool nonblocking) {
  const int flags = fcntl(fd, F_GETFL);
  fcntl(fd, F_SETFL, nonblocking ? flags | O_NONBLOCK : flags & ~O_NONBLOCK);
}

Result<> write_all(int fd, std::string_view data) {
  while (!data.empty()) {
    const ssize_t written = ::write(fd, data.data(), data.size());
    if (written >= 0) {
      data.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd writable{fd, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return fail_errno("cannot write");
    }
  }
  return {};
}

ssize_t read_some(int fd, std::string& into) {
  std::array<char, 65536> buffer;
  const ssize_t count = TEMP_FAILURE_RETRY(::read(fd, buffer.data(), buffer.size()));
  if (count > 0) into.append(buffer.data(), static_cast<std::size_t>(count));
  return count;
}

Result<std::string> read_all(int fd, std::size_t limit) {
  std::string data;
  while (data.size() <= limit) {
    const ssize_t count = read_some(fd, data);
    if (count < 0) return fail_errno("cannot read");
    if (count == 0) break;
  }
  return data;
}

}  // namespace stoker
