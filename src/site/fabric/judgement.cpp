#include "site/fabric/judgement.h"

#include <array>
#include <cmath>

#include "model/sizes.h"

namespace stoker::fabric {
namespace {

void conclude(Judgement& judgement, Verdict verdict, std::string reason) {
  judgement.verdict = std::max(judgement.verdict, verdict);
  judgement.reasons.push_back(std::move(reason));
}

// Of an even number, the lower of the middle two.
double median_from(const Run& run, std::int64_t least_bytes) {
  std::vector<double> figures;
  for (const Row& row : run.rows) {
    if (row.bytes >= least_bytes) figures.push_back(row.bus_bandwidth());
  }
  std::ranges::sort(figures);
  return figures[(figures.size() - 1) / 2];
}

// The other collectives print the same table, and differ in this ratio.
bool is_all_reduce(const Run& run) {
  const Timing timing = run.peak()->timings().front();
  const double rounding = 0.02 + 0.02 * timing.bus_bandwidth;
  return std::abs(timing.algorithm_bandwidth * bus_factor(run.ranks.size()) - timing.bus_bandwidth) <=
         rounding;
}

Result<Mark> mark_for(const Run& run, std::optional<double> expected, std::int64_t largest) {
  if (expected) return Mark{*expected, "as given with --expect"};
  auto mark = known_mark(run);
  if (!mark) return Failure{mark.error()}.advise("--expect gives one of your own.");
  if (!is_all_reduce(run))
    return fail("The figures are not those of an all-reduce among {} ranks", run.ranks.size());
  if (largest < kLargeBytes) {
    return fail("The largest size, {}, is too small to judge", human_bytes(largest))
        .advise("The marks apply from {}: use -e 8G.", human_bytes(kLargeBytes));
  }
  return mark;
}

void judge_speed(Judgement& judgement, std::optional<double> expected) {
  const Run& run = judgement.run;
  if (run.ranks.size() == 1)
    return conclude(judgement, Verdict::Unjudged,
                    "With one rank nothing crosses a link, so there is no speed to judge.");
  const std::int64_t largest = std::ranges::max(run.rows, {}, &Row::bytes).bytes;
  const auto mark = mark_for(run, expected, largest);
  if (!mark) {
    const std::string reason = fmt::format("{}. {}", mark.error().message, mark.error().advice);
    return conclude(judgement, Verdict::Unjudged, std::string{trim(reason)});
  }
  const bool is_broken_off = run.is_cut_short || !run.failure.empty();
  if (is_broken_off && largest < kLargeBytes) return;
  const std::int64_t least = std::min(largest, kLargeBytes);
  const double figure = median_from(run, least);
  judgement.mark = *mark;
  judgement.judged_bandwidth = figure;
  conclude(judgement, mark->is_met_by(figure) ? Verdict::Healthy : Verdict::Slow,
           fmt::format("{} {} it reaches {:.2f} GB/s: {:.0f}% of {:g} GB/s, {}. {:.0f}% passes.",
                       least < largest ? "From" : "At", human_bytes(least), figure,
                       std::floor(100 * figure / mark->bus_bandwidth), mark->bus_bandwidth, mark->source,
                       100 * kShareOfMark));
}

void judge_sums(Judgement& judgement) {
  const Run& run = judgement.run;
  for (const Row& row : run.rows) {
    if (std::ranges::none_of(row.timings(), [](const Timing& timing) { return timing.wrong > 0; })) continue;
    return conclude(judgement, Verdict::WrongSums,
                    fmt::format("{} came out wrong, first at {}. Do not train on these nodes.",
                                counted(*run.wrong(), "element"), human_bytes(row.bytes)));
  }
  if (run.out_of_bounds > 0) {
    conclude(judgement, Verdict::WrongSums,
             fmt::format("The results were out of bounds in {}.", counted(*run.out_of_bounds, "check")));
  } else if (!run.wrong() && !run.rows.empty()) {
    judgement.run.notes.emplace_back("The table has no count of wrong sums.");
  }
}

// The faster half is the one that is judged.
void compare_halves(Run& run) {
  const Row* peak = run.peak();
  if (peak == nullptr || !peak->out_of_place || !peak->in_place || peak->bytes < kLargeBytes) return;
  const double out = peak->out_of_place->bus_bandwidth;
  const double in = peak->in_place->bus_bandwidth;
  if (2 * std::min(out, in) < std::max(out, in)) {
    run.notes.push_back(fmt::format(
        "The halves disagree: {:.2f} GB/s out of place, and {:.2f} in place. Run it again.", out, in));
  }
}

Verdict verdict_for(Fault fault) {
  if (fault == Fault::Slow) return Verdict::Slow;
  return fault == Fault::WrongSums ? Verdict::WrongSums : Verdict::Failed;
}

void name_culprits(Judgement& judgement) {
  const Search& search = judgement.search;
  for (const Culprit& culprit : search.culprits)
    conclude(judgement, verdict_for(culprit.fault), culprit.evidence);
  for (const Strings& pair : search.bad_links) {
    conclude(judgement, Verdict::Slow,
             fmt::format("{} and {} do badly together and well with others: suspect a switch or a route.",
                         pair[0], pair[1]));
  }
}

void describe_the_rest(Judgement& judgement) {
  const Search& search = judgement.search;
  Strings& reasons = judgement.reasons;
  if (judgement.blames_every_node())
    reasons.emplace_back(
        "Every node is at fault. Suspect what they share: the driver, the image or a setting.");
  if (const auto& rest = search.without_culprits; rest && rest->bus_bandwidth && rest->wrong == 0)
    reasons.push_back(fmt::format("The other {} nodes reach {:.2f} GB/s together.", rest->nodes.size(),
                                  *rest->bus_bandwidth));
  if (search.nodes_at_mark > 0)
    reasons.push_back(fmt::format("Tested alone, {} met the mark.", counted(search.nodes_at_mark, "node")));
  if (search.probes.empty() || !search.culprits.empty() || !search.bad_links.empty()) return;

  const bool is_bad = is_fault(judgement.verdict);
  if (search.best_pair) {
    reasons.push_back(fmt::format(
        "No node stands out in pairs, the best of which reaches {:.2f} GB/s.{}", *search.best_pair,
        is_bad ? " Suspect what they share: a switch, the driver or a setting." : ""));
  } else if (judgement.run.nodes().size() > 2) {
    conclude(judgement, Verdict::Failed,
             "No pair of nodes works. Suspect what they share: the network, the driver or a setting.");
  } else if (is_bad) {
    reasons.emplace_back(
        "Each node is sound by itself. It takes a third to tell which of two has a bad link.");
  }
}

// A fault that comes and goes is pinned on no node, and is a fault all the same.
void judge_strays(Judgement& judgement) {
  if (is_fault(judgement.verdict)) return;
  for (const Probe& probe : judgement.search.probes) {
    const std::string nodes = join(probe.nodes, " and ");
    if (probe.wrong > 0)
      conclude(judgement, Verdict::WrongSums, fmt::format("A test of {} gave wrong sums.", nodes));
    if (!probe.bus_bandwidth)
      conclude(judgement, Verdict::Failed, fmt::format("A test of {} failed: {}.", nodes, probe.failure));
  }
}

}  // namespace

Judgement judge_run(Run run, std::optional<double> expected, Search search) {
  Judgement judgement{std::move(run), std::move(search), Verdict::Healthy};
  const std::vector<Row>& rows = judgement.run.rows;
  const std::string reach =
      rows.empty() ? "before its first size" : "after " + human_bytes(rows.back().bytes);
  if (!judgement.run.failure.empty()) {
    conclude(judgement, Verdict::Failed, fmt::format("The run failed {}: {}.", reach, judgement.run.failure));
  } else if (judgement.run.is_cut_short || rows.empty()) {
    conclude(judgement, Verdict::Incomplete,
             fmt::format(
                 "The output stops {}: the run hung, was ended or is still going, or the file is cut short.",
                 reach));
  }
  judge_sums(judgement);
  compare_halves(judgement.run);
  name_culprits(judgement);
  if (!rows.empty()) judge_speed(judgement, expected);
  describe_the_rest(judgement);
  judge_strays(judgement);
  return judgement;
}

std::string_view verdict_name(Verdict verdict) {
  constexpr std::array kNames{"healthy", "unjudged", "incomplete", "slow", "failed", "wrong-sums"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

Verdict worst_of(std::span<const Judgement> judgements) {
  Verdict worst = Verdict::Healthy;
  for (const Judgement& judgement : judgements) worst = std::max(worst, judgement.verdict);
  return worst;
}

}  // namespace stoker::fabric
