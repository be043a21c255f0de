#include "engine/mail.h"
#include "sched/rehearsal.h"
#include "support/queue_rig.h"

namespace stoker {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(LifeCycle, OutcomeBecomesState) {
  using Cause = Outcome::Cause;
  QueueRig rig;
  const auto state_after = [&](Cause cause, ExitStatus exit) {
    const JobId id = rig.submit("");
    rig.queue.run_ended(id, {.cause = cause, .ended = rig.now, .exit = exit}, rig.now);
    return rig.why(id);
  };
  EXPECT_EQ(state_after(Cause::Exited, {}), "COMPLETED None");
  EXPECT_EQ(state_after(Cause::Exited, {3}), "FAILED NonZeroExitCode");
  EXPECT_EQ(state_after(Cause::Exited, {0, 9}), "FAILED RaisedSignal:9(Killed)");
  EXPECT_EQ(state_after(Cause::TimedOut, {}), "TIMEOUT TimeLimit");
  EXPECT_EQ(state_after(Cause::Lost, {}), "NODE_FAIL NodeDown");
}

TEST(LifeCycle, CancelledJobKeepsItsGpusUntilItsProcessesAreGone) {
  QueueRig rig;
  const JobId first = rig.submit("-p amd --gpus=8");
  const JobId second = rig.submit("-p amd --gpus=8");
  must(rig.control(JobAction::Cancel, "1"));
  EXPECT_THAT(rig.rows(), ElementsAre("1 CG", "2 PD"));
  EXPECT_EQ(orders_for(rig.record(first)).stop, JobState::Cancelled);

  rig.end(first);
  EXPECT_EQ(rig.why(first), "CANCELLED None");
  EXPECT_THAT(rig.launched, ElementsAre(first, second));
  EXPECT_THAT(complaint(rig.control(JobAction::Cancel, "1")), HasSubstr("already completing or completed"));
}

TEST(LifeCycle, RequeueKeepsTheIdAndTheEarlierRun) {
  QueueRig rig;
  const JobId job = rig.submit("");
  must(rig.control(JobAction::Requeue, "1"));
  rig.end(job);
  EXPECT_EQ(rig.why(job), "PENDING BeginTime");
  rig.pass(2s);

  EXPECT_THAT(rig.launched, ElementsAre(job, job));
  EXPECT_EQ(rig.record(job).restarts, 1);
  EXPECT_THAT(rig.earlier_runs, ElementsAre(testing::Field(&JobRecord::state, JobState::Requeued)));
  rig.submit("--no-requeue");
  EXPECT_THAT(complaint(rig.control(JobAction::Requeue, "2")), HasSubstr("--no-requeue"));
}

TEST(LifeCycle, ClockThatIsSetBackDoesNotHoldUpARequeuedJob) {
  QueueRig rig;
  const JobId job = rig.submit("");
  must(rig.control(JobAction::Requeue, "1"));
  rig.end(job);
  rig.pass(-1h);
  EXPECT_THAT(rig.launched, ElementsAre(job, job));
}

TEST(Dependency, AfterIsFulfilledThoughTheClockIsSetBack) {
  QueueRig rig;
  rig.submit("");
  rig.pass(-1h);
  rig.submit("-d after:1");
  EXPECT_THAT(rig.launched, ElementsAre(1, 2));
}

TEST(Dependency, JobMayBePurgedOnlyOnceItsVerdictIsStored) {
  QueueRig rig;
  rig.submit("");
  rig.submit("");
  rig.submit("--hold -d afterok:1");
  rig.submit("-d after:2+600");
  rig.end(1);
  rig.end(2);
  rig.pass(1h);
  EXPECT_EQ(rig.ledger.at(3).request.dependencies.terms.at(0).status, Dependency::Status::Fulfilled);
  EXPECT_FALSE(rig.queue.has_use_for(1));
  EXPECT_TRUE(rig.queue.has_use_for(3));
  EXPECT_TRUE(rig.queue.has_use_for(2));
}

TEST(LifeCycle, CancelWinsOverRequeue) {
  QueueRig rig;
  const JobId job = rig.submit("");
  must(rig.control(JobAction::Cancel, "1"));
  must(rig.control(JobAction::Requeue, "1"));
  rig.end(job);
  EXPECT_EQ(rig.why(job), "CANCELLED None");
}

TEST(LifeCycle, SuspendedTimeDoesNotCount) {
  QueueRig rig;
  const JobId job = rig.submit("");
  rig.pass(1min);
  must(rig.control(JobAction::Suspend, "1"));
  rig.pass(10min);
  must(rig.control(JobAction::Resume, "1"));
  rig.pass(1min);
  EXPECT_EQ(rig.record(job).elapsed(rig.now), 2min);
}

TEST(LifeCycle, BeginAndDeadlineGoByTheClock) {
  QueueRig rig;
  rig.submit("-p cpu -c32");
  const JobId later = rig.submit("--begin=now+1hour");
  const JobId hurried = rig.submit("-p cpu -t 30 --deadline=now+40minutes");
  EXPECT_EQ(rig.queue.next_alarm(), rig.now + 10min + 1ms);
  rig.pass(11min);
  EXPECT_EQ(rig.why(hurried), "DEADLINE DeadLine");
  EXPECT_EQ(rig.why(later), "PENDING BeginTime");
  rig.pass(49min);
  EXPECT_EQ(rig.why(later), "RUNNING None");
  EXPECT_THAT(complaint(rig.try_submit("-t 30 --deadline=now+10minutes")),
              HasSubstr("could not end by its deadline"));
}

TEST(LifeCycle, FinishedJobLeavesTheQueueAfterMinJobAge) {
  QueueRig rig;
  rig.end(rig.submit(""));
  rig.pass(299s);
  EXPECT_EQ(rig.queue.jobs().awake().size(), 1U);
  rig.pass(1s);
  EXPECT_THAT(rig.queue.jobs().awake(), IsEmpty());
  EXPECT_EQ(rig.queue.next_alarm(), std::nullopt);
}

TEST(Update, ChangesAllOrNothing) {
  QueueRig rig;
  const JobId job = rig.submit("--hold -t 10");
  must(rig.update("1", {"timelimit+=5", "JobName=new", "Partition=cpu"}));
  EXPECT_THAT(complaint(rig.update("1", {"Comment=lost", "Partition=nowhere"})),
              HasSubstr("Invalid partition"));
  EXPECT_THAT(complaint(rig.update("1", {"Dependency=afterok:1"})), HasSubstr("Circular"));
  must(rig.control(JobAction::Release, "1"));

  const JobRecord record = rig.record(job);
  EXPECT_EQ(record.request.time_limit, 15min);
  EXPECT_EQ(record.request.name + record.request.comment + record.allocation.at(0).node, "newcpu001");
  EXPECT_THAT(complaint(rig.update("1", {"NumNodes=2"})), HasSubstr("no longer pending"));
}

TEST(Array, AMillionTasksAreOneRecordUntilTheyStart) {
  QueueRig rig{
      cluster_of("MaxArraySize=1000001\nDefMemPerCPU=1\nNodeName=n CPUs=2 RealMemory=9\nPartitionName=p "
                 "Nodes=n Default=YES")};
  rig.submit("--array=1-1000000");
  EXPECT_THAT(rig.rows(), ElementsAre("1_[3-1000000] PD", "1_1 R", "1_2 R"));
}

TEST(Array, ThrottleHoldsAndTheLastTaskKeepsTheId) {
  QueueRig rig;
  const JobId array = rig.submit("--array=0-8:4%2");
  EXPECT_EQ(rig.why(array), "PENDING JobArrayTaskLimit");
  rig.end(2);
  EXPECT_THAT(rig.launched, ElementsAre(2, 3, array));
  EXPECT_EQ(rig.record(array).array_task(), 8);
  rig.end(array);
  EXPECT_EQ(rig.queue.phase(array), Phase::Running);
  rig.end(3);
  EXPECT_EQ(rig.queue.phase(array), Phase::Finished);
}

TEST(Array, SomeTasksCanBeCancelledOrReleased) {
  QueueRig rig;
  rig.submit("--hold --array=0-9");
  must(rig.control(JobAction::Cancel, "1_[0-1,9]"));
  must(rig.control(JobAction::Release, "1_4"));
  EXPECT_THAT(rig.rows(), ElementsAre("1_[2-3,5-8] PD", "1_4 R"));
  EXPECT_THAT(complaint(rig.control(JobAction::Cancel, "1_20")), HasSubstr("Invalid job id"));
}

TEST(Dependency, EachKindWaitsForItsEvent) {
  QueueRig rig;
  const JobId target = rig.submit("--hold");
  const JobId after = rig.submit("-d after:1+10");
  const JobId ok = rig.submit("-d afterok:1");
  const JobId not_ok = rig.submit("-d afternotok:1");
  const JobId any = rig.submit("-d afterany:1");
  const JobId either = rig.submit("-d afterok:1?afternotok:1");
  const JobId killed = rig.submit("-d afterok:1 --kill-on-invalid-dep=yes");
  must(rig.control(JobAction::Release, "1"));
  rig.pass(9min);
  EXPECT_THAT(rig.launched, ElementsAre(target));
  rig.pass(1min);
  rig.end(target, 1);

  EXPECT_THAT(rig.launched, ElementsAre(target, after, not_ok, any, either));
  EXPECT_EQ(rig.why(ok), "PENDING DependencyNeverSatisfied");
  EXPECT_EQ(rig.record(killed).state, JobState::Cancelled);
  EXPECT_THAT(complaint(rig.try_submit("-d afterok:99")), HasSubstr("There is no job 99"));
}

TEST(Dependency, OnAnArrayRemembersTasksThatHaveLeftTheQueue) {
  QueueRig rig;
  const JobId array = rig.submit("--array=1-2");
  const JobId next = rig.submit("-d afterok:1");
  rig.end(2, 1);
  rig.pass(1h);
  rig.end(array);
  EXPECT_EQ(rig.why(next), "PENDING DependencyNeverSatisfied");
}

TEST(Dependency, CorrespondingTasksGoOneByOne) {
  QueueRig rig;
  rig.submit("--array=1-3");  // tasks 1 and 2 are jobs 2 and 3
  rig.end(2);
  rig.submit("--array=1-3 -d aftercorr:1");
  EXPECT_THAT(rig.rows(), ElementsAre("1_3 R", "1_2 R", "4_[2-3] PD", "4_1 R"));
  rig.end(3, 1);
  rig.end(1);
  EXPECT_THAT(rig.rows(), ElementsAre("4_3 R", "4_1 R", "4_2 PD"));
}

TEST(Dependency, TasksWhoseCounterpartsEndTogetherStayOneRecord) {
  QueueRig rig;
  rig.submit("--hold --array=1-50000");
  rig.submit("--array=1-50001 -d aftercorr:1");
  must(rig.control(JobAction::Cancel, "1"));
  EXPECT_THAT(rig.rows(), ElementsAre("2_50001 R", "2_[1-50000] PD"));
  EXPECT_EQ(rig.why(3), "PENDING DependencyNeverSatisfied");
}

TEST(Dependency, AddedLaterCountsWhatHasEndedAndMayNameASibling) {
  QueueRig rig;
  rig.submit("--array=0-1");
  rig.end(2, 1);
  rig.end(1);
  rig.submit("--hold --array=0-3");
  must(rig.update("3_[0-1]", {"Dependency=aftercorr:1"}));
  must(rig.update("3_3", {"Dependency=afterok:3_2"}));
  must(rig.control(JobAction::Release, "3"));
  EXPECT_THAT(rig.rows(), testing::UnorderedElementsAre("3_0 PD", "3_1 R", "3_2 R", "3_3 PD"));
}

TEST(Update, ReachesTheJobsThatItAffects) {
  QueueRig rig;
  rig.submit("-J old");
  const JobId successor = rig.submit("-J old -d singleton");
  must(rig.update("1", {"Name=new"}));
  EXPECT_EQ(rig.why(successor), "RUNNING None");

  rig.submit("-p cpu -c32 --array=0-2");
  must(rig.update("3_[1-2]", {"ArrayTaskThrottle=1"}));
  rig.end(4);
  EXPECT_THAT(rig.rows(), testing::Contains("3_1 R"));
  EXPECT_THAT(complaint(rig.update("3_2", {"Deadline=2020-01-01"})), HasSubstr("deadline"));
}

TEST(LifeCycle, HoldOnARunningJobTakesEffectAtItsRequeue) {
  QueueRig rig;
  const JobId job = rig.submit("");
  must(rig.control(JobAction::Hold, "1"));
  must(rig.control(JobAction::Requeue, "1"));
  rig.end(job);
  rig.pass(1min);
  EXPECT_EQ(rig.why(job), "PENDING JobHeldUser");
}

TEST(Dependency, SingletonsRunInOrder) {
  QueueRig rig;
  for (const char* name : {"a", "a", "b", "a"}) rig.submit(fmt::format("-J {} -d singleton", name));
  rig.end(1);
  EXPECT_THAT(rig.launched, ElementsAre(1, 3, 2));
}

TEST(Mail, TellsEachEventOnceAndAnArrayAsAWhole) {
  QueueRig rig;
  const JobId job = rig.submit("-J one -t 10 --mail-type=ALL,TIME_LIMIT_50");
  rig.pass(6min);
  rig.pass(1min);
  rig.end(job, 3);
  const JobId array = rig.submit("-J many --array=1-2 --mail-type=BEGIN,END");
  rig.end(3, 2);
  rig.end(array);

  Strings subjects;
  for (const Mail& mail : rig.mails)
    subjects.push_back(mail_subject(mail, mail.event == kMailBegin ? mail.job.submitted : kMorning + 6min));
  EXPECT_THAT(subjects,
              ElementsAre("Slurm Job_id=1 Name=one Began, Queued time 00:00:00",
                          "Slurm Job_id=1 Name=one Reached 50% of time limit, Run time 00:06:00",
                          "Slurm Job_id=1 Name=one Failed, Run time 00:07:00, FAILED, ExitCode 3",
                          "Slurm Array Summary Job_id=2_* (2) Name=many Began",
                          "Slurm Array Summary Job_id=2_* (2) Name=many Ended, Mixed, ExitCode [0-2]"));
}

TEST(Rehearsal, TakesNothingRealAndWhatItSubmitsEndsWithIt) {
  QueueRig rig;
  const JobId root =
      must(rig.try_submit("-N2",
                          {.rehearse_on = must(shape_cluster(request_of("-N2"), 9, NodeNaming::Names))}))
          .id;
  const JobId child = must(rig.try_submit("-N2", {.rehearsal = root})).id;
  EXPECT_EQ(rig.queue.stage(0)->status().nodes.at(2).cpus, 0);
  EXPECT_EQ(rig.why(child), "PENDING Resources");
  rig.end(root);

  EXPECT_EQ(rig.why(child), "CANCELLED None");
  EXPECT_EQ(rig.queue.stage(root), nullptr);
  EXPECT_THAT(complaint(rig.try_submit("", {.rehearsal = root})), HasSubstr("is over"));
}

}  // namespace
}  // namespace stoker
