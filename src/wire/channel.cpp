#include "wire/channel.h"

#include <cstring>

#include "base/poller.h"
#include "base/socket.h"

namespace stoker {
namespace {

constexpr std::uint8_t kProtocolVersion = 1;

struct __attribute__((packed)) FrameHeader {
  std::uint32_t length = 0;
  std::uint8_t version = kProtocolVersion;
  std::uint8_t fds = 0;
};

struct Frame {
  FrameHeader header;
  std::string_view body;

  std::size_t size() const { return sizeof header + body.size(); }
  std::optional<Message> message() const {
    return header.version == kProtocolVersion ? decode<Message>(body) : std::nullopt;
  }
};

std::optional<Frame> whole_frame(std::string_view bytes) {
  FrameHeader header;
  if (bytes.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  // Another version may frame differently, so do not wait for its body.
  if (header.version != kProtocolVersion) return Frame{header};
  if (bytes.size() - sizeof header < header.length) return std::nullopt;
  return Frame{header, bytes.substr(sizeof header, header.length)};
}

bool read_exactly(int fd, std::size_t count, std::string& into) {
  into.resize(into.size() + count);
  while (count > 0) {
    const ssize_t got = TEMP_FAILURE_RETRY(read(fd, &into[into.size() - count], count));
    if (got <= 0) return false;
    count -= static_cast<std::size_t>(got);
  }
  return true;
}

}  // namespace

void append_frame(const Message& message, std::size_t fds, std::string& into) {
  const std::size_t start = into.size();
  into.append(sizeof(FrameHeader), '\0');
  encode(message, into);
  const FrameHeader header{.length = static_cast<std::uint32_t>(into.size() - start - sizeof(FrameHeader)),
                           .fds = static_cast<std::uint8_t>(fds)};
  std::memcpy(&into[start], &header, sizeof header);
}

std::vector<Message> read_frames(std::string_view bytes) {
  std::vector<Message> messages;
  while (const auto frame = whole_frame(bytes)) {
    auto message = frame->message();
    if (!message) break;
    messages.push_back(*std::move(message));
    bytes.remove_prefix(frame->size());
  }
  return messages;
}

std::optional<Message> read_frame(int fd) {
  std::string bytes;
  FrameHeader header;
  if (!read_exactly(fd, sizeof header, bytes)) return std::nullopt;
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.version != kProtocolVersion || !read_exactly(fd, header.length, bytes)) return std::nullopt;
  return whole_frame(bytes)->message();
}

Channel::Channel(Fd socket) : socket_(std::move(socket)) { set_nonblocking(socket_.get()); }

void Channel::post(const Message& message, std::vector<Fd> fds) {
  const std::size_t count = fds.size();
  if (outbox_.empty() || count > 0) outbox_.push_back({.fds = std::move(fds)});
  append_frame(message, count, outbox_.back().bytes);
}

void Channel::flush() {
  while (!outbox_.empty()) {
    Outgoing& first = outbox_.front();
    const ssize_t sent =
        send_some(fd(), std::string_view{first.bytes}.substr(first.sent), numbers_of(first.fds));
    if (sent < 0) {
      // ETOOMANYREFS: too many of this user's descriptors are in flight; the peer is about to take some.
      if (errno != EAGAIN && errno != ETOOMANYREFS) outbox_.clear();
      return;
    }
    first.fds.clear();
    first.sent += static_cast<std::size_t>(sent);
    if (first.sent == first.bytes.size()) outbox_.pop_front();
  }
}

void Channel::fill() {
  inbox_.erase(0, std::exchange(consumed_, 0));
  const ssize_t count = receive_some(fd(), inbox_, fds_);
  if (count == 0 || (count < 0 && errno != EAGAIN)) closed_ = true;
}

void Channel::hang_up() {
  closed_ = true;
  consumed_ = 0;
  inbox_ = {};
  outbox_.clear();
  fds_.clear();
}

std::size_t Channel::input_burden() const { return inbox_.size() - consumed_ + fds_.size() * kBytesPerMiB; }

std::size_t Channel::output_burden() const {
  std::size_t bytes = 0;
  for (const Outgoing& outgoing : outbox_) bytes += outgoing.bytes.size();
  return bytes;
}

std::optional<Received> Channel::next() {
  const auto frame = whole_frame(std::string_view{inbox_}.substr(consumed_));
  if (!frame) return std::nullopt;
  auto message = frame->message();
  if (!message || frame->header.fds > fds_.size()) {
    closed_ = true;
    return std::nullopt;
  }
  consumed_ += frame->size();
  const auto end = fds_.begin() + frame->header.fds;
  Received received{*std::move(message),
                    {std::make_move_iterator(fds_.begin()), std::make_move_iterator(end)}};
  fds_.erase(fds_.begin(), end);
  return received;
}

void Channel::send(const Message& message, std::vector<Fd> fds) {
  post(message, std::move(fds));
  for (flush(); has_output(); flush()) {
    pollfd writable{fd(), POLLOUT, 0};
    poll(&writable, 1, -1);
  }
}

std::optional<Received> Channel::receive(std::optional<Steady::time_point> deadline) {
  while (true) {
    if (auto received = next()) return received;
    if (closed_ || !wait_until_readable(fd(), deadline)) return std::nullopt;
    fill();
  }
}

}  // namespace stoker
