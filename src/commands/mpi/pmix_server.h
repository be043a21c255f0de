// libpmix's server, in this process. There can be only one.
//
// It serves all the step's nodes, where Slurm has one for each. Every rank is then its own client, so the
// library completes fences and look-ups by itself, and a rank learns its node from its variables.
#pragma once

#include "base/environment.h"
#include "commands/mpi/pmix_library.h"
#include "commands/mpi/world.h"

namespace stoker {

class PmixServer {
 public:
  // Called from the library's thread, before the rank gets its answer.
  using Listener = void (*)(const RankEvent&);

  // The library and the ranks keep their files, shared memory too, in `folder`.
  PmixServer(PmixLibrary library, MpiWorld world, std::string folder)
      : library_(library), world_(std::move(world)), folder_(std::move(folder)) {}
  PmixServer(const PmixServer&) = delete;
  PmixServer& operator=(const PmixServer&) = delete;
  ~PmixServer();

  Result<> start(Listener listener);
  // The variables that lead that rank here.
  Result<Environment> admit(int rank) const;

 private:
  Result<> describe_world() const;
  Result<> check(pmix::Status status, std::string_view call) const;

  PmixLibrary library_;
  MpiWorld world_;
  std::string folder_;
  bool is_running_ = false;
};

}  // namespace stoker
