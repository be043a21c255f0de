#pragma once

#include <unistd.h>

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"

namespace stoker {

// The one owner of a descriptor. All of ours are close-on-exec.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd() {
    if (fd_ >= 0) ::close(fd_);
  }

  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }
  void close() { *this = Fd{}; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

std::vector<int> numbers_of(std::span<const Fd> fds);

struct Pipe {
  Fd read;
  Fd write;
};

Result<Pipe> make_pipe();
Result<Fd> duplicate(int fd);
void set_nonblocking(int fd, bool nonblocking = true);

// Waits for room even when the descriptor is non-blocking.
Result<> write_all(int fd, std::string_view data);
// Appends one read's worth. Returns what read(2) did.
ssize_t read_some(int fd, std::string& into);
// Reads to the end, or until more than `limit` bytes have come.
Result<std::string> read_all(int fd, std::size_t limit = std::string::npos);

}  // namespace stoker
