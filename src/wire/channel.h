// Messages over a stream socket, each with the descriptors that belong to it.
#pragma once

#include <deque>

#include "base/fd.h"
#include "wire/codec.h"

namespace stoker {

// A frame is its length (4 bytes), the protocol's version, the number of its descriptors, and a
// message. The version changes only when appending to the schema is not enough.
void append_frame(const Message& message, std::size_t fds, std::string& into);
// The messages of a file of frames, up to the first that is torn or damaged.
std::vector<Message> read_frames(std::string_view bytes);
// Waits for one frame on any kind of descriptor, and reads no byte beyond it. Empty at the end of the input.
std::optional<Message> read_frame(int fd);

struct Received {
  Message message;
  std::vector<Fd> fds;
};

// Never blocks, except in `send`, `receive` and `call`.
class Channel {
 public:
  explicit Channel(Fd socket);

  int fd() const { return socket_.get(); }

  // For event loops.
  void post(const Message& message, std::vector<Fd> fds = {});
  // Sends what the socket will take. Output to a peer that is gone is dropped.
  void flush();
  bool has_output() const { return !outbox_.empty(); }
  // Reads what has come.
  void fill();
  std::optional<Received> next();
  // The peer has hung up, or spoke nonsense. `next` still gives what came before.
  bool is_closed() const { return closed_; }
  // Drops what has come and what is to go, as if the peer had hung up.
  void hang_up();
  // What it holds for the peer, and of the peer's, in bytes. A descriptor counts as a great many.
  std::size_t input_burden() const;
  std::size_t output_burden() const;

  // For commands.
  void send(const Message& message, std::vector<Fd> fds = {});
  // Empty when the channel is closed, or at the deadline.
  std::optional<Received> receive(std::optional<Steady::time_point> deadline = std::nullopt);

 private:
  struct Outgoing {
    std::string bytes;
    std::size_t sent = 0;
    std::vector<Fd> fds;
  };

  Fd socket_;
  std::deque<Outgoing> outbox_;
  std::string inbox_;
  std::size_t consumed_ = 0;
  std::vector<Fd> fds_;
  bool closed_ = false;
};

// The reply of the expected type, or the error of a Refusal.
template <class Reply>
Result<Reply> expect(Message message) {
  if (auto* reply = message.as<Reply>()) return std::move(*reply);
  if (auto* refusal = message.as<Refusal>()) return Failure{std::move(refusal->error)};
  return fail("the engine gave an answer that this stoker does not understand")
      .advise("After an upgrade, run `stoker engine stop`.");
}

template <class... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};
template <class... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

}  // namespace stoker
