// The one binary encoding, for sockets, keepers' journals and the ledger's records.
//
// A struct is its length, then its fields in the order that schema.h lists them. A reader leaves
// fields that are missing at the end at their defaults, and skips those that it does not know. So
// as long as fields and messages are only ever appended, old ledgers open, and an old keeper can
// talk to the engine that replaced its own. (JSON would cost squeue more than everything else it does.)
#pragma once

#include <variant>

#include "wire/keeper_messages.h"
#include "wire/ssh_messages.h"

namespace stoker {

// A message's position here is its number on the wire: append only.
using Message = std::variant<
    Done, Refusal, Submit, Submitted, ListQueue, ListHistory, JobList, DescribeCluster, ClusterStatus,
    ControlJobs, Verdicts, UpdateJob, DrainNodes, WatchJob, Progress, AskEngine, StopEngine, EngineInfo,
    LendSpawner, Orders, Launch, SendSignal, Farewell, StepNews, Outcome, ProcessNote, Join, Joined,
    ReleaseJob, StartStep, StepWaits, StepPlaced, StartTask, EndStep, WakeEngine, TaskEnded, StepEnded,
    Revoked, Hardware, LimitStep, FetchScript, ScriptText, Sweep, Swept, Greeting, Login, AwaitChange, Change,
    ReadLog, ReadRecording, FilePiece, PrepareFolder, ReadyFolder, BecomeRsync, RunProgram, ProgramAnswer,
    AskProspects, Prospects, OverviewQuery, Overview, ListFinished, AskShell, ShellCommand, DescribeAccounts,
    AccountStatus, StoreAccounts, AccountsStored, AskBudgets, BudgetList, SetReservation, ReservationSet,
    DeleteReservation, Reconfigure, Reconfigured, LoadedCluster, GpuLock, JobNotice>;

// For Message, JobRecord, Cluster, NodeStatus, Reservation, AccountBook, Spending, Environment and
// Inheritance.
template <class T>
void encode(const T& value, std::string& into);
template <class T>
std::optional<T> decode(std::string_view bytes);

template <class T>
std::string encoded(const T& value) {
  std::string bytes;
  encode(value, bytes);
  return bytes;
}

}  // namespace stoker
