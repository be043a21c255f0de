#include "explain/log/root_cause.h"

#include "model/sizes.h"
#include "slurm/hostlist.h"

namespace stoker::explain {
namespace {

// A sighting, with the kind that it has among the others.
struct Clue {
  const Sighting* seen = nullptr;
  const LogFindings* log = nullptr;
  Kind kind = Kind::Error;

  const Signature& signature() const { return *seen->signature; }
  bool is_named_in(std::string_view names) const { return contains(words(names), signature().name); }
};

// srun repeats itself about once a minute.
constexpr std::int64_t kLinesOfALongWait = 4;
// A library's message may take some lines to come to the point.
constexpr std::int64_t kLinesOfAMessage = 8;
constexpr std::int64_t kLinesOfABuffer = 200;

// Whether a suspect is followed by something that it explains.
bool came_true(const Sighting& seen, const LogFindings& log) {
  return seen.signature->kind == Kind::Suspect &&
         std::ranges::any_of(log.sightings, [&](const Sighting& other) {
           return other.quote.line > seen.quote.line &&
                  contains(words(seen.signature->explains), other.signature->name);
         });
}

// Nothing for one that is to be overlooked.
std::optional<Kind> weigh(const Sighting& seen, const LogFindings& log, const LogContext& context,
                          bool is_split) {
  const Signature& signature = *seen.signature;
  if (seen.was_survived || signature.kind == Kind::Restart) return std::nullopt;
  if (signature.has(kOnlyRepeated) && seen.count < 2) return std::nullopt;
  if (signature.has(kOnlyAcrossNodes) && !log.roster.spans_nodes()) return std::nullopt;
  if (seen.was_cleared) {
    const bool was_long = signature.name == "step-wait" && seen.count >= kLinesOfALongWait;
    return was_long ? std::optional{Kind::Waste} : std::nullopt;
  }
  if (context.went_on && !seen.was_fatal && !seen.is_uncaught && !signature.has(kLasts)) return std::nullopt;

  // Being stopped raises errors of signals, pipes and the system, but none of the program's logic.
  const bool is_flushed_late =
      seen.is_uncaught && seen.who.rank &&
      contains(words("KeyError IndexError ValueError TypeError AttributeError NameError "
                     "ZeroDivisionError FloatingPointError"),
               seen.type);
  for (const Sighting& other : log.sightings) {
    const std::int64_t distance = other.quote.line - seen.quote.line;
    if (other.was_survived || other.is_warning) continue;
    const bool is_stop = other.signature->kind == Kind::Stop && signature.kind != Kind::Proof &&
                         !is_flushed_late && signature.kind != Kind::Waste;
    if (distance < 0 && (is_stop || contains(words(signature.unless_after), other.signature->name)))
      return Kind::Aftermath;
    if (signature.name == "exception" && other.signature->kind == Kind::Cause &&
        other.signature != &signature && distance > 0 && distance <= kLinesOfAMessage &&
        other.who.has_labels_of(seen.who) && other.frame.empty())
      return Kind::Aftermath;
  }
  if (seen.is_warning) {
    const bool mattered = seen.was_fatal || context.has_failed || came_true(seen, log);
    return mattered ? std::optional{Kind::Suspect} : std::nullopt;
  }
  if (signature.has(kOnlyIfRaised) && !seen.is_raised) return Kind::Suspect;
  if (signature.name == "exception" && !seen.is_uncaught) return Kind::Crash;
  // The progress that ended it would be in the other file.
  if (signature.kind == Kind::Stall && is_split && signature.cleared_by.empty()) return Kind::Suspect;
  return signature.kind;
}

// An exception has no time of its own, but its launcher says when the rank died.
std::optional<Seconds> time_of(const Clue& clue) {
  const Death* death = clue.log->roster.death_of(clue.seen->who);
  return clue.seen->time_of_day || death == nullptr ? clue.seen->time_of_day : death->time_of_day;
}

bool is_earlier(const Clue& a, const Clue& b) {
  const auto first = time_of(a);
  const auto second = time_of(b);
  if (first && second && first != second) return (*second - *first + 24h) % 24h < 12h;
  return a.log == b.log ? a.seen->quote.line < b.seen->quote.line : a.kind < b.kind;
}

// A symptom and an unexplained exit each follow from the other, whichever is later.
bool outranks(const Clue& a, const Clue& b) {
  const auto level = [](Kind kind) { return kind == Kind::Exit ? Kind::Symptom : kind; };
  if (level(a.kind) != level(b.kind)) return a.kind < b.kind;
  // The table has the more telling consequences first, but for those that say only that something ended.
  const auto is_bare = [](const Clue& clue) { return clue.is_named_in("teardown terminated task-failed"); };
  if (a.kind == Kind::Aftermath)
    return std::pair{is_bare(a), &a.signature()} < std::pair{is_bare(b), &b.signature()};
  return is_earlier(a, b);
}

template <class Test>
const Clue* best_of(const std::vector<Clue>& clues, Test test) {
  const Clue* best = nullptr;
  for (const Clue& clue : clues) {
    if (test(clue) && (best == nullptr || outranks(clue, *best))) best = &clue;
  }
  return best;
}

const Clue* best_of_kind(const std::vector<Clue>& clues, Kind kind) {
  return best_of(clues, [&](const Clue& clue) { return clue.kind == kind; });
}

Speaker culprit_of(const Clue& clue) {
  const Roster& roster = clue.log->roster;
  Speaker who = roster.identify(clue.seen->who);
  const bool is_kill = clue.is_named_in("host-memory killed segfault");
  if (who.rank || (!is_kill && !clue.seen->is_raised && clue.kind != Kind::Exit)) return who;
  // The line does not say, so it is the first to die in that way. torchrun knows the rank, and srun only the
  // task.
  for (const bool needs_rank : {true, false}) {
    const auto death = std::ranges::find_if(roster.deaths(), [&](const Death& one) {
      return (is_kill ? one.was_killed : one.line >= clue.seen->quote.line) &&
             (one.who.rank || !needs_rank) && (!who.task || !one.who.task || one.who.task == who.task);
    });
    if (death == roster.deaths().end()) continue;
    who.learn_from(death->who);
    break;
  }
  return who;
}

std::string name_of(const Speaker& who) {
  const std::string place = who.node.empty() ? "" : " on " + who.node;
  if (who.rank) return fmt::format("Rank {}{}", *who.rank, place);
  if (who.local_rank) return fmt::format("Local rank {}{}", *who.local_rank, place);
  if (who.task) return fmt::format("Task {}{}", *who.task, place);
  return place.empty() ? "The job" : "A process" + place;
}

std::string name_ranks(const std::vector<int>& ranks) {
  return fmt::format("rank{} {}", ranks.size() > 1 ? "s" : "", fold_numbers(ranks));
}

void suspect_silent_ranks(Diagnosis& diagnosis, const Clue& clue) {
  const std::set<int>& waiting = clue.seen->ranks;
  std::vector<int> silent;
  for (int rank = 0; rank <= clue.log->roster.highest_rank() && silent.size() <= waiting.size(); ++rank) {
    if (!waiting.contains(rank)) silent.push_back(rank);
  }
  // Those that report are the victims, and the launcher may end the rest before they can.
  diagnosis.rank.reset();
  diagnosis.node.clear();
  // One report says little of how many ranks there are.
  if (silent.empty() || silent.size() > waiting.size() || waiting.size() < 2) return;
  diagnosis.cause += fmt::format(" Suspect {}, which did not report it.", name_ranks(silent));
  if (silent.size() > 1) return;
  diagnosis.rank = silent.front();
  diagnosis.node = clue.log->roster.identify({.rank = silent.front()}).node;
}

// The amount that follows or precedes the words, in PyTorch's newer and older message.
std::optional<double> gibibytes(std::string_view text, std::string_view follows, std::string_view precedes) {
  std::string_view amount = text_after(text, follows);
  if (const std::size_t end = text.find(precedes); amount.empty() && end != text.npos)
    amount = text.substr(text.find_last_of(";(", end) + 1);
  const Strings parts = words(amount);
  const auto number = parts.size() < 2 ? std::nullopt : parse_number<double>(parts[0]);
  if (!number) return std::nullopt;
  return parts[1].starts_with('G') ? *number : parts[1].starts_with('M') ? *number / 1024 : 0;
}

void suspect_shared_gpu(Diagnosis& diagnosis, std::string_view text) {
  const auto total =
      gibibytes(replace_all(text, "capacty", "capacity"), "total capacity of ", " total capacity;");
  const auto free = gibibytes(text, "of which ", " free;");
  const auto own = gibibytes(text, "Of the allocated memory ", " already allocated");
  if (!total || !free || !own || *own + *free > *total / 2) return;
  diagnosis.cause =
      fmt::format("{} PyTorch itself held only {:.1f} of {:.0f} GiB, so other processes share the GPU.",
                  diagnosis.cause, *own, *total);
  diagnosis.fix =
      "Give each process a GPU of its own: one launcher on each node (--ntasks-per-node=1), the device "
      "chosen by "
      "local rank, and CUDA_VISIBLE_DEVICES as Slurm sets it.";
}

void describe(Diagnosis& diagnosis, const Clue& clue) {
  const Sighting& seen = *clue.seen;
  const Speaker who = culprit_of(clue);
  blame(diagnosis, clue.signature(), who, seen.said);
  diagnosis.verdict = clue.kind == Kind::Waste       ? Verdict::Doubtful
                      : clue.kind == Kind::Aftermath ? Verdict::Unexplained
                                                     : Verdict::Failed;
  diagnosis.evidence = seen.quote;
  if (clue.signature().cause.empty()) {
    diagnosis.verdict = Verdict::Unexplained;
    diagnosis.signature.clear();
    diagnosis.cause = "The cause is not one that stoker knows. The first error is: " + seen.said;
    diagnosis.fix = "Read the log around that line.";
  }
  // A frame in a library or a launcher says nothing new.
  if (!seen.frame.empty() && is_own_source(seen.frame))
    diagnosis.details.push_back(fmt::format("It was raised at {}.", seen.frame));
  if (!seen.handled.empty()) diagnosis.details.push_back("It was raised in the handler of " + seen.handled);
  if (clue.is_named_in("segfault")) {
    diagnosis.fix += seen.has_stack_dump ? " The stack after `Fatal Python error` shows where."
                                         : " PYTHONFAULTHANDLER=1 shows where.";
  }
  if (seen.ranks.size() > 1)
    diagnosis.details.push_back(
        fmt::format("It is reported by {}.", name_ranks({seen.ranks.begin(), seen.ranks.end()})));
  if (clue.is_named_in("collective-timeout peer-lost")) suspect_silent_ranks(diagnosis, clue);
  if (const auto& silence = clue.log->silence; silence && clue.is_named_in("time-limit")) {
    blame_hang(diagnosis, "Its log had been silent for " + human_duration(silence->length));
    diagnosis.related.push_back({clue.log->file, silence->line, silence->last_words});
  }
  if (clue.is_named_in("gpu-memory")) suspect_shared_gpu(diagnosis, seen.quote.text);
}

// Where two things together tell the story, the earlier is the cause.
const Clue* tell_story(Diagnosis& diagnosis, const std::vector<Clue>& clues, const Clue* last) {
  if (last->kind == Kind::Exit) {
    const Clue* said = best_of(clues, [](const Clue& clue) {
      return clue.kind == Kind::Suspect || clue.kind == Kind::Error ||
             clue.is_named_in("worker-lost nccl-category");
    });
    if (said != nullptr) last = said;
  }
  const Clue* first = best_of(clues, [&](const Clue& clue) {
    if (clue.kind == Kind::Waste && last->is_named_in("time-limit")) return true;
    if (clue.kind == Kind::Waste && last->seen->progress_before > clue.seen->progress_before) return false;
    return clue.kind != Kind::Aftermath && last->is_named_in(clue.signature().explains);
  });
  describe(diagnosis, first != nullptr ? *first : *last);
  if (first == nullptr) return last;
  diagnosis.verdict = Verdict::Failed;
  diagnosis.related.push_back(last->seen->quote);
  if (last->is_named_in("time-limit")) {
    diagnosis.cause += " The job then reached its time limit.";
    // More time helps a job that is slow, and not one that is stuck.
    if (first->kind == Kind::Waste) diagnosis.fix += " Or ask for more with --time.";
  } else if (first->kind != Kind::Cause || !first->seen->is_raised) {
    diagnosis.cause += " That led to: " + last->seen->said;
  }
  return first;
}

void fold_away(Diagnosis& diagnosis, const std::vector<Clue>& clues, const Clue& root) {
  for (const Clue& clue : clues) {
    const Sighting& seen = *clue.seen;
    const auto is_quoted = [&](const Quote& quote) {
      return quote.line == seen.quote.line && quote.file == seen.quote.file;
    };
    if (&clue == &root || std::ranges::any_of(diagnosis.related, is_quoted)) continue;
    if (clue.kind == Kind::Waste) {
      Diagnosis aside;
      blame(aside, clue.signature(), {}, seen.said);
      diagnosis.details.push_back(aside.cause);
    }
    // Not everything else is a consequence.
    if (clue.signature().folded.empty() || (clue.kind == Kind::Error && is_earlier(clue, root))) {
      diagnosis.related.push_back(seen.quote);
      continue;
    }
    const auto known = std::ranges::find(diagnosis.consequences, clue.signature().folded, &Consequence::what);
    if (known != diagnosis.consequences.end()) {
      known->lines += seen.count;
    } else {
      diagnosis.consequences.push_back({std::string{clue.signature().folded}, seen.count, seen.quote});
    }
  }
}

// A process that dies flushes its progress after its error, which then looks as if it had been survived.
void recall_last_words(std::vector<Clue>& clues) {
  const Clue* best = best_of(clues, [](const Clue& clue) { return clue.kind != Kind::Waste; });
  if (best == nullptr || best->kind != Kind::Exit) return;
  const LogFindings* log = best->log;
  const std::int64_t exit_line = best->seen->quote.line;
  for (const Sighting& seen : log->sightings) {
    if (seen.was_survived && seen.signature->kind == Kind::Cause && !seen.is_warning && seen.frame.empty() &&
        seen.last_line < exit_line && exit_line - seen.last_line < kLinesOfABuffer)
      clues.push_back({&seen, log, Kind::Cause});
  }
}

void mention_survived(Diagnosis& diagnosis, std::span<const LogFindings> logs) {
  for (const LogFindings& log : logs) {
    for (const Sighting& seen : log.sightings) {
      if (!seen.was_survived || seen.signature->kind > Kind::Crash) continue;
      if (diagnosis.evidence && diagnosis.evidence->line == seen.quote.line) continue;
      diagnosis.details.push_back(fmt::format("The job went on after line {}, so that is not a cause: {}",
                                              seen.quote.line, seen.said));
      return;
    }
  }
}

}  // namespace

void blame(Diagnosis& diagnosis, const Signature& signature, const Speaker& who, std::string_view said) {
  const auto fill = [&](std::string_view text) {
    return fmt::format(fmt::runtime(text), fmt::arg("who", name_of(who)), fmt::arg("said", said),
                       fmt::arg("node", who.node.empty() ? "NODE" : who.node));
  };
  diagnosis.verdict = Verdict::Failed;
  diagnosis.signature = signature.name;
  diagnosis.cause = fill(signature.cause);
  diagnosis.fix = fill(signature.fix);
  diagnosis.rank = who.rank;
  diagnosis.node = who.node;
}

void blame_hang(Diagnosis& diagnosis, std::string_view sign) {
  diagnosis.verdict = Verdict::Hung;
  diagnosis.signature = "hang";
  diagnosis.cause = fmt::format("The job hung, and was stuck until its time limit. {}.", sign);
  diagnosis.fix = kFixForHang;
}

Diagnosis diagnose_logs(std::span<const LogFindings> logs, const LogContext& context) {
  const auto written = std::ranges::count_if(logs, [](const LogFindings& log) { return log.lines > 0; });
  std::vector<Clue> clues;
  for (const LogFindings& log : logs) {
    for (const Sighting& seen : log.sightings) {
      if (const auto kind = weigh(seen, log, context, written > 1)) clues.push_back({&seen, &log, *kind});
    }
  }
  recall_last_words(clues);
  Diagnosis diagnosis{.cause = written > 0 ? "Nothing in the log looks wrong." : "The log is empty."};
  if (written == 0) {
    diagnosis.verdict = Verdict::Doubtful;
    diagnosis.fix =
        "If the job failed, suspect a full disk or quota. Python holds its output back unless it is "
        "run with -u.";
  }
  const Clue* best = best_of(clues, [](const Clue& clue) { return clue.kind != Kind::Waste; });
  if (best == nullptr) best = best_of_kind(clues, Kind::Waste);
  if (best != nullptr) fold_away(diagnosis, clues, *tell_story(diagnosis, clues, best));
  if (best != nullptr && best->kind < Kind::Stop && best->kind != Kind::Proof &&
      best_of(clues, [](const Clue& clue) { return clue.is_named_in("time-limit"); }) != nullptr)
    diagnosis.details.emplace_back("What was left of the job then held its nodes until the time limit.");
  mention_survived(diagnosis, logs);
  return diagnosis;
}

}  // namespace stoker::explain
