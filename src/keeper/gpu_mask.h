// Keeps the job of a shared engine from the GPUs that it was not given.
#pragma once

#include "base/fd.h"
#include "model/job_record.h"

namespace stoker {

// The device files of the node's other GPUs, and of those NVIDIA ones among `machine_files` that the
// configuration leaves out. Empty if one of the job's own has no known file, which might be among them.
Strings devices_to_hide(const Node& node, const NodeShare& share, const Strings& machine_files);

// CUDA and ROCm number only the GPUs that they can open.
JobRecord as_seen_behind_mask(JobRecord job);

// For root: a mount namespace in which opening those files fails.
Result<Fd> make_gpu_mask(const Strings& hidden);

}  // namespace stoker
