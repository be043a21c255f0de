// Jobs that end too soon, with the wrong status, or without the warning that they asked for.
#include <csignal>
#include <cstring>

#include "check/rules/rules.h"
#include "slurm/quantities.h"

namespace stoker::checking {
namespace {

bool runs_in_foreground(const Action& action) {
  return action.is_work && !action.call.circumstances.in_background && !action.call.circumstances.is_captured;
}

// Whether the script goes no further while what it has started is still running.
bool awaits(const Action& action) {
  // A pause between starts is no waiting.
  constexpr int kLongestPause = 60;
  if (action.program() == "sleep")
    return action.call.words.back().number().value_or(kNoLimit) > kLongestPause;
  return runs_in_foreground(action) || is_python(action.program()) ||
         is_listed("wait tail fg kill source .", action.program()) ||
         action.call.circumstances.is_loop_condition;
}

void check_wait(const Script& script, Findings& found) {
  const std::vector<Action>& actions = script.trace.actions;
  const auto waits_at_exit = [](const Action& action) {
    return action.program() == "trap" && action.mentions("wait") && action.mentions("exit");
  };
  const auto last = std::ranges::find_if(actions.rbegin(), actions.rend(), [](const Action& action) {
    return (action.is_work || is_python(action.program())) && action.call.circumstances.in_background;
  });
  if (last == actions.rend() || !script.trace.is_whole || std::ranges::any_of(actions, waits_at_exit)) return;
  const auto any_after = [&](const auto& holds) {
    return std::any_of(actions.rbegin(), last, [&](const Action& action) {
      return !action.call.circumstances.in_background && holds(action);
    });
  };
  if (any_after(awaits)) return;
  // Then it may be there only for what follows.
  const bool has_company = any_after([](const Action& action) {
    return !is_listed("echo printf date sleep true : exit disown [ [[ test jobs", action.program());
  });
  const bool is_helper = last->mentions("serve") || last->mentions("monitor") || last->mentions("watch");
  if (has_company && is_helper) return;
  Draft draft = found
                    .add(last->at_most(has_company ? Level::Warning : Level::Error), "no-wait", last->start(),
                         "this runs in the background and nothing waits for it: the script ends, Slurm kills "
                         "it, and the job reads COMPLETED")
                    .advise("End the script with wait.");
  const std::string_view text = script.text();
  const bool may_end_sooner = any_after([](const Action& action) {
    return action.program() == "exit" || action.venue.replaces_shell || action.call.input;
  });
  if (!has_company && !is_helper && !may_end_sooner && !last->venue.is_in_child_shell() &&
      !last->call.input && !trim(text).ends_with('\\'))
    draft.repair({text.size(), text.size()}, text.ends_with('\n') ? "wait\n" : "\nwait\n");
}

void check_status(const Script& script, Findings& found) {
  const std::vector<Action>& actions = script.trace.actions;
  const auto last = std::ranges::find_if(actions.rbegin(), actions.rend(), runs_in_foreground);
  const bool is_kept = script.text().find("$?") != std::string_view::npos ||
                       script.text().find("PIPESTATUS") != std::string_view::npos;
  if (last == actions.rend() || is_kept || last->call.circumstances.is_tested) return;
  const Span span = last->start();
  const shell::ShellOptions options = last->venue.outer_options.value_or(last->call.options);
  if (last->call.circumstances.is_piped && !options.pipefail) {
    found
        .add(Level::Hint, "lost-status", span,
             "a pipeline has the status of its last command, so a crash here reads COMPLETED")
        .advise("Put set -eo pipefail below the #SBATCH lines.");
  } else if (!options.errexit && !last->call.circumstances.is_piped && last != actions.rbegin() &&
             actions.back().step() == nullptr) {
    found
        .add(Level::Hint, "lost-status", actions.back().span(),
             "the job ends with this command's exit code, so a crash on line {} reads COMPLETED, and afterok "
             "jobs start",
             script.texts.line_number(span.begin))
        .advise("Put set -eo pipefail below the #SBATCH lines.");
  }
}

void check_survivors(const Script& script, Findings& found) {
  if (script.subject.cluster != nullptr && script.subject.cluster->habits.kills_on_bad_exit) return;
  for (const Action& action : script.trace.actions) {
    const Step* step = action.step();
    if (step == nullptr || !action.launcher || step->shape.tasks <= 1 ||
        (!action.launcher->host && !action.launcher->nodes))
      continue;
    if (step->options.kill_on_bad_exit || find_option(step->written, "kill-on-bad-exit") != nullptr ||
        step->options.wait_after_first_exit > Seconds{0})
      continue;
    found
        .add(Level::Hint, "lost-status", step->span,
             "if one task crashes, the others wait for it and hold the nodes until they time out")
        .advise("Add --kill-on-bad-exit=1.");
  }
}

bool traps(const Action& action, int signal) {
  if (action.program() != "trap" || action.call.words.size() < 3 || action.venue.is_in_child_shell())
    return false;
  return std::ranges::any_of(Words{action.call.words}.subspan(2), [&](const shell::Value& word) {
    return !word.is_known() || parse_signal(word.text()) == signal;
  });
}

void check_signal_to_tasks(const Script& script, int signal, std::string_view name, Findings& found) {
  for (const Action& action : script.trace.actions) {
    const Launcher* launcher = action.forking_launcher();
    if (launcher == nullptr || launcher->kind != Launcher::Kind::Torchrun || action.step() == nullptr ||
        launcher->has_hidden_options)
      continue;
    if ((signal != SIGUSR1 && signal != SIGUSR2) ||
        (launcher->signals && (action.mentions(lower(name)) || !launcher->signals->value.is_known())))
      continue;
    found
        .add(action.at_most(Level::Error), "signal", action.span(),
             "--signal sends {} to torchrun, which dies of it before any worker can save a checkpoint", name)
        .advise("Add --signals-to-handle=SIGTERM,SIGINT,SIG{}.", name);
  }
}

void check_signal(const Script& script, Findings& found) {
  const auto& asked = script.job.request().warning_signal;
  if (!asked || !script.is_shell || !script.trace.is_whole) return;
  const std::vector<Action>& actions = script.trace.actions;
  const std::string name = asked->number == SIGUSR1   ? "USR1"
                           : asked->number == SIGUSR2 ? "USR2"
                           : asked->number == SIGTERM ? "TERM"
                                                      : fmt::format("signal {}", asked->number);
  const auto trap =
      std::ranges::find_if(actions, [&](const Action& action) { return traps(action, asked->number); });
  const auto any_is = [&](std::string_view names) {
    return std::ranges::any_of(actions,
                               [&](const Action& action) { return is_listed(names, action.program()); });
  };
  const Span directive = script.job.place_of({"signal"});
  if (!asked->batch_shell_only) {
    if (trap != actions.end()) {
      // A trap for TERM also serves scancel.
      found
          .add(asked->number == SIGTERM ? Level::Warning : trap->at_most(Level::Error), "signal", directive,
               "without B: only the tasks get {}, so the trap on line {} never runs in time", name,
               script.texts.line_number(trap->span().begin))
          .advise("Write --signal=B:..., and run the work as `work & wait`.");
    } else if (script.trace.steps.empty() && std::ranges::all_of(actions, [](const Action& action) {
                 return !action.is_work || action.launcher;
               })) {
      found
          .add(Level::Warning, "signal", directive,
               "without B: only tasks that srun started get {}, and this script has none", name)
          .advise("Start the program with srun, or write --signal=B:... and trap it.");
    } else {
      check_signal_to_tasks(script, asked->number, name, found);
    }
    return;
  }
  const auto work = std::ranges::find_if(actions.rbegin(), actions.rend(), [](const Action& action) {
    return action.is_work && !action.call.circumstances.is_captured;
  });
  if (work == actions.rend() || work->venue.replaces_shell) return;
  if (trap != actions.end() && !work->call.circumstances.in_background &&
      std::none_of(actions.rbegin(), work, awaits)) {
    found
        .add(work->at_most(Level::Error), "signal", work->start(),
             "the shell runs its trap for {} only once this foreground command has ended, which is too late "
             "for a checkpoint",
             name)
        .advise("Run it in the background and wait: `work & wait`.");
  } else if (trap == actions.end() && !any_is("source . eval trap")) {
    found
        .add(Level::Warning, "signal", directive,
             "with B: only the batch shell gets {}, and it has no trap for it, so the job dies without a "
             "checkpoint",
             name)
        .advise("Trap it and run `work & wait`, put exec before the program, or leave out B:.");
  }
}

}  // namespace

void check_ending(const Script& script, Findings& found) {
  check_wait(script, found);
  check_status(script, found);
  check_survivors(script, found);
  check_signal(script, found);
}

}  // namespace stoker::checking
