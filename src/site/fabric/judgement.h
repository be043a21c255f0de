// What a run, and the search after it, say of the fabric. Pure.
#pragma once

#include "site/fabric/search.h"

namespace stoker::fabric {

// From best to worst.
enum class Verdict { Healthy, Unjudged, Incomplete, Slow, Failed, WrongSums };

struct Judgement {
  Run run;
  Search search;
  Verdict verdict = Verdict::Unjudged;
  std::optional<Mark> mark;
  std::optional<double> judged_bandwidth;  // the median of the large sizes
  Strings reasons;                         // sentences

  bool blames_every_node() const {
    return !search.culprits.empty() && search.culprits.size() == run.nodes().size();
  }
};

// `expected` stands in for the known marks.
Judgement judge_run(Run run, std::optional<double> expected, Search search = {});

std::string_view verdict_name(Verdict verdict);
Verdict worst_of(std::span<const Judgement> judgements);
inline bool is_fault(Verdict verdict) { return verdict > Verdict::Unjudged; }

}  // namespace stoker::fabric
