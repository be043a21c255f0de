// A job's resources under the names that limits and billing weights give them.
#pragma once

#include "model/job_request.h"

namespace stoker {

// Those that are not written KIND/NAME.
inline constexpr std::string_view kPlainTres[] = {"cpu", "mem", "node", "billing", "energy", "pages", "vmem"};

// All that a job of that size has any of. `request` adds what a Tres does not count: licences, the type of
// its shards, and other generic resources.
TresCounts amounts_of(const Tres& size, const JobRequest& request);

}  // namespace stoker
