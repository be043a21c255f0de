#include "site/fabric/measurement.h"

#include <ctime>

namespace stoker::fabric {
namespace {

// Small whole numbers, whose sums are exact in any order. None is 0, so that a rank that is left out shows,
// and the period is odd, so that a block in the wrong place does.
constexpr std::size_t kPeriod = 13;
constexpr std::size_t kPiece = kPeriod << 16;

float contribution_of(int rank) { return static_cast<float>(1 + rank % 16); }

std::vector<float> pattern(std::size_t elements, float base, float step) {
  std::vector<float> values(std::min(elements, kPiece));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = base + step * static_cast<float>(i % kPeriod);
  return values;
}

Result<> fill(Collective& collective, int local, Buffer buffer, std::size_t elements,
              std::span<const float> piece) {
  for (std::size_t at = 0; at < elements; at += kPiece)
    TRY(collective.write(local, buffer, at, piece.first(std::min(kPiece, elements - at))));
  return {};
}

Result<std::int64_t> count_wrong(Collective& collective, Share share, Buffer from, std::size_t elements) {
  for (int local = 0; local < share.count; ++local) {
    // Or the last size's sums would pass for this one's.
    if (from != Buffer::Output)
      TRY(fill(collective, local, Buffer::Output, elements, pattern(elements, 0, 0)));
    TRY(fill(collective, local, from, elements, pattern(elements, contribution_of(share.first + local), 1)));
  }
  TRY(collective.start(from, elements));
  TRY(collective.finish());

  float total = 0;
  for (int rank = 0; rank < share.world; ++rank) total += contribution_of(rank);
  const std::vector<float> expected = pattern(elements, total, static_cast<float>(share.world));
  std::vector<float> found(expected.size());
  std::int64_t wrong = 0;
  for (int local = 0; local < share.count; ++local) {
    for (std::size_t at = 0; at < elements; at += kPiece) {
      const std::size_t count = std::min(kPiece, elements - at);
      TRY(collective.read_output(local, at, std::span{found}.first(count)));
      for (std::size_t i = 0; i < count; ++i) wrong += found[i] != expected[i] ? 1 : 0;
    }
  }
  return wrong;
}

// The clock that NTP does not slew, as it does on a machine that has just started.
std::int64_t raw_nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_RAW, &now);
  return now.tv_sec * std::int64_t{1'000'000'000} + now.tv_nsec;
}

}  // namespace

Result<Measurement> measure(Collective& collective, Share share, Buffer from, std::size_t elements,
                            const Settings& settings) {
  const std::int64_t wrong = TRY(count_wrong(collective, share, from, elements));
  for (int i = 0; i < settings.warm_ups; ++i) TRY(collective.start(from, elements));
  // Nobody leaves this one before all have come, so that the clocks start together.
  TRY(collective.start(Buffer::Output, 1));
  TRY(collective.finish());
  const std::int64_t began = raw_nanoseconds();
  for (int i = 0; i < settings.iterations; ++i) TRY(collective.start(from, elements));
  TRY(collective.finish());
  return Measurement{raw_nanoseconds() - began, wrong};
}

}  // namespace stoker::fabric
