#include <array>

#include "cli/verbs.h"
#include "engine/home.h"
#include "site/at_hand.h"
#include "view/named_jobs.h"
#include "view/top/session.h"

namespace stoker {
namespace {

// Of an array's tasks, to be listed although they are old.
constexpr std::size_t kMostNamed = 50;

constexpr auto kTopFlags = std::to_array<Flag>({
    {"all", 'a', "", "everybody's jobs, not just yours"},
    {"filter", 'f', "WORDS", "only jobs with these in their id, name, user, account or partition"},
    kOnFlag,
});

Result<int> run_top(const CommandLine& line, Arguments) {
  if (line.operands.size() > 1) return misuse("name one job");
  const Grid grid = TRY(Grid::locate(Home::locate().config, {}));
  const std::unique_ptr<Backend> backend = TRY(open_backend(line.value("on")));
  std::vector<JobRecord> named;
  if (!line.operands.empty()) named = TRY(named_jobs(*backend, line.operands.front()));
  std::ranges::stable_partition(named, holds_resources, &JobRecord::state);
  named.resize(std::min(named.size(), kMostNamed));
  const top::Interest interest{line.value("filter").value_or(""), line.has("all"),
                               named.empty() ? 0 : named.front().id};
  const auto cluster = [&] {
    return cluster_at_hand(line.value("on"), Freshness::Recent).value_or(std::nullopt);
  };
  return top::watch({*backend, grid, cluster}, std::move(named), interest);
}

}  // namespace

constexpr Verb kTopVerb{"top",
                        "[OPTIONS] [JOB]",
                        "Watch the queue, and a job's GPUs, energy and log.\n"
                        "? lists the keys. Into a pipe, it prints one snapshot.",
                        "stoker top 12",
                        kTopFlags,
                        run_top};

}  // namespace stoker
