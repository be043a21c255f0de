// One container on each node of a step, as pyxis makes them: the part of whoever starts the tasks.
//
// Each task begins as `stoker image enter`. The node's first builds the container and sends its namespaces to
// the others through a socket, which keeps them alive however soon that task ends.
#pragma once

#include <map>

#include "container/store.h"
#include "slurm/container_options.h"

namespace stoker::container {

// A task's place.
struct Seat {
  std::string rootfs;
  std::string scratch;  // of its node; empty when nothing need be kept or thrown away
  // As whoever starts it has them, since --export may leave it no variables to go by.
  std::string cache;
  std::string home;
  bool is_first = true;
  int others = 0;  // on its node
  int socket = -1;
};

class StepContainers {
 public:
  // Unpacks the image if need be, and refuses now what would fail on every node.
  static Result<StepContainers> prepare(ContainerRequest request);

  // With nothing left for enroot.conf to decide.
  const ContainerRequest& request() const { return request_; }
  Seat seat_on(int node) const;
  // The task's command. Adds to `fds`, which become its descriptors 0, 1, 2 and so on. The node's first comes
  // first.
  Result<Strings> wrap(const Strings& command, int node, int local_id, int local_tasks, std::vector<Fd>& fds);

  bool has_root() const { return request_.is_root == true; }
  // Whether it must outlive the tasks.
  bool has_aftercare() const { return workshop_.has_value(); }
  // After the tasks: --container-save.
  Result<> finish() const;

 private:
  StepContainers(ContainerRequest request, std::string rootfs, EnrootSettings settings)
      : request_(std::move(request)), rootfs_(std::move(rootfs)), settings_(std::move(settings)) {}

  ContainerRequest request_;
  std::string rootfs_;
  EnrootSettings settings_;
  std::optional<Workshop> workshop_;
  std::map<int, Fd> sockets_;  // by node: the end of the tasks that are yet to start
};

// The words after `enter`.
struct Arrival {
  Seat seat;
  ContainerRequest request;
  Strings command;
  std::string script;  // a batch script, which is mounted where it is
};
Result<Arrival> read_arrival(std::span<const std::string> words);

}  // namespace stoker::container
