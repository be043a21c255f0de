#include "site/fabric/render.h"

#include <cmath>

#include "base/json.h"
#include "model/sizes.h"
#include "report/text_table.h"
#include "site/fabric/table.h"
#include "slurm/hostlist.h"

namespace stoker::fabric {
namespace {

Json timing_json(const std::optional<Timing>& timing) {
  if (!timing) return {};
  Json json;
  json["time_us"] = timing->microseconds;
  json["algbw_gb_s"] = timing->algorithm_bandwidth;
  json["busbw_gb_s"] = timing->bus_bandwidth;
  json["wrong"] = known(timing->wrong);
  return json;
}

void add_search(Json& json, const Search& search) {
  for (const char* list : {"bad_nodes", "tests"}) json[list] = Json::array();
  for (const Culprit& culprit : search.culprits) json["bad_nodes"].push_back(culprit.node);
  json["bad_links"] = search.bad_links;
  for (const Probe& probe : search.probes) {
    Json& test = json["tests"].emplace_back();
    test["nodes"] = probe.nodes;
    test["busbw_gb_s"] = known(probe.bus_bandwidth);
    test["wrong"] = probe.bus_bandwidth ? Json(probe.wrong) : Json();
    test["failure"] = or_null(probe.failure);
  }
}

Json judgement_json(const Judgement& judgement) {
  const Run& run = judgement.run;
  const Row* peak = run.peak();
  Json json;
  json["verdict"] = verdict_name(judgement.verdict);
  json["reasons"] = judgement.reasons;
  json["notes"] = run.notes;
  json["origin"] = or_null(run.origin);
  json["transport"] = run.is_tcp ? Json("tcp") : run.ranks.empty() ? Json() : Json("gpu");
  json["library"] = or_null(run.library);
  json["model"] = or_null(run.model());
  json["ranks"] = run.ranks.empty() ? Json() : Json(run.ranks.size());
  json["nodes"] = run.nodes();
  json["peak_busbw_gb_s"] = peak != nullptr ? Json(peak->bus_bandwidth()) : Json();
  json["peak_bytes"] = peak != nullptr ? Json(peak->bytes) : Json();
  json["judged_busbw_gb_s"] = known(judgement.judged_bandwidth);
  json["mark_gb_s"] = judgement.mark ? Json(judgement.mark->bus_bandwidth) : Json();
  json["wrong"] = known(run.wrong());
  add_search(json, judgement.search);
  json["rows"] = Json::array();
  for (const Row& row : run.rows) {
    Json& entry = json["rows"].emplace_back();
    entry["bytes"] = row.bytes;
    entry["out_of_place"] = timing_json(row.out_of_place);
    entry["in_place"] = timing_json(row.in_place);
  }
  return json;
}

std::string labelled(std::string_view label, const Strings& paragraphs) {
  std::string text;
  for (const std::string& paragraph : paragraphs)
    text += wrapped(fmt::format("{:<9}", text.empty() ? label : ""), paragraph);
  return text;
}

}  // namespace

std::string subject_of(const Run& run) {
  if (run.ranks.empty()) return "unlisted ranks";
  const std::string nodes = fold_hostlist(run.nodes());
  if (run.is_tcp)
    return fmt::format("{} on {}: {}", counted(std::ssize(run.ranks), "rank"), nodes, kTcpLabel);
  const std::string model = run.model();
  return fmt::format("{} x {} on {}{}{}", run.ranks.size(), model.empty() ? "GPU" : model, nodes,
                     run.library.empty() ? "" : ", with ", run.library);
}

std::string bars_of(const Run& run, bool ascii) {
  constexpr int kLongestBar = 56;
  constexpr std::size_t kMostBars = 40;
  if (run.rows.empty()) return "";
  const double peak = run.peak()->bus_bandwidth();
  const std::size_t stride = (run.rows.size() + kMostBars - 1) / kMostBars;
  std::string text = fmt::format("{:>9}  {:>8}\n", "SIZE", "BUS GB/s");
  for (std::size_t i = (run.rows.size() - 1) % stride; i < run.rows.size(); i += stride) {
    const Row& row = run.rows[i];
    if (row.bytes == 0) continue;
    text += fmt::format("{:>9}  {:8.2f}", human_bytes(row.bytes), row.bus_bandwidth());
    const long length = peak > 0 ? std::lround(kLongestBar * row.bus_bandwidth() / peak) : 0;
    for (long cell = 0; cell < length; ++cell) text.append(cell == 0 ? "  " : "").append(ascii ? "#" : "█");
    text += '\n';
  }
  return text + "\n";
}

std::string judgement_as_text(const Judgement& judgement) {
  const Run& run = judgement.run;
  std::string text = labelled("Tested", {subject_of(run)});
  if (const Row* peak = run.peak(); peak != nullptr && run.ranks.size() != 1) {
    text += labelled("Peak", {fmt::format("{:.2f} GB/s of bus bandwidth, at {}", peak->bus_bandwidth(),
                                          human_bytes(peak->bytes))});
  }
  text += labelled("Note", run.notes);
  Strings verdict{replace_all(verdict_name(judgement.verdict), "-", " ")};
  verdict.insert(verdict.end(), judgement.reasons.begin(), judgement.reasons.end());
  text += labelled("Verdict", verdict);
  Strings culprits;
  for (const Culprit& culprit : judgement.search.culprits) culprits.push_back(culprit.node);
  if (culprits.empty() || judgement.blames_every_node()) return text;
  std::ranges::sort(culprits, natural_less);
  return text + fmt::format("Next     scontrol update NodeName={} State=DRAIN Reason=fabric\n",
                            printable(shell_quote(fold_hostlist(culprits))));
}

std::string judgements_as_json(std::span<const Judgement> judgements) {
  Json json;
  json["verdict"] = verdict_name(worst_of(judgements));
  for (const Judgement& judgement : judgements) json["runs"].push_back(judgement_json(judgement));
  return json_text(json);
}

}  // namespace stoker::fabric
