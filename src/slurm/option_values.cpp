#include "slurm/option_values.h"

#include <sys/resource.h>

#include <array>
#include <csignal>

#include "slurm/hostlist.h"
#include "slurm/job_ids.h"
#include "slurm/quantities.h"
#include "slurm/refusals.h"

namespace stoker::option_values {
namespace {

// Far beyond any cluster, and small enough that products of two stay within 64 bits.
constexpr int kMaxCount = 16'777'216;

Failure invalid(const OptionValue& value, std::string_view expected) {
  return fail("Invalid --{} specification", value.name)
      .advise("\"{:.200}\": {}.", value.text, expected)
      .exit_code(kExitBadOption);
}

template <class T>
Result<T> or_invalid(const OptionValue& value, Result<T> parsed) {
  if (!parsed) return invalid(value, parsed.error().message);
  return parsed;
}

// Slurm reads a number as C does, past blanks and a plus.
std::string_view unpadded(std::string_view number) {
  number = trim(number);
  return number.substr(number.starts_with('+') ? 1 : 0);
}

// 4, or 2k for 2048.
std::optional<std::int64_t> scaled_number(std::string_view text) {
  text = unpadded(text);
  const auto power =
      text.empty() ? std::string_view::npos : std::string_view{"kmgt"}.find(lower(text).back());
  if (power != std::string_view::npos) text.remove_suffix(1);
  const auto number = parse_number(text);
  if (number.value_or(-1) < 0 || (power != std::string_view::npos && *number >= 1 << 20)) return std::nullopt;
  return std::int64_t{*number} << (power == std::string_view::npos ? 0 : 10 * (power + 1));
}

// A last comma ends the list, and adds nothing to it.
auto list_items(std::string_view text) {
  return split(text.substr(0, text.size() - (text.ends_with(',') ? 1 : 0)), ',');
}

// COUNT, TYPE or TYPE:COUNT.
std::optional<GpuCount> typed_count(std::string_view text) {
  const auto [first, second] = cut(text, ':');
  const bool is_bare_type = !second && !first.empty() && !scaled_number(first) && first[0] != '-';
  if (is_bare_type) return GpuCount{std::string{first}, 1};
  const auto number = scaled_number(second.value_or(first));
  if (!number || *number > kMaxCount) return std::nullopt;
  return GpuCount{second ? std::string{first} : "", static_cast<int>(*number)};
}

Failure invalid_gres(const OptionValue& value, std::string_view expected) {
  return bad_gres().advise("--{}={:.200}: {}.", value.name, value.text, expected);
}

Failure several_gpu_types(const OptionValue& value) {
  return invalid_gres(value, "a job here can ask for one type of GPU only").unsupported();
}

template <class T, std::size_t N>
std::optional<T> look_up(const std::array<std::pair<std::string_view, T>, N>& table, std::string_view name) {
  for (const auto& [known, meaning] : table) {
    if (equal_ignoring_case(known, name)) return meaning;
  }
  return std::nullopt;
}

}  // namespace

Result<int> count(const OptionValue& value, int least) {
  const auto number = parse_number(unpadded(value.text));
  if (number && *number >= least && *number <= kMaxCount) return *number;
  return fail("Invalid numeric value \"{:.200}\" for --{}.", value.text, value.name)
      .advise("Give a whole number from {} to {}.", least, kMaxCount);
}

Result<MiB> size(const OptionValue& value) {
  if (const auto parsed = parse_memory(unpadded(value.text))) return *parsed;
  return invalid(value, "write a whole number with K, M, G or T, such as 1500M or 32G");
}

Result<Minutes> duration(const OptionValue& value) {
  const auto parsed = parse_time_limit(value.text);
  if (!parsed) return invalid(value, "write MINUTES, HOURS:MINUTES:SECONDS or DAYS-HOURS:MINUTES:SECONDS");
  return *parsed == 0min ? kUnlimitedTime : *parsed;
}

Result<Time> date(const OptionValue& value) {
  if (const auto parsed = parse_date(value.text, value.context.now, Tense::Future)) return *parsed;
  return invalid(value, "write now+1hour, 16:00 or 2030-01-31T16:00");
}

Result<std::optional<GpuCount>> gpu_count(const OptionValue& value) {
  if (value.text.empty()) return std::nullopt;
  if (contains(value.text, ',')) return several_gpu_types(value);
  std::string_view text = value.text;
  if (text.starts_with("gpu:")) text.remove_prefix(4);
  if (auto parsed = typed_count(text)) return parsed;
  return invalid_gres(value, "write COUNT or TYPE:COUNT");
}

Result<Strings> hosts(const OptionValue& value) {
  if (value.name != "nodefile" && !contains(value.text, '/'))
    return or_invalid(value, expand_hostlist(value.text));
  const std::string file = replace_all(
      TRY(or_invalid(value, value.context.read_file(std::string{value.text}))), kByteOrderMark, "");
  std::string names;
  for (Cut line{{}, file}; line.after;) {
    line = cut(*line.after, '\n');
    names.append(cut(line.before, '#').before).append(1, ' ');
  }
  if (trim(names).empty()) return invalid(value, "the file names no node");
  return or_invalid(value, expand_hostlist(names));
}

Result<bool> yes_or_no(const OptionValue& value) {
  const std::string text = lower(value.text);
  if (text.empty() || text == "yes" || text == "1") return true;
  if (text == "no" || text == "0") return false;
  return invalid(value, "write yes or no, 1 or 0");
}

Result<> array(const OptionValue& value) {
  value.options.request.array.reset();
  if (value.text.empty()) return {};
  // A list that a script has put together often has a comma too many, or no limit after its %.
  const auto [indices, limit] = cut(value.text, '%');
  Strings pieces = words(indices, ",");
  for (std::string& piece : pieces) piece = std::string{unpadded(piece)};
  auto parsed =
      parse_array(fmt::format("{}%{}", join(pieces, ","), limit.value_or("").empty() ? "0" : *limit));
  if (!parsed) return fail("Invalid job array specification").advise("--array: {}.", parsed.error().message);
  value.options.request.array = *std::move(parsed);
  return {};
}

Result<> cpu_bind(const OptionValue& value) {
  value.options.cpu_binding = TRY(or_invalid(value, parse_cpu_binding(value.text)));
  return {};
}

Result<> dependency(const OptionValue& value) {
  auto parsed = parse_dependencies(value.text);
  if (!parsed) return fail("Job dependency problem").advise("--dependency: {}.", parsed.error().message);
  value.options.request.dependencies = *std::move(parsed);
  return {};
}

Result<> distribution(const OptionValue& value) {
  using Kind = Distribution::Kind;
  const std::string text = lower(value.text);
  const auto [levels, packing] = cut(text, ',');
  const auto [across_nodes, plane] = cut(cut(levels, ':').before, '=');
  static constexpr auto kKinds =
      std::to_array<std::pair<std::string_view, Kind>>({{"*", Kind::Block},
                                                        {"", Kind::Block},
                                                        {"block", Kind::Block},
                                                        {"cyclic", Kind::Cyclic},
                                                        {"plane", Kind::Plane},
                                                        {"arbitrary", Kind::Arbitrary},
                                                        {"pack", Kind::Block},
                                                        {"nopack", Kind::Block}});
  const auto kind = look_up(kKinds, across_nodes);
  const int plane_size = parse_number(plane.value_or("1")).value_or(0);
  if (!kind || plane_size < 1) return invalid(value, "use block, cyclic, plane=SIZE or arbitrary");
  value.options.distribution = {*kind, plane_size, packing.value_or(across_nodes) == "pack"};
  return {};
}

Result<> exclusive(const OptionValue& value) {
  const std::string text = lower(value.text);
  if (!contains(Strings{"", "exclusive", "oversubscribe", "user", "mcs", "topo"}, text)) {
    return invalid(value, "leave it bare, or use user, mcs or topo");
  }
  // The other forms keep only other people's jobs away.
  value.options.request.resources.exclusive = text.empty() || text == "exclusive";
  value.options.exact = true;
  return {};
}

Result<> export_rule(const OptionValue& value) {
  ExportRule rule{.all = false, .login = true};
  // Quotes keep a comma inside an entry. They are part of its value, unless they are round the whole of it.
  Strings entries{""};
  char quote = 0;
  for (const char c : value.text) {
    if (c == ',' && quote == 0) {
      entries.emplace_back();
      continue;
    }
    if ((c == '\'' || c == '"') && (quote == 0 || quote == c)) quote = quote == 0 ? c : '\0';
    entries.back() += c;
  }
  for (std::string& entry : entries) {
    entry = std::string{unquoted(entry)};
    if (equal_ignoring_case(entry, "ALL")) {
      rule.all = true;
      rule.login = false;
    } else if (equal_ignoring_case(entry, "NIL")) {
      rule.login = false;
    } else if (!entry.empty() && !equal_ignoring_case(entry, "NONE")) {
      rule.entries.push_back(std::move(entry));
    }
  }
  value.options.export_rule = std::move(rule);
  return {};
}

Result<> extra_node_info(const OptionValue& value) {
  Resources& resources = value.options.request.resources;
  const std::array fields{&resources.sockets_per_node, &resources.cores_per_socket,
                          &resources.threads_per_core};
  const auto pieces = split(value.text, ':');
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const auto number = parse_number<std::uint16_t>(cut(pieces[i], '-').before);
    if (i >= fields.size() || (pieces[i] != "*" && number.value_or(0) == 0))
      return invalid(value, "write SOCKETS[:CORES[:THREADS]]");
    *fields.at(i) = number;
  }
  return {};
}

Result<> gpu_bind(const OptionValue& value) {
  std::string_view text = value.text;
  if (text.starts_with("gres/gpu:")) text.remove_prefix(9);
  value.options.gpu_binding = TRY(or_invalid(value, parse_gpu_binding(text)));
  return {};
}

Result<> gpus_per_node(const OptionValue& value) {
  value.options.request.resources.gpus_per_node = TRY(gpu_count(value));
  value.options.request.resources.gpus_from_gres = false;
  return {};
}

Result<> gres(const OptionValue& value) {
  Resources& resources = value.options.request.resources;
  resources.other_gres.clear();
  resources.shard_type.clear();
  if (std::exchange(resources.gpus_from_gres, false)) resources.gpus_per_node.reset();
  value.options.without_gpus = equal_ignoring_case(value.text, "none");
  if (value.options.without_gpus) return {};
  for (std::string_view item : words(value.text, ",")) {
    if (item.starts_with("gres:") || item.starts_with("gres/")) item.remove_prefix(5);
    const auto [name, rest] = cut(item, ':');
    if (name == kShard) {
      const auto shards = typed_count(rest.value_or("1"));
      if (!shards) return invalid_gres(value, "write shard:COUNT or shard:TYPE:COUNT");
      if (resources.shards_per_node() > 0)
        return invalid_gres(value, "a job's shards are those of one GPU").unsupported();
      resources.other_gres.push_back({std::string{kShard}, shards->count});
      resources.shard_type = shards->type;
      continue;
    }
    if (name != "gpu") {
      const auto amount = scaled_number(item.substr(item.rfind(':') + 1));
      resources.other_gres.push_back({std::string{name}, amount.value_or(1)});
      continue;
    }
    if (resources.gpus_from_gres) return several_gpu_types(value);
    resources.gpus_per_node = typed_count(rest.value_or("1"));
    if (!resources.gpus_per_node) return invalid_gres(value, "write gpu:COUNT or gpu:TYPE:COUNT");
    resources.gpus_from_gres = true;
  }
  return {};
}

Result<> hint(const OptionValue& value) {
  std::optional<int>& threads = value.options.request.resources.threads_per_core;
  for (const std::string& word : words(lower(value.text), ",")) {
    if (word == "multithread") {
      threads.reset();
    } else if (word == "nomultithread" || word == "compute_bound" || word == "memory_bound") {
      threads = 1;
    } else {
      return invalid(value, "use multithread, nomultithread, compute_bound or memory_bound");
    }
  }
  return {};
}

Result<> immediate(const OptionValue& value) {
  value.options.immediate = Seconds{value.text.empty() ? 0 : TRY(count(value, 0))};
  return {};
}

Result<> job_id(const OptionValue& value) {
  value.options.job_id = parse_number<JobId>(value.text);
  if (!value.options.job_id) return invalid(value, "give a job's number, as in SLURM_JOB_ID");
  return {};
}

Result<> kill_command(const OptionValue& value) {
  value.options.kill_command_signal = value.text.empty() ? SIGTERM : parse_signal(value.text);
  if (!value.options.kill_command_signal) return invalid(value, "name a signal, such as TERM");
  return {};
}

Result<> mail_type(const OptionValue& value) {
  static constexpr auto kEvents = std::to_array<std::pair<std::string_view, int>>({
      {"NONE", 0},
      {"BEGIN", kMailBegin},
      {"END", kMailEnd},
      {"FAIL", kMailFail},
      {"REQUEUE", kMailRequeue},
      {"ALL", kMailBegin | kMailEnd | kMailFail | kMailRequeue | kMailInvalidDependency | kMailStageOut},
      {"INVALID_DEPEND", kMailInvalidDependency},
      {"STAGE_OUT", kMailStageOut},
      {"TIME_LIMIT", kMailTimeLimit},
      {"TIME_LIMIT_90", kMailTimeLimit90},
      {"TIME_LIMIT_80", kMailTimeLimit80},
      {"TIME_LIMIT_50", kMailTimeLimit50},
      {"ARRAY_TASKS", kMailEachArrayTask},
  });
  std::uint16_t& events = value.options.request.mail_events;
  const Strings given = words(value.text, ",");
  Strings unknown;
  bool names_none = false;
  for (const std::string& word : given) {
    const auto event = look_up(kEvents, word);
    if (!event) unknown.push_back(word);
    events |= event.value_or(0);
    names_none = names_none || event == 0;
  }
  if (names_none) events = 0;
  if (unknown.empty()) return {};
  if (unknown == given)
    return invalid(value, "use NONE, BEGIN, END, FAIL, REQUEUE, ALL, TIME_LIMIT or ARRAY_TASKS");
  value.options.warnings.push_back(
      fmt::format("--mail-type has no event \"{:.200}\", so that part is ignored", join(unknown, ",")));
  return {};
}

Result<> nice(const OptionValue& value) {
  const auto number = value.text.empty() ? 100 : parse_number(unpadded(value.text));
  if (!number)
    return fail("Invalid --nice value")
        .advise("Give a whole number within two billion of 0.")
        .exit_code(kExitBadOption);
  value.options.request.nice = *number;
  return {};
}

Result<> nodes(const OptionValue& value) {
  const auto invalid_count = [&] {
    return fail("\"{:.200}\" is not a valid node count", value.text)
        .advise("Write COUNT or LEAST-MOST.")
        .exit_code(kExitBadOption);
  };
  if (value.text.find_first_of(",:") != std::string_view::npos && parse_indices(value.text))
    return invalid_count().advise("A job here cannot choose from a list of sizes.").unsupported();
  const auto [from, to] = cut(value.text, '-');
  // A range may leave its lower end open, and an upper end of 0 is none.
  const auto least = to && (from.empty() || from == "0") ? 1 : scaled_number(from);
  const auto most = !to || (to == "0" && !from.empty() && from != "0") ? least : scaled_number(*to);
  if (!least || !most || *least < 1 || *least > *most || *most > kMaxCount) return invalid_count();
  value.options.request.resources.min_nodes = *least;
  value.options.request.resources.max_nodes = *most;
  return {};
}

Result<> open_mode(const OptionValue& value) {
  const std::string text = lower(value.text);
  if (!text.starts_with('a') && !text.starts_with('t')) return invalid(value, "use append or truncate");
  value.options.request.append = text.starts_with('a');
  return {};
}

Result<> profile(const OptionValue& value) {
  static constexpr auto kKinds = std::to_array<std::pair<std::string_view, int>>({
      {"none", 0},
      {"all", kProfileAll},
      {"energy", kProfileEnergy},
      {"task", kProfileTask},
      {"lustre", kProfileLustre},
      {"network", kProfileNetwork},
  });
  int kinds = 0;
  bool names_none = false;
  for (const std::string_view word : list_items(value.text)) {
    const auto kind = look_up(kKinds, word);
    if (!kind) {
      return fail("invalid --profile={:.200} option", value.text)
          .advise("Use all, none, or some of energy, task, lustre and network.")
          .exit_code(kExitBadOption);
    }
    kinds |= *kind;
    names_none = names_none || *kind == 0;
  }
  value.options.request.profile = names_none ? 0 : kinds;
  return {};
}

// One meter reads everything, so the shortest interval counts.
Result<> sample_interval(const OptionValue& value) {
  std::optional<Seconds> shortest;
  bool stops_tasks = false;
  for (const std::string_view term : words(value.text, ",")) {
    const auto [first, second] = cut(term, '=');
    const std::string kind = second ? lower(first) : "task";
    const std::string_view text = second.value_or(first);
    const auto seconds = parse_number<std::uint16_t>(text.substr(0, text.find_first_not_of("0123456789.")));
    if (!seconds || !contains(Strings{"task", "energy", "network", "filesystem"}, kind))
      return invalid(value, "use whole seconds up to 65535, alone or as task=5,energy=5");
    if (*seconds > 0) shortest = std::min(shortest.value_or(Seconds::max()), Seconds{*seconds});
    stops_tasks = stops_tasks || (*seconds == 0 && kind == "task");
  }
  value.options.request.sample_interval = !shortest && stops_tasks ? 0s : shortest;
  return {};
}

Result<> propagate(const OptionValue& value) {
  static constexpr auto kLimits =
      std::to_array<std::pair<std::string_view, int>>({{"AS", RLIMIT_AS},
                                                       {"CORE", RLIMIT_CORE},
                                                       {"CPU", RLIMIT_CPU},
                                                       {"DATA", RLIMIT_DATA},
                                                       {"FSIZE", RLIMIT_FSIZE},
                                                       {"MEMLOCK", RLIMIT_MEMLOCK},
                                                       {"NOFILE", RLIMIT_NOFILE},
                                                       {"NPROC", RLIMIT_NPROC},
                                                       {"RSS", RLIMIT_RSS},
                                                       {"STACK", RLIMIT_STACK}});
  auto& limits = value.options.propagated_limits;
  limits.reset();
  if (value.text.empty() || equal_ignoring_case(value.text, "ALL")) return {};
  limits.emplace();
  if (equal_ignoring_case(value.text, "NONE")) return {};
  for (const std::string& word : words(value.text, ",")) {
    const auto limit = look_up(kLimits, word);
    if (!limit) return invalid(value, "use ALL, NONE, or names such as STACK,MEMLOCK");
    limits->push_back(*limit);
  }
  return {};
}

Result<> tres_per_task(const OptionValue& value) {
  Resources& resources = value.options.request.resources;
  for (const std::string& item : words(value.text, ",")) {
    // Slurm 23.02 wrote gres:gpu.
    const std::string colons = replace_all(replace_all(item, "=", ":"), "gres:", "gres/");
    const auto [name, rest] = cut(colons, ':');
    const auto amount = typed_count(rest.value_or("1"));
    if (amount && name == "cpu" && amount->type.empty() && amount->count > 0) {
      resources.cpus_per_task = amount->count;
    } else if (amount && name == "gres/gpu") {
      resources.gpus_per_task = amount;
    } else {
      Failure failure = invalid(value, "write cpu=COUNT or gres/gpu[:TYPE]=COUNT");
      if (contains(name, '/') && name != "gres/gpu") return std::move(failure).unsupported();
      return failure;
    }
  }
  return {};
}

Result<> warning_signal(const OptionValue& value) {
  const auto [target_and_name, lead] = cut(value.text, '@');
  const auto [first, second] = cut(target_and_name, ':');
  const std::string target = second ? upper(first) : "";
  const auto number = parse_signal(second.value_or(first));
  const auto seconds = parse_number<std::uint16_t>(lead.value_or("60"));
  if (!number || !seconds || target.find_first_not_of("BR") != std::string::npos) {
    return invalid(value, "write [B:]SIGNAL[@SECONDS], such as B:USR1@120");
  }
  value.options.request.warning_signal = WarningSignal{*number, Seconds{*seconds}, contains(target, 'B')};
  return {};
}

}  // namespace stoker::option_values
