// The standard streams of a step's tasks.
//
// A task gets srun's own descriptor, or its own file, wherever nothing could tell the difference.
// srun copies only what must be labelled, shared out, kept in whole lines, or kept from a terminal.
#pragma once

#include <list>
#include <map>

#include "base/poller.h"
#include "commands/line_relay.h"
#include "commands/terminal.h"
#include "model/job_record.h"
#include "slurm/options.h"

namespace stoker {

class StepStreams {
 public:
  StepStreams(const Options& options, const JobRecord& job, int step, const StepLayout& layout,
              std::string work_dir);

  // The descriptors 0, 1 and 2 of that rank.
  Result<std::vector<Fd>> open_for(int rank);
  bool is_on_terminal(int rank) const { return options_.pty && rank == 0; }

  void watch(Poller& poller);
  void window_changed() const;
  // Takes what the tasks, which have ended, left behind. From then on `watch` only writes.
  void take_the_rest();
  bool has_backlog() const;
  void give_terminal_back() { raw_mode_.reset(); }

 private:
  struct Output {
    Fd from;
    int to = -1;
    LineRelay relay;
  };
  struct Input {
    Fd to;
    std::string pending;
  };
  // Where a stream goes for one rank.
  struct Sink {
    int fd = -1;
    bool is_shared = false;  // with other ranks
  };

  Result<std::vector<Fd>> open_terminal();
  Result<Fd> open_input(int rank);
  Result<Sink> find_sink(const std::string& mode, int own_fd, int rank);
  Result<Fd> connect(Sink sink, int rank);
  std::string path_for(const std::string& pattern, int rank) const;
  bool pump(Output& output);
  void write_backlog(int to);
  void read_input();

  const Options& options_;
  const JobRecord& job_;
  int step_;
  const StepLayout& layout_;
  std::string work_dir_;
  std::vector<TaskPlace> places_;
  std::map<std::string, Fd> files_;
  std::list<Output> outputs_;
  std::map<int, std::string> backlogs_;  // by destination: a slow reader must not keep srun from its signals
  std::list<Input> inputs_;
  bool input_has_ended_ = false;
  std::optional<RawMode> raw_mode_;
};

}  // namespace stoker
