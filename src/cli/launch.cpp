#include <array>

#include "cli/verbs.h"
#include "container/request.h"
#include "launch/agent.h"
#include "launch/leader.h"
#include "slurm/options.h"

namespace stoker {
namespace {

constexpr int kMostRestarts = 1'000'000;
constexpr int kLongestGrace = 86'400;

constexpr auto kLaunchFlags = std::to_array<Flag>({
    {"per-node", 0, "N", "N processes on each node, not one for each GPU"},
    {"max-restarts", 0, "N", "start them all again after a failure, up to N times"},
    {"grace", 0, "SECONDS", "how long the others have to end after a failure (30)"},
    {"torchrun", 0, "", "give PROGRAM, or a .py script, to one torchrun on each node"},
    {"agent", 0, "", ""},
});

Result<std::optional<int>> number_given(const CommandLine& line, std::string_view flag, int least, int most) {
  const auto text = line.value(flag);
  if (!text) return std::nullopt;
  const auto number = parse_number(*text);
  if (!number || *number < least || *number > most)
    return misuse("--{} needs a whole number from {} to {}, not \"{}\"", flag, least, most, *text);
  return number;
}

// Its own, over those that the job hands on.
Result<Strings> container_flags_for(const CommandLine& line) {
  Settings settings = container_settings_from(Environment::current(), true);
  std::ranges::move(settings_from_flags(line), std::back_inserter(settings));
  const auto request = read_container_request(settings);
  if (!request) return Failure{request.error()}.exit_code(kExitMisuse);
  const auto is_own = [](const Setting& setting) { return setting.origin == Origin::CommandLine; };
  if (!request->is_wanted() && std::ranges::any_of(request->given, is_own))
    return misuse("the --container options need an image")
        .advise("Add --container-image or --container-name.");
  // Without the mounts, for which a site's pyxis knows more flags than we do.
  const auto sound =
      container::check_request({.image = request->image, .name = request->name, .mode = request->mode});
  if (!sound) return Failure{sound.error()}.exit_code(kExitMisuse);
  return request->is_wanted() ? container_flags(*request) : Strings{};
}

Result<int> run_launch(const CommandLine& line, Arguments) {
  if (line.has("agent")) return serve_as_agent();
  if (line.operands.empty() || line.operands.front().empty())
    return misuse("name a program to launch").advise("For example: {}", kLaunchVerb.example);
  LaunchRequest request{.command = line.operands, .torchrun = line.has("torchrun")};
  request.container = TRY(container_flags_for(line));
  request.per_node = TRY(number_given(line, "per-node", 1, kMaxRanksPerNode));
  request.max_restarts = TRY(number_given(line, "max-restarts", 0, kMostRestarts)).value_or(0);
  if (const auto grace = TRY(number_given(line, "grace", 0, kLongestGrace))) request.grace = Seconds{*grace};
  TRY(launch_ranks(std::move(request)));
  return 0;
}

}  // namespace

constexpr Verb kLaunchVerb{
    "launch",
    "[OPTIONS] PROGRAM [ARGUMENTS]",
    "Inside a job, start one process for each GPU on every node.\n"
    "Each has RANK, LOCAL_RANK, WORLD_SIZE, MASTER_ADDR and the rest, as under torchrun. The first to fail\n"
    "ends the others, and launch exits as it did. It works in stoker's jobs and in Slurm's.\n"
    "It takes srun's --container-* options, also where the site has no pyxis.",
    "stoker launch python train.py --epochs 3",
    kLaunchFlags,
    run_launch,
    FlagOrder::BeforeOperands,
    SlurmOptions::OfContainers};

}  // namespace stoker
