// One process's part in an all-reduce that sums floats. Each of its ranks has an input and an output.
#pragma once

#include <memory>

#include "base/result.h"
#include "base/text.h"

namespace stoker::fabric {

enum class Buffer { Input, Output };

class Collective {
 public:
  Collective() = default;
  Collective(const Collective&) = delete;
  Collective& operator=(const Collective&) = delete;
  virtual ~Collective() = default;

  // `local` counts this process's ranks, and `offset` elements.
  virtual Result<> write(int local, Buffer buffer, std::size_t offset, std::span<const float> values) = 0;
  virtual Result<> read_output(int local, std::size_t offset, std::span<float> values) = 0;
  // From that buffer to the output. It may return before it is done.
  virtual Result<> start(Buffer from, std::size_t elements) = 0;
  // Waits for all that was started.
  virtual Result<> finish() = 0;
};

// Where a process's ranks stand among all.
struct Share {
  int first = 0;
  int count = 1;
  int world = 1;
};

}  // namespace stoker::fabric
