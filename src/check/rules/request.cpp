// Requests that can be read, and are wrong on any cluster.
#include "check/rules/rules.h"
#include "slurm/quantities.h"

namespace stoker::checking {
namespace {

struct Rivals {
  std::string_view first;
  std::string_view second;
  std::string_view family;  // any of which, on the command line, replaces the others
};

constexpr auto kRivals = std::to_array<Rivals>({
    {"mem", "mem-per-cpu", "mem"},
    {"mem", "mem-per-gpu", "mem"},
    {"mem-per-cpu", "mem-per-gpu", "mem"},
    {"cpus-per-task", "cpus-per-gpu", "cpus-per"},
    {"ntasks-per-gpu", "gpus-per-task"},
    {"ntasks-per-gpu", "gpus-per-socket"},
    {"ntasks-per-gpu", "ntasks-per-node"},
});

Span later_of(const Job& job, std::string_view first, std::string_view second) {
  return std::max(job.place_of({first}), job.place_of({second}));
}

bool check_rivals(const Job& job, const Rivals& rivals, Findings& found) {
  const auto is_given = [&](std::string_view name) { return contains(job.settings, name, &Setting::name); };
  if (!is_given(rivals.first) || !is_given(rivals.second)) return false;
  const auto overrides = [&](const Setting& setting) {
    return setting.origin != Origin::Directive && !rivals.family.empty() &&
           setting.name.starts_with(rivals.family);
  };
  if (std::ranges::any_of(job.settings, overrides)) return false;
  found
      .add(Level::Error, "conflict", later_of(job, rivals.first, rivals.second),
           "--{} and --{} are mutually exclusive, so sbatch refuses the job", rivals.first, rivals.second)
      .advise("Keep only one of them.");
  return true;
}

void check_conflicts(const Script& script, Findings& found) {
  const Job& job = script.job;
  bool has_rivals = false;
  for (const Rivals& rivals : kRivals) has_rivals |= check_rivals(job, rivals, found);

  const Cluster* cluster = script.subject.cluster;
  const bool knows_release = cluster != nullptr && cluster->release;
  if (!stoker::check_options(knows_release ? *cluster : Cluster{.release = SlurmRelease{kNoLimit}},
                             job.settings)) {
    found
        .add(knows_release ? Level::Error : Level::Hint, "conflict", later_of(job, "gres", "gpus-per-node"),
             "--gres=gpu and --gpus-per-node are mutually exclusive from Slurm 26.05 on, and sbatch then "
             "refuses the job")
        .advise("Keep only one of them.");
  }
  if (has_rivals || !job.doubts.empty()) return;
  if (job.options.has_lost_nodes) {
    found
        .add(Level::Warning, "conflict", later_of(job, "nodes", "ntasks"),
             "there are fewer tasks than nodes, so Slurm gives the job only {}",
             counted(job.asked().tasks.value_or(1), "node"))
        .advise("Replace --ntasks with --ntasks-per-node.");
  }
  // A cluster gives its own verdict.
  if (const auto demand = make_demand(job.asked(), {}); !demand && cluster == nullptr) {
    found
        .add(Level::Warning, "conflict",
             job.place_of({"mem-per-gpu", "gpus", "ntasks-per-gpu", "ntasks", "nodes"}),
             "the options contradict each other, and Slurm answers \"{}\"", demand.error().message)
        .advise("{}", demand.error().advice);
  }
}

void check_memory_unit(const Script& script, Findings& found) {
  if (script.subject.cluster != nullptr && script.subject.cluster->habits.memory_is_in_gigabytes) return;
  constexpr int kTooLittleForGpus = 1000;
  constexpr int kTooLittleForAnything = 100;
  constexpr int kLargestUsualGigabytes = 256;
  for (const std::string_view name : {"mem", "mem-per-cpu", "mem-per-gpu"}) {
    const WrittenOption* option = script.job.directive(name);
    const std::int64_t size = option != nullptr ? option->value->number().value_or(0) : 0;
    if (size <= 0 || size >= kTooLittleForGpus) continue;
    // The stray word is the fault, and is probably the unit.
    const auto has_word_after_it = [&](const Directive& directive) {
      return !directive.strays.empty() && directive.strays[0].span().begin == option->span.end + 1;
    };
    if (std::ranges::any_of(script.directives.lines, has_word_after_it)) continue;
    const bool is_whole = name != "mem-per-cpu";
    const bool is_slip = size < kTooLittleForAnything || (is_whole && script.job.shape.has_gpus) ||
                         (is_whole && size <= kLargestUsualGigabytes && size % 8 == 0);
    found
        .add(is_slip && script.has_work() ? Level::Warning : Level::Hint, "unit", option->value->span(),
             "without a unit this is {} MiB, and the job is killed when it uses more", size)
        .advise("Write {0}G for gigabytes, or {0}M if this was meant.", size);
  }
}

void check_time_unit(const Script& script, Findings& found) {
  const WrittenOption* option = script.job.directive("time");
  const std::string text = option != nullptr ? option->value->text() : "";
  const auto [first, second] = cut(text, ':');
  const auto minutes = parse_number(first);
  const auto seconds = parse_number(second.value_or(""));
  if (!minutes || !seconds || minutes < 0 || minutes > 999 || seconds < 0 || seconds > 59) return;
  // People do ask for round numbers of minutes, and for short tests.
  const std::string place = lower(join(script.job.request().partitions, ",") + script.job.request().qos);
  const bool is_test = place.find("debug") != std::string::npos || place.find("test") != std::string::npos ||
                       place.find("dev") != std::string::npos || !script.has_work();
  const bool is_round = minutes > 0 && *minutes % 5 == 0;
  found
      .add(is_round || is_test ? Level::Hint : Level::Warning, "unit", option->value->span(),
           "{} is {}{}, not hours and minutes, and the job is ended then", text, counted(*minutes, "minute"),
           seconds > 0 ? " and " + counted(*seconds, "second") : "")
      .advise("Write {}:00 for hours, or {} if this was meant.", text,
              format_duration(Seconds{*minutes * 60 + *seconds}));
}

void check_array_logs(const Job& job, Findings& found) {
  const JobRequest& request = job.request();
  if (!request.array || request.array->indices.size() < 2 || request.append) return;
  for (const auto& [name, pattern] : {std::pair{"output", request.output}, {"error", request.error}}) {
    std::string plain = replace_all(pattern, "%%", "");
    std::erase_if(plain, [](char c) { return contains(kDigits, c); });
    const auto has = [&](std::string_view mark) { return plain.find(mark) != std::string::npos; };
    if (pattern.empty() || pattern.starts_with("/dev/") || has("%a") || has("%j") || has("%J") || has("$") ||
        has("{"))
      continue;
    const WrittenOption* option = job.directive(name);
    Draft draft = found
                      .add(Level::Error, "array-log",
                           option != nullptr ? option->value->span() : job.place_of({"array"}),
                           "all {} tasks of the array write to the same log, {}, and overwrite each other",
                           request.array->indices.size(), pattern)
                      .advise("Put %A_%a in its name.");
    if (const std::size_t at = pattern.find("%A"); option != nullptr && at != std::string::npos) {
      if (const Span span = option->value->span_of({at, at + 2}); span.end - span.begin == 2)
        draft.repair(span, "%A_%a");
    }
  }
}

}  // namespace

void check_request(const Script& script, Findings& found) {
  if (script.job.is_unknown) return;
  check_conflicts(script, found);
  check_memory_unit(script, found);
  check_time_unit(script, found);
  check_array_logs(script.job, found);
}

}  // namespace stoker::checking
