// The rows of sacct and sstat.
#pragma once

#include "slurm/output/job_filter.h"
#include "slurm/output/listing.h"
#include "slurm/output/report.h"

namespace stoker::output {

inline constexpr std::string_view kSacctFormat = "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode";
inline constexpr std::string_view kBriefSacctFormat = "JobID,State,ExitCode";
inline constexpr std::string_view kLongSacctFormat =
    "JobID,JobIDRaw,JobName,Partition,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,MaxRSSNode,"
    "MaxRSSTask,AveRSS,MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,"
    "NTasks,"
    "AllocCPUS,Elapsed,State,ExitCode,AveCPUFreq,ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov,ReqMem,"
    "ConsumedEnergy,MaxDiskRead,MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,"
    "MaxDiskWriteTask,AveDiskWrite,ReqTRES,AllocTRES,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,"
    "TRESUsageInMaxTask,TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutMax,"
    "TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutAve,TRESUsageOutTot";
inline constexpr std::string_view kSstatFormat =
    "JobID,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,MaxRSSNode,MaxRSSTask,AveRSS,MaxPages,"
    "MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,NTasks,AveCPUFreq,ReqCPUFreqMin,"
    "ReqCPUFreqMax,ReqCPUFreqGov,ConsumedEnergy,MaxDiskRead,MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,"
    "MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite,TRESUsageInAve,TRESUsageInMax,"
    "TRESUsageInMaxNode,TRESUsageInMaxTask,TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,"
    "TRESUsageInTot,TRESUsageOutAve,TRESUsageOutMax,TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutMin,"
    "TRESUsageOutMinNode,TRESUsageOutMinTask,TRESUsageOutTot";

struct Window {
  Time since;
  Time until;
};

struct AccountingQuery {
  JobFilter filter;
  // Unlike the filter's, these are states that the job was in at some time in the window.
  std::optional<std::vector<JobState>> states;
  std::optional<Time> since;
  std::optional<Time> until;
  bool with_steps = true;
  bool one_per_task = false;  // of an array's waiting tasks
  bool truncate = false;      // times are cut to the window

  // With sacct's defaults, which depend on whether jobs or states are named.
  Result<Window> window(Time now) const;
};

Result<std::string> report_accounting(std::vector<JobRecord> jobs, const AccountingQuery& query,
                                      const ReportFormat& format, const Style& style);

// A selector without a step stands for the job's first step of srun's, or with `all_steps` for every one.
// One that names nothing running draws a complaint.
Result<Listing> report_live_steps(std::span<const JobRecord> jobs, std::span<const JobSelector> selectors,
                                  bool all_steps, const ReportFormat& format, const Style& style);

}  // namespace stoker::output
