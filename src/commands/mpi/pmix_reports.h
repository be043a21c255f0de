// What the child that runs a PMIx server tells srun. Each report is ended by a NUL:
//   variable RANK NAME=VALUE    for every rank, and then
//   ready                       or at any point before it: failed MESSAGE, newline, ADVICE
//   event RANK KIND CODE MESSAGE
#pragma once

#include "base/environment.h"
#include "base/result.h"
#include "commands/mpi/world.h"

namespace stoker {

struct PmixReports {
  std::vector<Environment> variables;  // one for each rank, from the start
  std::vector<RankEvent> events;
  std::optional<Error> failure;
  bool is_ready = false;

  // Leaves only an unfinished report in `input`.
  void take_from(std::string& input);

 private:
  void hear(std::string_view report);
};

}  // namespace stoker
