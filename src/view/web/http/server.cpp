#include "view/web/http/server.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <list>
#include <thread>

#include "base/poller.h"
#include "view/web/http/gate.h"

namespace stoker::web {
namespace {

// Together they stay well below the usual limit of 1024 descriptors.
constexpr std::size_t kMostCallers = 256;
constexpr int kMostAnswering = 128;
constexpr Seconds kCallerPatience{30};
constexpr Millis kPauseWithoutDescriptors{100};

struct Caller {
  Fd socket;
  Steady::time_point deadline = Steady::now() + kCallerPatience;
  RequestReader reader;
  // What it still sends is dropped. To close on unread bytes would reset the connection, and lose the answer.
  bool is_turned_away = false;
};

void send_until(int socket, std::string_view data, Steady::time_point deadline) {
  while (!data.empty()) {
    const ssize_t count = send(socket, data.data(), data.size(), MSG_NOSIGNAL);
    if (count >= 0) {
      data.remove_prefix(count);
      continue;
    }
    if (errno != EAGAIN || Steady::now() >= deadline) return;
    Poller poller;
    poller.on(socket, POLLOUT, [] {});
    poller.until(deadline);
    poller.wait();
  }
}

// Running out of memory for one page must not end the portal.
Response response_of(const Handler& handler, const Request& request) {
  try {
    return handler(request);
  } catch (const std::exception& fault) {
    return {Status::InternalError, fmt::format("This page could not be made: {}.\n", fault.what()),
            kPlainText};
  }
}

class Server {
 public:
  Server(int listener, std::string_view token, const Handler& handler)
      : listener_(listener), token_(token), handler_(std::make_shared<const Handler>(handler)) {}

  // False once `interrupt` is readable.
  bool turn(int interrupt) {
    bool goes_on = true;
    Poller poller;
    for (Caller& caller : callers_) poller.on(caller.socket.get(), POLLIN, [&] { hear(caller); });
    poller.on(listener_, POLLIN, [&] { admit(); });
    poller.on(interrupt, POLLIN, [&] { goes_on = false; });
    if (!callers_.empty()) poller.until(callers_.front().deadline);
    poller.wait();
    std::erase_if(callers_, [now = Steady::now()](const Caller& caller) {
      return !caller.socket || caller.deadline <= now;
    });
    // A real request comes at once, so those who have lingered longest make room.
    if (callers_.size() > kMostCallers) callers_.pop_front();
    return goes_on;
  }

 private:
  void admit() {
    Fd socket{accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)};
    if (socket) {
      callers_.emplace_back().socket = std::move(socket);
    } else if (errno == EMFILE || errno == ENFILE) {
      if (callers_.empty()) std::this_thread::sleep_for(kPauseWithoutDescriptors);
      if (!callers_.empty()) callers_.front().socket.close();
    }
  }

  void hear(Caller& caller) {
    std::string bytes;
    const ssize_t count = read_some(caller.socket.get(), bytes);
    if (count == 0 || (count < 0 && errno != EAGAIN)) caller.socket.close();
    if (count <= 0 || caller.is_turned_away) return;
    auto request = caller.reader.feed(bytes);
    if (!request) {
      turn_away(caller, {Status::BadRequest, fmt::format("Not a request: {}.\n", request.error().message),
                         kPlainText});
    } else if (*request) {
      const auto refusal = refusal_of(**request, token_);
      if (refusal || !start_answer(caller, **request)) {
        turn_away(caller, refusal.value_or(Response{Status::Unavailable, "Too many requests.\n", kPlainText}),
                  (*request)->method != "HEAD");
      }
    }
  }

  // These answers are short enough for any socket's buffer.
  static void turn_away(Caller& caller, const Response& response, bool with_body = true) {
    send_until(caller.socket.get(), on_the_wire(response, with_body), Steady::now());
    shutdown(caller.socket.get(), SHUT_WR);
    caller.is_turned_away = true;
  }

  bool start_answer(Caller& caller, const Request& request) {
    // Each thread holds a copy.
    if (handler_.use_count() > kMostAnswering) return false;
    const auto socket = std::make_shared<Fd>(std::move(caller.socket));
    try {
      std::thread{[handler = handler_, socket, request] {
        const std::string answer = on_the_wire(response_of(*handler, request), request.method != "HEAD");
        send_until(socket->get(), answer, Steady::now() + kCallerPatience);
      }}.detach();
      return true;
    } catch (const std::system_error&) {
      // A login node limits each user's threads.
      caller.socket = std::move(*socket);
      return false;
    }
  }

  int listener_;
  std::string_view token_;
  std::shared_ptr<const Handler> handler_;
  std::list<Caller> callers_;  // the oldest first
};

}  // namespace

Result<Listener> listen_on_loopback(std::uint16_t port) {
  Fd listener{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const general = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const int yes = 1;
  if (!listener || setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
      bind(listener.get(), general, size) != 0 || listen(listener.get(), SOMAXCONN) != 0 ||
      getsockname(listener.get(), general, &size) != 0)
    return fail_errno("cannot listen on port {} of 127.0.0.1", port);
  return Listener{std::move(listener), ntohs(address.sin_port)};
}

void serve(const Listener& listener, std::string_view token, const Handler& handler, int interrupt) {
  for (Server server{listener.socket.get(), token, handler}; server.turn(interrupt);) {
  }
}

}  // namespace stoker::web
