// TCP between the tasks of one check, and the lines of fields that they exchange.
#pragma once

#include <list>

#include "base/fd.h"
#include "base/poller.h"
#include "base/text.h"

namespace stoker::fabric {

inline constexpr const char* kLoopback = "127.0.0.1";

// A stream of messages, each a line of printable fields.
class Line {
 public:
  Line() = default;
  explicit Line(Fd socket) : socket_(std::move(socket)) {}

  // That the other end has gone shows when reading.
  void send(const Strings& fields) const;
  // Reads what has come. False, and closed, when the other end has gone.
  bool pump();
  std::optional<Strings> next();
  // Absent at the deadline, or when the other end has gone.
  std::optional<Strings> await(std::optional<Steady::time_point> deadline);

  int fd() const { return socket_.get(); }
  bool is_open() const { return bool{socket_}; }
  Fd release() && { return std::move(socket_); }

 private:
  Fd socket_;
  std::string pending_;
};

// A port that lets in those whose first message begins with the key. Strangers hold nobody up.
class Door {
 public:
  struct Guest {
    Fd socket;            // of which nothing has been read beyond the first message
    Strings hello;        // without the key
    std::string address;  // empty for loopback
  };

  // Port 0 is the kernel's choice. `greeting`, if any, is sent to every caller.
  static Result<Door> open(int port, bool loopback_only, std::string key, std::string greeting = "");

  int port() const { return port_; }
  std::optional<Guest> admit(Steady::time_point deadline);

 private:
  struct Caller {
    Fd socket;
    std::string address;
    std::string said;
  };

  void take_callers();
  static void listen_to(Caller& caller);

  Fd listener_;
  int port_ = 0;
  std::string key_;
  std::string greeting_;
  std::list<Caller> callers_;
};

// The numeric addresses of a host; none if its name does not resolve.
Strings addresses_of(const std::string& host);
// The socket does not block.
Result<Fd> dial(const std::string& address, int port, Steady::time_point deadline);

}  // namespace stoker::fabric
