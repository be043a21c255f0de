// The SLURM_* and GPU variables that jobs and tasks see. Frameworks steer by whether some of them
// exist at all, so each is set exactly when Slurm sets it.
#pragma once

#include "model/job_record.h"
#include "model/step.h"
#include "slurm/options.h"

namespace stoker {

// On a node with real GPUs, the device files of the job's: 1=/dev/nvidia1,3=/dev/nvidia2
inline constexpr std::string_view kGpuFilesVariable = "STOKER_GPU_FILES";

// Drops what describes the job that the submitter is in. Slurm lets it leak into the new job, whose
// srun then obeys the wrong request.
void forget_enclosing_job(Environment& environment);

// Applies --export. `base` is what the job starts from when not everything is passed on.
Environment exported(const ExportRule& rule, const Environment& submitter, Environment base);

// Which job it is, and whose. It need not have started.
void set_identity_variables(Environment& environment, const JobRecord& job);
// What salloc's command sees.
void set_job_variables(Environment& environment, const JobRecord& job);
// What the batch shell sees.
void set_batch_variables(Environment& environment, const JobRecord& job);

// On top of the job's variables: what all of a step's tasks share, then what is one task's own.
void set_step_variables(Environment& environment, const JobRecord& job, int step, const StepLayout& layout,
                        const Options& options);
// `gpus` are positions in the NodeShare.
void set_task_variables(Environment& environment, const JobRecord& job, const StepLayout& layout,
                        TaskPlace place, std::span<const int> gpus);

// Sets the GpuVariable bits in `variables` to "no GPU".
void hide_gpus(Environment& environment, std::uint8_t variables);

// 4(x2),1
std::string fold_counts(std::span<const int> counts);

}  // namespace stoker
