#include "check/launcher.h"

#include <array>

#include "base/text.h"

namespace stoker::checking {
namespace {

using Kind = Launcher::Kind;

struct LauncherFlag {
  std::string_view names;
  std::optional<Given> Launcher::*field;
};

constexpr auto kLauncherFlags = std::to_array<LauncherFlag>({
    {"nnodes num-machines num-nodes", &Launcher::nodes},
    {"nproc-per-node nproc num-gpus num-accelerators", &Launcher::per_node},
    {"num-processes", &Launcher::total},
    {"node-rank machine-rank", &Launcher::node_rank},
    {"rdzv-endpoint", &Launcher::endpoint},
    {"master-addr main-process-ip", &Launcher::host},
    {"master-port main-process-port", &Launcher::port},
    {"rdzv-id", &Launcher::id},
    {"standalone", &Launcher::standalone},
    {"multi-gpu", &Launcher::multi_gpu},
    {"signals-to-handle", &Launcher::signals},
    {"hostfile H deepspeed-hostfile", &Launcher::hostfile},
    {"config-file config include i", &Launcher::config},
});

// The launchers' options that take no value.
constexpr std::string_view kLauncherSwitches =
    "standalone m module no-python run-path use-env multi-gpu cpu tpu ipex use-deepspeed use-fsdp "
    "use-megatron-lm "
    "use-xpu same-network quiet q debug enable-cpu-affinity no-ssh no-ssh-check no-local-rank force-multi "
    "save-pid "
    "elastic-training bind-cores-to-rank virtual-local-rank dynamo-use-fullgraph dynamo-use-dynamic";

std::string plain_name(std::string_view flag) {
  return replace_all(flag.substr(std::min(flag.find_first_not_of("-+"), flag.size())), "_", "-");
}

// Of the option that begins `words`.
Given given_by(Words words, bool takes_value) {
  const auto [name, joined_value] = cut(words[0].text(), '=');
  Given given{.name = std::string{name}, .span = words[0].span()};
  if (joined_value) given.value = words[0].slice(name.size() + 1);
  if (!joined_value && takes_value && words.size() > 1) {
    given.value = words[1];
    if (words[1].span().begin > given.span.begin) given.span.end = words[1].span().end;
  }
  return given;
}

std::optional<Given> given_by_variable(const shell::Call& call, const std::string& name) {
  const shell::Variable* variable = call.exported(name);
  return variable != nullptr ? std::optional{Given{name, variable->items[0], variable->span}} : std::nullopt;
}

void split_endpoint(Launcher& launcher) {
  const Given& endpoint = *launcher.endpoint;
  const std::size_t colon = endpoint.value.text().rfind(':');
  launcher.host = {endpoint.name, endpoint.value.slice(0, colon), endpoint.span};
  if (colon != std::string::npos)
    launcher.port = {endpoint.name, endpoint.value.slice(colon + 1), endpoint.span};
}

Launcher read_forking(Kind kind, std::string_view name, Words words, const shell::Call& call) {
  Launcher launcher{kind, name};
  const auto names_program = [](const shell::Value& word) {
    return word.text().ends_with(".py") || word == "-m";
  };
  bool may_be_programs = false;
  while (!words.empty()) {
    const std::string& text = words[0].text();
    if (!text.starts_with('-')) {
      // What is unknown may be more options, or the program, whose own options then follow.
      if (text.find_first_not_of(shell::kUnknown) != std::string::npos) break;
      launcher.has_hidden_options = true;
      if (words.size() == 1) break;
      may_be_programs = std::ranges::none_of(words, names_program);
      words = words.subspan(1);
      continue;
    }
    const std::string flag = plain_name(cut(text, '=').before);
    const bool has_next = words.size() > 1 && !words[1].text().starts_with("--");
    const bool takes_next = !contains(text, '=') && has_next && !is_listed(kLauncherSwitches, flag);
    const Given given = given_by(words, takes_next);
    words = words.subspan(takes_next ? 2 : 1);
    if (flag.starts_with("rdzv-backend")) launcher.assigns_ranks = given.value.text() != "static";
    if (flag == "rdzv-conf" && given.value.text().find("c10d") != std::string::npos)
      launcher.assigns_ranks = true;
    for (const LauncherFlag& known : kLauncherFlags) {
      if (is_listed(known.names, flag) && !may_be_programs) launcher.*known.field = given;
    }
  }
  launcher.program.assign(words.begin(), words.end());
  // torchrun takes its options from variables too.
  const auto defaults = call.variables->lower_bound("PET_");
  if (defaults != call.variables->end() && defaults->first.starts_with("PET_"))
    launcher.has_hidden_options = true;
  if (launcher.endpoint) split_endpoint(launcher);
  return launcher;
}

// What follows python's own options, if they end in -m.
Words module_of(Words words) {
  if (!is_python(program_of(words)) && words[0].is_known()) return {};
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    const std::string& text = words[i].text();
    if (text == "--module" || (text.starts_with('-') && text.size() <= 3 && text.ends_with('m')))
      return words.subspan(i + 1);
    if (i > 0 && !text.starts_with('-') && !is_listed("-W -X", words[i - 1].text())) break;
  }
  return {};
}

Launcher read_ranked(const shell::Call& call) {
  Launcher launcher{.name = "the program", .program = call.words};
  launcher.host = given_by_variable(call, "MASTER_ADDR");
  launcher.port = given_by_variable(call, "MASTER_PORT");
  const auto strategy = find_argument(call.words, "strategy");
  const bool has_short_names =
      (find_argument(call.words, "num-nodes") && find_argument(call.words, "devices")) ||
      (strategy && strategy->value.text().starts_with("ddp"));
  launcher.per_node = find_argument(call.words, has_short_names ? "devices" : "trainer.devices");
  launcher.nodes = find_argument(call.words, has_short_names ? "num-nodes" : "trainer.num-nodes");
  if (launcher.per_node || launcher.nodes) {
    launcher.kind = Kind::Lightning;
    launcher.name = "Lightning";
  }
  return launcher;
}

}  // namespace

std::vector<std::pair<std::string, Given>> arguments_of(Words words) {
  std::vector<std::pair<std::string, Given>> found;
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::string& text = words[i].text();
    if (!text.starts_with('-') && !contains(text, '=')) continue;
    const bool has_next = i + 1 < words.size() && !words[i + 1].text().starts_with("--");
    found.emplace_back(plain_name(cut(text, '=').before), given_by(words.subspan(i), has_next));
  }
  return found;
}

std::optional<Given> find_argument(Words words, std::string_view names) {
  for (auto& [name, given] : arguments_of(words)) {
    if (is_listed(names, name)) return std::move(given);
  }
  return std::nullopt;
}

std::optional<Launcher> read_launcher(const shell::Call& call) {
  if (is_chore(call.words)) return std::nullopt;
  const Words module = module_of(call.words);
  const Words words = module.empty() ? Words{call.words} : module;
  const std::string_view name = program_of(words);
  const bool says_launch = words.size() > 1 && words[1] == "launch";
  if (is_listed("torchrun torch.distributed.run torch.distributed.launch", name))
    return read_forking(Kind::Torchrun, "torchrun", words.subspan(1), call);
  if (is_listed("accelerate-launch accelerate.commands.launch", name) ||
      (says_launch && is_listed("accelerate accelerate.commands.accelerate_cli", name))) {
    return read_forking(Kind::Accelerate, "accelerate", words.subspan(says_launch ? 2 : 1), call);
  }
  if (is_listed("deepspeed deepspeed.launcher.runner", name))
    return read_forking(Kind::DeepSpeed, "deepspeed", words.subspan(1), call);
  return is_python(program_of(call.words)) ? std::optional{read_ranked(call)} : std::nullopt;
}

}  // namespace stoker::checking
