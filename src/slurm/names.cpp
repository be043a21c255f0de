#include "slurm/names.h"

#include <array>
#include <cstring>

namespace stoker {
namespace {

struct StateName {
  std::string_view name;
  std::string_view code;
};

// JobState's order up to Requeued, then the states that only Slurm has.
constexpr auto kStates = std::to_array<StateName>({
    {"PENDING", "PD"},       {"RUNNING", "R"},       {"SUSPENDED", "S"},       {"COMPLETING", "CG"},
    {"COMPLETED", "CD"},     {"FAILED", "F"},        {"CANCELLED", "CA"},      {"TIMEOUT", "TO"},
    {"NODE_FAIL", "NF"},     {"DEADLINE", "DL"},     {"OUT_OF_MEMORY", "OOM"}, {"PREEMPTED", "PR"},
    {"REQUEUED", "RQ"},      {"BOOT_FAIL", "BF"},    {"CONFIGURING", "CF"},    {"RESIZING", "RS"},
    {"RESV_DEL_HOLD", "RD"}, {"REQUEUE_FED", "RF"},  {"REQUEUE_HOLD", "RH"},   {"REVOKED", "RV"},
    {"SIGNALING", "SI"},     {"SPECIAL_EXIT", "SE"}, {"STAGE_OUT", "SO"},      {"STOPPED", "ST"},
});

std::size_t find_state(std::string_view text) {
  const auto names_it = [&](const StateName& state) {
    return equal_ignoring_case(text, state.name) || equal_ignoring_case(text, state.code);
  };
  return static_cast<std::size_t>(std::ranges::find_if(kStates, names_it) - kStates.begin());
}

}  // namespace

std::string_view state_name(JobState state) {
  return state == JobState::Unknown ? "UNKNOWN" : kStates.at(static_cast<std::size_t>(state)).name;
}

std::string_view state_code(JobState state) { return kStates.at(static_cast<std::size_t>(state)).code; }

std::optional<JobState> parse_state(std::string_view text) {
  const auto state = static_cast<JobState>(find_state(text));
  return state <= JobState::Requeued ? std::optional{state} : std::nullopt;
}

bool is_state_name(std::string_view text) { return find_state(text) < kStates.size(); }

std::string reason_name(const JobRecord& job) {
  if (job.site && !job.site->reason.empty()) return job.site->reason;
  switch (job.reason) {
    case Reason::None: return "None";
    case Reason::Resources: return "Resources";
    case Reason::Priority: return "Priority";
    case Reason::Dependency: return "Dependency";
    case Reason::DependencyNeverSatisfied: return "DependencyNeverSatisfied";
    case Reason::BeginTime: return "BeginTime";
    case Reason::JobHeldUser: return "JobHeldUser";
    case Reason::JobHeldAdmin: return "JobHeldAdmin";
    case Reason::JobArrayTaskLimit: return "JobArrayTaskLimit";
    case Reason::PartitionConfig: return "PartitionConfig";
    case Reason::PartitionDown: return "PartitionDown";
    case Reason::PartitionNodeLimit: return "PartitionNodeLimit";
    case Reason::PartitionTimeLimit: return "PartitionTimeLimit";
    case Reason::BadConstraints: return "BadConstraints";
    case Reason::ReqNodeNotAvail: return "ReqNodeNotAvail";
    case Reason::NonZeroExitCode: return "NonZeroExitCode";
    case Reason::RaisedSignal:
      return fmt::format("RaisedSignal:{}({})", job.exit.signal,
                         replace_all(strsignal(job.exit.signal), " ", "_"));
    case Reason::JobLaunchFailure: return "JobLaunchFailure";
    case Reason::TimeLimit: return "TimeLimit";
    case Reason::DeadLine: return "DeadLine";
    case Reason::NodeDown: return "NodeDown";
    case Reason::InactiveLimit: return "InactiveLimit";
    case Reason::OutOfMemory: return "OutOfMemory";
    case Reason::Reservation: return "Reservation";
    case Reason::ReservationDeleted: return "ReservationDeleted";
    case Reason::ReservedForMaintenance: return "ReqNodeNotAvail, Reserved for maintenance";
    case Reason::ReservedForOthers: return "ReqNodeNotAvail, May be reserved for other job";
    case Reason::AccountingPolicy: return job.limit.empty() ? "AccountingPolicy" : job.limit;
  }
  return "Unknown";
}

}  // namespace stoker
