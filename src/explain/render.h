// The forms in which a diagnosis is shown.
#pragma once

#include "explain/diagnosis.h"
#include "report/screen.h"

namespace stoker::explain {

// "Job 12 (train) FAILED", and a line feed. Empty for a log by itself.
std::string heading_of(const Diagnosis& diagnosis, const Look& look);
// Safe for a terminal.
std::string diagnosis_as_text(const Diagnosis& diagnosis, const Look& look);
std::string diagnosis_as_json(const Diagnosis& diagnosis);

}  // namespace stoker::explain
