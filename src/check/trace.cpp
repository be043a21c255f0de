#include "check/trace.h"

#include "base/files.h"
#include "check/job_variables.h"

namespace stoker::checking {
namespace {

using namespace shell;

constexpr int kDeepestShell = 8;
constexpr std::size_t kMostFiles = 16;
constexpr std::size_t kUsualActions = 256;
constexpr std::size_t kCostOfCall = 2048;
constexpr std::size_t kCostOfOption = 16 << 10;
constexpr std::size_t kCostOfSuggestion = 32 * kCostOfOption;  // it is held against every known option

Call with_words(Call call, Words words) {
  call.words.assign(words.begin(), words.end());
  return call;
}

bool is_login_flag(const Value& word) {
  return word == "--login" || (word.text().starts_with('-') && !word.text().starts_with("--") &&
                               word.text().find_first_of("li") != std::string::npos);
}

// The options that the script gives srun through variables.
Settings inherited_settings(const Call& call, Doubts& doubts) {
  Environment environment;
  for (const auto& [name, variable] : *call.variables) {
    const bool is_slurms = name.starts_with("SLURM_") || (name.starts_with("SRUN_") && variable->is_exported);
    if (is_slurms)
      environment.set(name, variable->is_unset ? std::string{kUnknown} : joined(variable->items).text());
  }
  Settings known;
  for (Setting& setting : settings_from_variables(kSrun, environment)) {
    if (contains(setting.value.value_or(""), kUnknown)) {
      doubts.insert(setting.name);
    } else {
      known.push_back(std::move(setting));
    }
  }
  return known;
}

class Tracer {
 public:
  Tracer(const Subject& subject, const Job& job, Texts& texts)
      : subject_(subject), job_(job), texts_(texts) {}

  Trace trace(const Strings& shebang, std::shared_ptr<const Program> script) && {
    Values flags;
    for (const std::string& word : shebang) flags.emplace_back(word, Source{});
    ShellStart start{Value::unknown({.traits = kScriptPath | kPresent})};
    if (!flags.empty()) read_shell_options(Words{flags}.subspan(1), start.options);
    if (subject_.arguments) {
      start.arguments.emplace();
      for (const std::string& argument : *subject_.arguments)
        start.arguments->emplace_back(argument, Source{});
    }
    trace_.actions.reserve(kUsualActions);
    trace_.programs.push_back(script);
    interpret(std::move(script), std::move(start),
              {.has_login_shell = std::ranges::any_of(flags, is_login_flag)});
    trace_.is_whole = !allowance_.is_spent() && !trace_.programs[0]->syntax.fault;
    return std::move(trace_);
  }

 private:
  Value interpret(std::shared_ptr<const Program> program, ShellStart start, const Venue& venue) {
    const Observer observer{
        .inherited =
            [&](std::string_view name, Span use) {
              if (name.starts_with("SLURM_") && !trace_.slurm_variables.contains(name))
                trace_.slurm_variables.emplace(name, use);
              return job_variable(job_, venue.step != nullptr ? &venue.step->shape : nullptr, name, use);
            },
        .called = [&](const Call& call) { return follow(call, venue); },
        .assigned =
            [&](std::string_view name, const Variable& variable, const Circumstances&) {
              if (variable.items.size() == 1)
                trace_.assignments.push_back(
                    {std::string{name}, variable.items[0], variable.span, venue.step});
            },
        .counted =
            [&](const Value& value, const Circumstances& circumstances) {
              if (value.has(kSlurmCount | kMayBeTyped | kUnset))
                trace_.counts.push_back({value, circumstances.is_conditional || venue.is_guess});
            },
        .declared =
            [&](const Call& call) {
              if (std::ranges::any_of(call.words,
                                      [](const Value& word) { return word.text().starts_with('='); }))
                trace_.odd_declarations.push_back(call);
            }};
    ++shells_;
    Value output = Interpreter{observer, allowance_, std::move(start)}.run(std::move(program));
    --shells_;
    return output;
  }

  Value follow(Call call, Venue venue) {
    Value unknown = Value::unknown({call.span});
    while (!call.words.empty()) {
      if (!allowance_.spend(kCostOfCall + kCostOfCall / 8 * call.words.size())) return unknown;
      const std::string_view program = program_of(call.words);
      if (program == "srun" && venue.step == nullptr) return follow_step(call, venue);
      if (shells_ < kDeepestShell) {
        if (auto output =
                is_shell(program) ? follow_shell(call, venue) : follow_file(call, call.words, {}, venue))
          return *std::move(output);
      }
      const bool is_launcher = is_listed("torchrun accelerate deepspeed", program);
      const auto wrapping = is_launcher ? std::nullopt : unwrap(call.words);
      if (!wrapping) break;
      venue.replaces_shell |= program == "exec" && shells_ == 1;
      venue.is_guess |= wrapping->is_guess;
      if (wrapping->is_guess) record(with_words(call, Words{call.words}.first(1)), venue);
      if (wrapping->container) venue.container = wrapping->container;
      for (const Value& assignment : wrapping->assignments) export_to(call, assignment, venue);
      call = with_words(call, wrapping->inner);
    }
    Value output = output_of(call, venue.step != nullptr);
    for (const Stream& stream : call.streams) {
      if (stream.sign == ">" && program_of(call.words) == "cat" && call.input)
        written_[stream.file.text()] = output;
    }
    record(std::move(call), venue);
    return output;
  }

  void record(Call call, const Venue& venue) {
    const bool is_work = !is_chore(call.words);
    std::optional<Launcher> launcher = is_work ? read_launcher(call) : std::nullopt;
    // Or the shell would copy all its variables at its next assignment.
    if (!is_work) call.variables.reset();
    call.functions.reset();
    trace_.actions.push_back({std::move(call), venue, std::move(launcher), is_work});
    has_left_submit_folder_ |= leaves_submit_folder(trace_.actions.back());
    has_left_job_ |= may_forget_job(trace_.actions.back());
  }

  void export_to(Call& call, const Value& assignment, const Venue& venue) {
    const std::string name{cut(assignment.text(), '=').before};
    const Variable variable{
        .items = {assignment.slice(name.size() + 1)}, .is_exported = true, .span = assignment.span()};
    allowance_.spend(kCostOfCall / 8 * call.variables->size());
    auto variables = std::make_shared<Variables>(*call.variables);
    (*variables)[name] = std::make_shared<const Variable>(variable);
    call.variables = std::move(variables);
    trace_.assignments.push_back({name, variable.items[0], variable.span, venue.step});
  }

  Value follow_step(const Call& call, Venue venue) {
    Step& step = trace_.steps.emplace_back(Step{.span = call.words[0].span()});
    step.is_conditional = call.circumstances.is_conditional;
    step.is_outside_job = has_left_job_ || venue.is_guess || call.variables->contains("SLURM_JOB_ID") ||
                          call.variables->contains("SLURM_JOBID");
    allowance_.spend(kCostOfOption + kCostOfCall / 8 * call.variables->size());
    Settings settings = inherited_settings(call, step.doubts);
    Words rest = Words{call.words}.subspan(1);
    while (!rest.empty() && allowance_.spend(kCostOfOption)) {
      const std::string& text = rest[0].text();
      if (text == "--" || (text.find_first_not_of(kUnknown) == std::string::npos && rest.size() > 1)) {
        step.has_hidden_words |= text != "--";
        rest = rest.subspan(1);
      } else if (text.starts_with('-') && text != "-") {
        std::ranges::move(take_options(kSrun, rest), std::back_inserter(step.written));
        if (!step.written.empty() && step.written.back().fault) allowance_.spend(kCostOfSuggestion);
      } else {
        break;
      }
    }
    for (const WrittenOption& option : step.written) {
      const bool is_known = !option.fault && (!option.value || option.value->is_known());
      if (is_known) {
        settings.push_back(option.setting(Origin::CommandLine));
      } else {
        step.doubts.insert(option.name);
      }
      if (option.name.starts_with("container-")) venue.container = {.runtime = "pyxis", .span = option.span};
    }
    if (step.has_hidden_words || contains(rest, ":", &Value::text) ||
        find_option(step.written, "multi-prog") != nullptr)
      step.doubts.emplace(kAnyOption);
    step.options = read_leniently(kSrun, std::move(settings));
    step.shape = step.doubts.contains(kAnyOption)
                     ? Shape{.has_gpus = job_.shape.has_gpus}
                     : step_shape(job_.shape, step.options.request.resources, step.doubts);
    if (step.options.gpu_binding && step.options.gpu_binding->kind == GpuBinding::Kind::None)
      step.shape.gpus_per_task.reset();
    step.has_command = !rest.empty();
    venue.step = &step;
    if (step.has_command) follow(with_words(call, rest), venue);
    return Value::unknown({call.span});
  }

  // Absent when what the shell runs cannot be seen.
  std::optional<Value> follow_shell(const Call& call, Venue venue) {
    ShellOptions options;
    const Words arguments = Words{call.words}.subspan(1);
    const Words flags = arguments.first(read_shell_options(arguments, options));
    Words operands = arguments.subspan(flags.size());
    if (!operands.empty() && operands[0] == "--") operands = operands.subspan(1);
    venue.has_login_shell |= std::ranges::any_of(flags, is_login_flag);
    const auto has_flag = [&](char letter) {
      return std::ranges::any_of(flags, [&](const Value& flag) {
        return !flag.text().starts_with("--") && contains(flag.text(), letter);
      });
    };
    if (has_flag('c') && !operands.empty())
      return start_shell(call, std::make_shared<const Program>(operands[0]),
                         operands.subspan(std::min<std::size_t>(2, operands.size())), options, venue);
    if ((operands.empty() || has_flag('s')) && call.input)
      return start_shell(call, std::make_shared<const Program>(*call.input), operands, options, venue);
    return operands.empty() ? std::nullopt : follow_file(call, operands, options, venue);
  }

  // `options` are absent for a file that is run by its own first line.
  std::optional<Value> follow_file(const Call& call, Words words, std::optional<ShellOptions> options,
                                   const Venue& venue) {
    const std::string& path = words[0].text();
    if (!options && !contains(path, '/') && !path.ends_with(".sh") && !written_.contains(path))
      return std::nullopt;
    const auto program = find_script(words[0]);
    if (!program) return std::nullopt;
    const Strings shebang = shebang_of(program->source.text());
    if (!options && (shebang.empty() || !is_shell(base_name(shebang[0])))) return std::nullopt;
    const auto has_errexit = [](const std::string& flag) {
      return flag.starts_with('-') && contains(flag, 'e');
    };
    return start_shell(call, program, words.subspan(1),
                       options.value_or(ShellOptions{std::ranges::any_of(shebang, has_errexit)}), venue);
  }

  std::shared_ptr<const Program> find_script(const Value& path) {
    const std::string& text = path.text();
    const auto written =
        written_.find(text.starts_with("./") && !written_.contains(text) ? text.substr(2) : text);
    if (written != written_.end()) return std::make_shared<const Program>(written->second);

    const bool is_from_here = text.starts_with(std::string{kUnknown} + "/") && path.has(kPresent) &&
                              is_listed("SLURM_SUBMIT_DIR PWD", path.source_of(kPresent).variable);
    const std::string name = text.substr(is_from_here || text.starts_with("./") ? 2 : 0);
    if (!subject_.surroundings.read_script || contains(name, kUnknown)) return nullptr;
    if (!name.starts_with('/') && !is_from_here && has_left_submit_folder_) return nullptr;
    if (const auto known = files_.find(name); known != files_.end() || files_.size() == kMostFiles)
      return known != files_.end() ? known->second : nullptr;
    std::shared_ptr<const Program>& program = files_[name];
    auto content = subject_.surroundings.read_script(name);
    if (!content || content == subject_.text || content->size() > kMaxValueBytes || contains(*content, '\0'))
      return nullptr;
    const Strings shebang = shebang_of(*content);
    if (!shebang.empty() && !is_shell(base_name(shebang[0]))) return nullptr;
    const Texts::File& file = texts_.add(name, *std::move(content));
    program = std::make_shared<const Program>(Value::verbatim(file.text, file.base));
    trace_.programs.push_back(program);
    return program;
  }

  // unset ${!SLURM_@}
  static bool may_forget_job(const Action& action) {
    return action.program() == "unset" &&
           (action.mentions("slurm_job") || !action.call.words.back().is_known());
  }

  static bool leaves_submit_folder(const Action& action) {
    if (!is_listed("cd pushd", action.program()) || action.call.circumstances.is_captured) return false;
    const Value& folder = action.call.words.back();
    const bool stays = folder.text().size() == 1 && folder.has(kPresent) &&
                       folder.source_of(kPresent).variable == "SLURM_SUBMIT_DIR";
    return !stays;
  }

  std::optional<Value> start_shell(const Call& call, std::shared_ptr<const Program> program, Words arguments,
                                   ShellOptions options, Venue venue) {
    if (program->syntax.fault) return std::nullopt;
    if (!venue.outer_options) venue.outer_options = call.options;
    return interpret(std::move(program),
                     {Value::unknown({call.span, kPresent}), Values{arguments.begin(), arguments.end()},
                      options, call.circumstances, &call},
                     venue);
  }

  const Subject& subject_;
  const Job& job_;
  Texts& texts_;
  Trace trace_;
  Allowance allowance_;
  int shells_ = 0;
  bool has_left_job_ = false;
  bool has_left_submit_folder_ = job_.has("chdir");
  std::map<std::string, Value> written_;                         // by the script, from here-documents
  std::map<std::string, std::shared_ptr<const Program>> files_;  // null: not a script that can be read
};

}  // namespace

const Variable* Action::variable(std::string_view name) const {
  if (!call.variables) return nullptr;
  const auto found = call.variables->find(name);
  return found != call.variables->end() && !found->second->items.empty() ? found->second.get() : nullptr;
}

bool Action::mentions(std::string_view text) const {
  return std::ranges::any_of(
      call.words, [&](const Value& word) { return lower(word.text()).find(text) != std::string::npos; });
}

Strings shebang_of(std::string_view text) {
  if (!text.starts_with("#!")) return {};
  Strings found = words(cut(text, '\n').before.substr(2));
  if (!found.empty() && base_name(found[0]) == "env") {
    const auto is_program = [](const std::string& word) {
      return !word.starts_with('-') && !contains(word, '=');
    };
    found.erase(found.begin(), std::find_if(found.begin() + 1, found.end(), is_program));
  }
  return found;
}

Trace trace_job(const Subject& subject, const Job& job, const Strings& shebang,
                std::shared_ptr<const Program> script, Texts& texts) {
  return Tracer{subject, job, texts}.trace(shebang, std::move(script));
}

}  // namespace stoker::checking
