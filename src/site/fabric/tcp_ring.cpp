#include "site/fabric/tcp_ring.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

namespace stoker::fabric {
namespace {

// Four at a time, or the adding would weigh as much as the network.
void add_into(float* sums, const float* terms, std::size_t count) {
  using Four [[gnu::vector_size(16)]] = float;
  std::size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    Four sum;
    Four term;
    std::memcpy(&sum, sums + i, sizeof sum);
    std::memcpy(&term, terms + i, sizeof term);
    sum += term;
    std::memcpy(sums + i, &sum, sizeof sum);
  }
  for (; i < count; ++i) sums[i] += terms[i];
}

class TcpRing final : public Collective {
 public:
  TcpRing(Share share, Fd from_previous, Fd to_next, std::size_t most_elements)
      : share_(share),
        from_previous_(std::move(from_previous)),
        to_next_(std::move(to_next)),
        input_(most_elements),
        output_(most_elements),
        arrivals_(most_elements / share.world + 1) {}

  Result<> write(int /*local*/, Buffer buffer, std::size_t offset, std::span<const float> values) override {
    std::ranges::copy(values, (buffer == Buffer::Input ? input_ : output_).data() + offset);
    return {};
  }

  Result<> read_output(int /*local*/, std::size_t offset, std::span<float> values) override {
    std::copy_n(output_.data() + offset, values.size(), values.data());
    return {};
  }

  // Each part goes round once to be summed, and once more to be handed out.
  Result<> start(Buffer from, std::size_t elements) override {
    if (from == Buffer::Input) std::copy_n(input_.data(), elements, output_.data());
    const auto part = [&](int steps_back) {
      const std::size_t number = (share_.first + 2 * share_.world - steps_back) % share_.world;
      const std::size_t begin = elements * number / share_.world;
      return std::span{output_}.subspan(begin, elements * (number + 1) / share_.world - begin);
    };
    for (int step = 0; step < 2 * (share_.world - 1); ++step) {
      const std::span<float> coming = part(step + 1);
      const bool is_summing = step < share_.world - 1;
      TRY(trade(std::as_bytes(part(step)),
                std::as_writable_bytes(is_summing ? std::span{arrivals_}.first(coming.size()) : coming)));
      if (is_summing) add_into(coming.data(), arrivals_.data(), coming.size());
    }
    return {};
  }

  Result<> finish() override { return {}; }

 private:
  // Both at once, or every rank would wait for room to send.
  Result<> trade(std::span<const std::byte> going, std::span<std::byte> coming) {
    const auto must_wait = [] { return errno == EAGAIN || errno == EINTR; };
    while (true) {
      if (!going.empty()) {
        const ssize_t sent = send(to_next_.get(), going.data(), going.size(), MSG_NOSIGNAL);
        if (sent < 0 && !must_wait()) return fail_errno("cannot send to the next rank");
        going = going.subspan(std::max<ssize_t>(sent, 0));
      }
      if (!coming.empty()) {
        const ssize_t received = recv(from_previous_.get(), coming.data(), coming.size(), 0);
        if (received == 0) return fail("the rank before it hung up");
        if (received < 0 && !must_wait()) return fail_errno("cannot hear the rank before it");
        coming = coming.subspan(std::max<ssize_t>(received, 0));
      }
      if (going.empty() && coming.empty()) return {};
      std::array<pollfd, 2> ends{{{going.empty() ? -1 : to_next_.get(), POLLOUT, 0},
                                  {coming.empty() ? -1 : from_previous_.get(), POLLIN, 0}}};
      poll(ends.data(), ends.size(), -1);
    }
  }

  Share share_;
  Fd from_previous_;
  Fd to_next_;
  std::vector<float> input_;
  std::vector<float> output_;
  std::vector<float> arrivals_;
};

}  // namespace

std::unique_ptr<Collective> make_tcp_ring(Share share, Fd from_previous, Fd to_next,
                                          std::size_t most_elements) {
  return std::make_unique<TcpRing>(share, std::move(from_previous), std::move(to_next), most_elements);
}

}  // namespace stoker::fabric
