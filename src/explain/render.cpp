#include "explain/render.h"

#include "base/json.h"
#include "explain/log/log_line.h"
#include "report/text_table.h"
#include "slurm/names.h"

namespace stoker::explain {
namespace {

constexpr std::size_t kMostRelatedShown = 4;
constexpr std::size_t kLongestQuoteShown = 240;

std::string_view verdict_name(Verdict verdict) {
  switch (verdict) {
    case Verdict::Healthy: return "healthy";
    case Verdict::Doubtful: return "doubtful";
    case Verdict::Failed: return "failed";
    case Verdict::Unexplained: return "unexplained";
    case Verdict::Hung: return "hung";
    case Verdict::Waiting: return "waiting";
    case Verdict::Stuck: return "stuck";
  }
  return "";
}

std::string labelled(std::string_view label, std::string_view text) {
  return text.empty() ? "" : wrapped(fmt::format("  {:<8} ", label), text);
}

// Not wrapped: the place is to be copied, and the line to be searched for.
std::string quoted_as(std::string_view label, const Quote& quote) {
  return fmt::format("  {:<8} {}:{}\n{:11}| {}\n", label, printable(quote.file), quote.line, "",
                     printable(shortened(quote.text, kLongestQuoteShown)));
}

// Where the cause's own words do not say.
std::string rank_and_node(const Diagnosis& diagnosis) {
  Strings parts;
  if (diagnosis.rank && !holds(lower(diagnosis.cause), fmt::format("rank {}", *diagnosis.rank)))
    parts.push_back(fmt::format("rank {}", *diagnosis.rank));
  if (!holds(diagnosis.cause, diagnosis.node)) parts.push_back("node " + diagnosis.node);
  return join(parts, ", ");
}

Json quote_as_json(const Quote& quote) {
  return {{"file", quote.file}, {"line", quote.line}, {"text", quote.text}};
}

}  // namespace

std::string heading_of(const Diagnosis& diagnosis, const Look& look) {
  if (!diagnosis.state) return "";
  return fmt::format("Job {} ({}) {}\n", diagnosis.job, printable(diagnosis.name),
                     look.state(diagnosis.state, state_name(*diagnosis.state)));
}

std::string diagnosis_as_text(const Diagnosis& diagnosis, const Look& look) {
  const bool is_healthy = diagnosis.verdict == Verdict::Healthy;
  std::string text = labelled(is_healthy                               ? "Verdict"
                              : diagnosis.verdict == Verdict::Doubtful ? "Doubt"
                                                                       : "Cause",
                              diagnosis.cause);
  if (look.colour && !is_healthy) text = fmt::format("\x1b[1m{}\x1b[0m\n", text.substr(0, text.size() - 1));
  if (diagnosis.evidence) text += quoted_as("Where", *diagnosis.evidence);
  text += labelled("On", rank_and_node(diagnosis));
  text += labelled("Fix", diagnosis.fix);
  for (const std::string& detail : diagnosis.details)
    text += labelled(&detail == &diagnosis.details.front() ? "Also" : "", detail);
  const auto related =
      std::span{diagnosis.related}.first(std::min(diagnosis.related.size(), kMostRelatedShown));
  for (const Quote& quote : related) text += quoted_as(&quote == &related.front() ? "See" : "", quote);
  Strings folded;
  for (const Consequence& consequence : diagnosis.consequences)
    folded.push_back(fmt::format("{} ({})", consequence.what, counted(consequence.lines, "line")));
  return folded.empty() ? text
                        : text + labelled("Folded", "What followed from it: " + join(folded, ", ") + ".");
}

std::string diagnosis_as_json(const Diagnosis& diagnosis) {
  const std::optional<Quote>& evidence = diagnosis.evidence;
  Json json{
      {"cause", diagnosis.cause},
      {"fix", or_null(diagnosis.fix)},
      {"file", evidence ? Json(evidence->file) : Json()},
      {"line", evidence ? Json(evidence->line) : Json()},
      {"evidence", evidence ? Json(evidence->text) : Json()},
      {"verdict", verdict_name(diagnosis.verdict)},
      {"signature", or_null(diagnosis.signature)},
      {"job", or_null(diagnosis.job)},
      {"state", diagnosis.state ? Json(state_name(*diagnosis.state)) : Json()},
      {"rank", known(diagnosis.rank)},
      {"node", or_null(diagnosis.node)},
      {"details", diagnosis.details},
      {"expected_start", diagnosis.expected_start ? Json(unix_seconds(*diagnosis.expected_start)) : Json()}};
  for (const char* list : {"related", "consequences", "alternatives"}) json[list] = Json::array();
  for (const Quote& quote : diagnosis.related) json["related"].push_back(quote_as_json(quote));
  for (const Consequence& one : diagnosis.consequences)
    json["consequences"].push_back(
        {{"what", one.what}, {"lines", one.lines}, {"first", quote_as_json(one.first)}});
  for (const Alternative& one : diagnosis.alternatives)
    json["alternatives"].push_back({{"option", one.option}, {"start", unix_seconds(one.start)}});
  return json_text(json);
}

}  // namespace stoker::explain
