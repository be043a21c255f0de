#include "slurm/options.h"

#include <map>

#include "slurm/option_table.h"
#include "slurm/refusals.h"

namespace stoker {
namespace {

using Group = std::initializer_list<std::string_view>;

const Option* find_option(std::string_view name, std::uint8_t commands) {
  for (const Option& option : option_table()) {
    if (option.flag.name == name && (option.commands & commands) != 0) return &option;
  }
  return nullptr;
}

// Of options that say the same thing in different ways, only those from the strongest source count:
// `sbatch --mem=8G` overrides a script's --mem-per-cpu.
void keep_strongest(Settings& settings, Group group) {
  Origin strongest = Origin::Directive;
  for (const Setting& setting : settings) {
    if (contains(group, setting.name)) strongest = std::max(strongest, setting.origin);
  }
  std::erase_if(settings, [&](const Setting& setting) {
    return contains(group, setting.name) && setting.origin < strongest;
  });
}

Result<> take_option(const Option& option, const Setting& setting, const OptionValue& value) {
  if (option.support == Support::Refused) {
    return fail("--{} is not available: {}", setting.name, option.flag.help).exit_code(kExitBadOption);
  }
  if (option.apply != nullptr) TRY(option.apply(value));
  if (!option.handed_on_as.empty() && value.command != kSrun)
    value.options.for_steps.set(option.handed_on_as, value.text);
  return {};
}

Result<> refuse_unknown(Command command, const std::string& word) {
  const auto scanned = scan_flags(flags_of(command), {&word, 1}, FlagOrder::BeforeOperands);
  return (scanned ? fail("unrecognized option '{}'", word) : Failure{scanned.error().error})
      .exit_code(kExitBadOption);
}

Failure bad_gpus(std::string_view why) { return bad_gres().advise("{}", why); }

Result<> check_conflicts(const Resources& asked) {
  const int memory_options = int{asked.memory_per_node.has_value()} + int{asked.memory_per_cpu.has_value()} +
                             int{asked.memory_per_gpu.has_value()};
  if (memory_options > 1)
    return fail("--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive.")
        .advise("Keep one of them.");
  if (asked.cpus_per_task && asked.cpus_per_gpu)
    return bad_gpus("--cpus-per-gpu is mutually exclusive with --cpus-per-task: keep one.");
  if (asked.gpus_per_socket && !asked.sockets_per_node)
    return bad_gpus("--gpus-per-socket needs --sockets-per-node.");
  if (asked.tasks_per_gpu && asked.gpus_per_task)
    return bad_gpus("--ntasks-per-gpu is mutually exclusive with --gpus-per-task: keep one.");
  for (const auto* option :
       {&asked.gpus, &asked.gpus_per_node, &asked.gpus_per_socket, &asked.gpus_per_task}) {
    if (*option && !(*option)->type.empty() && (*option)->type != asked.gpu_type()) {
      return bad_gpus(fmt::format("The options name two GPU types, {} and {}: keep one.", asked.gpu_type(),
                                  (*option)->type));
    }
  }
  return {};
}

void settle(Options& options) {
  Resources& asked = options.request.resources;
  for (auto* option : {&asked.gpus, &asked.gpus_per_node, &asked.gpus_per_socket, &asked.gpus_per_task}) {
    if (*option && (*option)->count == 0) {
      option->reset();
      options.without_gpus = true;
    }
  }
  if (options.distribution.kind == Distribution::Kind::Arbitrary && !asked.required_nodes.empty()) {
    // The list names each rank's node.
    Strings& nodes = asked.required_nodes;
    nodes.resize(std::min<std::size_t>(nodes.size(), asked.tasks.value_or(kNoLimit)));
    std::map<std::string_view, int> ranks;
    for (const std::string& node : nodes)
      asked.min_cpus_per_node =
          std::max(asked.min_cpus_per_node.value_or(1), ++ranks[node] * asked.cpus_per_task.value_or(1));
    asked.tasks = nodes.size();
    asked.min_nodes = asked.max_nodes = ranks.size();
  }
  if (options.use_min_nodes) asked.max_nodes = asked.min_nodes;
  if (asked.tasks && asked.min_nodes > asked.tasks) {
    options.warnings.push_back(fmt::format("can't run {0} processes on {1} nodes, setting nnodes to {0}",
                                           *asked.tasks, *asked.min_nodes));
    asked.min_nodes = asked.max_nodes = asked.tasks;
    options.has_lost_nodes = true;
  }
}

OptionContext context_apart() {
  return {Time{}, [](const std::string&) -> Result<std::string> { return "node"; }, Judge::Site};
}

}  // namespace

std::vector<Flag> flags_of(Command command) {
  std::vector<Flag> flags;
  for (const Option& option : option_table()) {
    if ((option.commands & command) == 0) continue;
    flags.push_back(option.flag);
    if (option.support != Support::Works) flags.back().help = {};
  }
  return flags;
}

Settings settings_from_flags(const CommandLine& line) {
  Settings settings;
  for (const GivenFlag& flag : line.flags) {
    if (flag.name.empty() || find_option(flag.name, kSbatch | kSrun | kSalloc) != nullptr)
      settings.push_back({std::string{flag.name}, flag.value});
  }
  return settings;
}

Settings settings_from_variables(Command command, const Environment& environment) {
  Environment relevant;
  for (const std::string& entry : environment.entries) {
    if (entry.starts_with("SBATCH_") || entry.starts_with("SLURM_") || entry.starts_with("SRUN_") ||
        entry.starts_with("SALLOC_")) {
      relevant.entries.push_back(entry);
    }
  }
  Settings settings = container_settings_from(environment, command == kSrun);
  if (relevant.entries.empty()) return settings;
  for (const Option& option : option_table()) {
    if ((option.commands & command) == 0) continue;
    for (std::string& name : variables_of(option, command)) {
      const auto value = relevant.get(name);
      if (!value) continue;
      const bool is_switch = option.flag.value.empty() || option.flag.name == "exclusive";
      const bool switched_off = *value == "0" || equal_ignoring_case(*value, "no");
      if (is_switch ? switched_off : value->empty()) continue;
      const bool has_text = !is_switch || parse_number(*value).value_or(0) == 0;
      settings.push_back({std::string{option.flag.name},
                          has_text ? std::optional<std::string>{*value} : std::nullopt, Origin::Variable,
                          std::move(name)});
    }
  }
  return settings;
}

Result<Options> read_options(Command command, Settings settings, const OptionContext& context) {
  std::ranges::stable_sort(settings, {}, &Setting::origin);
  keep_strongest(settings, {"mem", "mem-per-cpu", "mem-per-gpu"});
  keep_strongest(settings, {"cpus-per-task", "cpus-per-gpu"});
  if (command == kSrun)
    keep_strongest(settings, {"gres", "gpus", "gpus-per-node", "gpus-per-task", "ntasks-per-gpu"});

  // A job's total comes to its steps in SLURM_GPUS, and must not bind one that has fewer nodes.
  if (contains(settings, "jobid", &Setting::name)) {
    std::erase_if(settings, [](const Setting& setting) {
      return setting.name == "gpus" && setting.origin == Origin::Variable;
    });
  }

  Options options;
  for (const Setting& setting : settings) {
    const std::string text = setting.value.value_or("");
    const Option* option = find_option(setting.name, command);
    const auto applied = option != nullptr
                             ? take_option(*option, setting, {options, command, setting.name, text, context})
                             : refuse_unknown(command, text);
    if (!applied && context.judge == Judge::Stoker)
      return setting.place.empty() ? Failure{applied.error()}
                                   : Failure{applied.error()}.within(setting.place);
  }
  settle(options);
  auto container = read_container_request(settings);
  if (!container && context.judge == Judge::Stoker)
    return Failure{container.error()}.exit_code(kExitBadOption);
  options.container = std::move(container).value_or(ContainerRequest{});
  if (command != kSrun) hand_on(options.container, options.for_steps);
  if (context.judge == Judge::Stoker) TRY(check_conflicts(options.request.resources));
  return options;
}

Options read_leniently(Command command, Settings settings) {
  std::erase_if(settings, [](const Setting& setting) { return setting.name == "nodefile"; });
  return *read_options(command, std::move(settings), context_apart());
}

std::optional<Error> value_fault(Command command, const Setting& setting) {
  const Option* option = find_option(setting.name, command);
  if (option == nullptr || option->apply == nullptr) return std::nullopt;
  Options scratch;
  const auto applied =
      option->apply({scratch, command, setting.name, setting.value.value_or(""), context_apart()});
  return applied ? std::nullopt : std::optional{applied.error()};
}

void revise(Submission& job, const Revision& revision) {
  std::erase_if(job.options,
                [&](const Setting& setting) { return contains(revision.dropped, setting.name); });
  for (const std::string& name : revision.dropped)
    std::ranges::move(variables_of(*find_option(name, kSbatch), kSbatch),
                      std::back_inserter(job.variable_changes));
  for (const auto& [name, value] : revision.added)
    job.options.push_back({name, value.empty() ? std::nullopt : std::optional{value}});
  std::ranges::copy(revision.variables, std::back_inserter(job.variable_changes));
}

}  // namespace stoker
