// Judgements for a terminal, for programs and as a picture.
#pragma once

#include "site/fabric/judgement.h"

namespace stoker::fabric {

// "8 x AMD Instinct MI300X VF on gpu-1"
std::string subject_of(const Run& run);
// A bar for each size.
std::string bars_of(const Run& run, bool ascii);
std::string judgement_as_text(const Judgement& judgement);
std::string judgements_as_json(std::span<const Judgement> judgements);
// Bus bandwidth over size, with a line for each run.
std::string judgements_as_png(std::span<const Judgement> judgements);

}  // namespace stoker::fabric
