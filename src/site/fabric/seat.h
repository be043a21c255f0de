// One task's place in a check, and where it meets the others. Pure.
//
//   conductor (in the first task) ──TCP──► an agent in every task ──socket──► a worker for each test
//
// Only workers load a GPU's libraries. So a call that hangs or crashes costs one test, and the agent is left
// to say so.
#pragma once

#include "base/environment.h"
#include "base/result.h"

namespace stoker::fabric {

inline constexpr const char* kKeyVariable = "STOKER_FABRIC_KEY";

enum class GpuHolding { None, Virtual, Real };

struct Seat {
  int task = 0;
  int tasks = 1;
  int local_task = 0;
  bool conducts = false;
  std::string node;
  Strings nodes;  // the conductor is on the first
  GpuHolding gpus = GpuHolding::None;
  bool is_virtual = false;
  bool is_one_machine = false;  // so nothing listens beyond loopback

  std::string host;        // the conductor's
  std::vector<int> ports;  // it takes the first that is free
  std::string greeting;    // by which it is told from whoever has the others
  std::string key;
};

// Whether srun started this process as a task, and not as a person's shell.
bool is_task(const Environment& environment, bool has_terminal);

// `is_launched` by `stoker launch`, which has found an address and a port.
Result<Seat> seat_from(const Environment& environment, bool is_launched);

// The first field of each message. The conductor's orders carry a number next, which the answers repeat.
namespace say {
inline constexpr const char* kLook = "look";  // → library or nothing, then device, bus, model, free bytes...
inline constexpr const char* kOffer = "offer";  // transport → NCCL's id, or a port
inline constexpr const char* kJoin = "join";    // transport, first rank, ranks, elements, id or port, address
inline constexpr const char* kTime = "time";    // elements, 1 for in place → nanoseconds, wrong elements
inline constexpr const char* kLeave = "leave";
inline constexpr const char* kReset = "reset";  // for the agent: end the worker
inline constexpr const char* kBye = "bye";
inline constexpr const char* kDone = "done";
inline constexpr const char* kFailed = "failed";  // why
inline constexpr const char* kDied = "died";      // how
inline constexpr const char* kTcp = "tcp";
inline constexpr const char* kGpu = "gpu";
}  // namespace say

// A message's field, or 0 where it has no such number.
std::int64_t number_at(const Strings& fields, std::size_t position);
std::string text_at(const Strings& fields, std::size_t position);

}  // namespace stoker::fabric
