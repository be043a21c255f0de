// How a distributed program is told its size and where to meet, whichever way it is started.
#pragma once

#include "check/programs.h"

namespace stoker::checking {

struct Given {
  std::string name;  // of the flag or the variable, as written
  shell::Value value;
  Span span;

  std::optional<std::int64_t> number() const { return value.number(); }
  std::string shown() const { return name + "=" + value.shown(); }
};

struct Launcher {
  enum class Kind {
    Torchrun,
    Accelerate,
    DeepSpeed,
    // These two start no processes: each task is a rank.
    Lightning,
    Variables,  // MASTER_ADDR and its like
  };

  Kind kind = Kind::Variables;
  std::string_view name;
  std::optional<Given> nodes;
  std::optional<Given> per_node;
  std::optional<Given> total;
  std::optional<Given> node_rank;
  std::optional<Given> endpoint;  // HOST[:PORT], which is also in the next two
  std::optional<Given> host;
  std::optional<Given> port;
  std::optional<Given> id;
  std::optional<Given> standalone;
  std::optional<Given> multi_gpu;
  std::optional<Given> signals;
  std::optional<Given> hostfile;
  std::optional<Given> config;  // a file that may give any of these
  bool assigns_ranks = false;   // by a rendezvous such as c10d
  bool has_hidden_options = false;
  shell::Values program;

  bool forks() const { return kind < Kind::Lightning; }
};

// Of a command that has been unwrapped. Any Python program may be one that reads the variables.
std::optional<Launcher> read_launcher(const shell::Call& call);

// The value of a program's own option, as --name=V, --name V or name=V. Hyphens and underscores are alike.
std::optional<Given> find_argument(Words words, std::string_view names);
// Every such option, with its name made plain: without dashes at its front, and with hyphens within.
std::vector<std::pair<std::string, Given>> arguments_of(Words words);

}  // namespace stoker::checking
