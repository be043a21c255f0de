// Ranks that cannot tell who they are, or where to meet.
#include "check/rules/rules.h"

namespace stoker::checking {
namespace {

// Linux's default for outgoing connections.
constexpr shell::Range kEphemeralPorts{32'768, 60'999};
constexpr std::int64_t kLastPort = 65'535;

// How sure it is that the action runs on several nodes. Absent when it does not, or may well not.
std::optional<Level> on_several_nodes(const Action& action) {
  if (action.step() == nullptr) return std::nullopt;
  if (const auto nodes = action.step()->shape.nodes)
    return nodes > 1 ? std::optional{action.at_most(Level::Error)} : std::nullopt;
  const Launcher* launcher = action.forking_launcher();
  const bool expects_several = launcher != nullptr && launcher->nodes && launcher->nodes->number() != 1;
  return expects_several && !action.call.circumstances.in_loop ? std::optional{Level::Warning} : std::nullopt;
}

void report_early_rank(const Action& action, const shell::Value& value, std::string_view name, Level most,
                       Findings& found) {
  const shell::Source& source = value.source_of(shell::kBatchRank);
  const Shape& shape = action.step()->shape;
  const bool is_of_nodes = source.variable == "SLURM_NODEID" || action.forking_launcher() != nullptr;
  const bool differs = (source.variable == "SLURM_LOCALID" ? shape.tasks_per_node : shape.tasks) > 1;
  const auto level = is_of_nodes ? on_several_nodes(action)
                     : differs   ? std::optional{action.at_most(Level::Error)}
                                 : std::nullopt;
  if (!level) return;
  found
      .add(std::min(*level, most), "early-rank", source.span,
           "the batch shell expands ${} before srun starts, so every {} gets 0{}", source.variable,
           is_of_nodes ? "node" : "task",
           name.empty() ? "" : fmt::format(" for {}, and the ranks never meet", name))
      .advise("Let each task expand it: srun bash -c '... ${} ...', in single quotes.", source.variable);
}

void check_early_ranks(const Action& action, Findings& found) {
  if (const Launcher* launcher = action.forking_launcher()) {
    const std::optional<Given>& rank = launcher->node_rank;
    if (rank && rank->value.has(shell::kBatchRank) && !launcher->assigns_ranks && !launcher->standalone) {
      report_early_rank(action, rank->value, rank->name,
                        launcher->config || launcher->has_hidden_options ? Level::Warning : Level::Error,
                        found);
    }
    return;
  }
  if (!action.is_work && !is_listed("echo printf", action.program())) return;
  for (const auto& [name, given] : arguments_of(action.call.words)) {
    if (action.is_work && given.value.has(shell::kBatchRank) && name.ends_with("rank") &&
        !action.mentions("c10d"))
      report_early_rank(action, given.value, given.name, action.launcher ? Level::Error : Level::Warning,
                        found);
  }
  for (const shell::Value& word : action.call.words) {
    if (word.has(shell::kBatchRank) && !action.mentions("c10d"))
      report_early_rank(action, word, "", Level::Warning, found);
  }
  if (!action.launcher || action.launcher->kind == Launcher::Kind::Lightning) return;
  for (const std::string_view name : {"RANK", "NODE_RANK", "LOCAL_RANK"}) {
    const shell::Variable* variable = action.call.exported(name);
    // The program may ask Slurm instead.
    if (variable != nullptr && variable->items[0].has(shell::kBatchRank))
      report_early_rank(action, variable->items[0], name,
                        action.mentions("env://") ? Level::Error : Level::Warning, found);
  }
}

constexpr std::string_view kWorkOutHead =
    "Work out the first node once, before srun: head=$(scontrol show hostnames \"$SLURM_JOB_NODELIST\" | "
    "head -n 1).";

// Of torchrun, whose defaults are for one node.
void check_defaults(const Action& action, Level level, Findings& found) {
  const Launcher& launcher = *action.launcher;
  if (launcher.kind != Launcher::Kind::Torchrun || launcher.has_hidden_options || !launcher.nodes ||
      launcher.nodes->number() == 1)
    return;
  if (!launcher.host) {
    found
        .add(level, "rendezvous", action.span(),
             "torchrun is given no host and does not read MASTER_ADDR, so each node waits for the others on "
             "localhost")
        .advise("Add --rdzv_backend=c10d and --rdzv_endpoint with the first node's name.");
  } else if (!launcher.node_rank && !launcher.assigns_ranks) {
    found
        .add(level, "rendezvous", action.span(),
             "with the static rendezvous and no --node_rank, every node is rank 0, and they never meet")
        .advise("Add --rdzv_backend=c10d, which gives out the ranks.");
  }
}

void check_agreement(const Action& action, Level level, Findings& found) {
  const Launcher& launcher = *action.launcher;
  if (launcher.standalone) {
    // Tasks that are told apart are meant to be independent.
    if (std::ranges::any_of(launcher.program,
                            [](const shell::Value& word) { return word.has(shell::kTaskRank); }))
      return;
    found
        .add(level, "rendezvous", launcher.standalone->span,
             "--standalone is for one node: on several, each node trains by itself, or waits for ever")
        .advise("Replace it with --rdzv_backend=c10d and --rdzv_endpoint with the first node's name.");
    return;
  }
  if (launcher.nodes && launcher.nodes->number() == 1) return;
  // A program that is only handed variables may not read them.
  const Level most = launcher.forks() || action.mentions("env://") ? level : Level::Warning;
  if (launcher.host && is_listed("localhost 127.0.0.1 0.0.0.0 ::1 [::1]", launcher.host->value.text())) {
    found
        .add(most, "rendezvous", launcher.host->span,
             "{} is the loopback address, so each node looks for the others on itself",
             launcher.host->value.text())
        .advise("{}", kWorkOutHead);
  }
  for (const auto* given : {&launcher.host, &launcher.port, &launcher.id}) {
    if (!*given || !(*given)->value.has(shell::kPerTask)) continue;
    const bool is_host = given == &launcher.host;
    found
        .add(most, "rendezvous", (*given)->value.source_of(shell::kPerTask).span,
             "each task works out {} by itself and gets {}, so the nodes never meet", (*given)->name,
             is_host ? "its own hostname" : "a different value")
        .advise("{}", is_host ? kWorkOutHead : "Work it out once, before srun, and export it.");
  }
  const std::optional<Given>& rank = launcher.node_rank;
  if (rank && rank->number() && !rank->value.has(shell::kBatchRank) && !launcher.assigns_ranks &&
      !launcher.config && !launcher.has_hidden_options && action.step()->shape.nodes &&
      action.call.circumstances.is_conditional == action.step()->is_conditional) {
    found
        .add(level, "early-rank", rank->span, "every node gets the same rank, {}, so the ranks never meet",
             rank->shown())
        .advise("Let each task give its own: srun bash -c '... {}=$SLURM_NODEID ...', in single quotes.",
                rank->name);
  }
  check_defaults(action, level, found);
}

void check_exports(const Action& action, Findings& found) {
  const Launcher& launcher = *action.launcher;
  for (const auto* given : {&launcher.host, &launcher.port, &launcher.node_rank}) {
    if (!launcher.forks() || !*given || !(*given)->value.has(shell::kNotExported)) continue;
    found
        .add(Level::Warning, "rendezvous", (*given)->span,
             "the variable in {} is not exported, so it is empty in the shell that reads it", (*given)->name)
        .advise("Export it where it is set.");
  }
  if (launcher.kind != Launcher::Kind::Variables || !on_several_nodes(action)) return;
  for (const std::string_view name : {"MASTER_ADDR", "MASTER_PORT"}) {
    const shell::Variable* variable = action.variable(name);
    const bool is_passed = action.mentions("master") || action.mentions("tcp://") ||
                           std::ranges::any_of(action.call.words, [](const shell::Value& word) {
                             return word.has(shell::kNodeName | shell::kHostName);
                           });
    if (variable == nullptr || variable->is_exported || is_passed) continue;
    found
        .add(Level::Warning, "rendezvous", variable->span,
             "{} is neither exported nor passed to the program, so the ranks do not know where to meet", name)
        .advise("Put export before it.");
  }
}

bool shares_nodes(const Job& job) {
  const auto has_more = [&](const Node* node) { return std::ssize(node->gpus) > job.shape.gpus_per_node; };
  return job.given && !job.has_whole_nodes && job.shape.gpus_per_node &&
         std::ranges::all_of(job.nodes(), has_more);
}

void check_port(const Script& script, const Action& action, Findings& found) {
  const Launcher& launcher = *action.launcher;
  const Job& job = script.job;
  if (launcher.standalone) return;
  const bool meets = launcher.kind == Launcher::Kind::Accelerate
                         ? launcher.multi_gpu || (launcher.total && launcher.total->number() > 1)
                         : launcher.forks();
  const bool has_default =
      !launcher.port && meets && !launcher.has_hidden_options && !launcher.endpoint && !launcher.config;
  const Given port =
      launcher.port.value_or(Given{"", {launcher.assigns_ranks ? "29400" : "29500", {}}, action.span()});
  const auto range = port.value.range();
  if ((!launcher.port && !has_default) || !range || range->high <= 0) return;
  const Span span = launcher.port ? port.value.span() : port.span;
  const std::string_view fix =
      "Take it from the job's id, below 32768: $((20000 + SLURM_JOB_ID % 10000)). On one node, torchrun "
      "--standalone needs none.";
  const std::int64_t ephemeral =
      std::min(range->high, kEphemeralPorts.high) - std::max(range->low, kEphemeralPorts.low) + 1;
  const bool is_fixed = range->low == range->high;
  const bool is_array =
      job.request().array && job.request().array->indices.size() > 1 && job.request().array->throttle != 1;
  const bool is_crowded = !job.has_whole_nodes && (job.given ? shares_nodes(job) : is_array);
  if (range->low > kLastPort) {
    found.add(action.at_most(Level::Error), "port", span, "there is no port above {}", kLastPort)
        .advise("{}", fix);
  } else if (2 * ephemeral > range->high - range->low) {
    found
        .add(Level::Warning, "port", span,
             "{} in the ephemeral range, 32768 to 60999, where any outgoing connection may already hold it",
             is_fixed ? fmt::format("port {} is", range->low)
                      : fmt::format("a port from {} to {} is likely to be", range->low, range->high))
        .advise("{}", fix);
  } else if (is_fixed && (is_crowded || launcher.port)) {
    found
        .add(is_crowded ? Level::Warning : Level::Hint, "port", span,
             "port {} is fixed, so this fails with \"Address already in use\" when {} on the node has it",
             range->low, is_array ? "another task of the array" : "another job")
        .advise("{}", fix);
  }
}

void check_endless_waits(const Script& script, Findings& found) {
  const std::vector<Action>& actions = script.trace.actions;
  for (auto probe = actions.begin(); probe != actions.end(); ++probe) {
    const auto is_socket = [](const shell::Stream& stream) {
      return stream.file.text().starts_with("/dev/tcp/");
    };
    const bool asks_network = is_listed("nc curl ping wget", probe->program()) ||
                              std::ranges::any_of(probe->call.streams, is_socket);
    if (!asks_network || !probe->call.circumstances.is_loop_condition) continue;
    const auto end = std::find_if(probe + 1, actions.end(),
                                  [](const Action& next) { return !next.call.circumstances.in_loop; });
    if (end == probe + 1 || !std::all_of(probe + 1, end, [](const Action& next) {
          return is_listed("sleep echo date printf", next.program());
        }))
      continue;
    found
        .add(
            probe->step() != nullptr ? Level::Warning : Level::Hint, "endless-wait", probe->call.span,
            "this waits without limit, so if nothing ever listens there the job idles until its time is up{}",
            probe->step() != nullptr ? ", as when `hostname` differs from Slurm's name for the first node"
                                     : "")
        .advise("Give up after some tries.{}",
                probe->step() != nullptr ? " torchrun waits for its peers by itself." : "");
  }
}

}  // namespace

void check_rendezvous(const Script& script, Findings& found) {
  for (const Action& action : script.trace.actions) {
    if (action.step() != nullptr) check_early_ranks(action, found);
    if (!action.launcher) continue;
    if (const auto level = on_several_nodes(action)) check_agreement(action, *level, found);
    check_exports(action, found);
    check_port(script, action, found);
  }
  check_endless_waits(script, found);
}

}  // namespace stoker::checking
