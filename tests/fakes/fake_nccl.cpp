// Stands in for NCCL and RCCL. The ranks really sum their buffers, in a file of $TMPDIR that all of them map,
// and each operation takes the time that the slowest of them needs.
//
//   FAKE_NCCL_GBS   the bus bandwidth (100)
//
// Each of these lists nodes, with commas:
//
//   FAKE_NCCL_SLOW         their links to other nodes have a quarter of that
//   FAKE_NCCL_SLOW_INSIDE  so have the links between their own GPUs
//   FAKE_NCCL_WRONG        their last element is off by one, from 1024 elements on
//   FAKE_NCCL_ERROR, _CRASH, _HANG   an operation of that size fails, kills the process, or never returns
//   FAKE_NCCL_VANISH, _FREEZE        or it kills or stops the process's parent, as if the node had gone
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <functional>
#include <memory>

#include "fake_gpu.h"

namespace {

constexpr int kSystemError = 2;
constexpr int kInvalidArgument = 4;
constexpr std::size_t kMostElements = std::size_t{1} << 29;
constexpr std::size_t kFaultyElements = 1024;

struct UniqueId {
  std::array<char, 128> bytes;
};

// It begins as zeros.
struct Shared {
  std::atomic<std::int64_t> arrivals;
  std::atomic<std::size_t> first_node;
  std::atomic<bool> spans_nodes, has_slow_link, is_slow_inside, is_locked;
  std::array<float, kMostElements> sums;
};

struct Communicator {
  Shared* shared = nullptr;
  int ranks = 0;
  int rank = 0;
  std::int64_t meetings = 0;
};

// The ranks of one process take each stage in turn, and all ranks meet between stages.
struct Call {
  Communicator* communicator = nullptr;
  std::vector<std::function<void()>> stages;
};

bool is_grouping = false;
std::vector<Call> calls;

void run_calls() {
  for (std::size_t stage = 0; !calls.empty() && stage < calls.front().stages.size(); ++stage) {
    for (const Call& call : calls) {
      call.stages[stage]();
      ++call.communicator->shared->arrivals;
      ++call.communicator->meetings;
    }
    const Communicator& own = *calls.front().communicator;
    while (own.shared->arrivals < own.meetings * own.ranks) usleep(200);
  }
  calls.clear();
}

int submit(Call call) {
  calls.push_back(std::move(call));
  if (!is_grouping) run_calls();
  return 0;
}

std::string file_of(const UniqueId& id) { return fake::setting("TMPDIR", "/tmp") + "/" + id.bytes.data(); }

std::int64_t nanoseconds_for(const Communicator& own, std::size_t elements) {
  const Shared& shared = *own.shared;
  const bool is_slow = shared.is_slow_inside || (shared.spans_nodes && shared.has_slow_link);
  const double bandwidth = std::stod(fake::setting("FAKE_NCCL_GBS", "100")) / (is_slow ? 4 : 1);
  return static_cast<std::int64_t>(elements * sizeof(float) * 2.0 * (own.ranks - 1) / own.ranks / bandwidth);
}

int misbehave() {
  if (fake::lists_this_node("FAKE_NCCL_CRASH")) std::raise(SIGKILL);
  if (fake::lists_this_node("FAKE_NCCL_VANISH")) kill(getppid(), SIGKILL);
  if (fake::lists_this_node("FAKE_NCCL_FREEZE")) kill(getppid(), SIGSTOP);
  while (fake::lists_this_node("FAKE_NCCL_HANG")) pause();
  return fake::lists_this_node("FAKE_NCCL_ERROR") ? kSystemError : 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): NCCL's names
extern "C" {

int ncclGetVersion(int* version) {
  *version = 22105;
  return 0;
}

const char* ncclGetErrorString(int status) {
  return status == kSystemError ? "unhandled system error" : "invalid argument";
}

// The last byte shows whether all of it was carried.
int ncclGetUniqueId(UniqueId* id) {
  *id = {};
  std::snprintf(id->bytes.data(), id->bytes.size(), "fake-nccl-%d", getpid());
  id->bytes.back() = '\xFF';
  std::puts("NCCL INFO this goes to standard output");
  std::fflush(stdout);
  const int file = open(file_of(*id).c_str(), O_RDWR | O_CREAT | O_TRUNC, 0600);
  return ftruncate(file, sizeof(Shared)) == 0 && close(file) == 0 ? 0 : kSystemError;
}

int ncclCommInitRank(Communicator** communicator, int ranks, UniqueId id, int rank) {
  if (id.bytes.back() != '\xFF' || rank < 0 || rank >= ranks) return kInvalidArgument;
  const int file = open(file_of(id).c_str(), O_RDWR);
  void* memory = mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  if (memory == MAP_FAILED) return kSystemError;
  auto* shared = static_cast<Shared*>(memory);
  *communicator = std::make_unique<Communicator>(Communicator{shared, ranks, rank}).release();
  const std::size_t node = std::hash<std::string>{}(fake::setting("SLURMD_NODENAME"));
  const auto introduce = [=] {
    if (rank == 0) shared->first_node = node;
    if (fake::lists_this_node("FAKE_NCCL_SLOW")) shared->has_slow_link = true;
    if (fake::lists_this_node("FAKE_NCCL_SLOW_INSIDE")) shared->is_slow_inside = true;
  };
  const auto compare = [=] {
    if (shared->first_node != node) shared->spans_nodes = true;
    if (rank == 0) unlink(file_of(id).c_str());
  };
  return submit({*communicator, {introduce, compare}});
}

int ncclAllReduce(const float* input, float* output, std::size_t elements, int type, int operation,
                  Communicator* own, fake::Stream* stream) {
  if (type != 7 || operation != 0 || elements > kMostElements) return kInvalidArgument;
  if (const int status = elements >= kFaultyElements ? misbehave() : 0; status != 0) return status;
  stream->deliver();
  float* sums = own->shared->sums.data();
  const auto add = [=] {
    while (own->shared->is_locked.exchange(true)) usleep(200);
    for (std::size_t i = 0; i < elements; ++i) sums[i] += input[i];
    own->shared->is_locked = false;
  };
  const auto take = [=] {
    stream->output = output;
    stream->owed_sums.assign(sums, sums + elements);
    stream->owed_nanoseconds += nanoseconds_for(*own, elements);
    if (elements >= kFaultyElements && fake::lists_this_node("FAKE_NCCL_WRONG")) ++stream->owed_sums.back();
  };
  const auto clear = [=] {
    if (own->rank == 0) std::fill_n(sums, elements, 0.0F);
  };
  return submit({own, {add, take, clear}});
}

int ncclGroupStart() {
  is_grouping = true;
  return 0;
}

int ncclGroupEnd() {
  is_grouping = false;
  run_calls();
  return 0;
}

int ncclCommDestroy(Communicator* communicator) {
  const std::unique_ptr<Communicator> owned{communicator};
  return munmap(owned->shared, sizeof(Shared)) == 0 ? 0 : kSystemError;
}
}
// NOLINTEND(readability-identifier-naming)
