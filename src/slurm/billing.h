// Billing units: what an hour of some resources costs, by a partition's TRESBillingWeights.
#pragma once

#include "model/job_request.h"
#include "slurm/config_syntax.h"

namespace stoker {

Result<BillingWeights> read_billing_weights(const ConfigSetting& setting);
// From PriorityFlags, whose other flags mean nothing here.
BillingRule read_billing_rule(const ConfigSetting& setting);

// Rounded down, as in Slurm. Absent without weights. A job's `request` adds what a Tres does not count:
// licences, and generic resources other than GPUs.
std::optional<std::int64_t> billing_of(const Tres& size, const BillingWeights& weights, BillingRule rule,
                                       const JobRequest& request = {});

}  // namespace stoker
