#include "explain/log/log_reader.h"

namespace stoker::explain {
namespace {

// Lines of progress after an error which show that it was caught. A process that dies flushes what it had
// printed before, so it takes more than a buffer's worth to show that of an error which looked fatal.
constexpr std::int64_t kSomeProgress = 2;
constexpr std::int64_t kMuchProgress = 500;
// Lines of any sort which do as well as some progress, and for which progress is looked for.
constexpr int kManyLines = 200;

constexpr std::size_t kMostExceptionTypes = 8;
constexpr std::size_t kMostRanks = 4096;
constexpr std::size_t kLongestQuote = 600;
constexpr std::size_t kLongestMessage = 200;

// PyTorch's own mark, which comes before the month.
bool is_marked_as_warning(std::string_view text) {
  if (text.starts_with('[')) text.remove_prefix(1);
  return text.size() > 1 && text[0] == 'W' && (is_digit(text[1]) || text[1] == ' ');
}

// "validation error: 0.31", "mean error 3%", and lines that NCCL or a logger calls information.
bool is_no_complaint(std::string_view text, std::size_t at) {
  const std::string_view rest = text.substr(at);
  if (begins_with_phrase(rest, " error ") && !rest.starts_with(" ERROR ")) return true;
  if (begins_with_phrase(rest, "error: ") && leading_number<double>(trim(rest.substr(7)))) return true;
  return holds(text.substr(0, at), "INFO") || holds(text.substr(0, at), "DEBUG");
}

bool tells_of_death(const Signature& signature) {
  return contains(std::array{Kind::Proof, Kind::Crash, Kind::Symptom, Kind::Exit}, signature.kind) ||
         signature.name == "peer-lost";
}

}  // namespace

LogReader::LogReader(std::string file, std::int64_t first_line)
    : found_{.file = std::move(file)},
      first_line_(first_line),
      sieve_{telling_phrases(), first_line, [this](std::int64_t number, std::string_view raw) {
               read(number, raw);
               return wants_next_line();
             }} {}

void LogReader::feed(std::string_view piece) { sieve_.feed(piece); }

LogFindings LogReader::finish() && {
  const std::int64_t last_line = sieve_.finish();
  found_.lines = last_line - first_line_ + 1;
  note_survivors(last_line, false);
  const std::string_view tail = sieve_.preceding();
  if (const std::size_t end = tail.find_last_not_of(kBlanks); end != std::string_view::npos) {
    const std::size_t begin = tail.find_last_of("\r\n", end) + 1;
    decolour(tail.substr(begin, end + 1 - begin), plain_);
    found_.last_words = {found_.file, last_line + 1 - std::ranges::count(tail.substr(end), '\n'),
                         shortened(trim(plain_), kLongestQuote)};
  }
  for (Sighting& sighting : found_.sightings) {
    const auto waits = open_waits_.find(sighting.signature);
    sighting.was_cleared = waits != open_waits_.end() && waits->second <= 0;
  }
  return std::move(found_);
}

bool LogReader::wants_next_line() const {
  return tracebacks_.is_any_open() || unfinished_ != nullptr ||
         (progress_ < progress_wanted_ && patience_ > 0);
}

void LogReader::read(std::int64_t number, std::string_view raw) {
  static const Signature& exception = signature_named("exception");
  static const Signature& error = signature_named("error");
  decolour(raw, plain_);
  const LogLine line = parse_log_line(plain_);
  if (unfinished_ != nullptr) complete_last(line);
  const Tracebacks::Part part = tracebacks_.follow(number, line);
  if (part == Tracebacks::Part::Body) return;
  const Traceback* traceback = part == Tracebacks::Part::End ? &tracebacks_.ended() : nullptr;
  if (traceback != nullptr && traceback->is_ignored) return;

  std::optional<Match> match = match_line(line.text);
  const bool is_vague = !match || match->signature->kind == Kind::Error || match->signature == &exception;
  const bool is_exception = traceback != nullptr || (match && !exception_type(line.text).empty());
  if (is_vague && (is_exception || (match && holds(line.text, "what():")))) {
    match = Match{&exception};
  } else if (is_vague && match) {
    match->signature = &error;
    if (match->is_warning || is_marked_as_warning(line.text) || is_no_complaint(line.text, match->at))
      match.reset();
  }

  if (!match) {
    const bool is_progress = progress_ < progress_wanted_ && looks_like_progress(line.text);
    progress_ += is_progress ? 1 : 0;
    patience_ = is_progress ? kManyLines : std::max(patience_ - 1, 0);
  } else if (match->clears) {
    clear(*match->signature);
  } else if (match->signature->kind == Kind::Fact) {
    found_.roster.note(number, line);
  } else {
    const Kind kind = match->signature->kind;
    match->is_warning = (match->is_warning || is_marked_as_warning(line.text)) && !is_exception &&
                        (kind <= Kind::Crash || kind == Kind::Suspect) && kind != Kind::Proof;
    found_.roster.note(number, line);
    take(number, line, *match, traceback);
  }
}

// srun begins each wait and ends it. The other waits end for all at once.
void LogReader::clear(const Signature& signature) {
  constexpr std::int64_t kForGood = std::int64_t{1} << 60;
  std::int64_t& open = open_waits_[&signature];
  open = signature.name == "step-wait" ? std::max<std::int64_t>(open - 1, 0) : -kForGood;
}

// Lmod breaks its line before the module's name.
void LogReader::complete_last(const LogLine& line) {
  Sighting* last = sighting_for(*std::exchange(unfinished_, nullptr), "");
  last->said += " " + shortened(trim(line.text), kLongestMessage);
}

void LogReader::note_survivors(std::int64_t number, bool is_new_trouble) {
  const std::int64_t since_failure = progress_ - progress_at_failure_;
  for (Sighting& earlier : found_.sightings) {
    if (earlier.was_survived || earlier.signature->has(kLasts)) continue;
    if (earlier.is_uncaught || earlier.was_fatal) {
      const bool is_beyond_doubt = earlier.is_uncaught && earlier.who.rank;
      earlier.was_survived =
          since_failure >= (is_new_trouble && !is_beyond_doubt ? kSomeProgress : kMuchProgress);
    } else {
      earlier.was_survived = progress_ - earlier.progress_before >= kSomeProgress ||
                             (number - earlier.last_line > kManyLines && patience_ == 0);
    }
  }
}

// What the job has survived gives way to the next of its sort. Null when there are too many sorts.
Sighting* LogReader::sighting_for(const Signature& signature, std::string_view type) {
  std::vector<Sighting>& all = found_.sightings;
  auto known = std::ranges::find_if(
      all, [&](const Sighting& one) { return one.signature == &signature && one.type == type; });
  if (known != all.end() && !known->was_survived) return &*known;
  if (known == all.end() &&
      std::cmp_equal(std::ranges::count(all, &signature, &Sighting::signature), kMostExceptionTypes)) {
    known = std::ranges::find_if(
        all, [&](const Sighting& one) { return one.signature == &signature && one.was_survived; });
    if (known == all.end()) return nullptr;
  }
  if (known != all.end()) all.erase(known);
  return &all.emplace_back(Sighting{.signature = &signature, .type = std::string{type}});
}

// Returns what the speaker's last exception said, if it gives way to one in its handler. A full disk or a
// lost network does not: whatever fails in clearing up after it, it is the cause.
std::string LogReader::drop_handled(const Speaker& who) {
  std::vector<Sighting>& all = found_.sightings;
  const auto recency = [&](const Sighting& one) {
    return one.is_raised && one.who.has_labels_of(who) ? one.last_line : 0;
  };
  const auto last = std::ranges::max_element(all, {}, recency);
  if (last == all.end() || recency(*last) == 0 || !last->signature->has(kOftenHandled)) return "";
  std::string said = std::move(last->said);
  all.erase(last);
  return said;
}

void LogReader::take(std::int64_t number, const LogLine& line, const Match& match,
                     const Traceback* traceback) {
  const Signature& signature = *match.signature;
  note_survivors(number,
                 !match.is_warning && (signature.kind <= Kind::Cause || signature.kind == Kind::Stop));
  for (Sighting& earlier : found_.sightings) {
    if (signature.kind == Kind::Restart) earlier.was_fatal = earlier.is_uncaught = false;
    if (tells_of_death(signature) && !match.is_warning && !earlier.was_survived) earlier.was_fatal = true;
  }
  const bool is_failure = tells_of_death(signature) || traceback != nullptr || signature.kind == Kind::Stop;
  if (is_failure) progress_at_failure_ = progress_;
  progress_wanted_ = std::max(progress_wanted_, progress_ + (is_failure ? kMuchProgress : kSomeProgress));
  patience_ = kManyLines;
  if (!signature.cleared_by.empty() && !holds(line.text, "still disabled")) ++open_waits_[&signature];

  const std::string_view type = exception_type(line.text);
  // Being stopped or losing a peer in a handler follows from what was being handled.
  const bool ends_chain = traceback != nullptr && traceback->is_in_handler && signature.kind == Kind::Cause &&
                          type != "KeyboardInterrupt" && type != "SystemExit";
  std::string handled = ends_chain ? drop_handled(line.speaker) : "";
  Sighting* seen = sighting_for(signature, signature.name == "exception" ? type : "");
  if (seen == nullptr) return;
  const bool is_uncaught = traceback != nullptr ? traceback->is_uncaught : !type.empty() && line.speaker.rank;
  if (seen->count++ == 0 || (seen->is_warning && !match.is_warning) || signature.has(kLastCounts)) {
    // Of a long line, what comes long before the phrase is somebody else's.
    const std::size_t skipped = match.at > kLongestQuote / 2 ? match.at - kLongestMessage / 8 : 0;
    const std::string_view text = line.text.substr(skipped);
    seen->quote = {found_.file, number, shortened(trim(skipped > 0 ? text : plain_), kLongestQuote)};
    seen->said = shortened(message_of(text), kLongestMessage);
    seen->who = line.speaker;
    seen->handled = std::move(handled);
    seen->is_warning = match.is_warning;
    if (signature.name == "time-limit") found_.silence = silence_before(sieve_.preceding(), number, text);
    if (signature.kind != Kind::Stop) seen->time_of_day = time_of_day_in(text);
    if (signature.kind == Kind::Suspect && seen->said.ends_with(':')) unfinished_ = &signature;
  }
  if (traceback != nullptr && seen->frame.empty()) seen->frame = traceback->frame;
  if (line.speaker.rank && seen->ranks.size() < kMostRanks) seen->ranks.insert(*line.speaker.rank);
  seen->has_stack_dump = seen->has_stack_dump || holds(line.text, "Fatal Python error");
  seen->last_line = number;
  seen->progress_before = progress_;
  seen->is_raised = seen->is_raised || traceback != nullptr || !type.empty();
  seen->is_uncaught = seen->is_uncaught || is_uncaught;
  // No later line need say that these ended something.
  if (!match.is_warning &&
      contains(std::array{Kind::Proof, Kind::Crash, Kind::Exit, Kind::Stop}, signature.kind))
    seen->was_fatal = true;
}

}  // namespace stoker::explain
