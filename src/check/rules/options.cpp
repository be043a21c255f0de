// Options that Slurm cannot read, or reads otherwise than they were meant.
#include "check/rules/rules.h"
#include "slurm/quantities.h"

namespace stoker::checking {
namespace {

// Those of widespread plug-ins, beyond the ones in the option table.
constexpr std::string_view kPlugInOptions =
    "auks ccm disable-perfparanoid environment gpu_cmode gpu-power gpumps gpumode hwperf mps no-container "
    "perf repo "
    "task-prolog uenv uenv-passthrough use-env view volume";

// Other schedulers' words, and natural guesses.
constexpr auto kOtherNames = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"walltime wall-time timelimit time-limit runtime", "time"},
    {"queue", "partition"},
    {"name jobname", "job-name"},
    {"memory mem-per-node ram", "mem"},
    {"gpu ngpus num-gpus gres-gpu", "gpus"},
    {"ncpus num-cpus cpus cores-per-task", "cpus-per-task"},
    {"nnodes num-nodes", "nodes"},
    {"workdir", "chdir"},
    {"project", "account"},
    {"email", "mail-user"},
});

// So that two names which differ only in plurals, case and joints are equal.
std::string skeleton(std::string_view name) {
  std::string bones = lower(name);
  std::erase_if(bones, [](char c) { return c == '-' || c == '_' || c == 's'; });
  return bones;
}

std::optional<std::string> meant_by(Command command, std::string_view name) {
  Strings names;
  for (const Flag& flag : flags_of(command)) names.emplace_back(flag.name);
  for (const auto& [others, meant] : kOtherNames) {
    if (is_listed(others, name)) return std::string{meant};
  }
  const auto same = std::ranges::find(names, skeleton(name), skeleton);
  return same != names.end() ? *same : nearest(name, names);
}

void check_unknown(Command command, const WrittenOption& option, Level most, Findings& found) {
  const std::string_view program = command == kSbatch ? "sbatch" : "srun";
  const std::string_view flag = cut(option.word.text(), '=').before;
  if (contains(flag, shell::kUnknown)) return;
  const Span span = option.word.span_of({0, flag.size()});
  if (option.fault->kind == OptionFault::Kind::Argument) {
    found.add(most, "bad-value", span, "{}", option.fault->error.message)
        .advise("Write it as `{} --help` shows it.", program);
    return;
  }
  const std::string_view name = flag.substr(std::min(flag.find_first_not_of('-'), flag.size()));
  if (is_listed(kPlugInOptions, name) || name.starts_with("container-") || name.starts_with("singularity-"))
    return;
  const auto meant = meant_by(command, name);
  const bool is_ambiguous = option.fault->kind == OptionFault::Kind::Ambiguous;
  const bool is_certain = meant || is_ambiguous || !flag.starts_with("--");
  Draft draft =
      found.add(is_certain ? most : Level::Warning, "unknown-option", span, "{} {}, so {} refuses it{}", flag,
                is_ambiguous ? "is ambiguous among several options" : "is no option of Slurm's", program,
                is_certain ? "" : " unless a plug-in at your site adds it");
  meant ? draft.advise("Did you mean --{}?", *meant)
        : draft.advise("`{} --help` lists the options.", program);
  if (meant && command == kSbatch && skeleton(*meant) == skeleton(name) &&
      span.end - span.begin == flag.size())
    draft.repair(span, "--" + *meant);
}

std::optional<std::size_t> typographic_dashes(std::string_view word) {
  std::size_t length = 0;
  bool has_any = false;
  while (length < word.size()) {
    const bool is_typographic = is_listed("‐ ‑ – — −", word.substr(length, 3));
    if (!is_typographic && word[length] != '-') break;
    has_any |= is_typographic;
    length += is_typographic ? 3 : 1;
  }
  return has_any ? std::optional{length} : std::nullopt;
}

bool check_dashes(const shell::Value& word, Level level, Findings& found) {
  const auto length = typographic_dashes(word.text());
  if (!length) return false;
  const std::string_view name = cut(std::string_view{word.text()}.substr(*length), '=').before;
  const std::string hyphens = name.size() == 1 ? "-" : "--";
  const Span span = word.span_of({0, *length});
  Draft draft =
      found
          .add(level, "stray-word", span,
               "this is a typographic dash, not a hyphen, so Slurm sees no option here and refuses it")
          .advise("Type {}{}.", hyphens, name);
  if (span.end - span.begin == *length) draft.repair(span, hyphens);
  return true;
}

// The option whose unit the first stray word is, as in --mem=32 GB. Null if it is no such thing.
const WrittenOption* owner_of_stray_unit(const Directive& directive) {
  const Span stray = directive.strays[0].span();
  const auto is_size_before_it = [&](const WrittenOption& option) {
    return is_listed("mem mem-per-cpu mem-per-gpu tmp", option.name) && option.value &&
           option.value->number() && option.span.end < stray.begin &&
           trim(directive.line.text.substr(option.span.end - directive.line.begin,
                                           stray.begin - option.span.end))
               .empty();
  };
  if (!is_listed("K KB KIB M MB MIB G GB GIB T TB TIB", upper(directive.strays[0].text()))) return nullptr;
  const auto owner = std::ranges::find_if(directive.options, is_size_before_it);
  return owner != directive.options.end() ? &*owner : nullptr;
}

void check_stray(const Directive& directive, Findings& found) {
  const shell::Value& stray = directive.strays[0];
  if (check_dashes(stray, Level::Error, found)) return;
  const std::string_view line = directive.line.text;
  const std::size_t equals = std::min(line.find(" ="), line.find("= "));
  Draft draft = found.add(Level::Error, "stray-word", stray.span(),
                          "\"{}\" is neither an option nor a value, so sbatch stops with \"Invalid directive "
                          "found in batch script\"",
                          stray.text());
  if (line.find("{{") != std::string_view::npos || line.find('<') < stray.span().end - directive.line.begin) {
    draft.advise("Fill in the template's placeholder.");
  } else if (directive.line.begin + equals < stray.span().end && equals != std::string_view::npos) {
    const std::size_t sign = line.find('=', equals);
    const std::size_t end = std::min(line.find_first_not_of(" \t", sign + 1), line.size());
    draft.advise("Remove the spaces round the =.");
    if (directive.strays.size() == 1)
      draft.repair(
          {directive.line.begin + line.find_last_not_of(" \t", sign - 1) + 1, directive.line.begin + end},
          "=");
  } else if (const WrittenOption* size = owner_of_stray_unit(directive)) {
    const std::string unit = upper(stray.text().substr(0, 1));
    draft.advise("Write --{}={}{}, with no space before the unit.", size->name, size->value->text(), unit)
        .repair({size->span.end, stray.span().end}, unit);
  } else if (directive.options.empty()) {
    draft.advise("An option begins with hyphens: --{}.", stray.text());
  } else {
    draft.advise("Put a value with spaces in quotes, and a # before a comment.");
  }
}

std::string instead_of(const WrittenOption& option, std::string_view expansion) {
  const bool is_log = is_listed("output error input", option.name);
  const auto has = [&](std::string_view part) { return expansion.find(part) != std::string_view::npos; };
  const std::string_view pattern = has("ARRAY_TASK")              ? "%a"
                                   : has("ARRAY_JOB")             ? "%A"
                                   : has("JOB_NAME")              ? "%x"
                                   : has("JOB")                   ? "%j"
                                   : has("USER") || has("whoami") ? "%u"
                                                                  : "";
  if (is_log && !pattern.empty()) return fmt::format("Write {}, which Slurm fills in.", pattern);
  return fmt::format("Write the value out{}, or give --{} on the command line.",
                     is_log ? ", use %u, %j or %x" : "", option.name);
}

void check_value(const Script& script, const Directive& directive, const WrittenOption& option,
                 Findings& found) {
  if (!option.value) return;
  const shell::Value& value = *option.value;
  const std::string& text = value.text();
  const auto fault = value_fault(kSbatch, option.setting(Origin::Directive));
  const bool is_label = is_listed("job-name mail-user comment wrap", option.name);
  const std::string_view rest = directive.line.text.substr(
      std::min(option.span.end - directive.line.begin, directive.line.text.size()));
  if (const auto part = find_expansion(option)) {
    const std::string expansion = text.substr(part->begin, part->end - part->begin);
    found
        .add(is_label ? Level::Warning : Level::Error, "shell-in-directive", value.span_of(*part),
             "no shell expands an #SBATCH line, so Slurm takes {} literally", expansion)
        .advise("{}", instead_of(option, expansion));
  } else if (rest.size() > 1 && rest[0] == '#' && !contains(kBlanks, rest[1]) && !fault) {
    Draft draft = found
                      .add(option.name.ends_with("image") ? Level::Error : Level::Warning,
                           "shell-in-directive", {option.span.end, option.span.end + 1},
                           "# begins a comment even inside a word, so the value is cut to \"{}\"", text)
                      .advise("Write \\#, or put the value in quotes.");
    if (option.name.ends_with("image")) draft.repair({option.span.end, option.span.end}, "\\");
  } else if (const auto gap = find_placeholder(text);
             gap && option.name != "wrap" && directive.strays.empty()) {
    const Cluster* cluster = script.job.doubts.contains(option.name) ? script.subject.cluster : nullptr;
    found
        .add(is_label ? Level::Hint : Level::Warning, "placeholder", value.span_of(*gap),
             "{} looks like a placeholder that was never filled in{}",
             text.substr(gap->begin, gap->end - gap->begin),
             cluster != nullptr ? ", so the request was not checked against cluster " + cluster->name : "")
        .advise("Put your own value for --{} here.", option.name);
  } else if (fault && !fault->is_unsupported && directive.strays.empty()) {
    found
        .add(Level::Error, "bad-value", text.empty() ? option.span : value.span(), "sbatch refuses this: {}",
             fault->message)
        .advise("{}", fault->advice.empty() ? "`sbatch --help` shows the form of the value." : fault->advice);
  } else if (const Strings warnings = read_leniently(kSbatch, {option.setting(Origin::Directive)}).warnings;
             !warnings.empty()) {
    found.add(Level::Warning, "bad-value", value.span(), "{}", warnings.front())
        .advise("`man sbatch` lists the values.");
  } else if (!option.word.text().starts_with("--") && option.word.text().size() > 3 && text.size() > 2 &&
             contains(flags_of(kSbatch), cut(std::string_view{option.word.text()}.substr(1), '=').before,
                      &Flag::name)) {
    const Span hyphen = option.word.span_of({0, 1});
    found
        .add(Level::Error, "unknown-option", hyphen, "with one hyphen this is read as --{}={}", option.name,
             text)
        .advise("Type two hyphens.")
        .repair(hyphen, "--");
  }
}

bool are_same(const WrittenOption& a, const WrittenOption& b) {
  const std::string first = a.value->text();
  const std::string second = b.value->text();
  if (a.name == "time" && parse_time_limit(first)) return parse_time_limit(first) == parse_time_limit(second);
  return a.name.starts_with("mem") && parse_memory(first) ? parse_memory(first) == parse_memory(second)
                                                          : first == second;
}

void check_repeats(const Script& script, Findings& found) {
  constexpr SlurmRelease kStopsAddingMailTypes{25, 5};
  const Cluster* site = script.subject.cluster;
  const bool adds_mail_types = site != nullptr && site->release && site->release < kStopsAddingMailTypes;
  std::map<std::string_view, const WrittenOption*> seen;
  for (const Directive& directive : script.directives.lines) {
    for (const WrittenOption& option : directive.options) {
      if (directive.is_late || option.fault || !option.value || option.name.starts_with("container-"))
        continue;
      const WrittenOption* earlier = std::exchange(seen[option.name], &option);
      if (earlier == nullptr || are_same(*earlier, option)) continue;
      const bool is_mail = option.name == "mail-type";
      if (is_mail && adds_mail_types) continue;
      found
          .add(Level::Warning, "repeated-option", option.span,
               "--{} is given twice, and {}this last value replaces {} from line {}", option.name,
               is_mail ? "since Slurm 25.05 " : "", earlier->value->text(),
               script.texts.line_number(earlier->span.begin))
          .advise("{}", is_listed("mail-type gres licenses", option.name)
                            ? fmt::format("Give them as one list: --{}={},{}.", option.name,
                                          earlier->value->text(), option.value->text())
                            : "Delete one of the two.");
    }
  }
}

}  // namespace

void check_options(const Script& script, Findings& found) {
  for (const Directive& directive : script.directives.lines) {
    if (directive.is_late) continue;
    if (directive.has_open_quote) {
      found
          .add(Level::Error, "stray-word", directive.line.span_of(directive.line.text),
               "a quote on this line is never closed, so sbatch refuses it")
          .advise("Close it on the same line, or put a # before a comment.");
    }
    // $(date +%F) falls apart at its blank, and is one fault.
    const auto expands = [](const WrittenOption& option) { return find_expansion(option).has_value(); };
    if (!directive.strays.empty() && std::ranges::none_of(directive.options, expands))
      check_stray(directive, found);
    for (const WrittenOption& option : directive.options) {
      if (check_dashes(option.word, Level::Error, found)) continue;
      option.fault ? check_unknown(kSbatch, option, Level::Error, found)
                   : check_value(script, directive, option, found);
    }
  }
  if (!script.directives.is_foreign) check_repeats(script, found);

  for (const Step& step : script.trace.steps) {
    // After hidden words, these may be the program's own.
    for (const WrittenOption& option : step.written) {
      const auto is_lost = [](const WrittenOption& one) { return one.fault.has_value(); };
      if (option.fault && std::ranges::count_if(step.written, is_lost) == 1 && !step.has_hidden_words)
        check_unknown(kSrun, option, step.is_conditional ? Level::Warning : Level::Error, found);
    }
  }
  for (const Action& action : script.trace.actions) {
    if (action.step() != nullptr && !action.call.words.empty())
      check_dashes(action.call.words[0], action.at_most(Level::Error), found);
  }
}

}  // namespace stoker::checking
