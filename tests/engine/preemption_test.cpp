#include <csignal>

#include "support/queue_rig.h"

namespace stoker {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::string_view kTiers = R"(
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
DefMemPerCPU=100
NodeName=box CPUs=32 RealMemory=64000 Gres=gpu:4
PartitionName=DEFAULT Nodes=ALL
PartitionName=top PriorityTier=9 PreemptMode=OFF
PartitionName=main PriorityTier=5 Default=YES
PartitionName=spot PriorityTier=1
PartitionName=kind PriorityTier=1 GraceTime=120 PreemptMode=CANCEL
PartitionName=safe PriorityTier=1 PreemptMode=OFF
)";

Cluster tiers(std::string_view more = "") { return cluster_of(fmt::format("{}{}", kTiers, more)); }

std::vector<JobId> victims_in(QueueRig& rig) {
  std::vector<JobId> ids;
  for (const auto& [id, job] : rig.queue.jobs().awake()) {
    if (job.record.is_preempted() && holds_resources(job.record.state)) ids.push_back(id);
  }
  return ids;
}

TEST(Preemption, TheVictimIsRequeuedAndItsRunIsKept) {
  QueueRig rig{tiers()};
  const JobId victim = rig.submit("-p spot --gpus=4");
  const JobId winner = rig.submit("--gpus=1");
  EXPECT_EQ(orders_for(rig.record(victim)).stop, JobState::Preempted);
  EXPECT_EQ(rig.why(winner), "PENDING Resources");
  EXPECT_EQ(rig.record(winner).explanation, "it has preempted job 1, and waits for it to end");

  rig.end(victim, 143);
  EXPECT_THAT(rig.rows(), ElementsAre("1 PD", "2 R"));
  ASSERT_EQ(rig.earlier_runs.size(), 1);
  EXPECT_EQ(rig.earlier_runs[0].state, JobState::Preempted);
  EXPECT_EQ(rig.record(victim).preemption->by, winner);
  rig.pass(5s);
  rig.end(winner);
  rig.end(victim);
  EXPECT_EQ(rig.why(victim), "COMPLETED None");
}

TEST(Preemption, TakesTheFewestJobsOfTheLowestTierAndOfThoseTheYoungest) {
  const auto victims_of = [](const Strings& running, std::string_view flags) {
    QueueRig rig{tiers()};
    for (const std::string& job : running) {
      rig.submit(job);
      rig.pass(1min);
    }
    rig.submit(flags);
    return victims_in(rig);
  };
  const std::string one = "-p spot --gpus=1";
  EXPECT_THAT(victims_of({one, one, one, one}, "--gpus=2"), ElementsAre(3, 4));
  EXPECT_THAT(victims_of({"-p spot --gpus=2", one, one}, "--gpus=2"), ElementsAre(1));
  EXPECT_THAT(victims_of({one, one, "--gpus=2"}, "-p top --gpus=2"), ElementsAre(1, 2));
  EXPECT_THAT(victims_of({one, "--gpus=3"}, "-p top --gpus=3"), ElementsAre(2));
  EXPECT_THAT(victims_of({"-p spot --gpus=4", "-p spot"}, "--gpus=1"), ElementsAre(1));
  EXPECT_THAT(victims_of({one, one}, "--gpus=2"), IsEmpty());
  EXPECT_THAT(victims_of({one, "-p safe --gpus=1"}, "--gpus=4"), IsEmpty());
  EXPECT_THAT(victims_of({"--gpus=4"}, "--gpus=1"), IsEmpty());
}

TEST(Preemption, NobodyIsPreemptedForRoomThatIsOnItsWay) {
  QueueRig rig{tiers()};
  rig.submit("-p spot --gpus=2");
  rig.submit("-p safe --gpus=2");
  must(rig.control(JobAction::Cancel, "2"));
  const JobId winner = rig.submit("--gpus=2");
  EXPECT_THAT(victims_in(rig), IsEmpty());
  rig.end(2);
  EXPECT_EQ(rig.why(winner), "RUNNING None");
}

TEST(Preemption, TheGraceTimeBeginsWithAWarningToTheTasks) {
  QueueRig rig{tiers()};
  const JobId victim = rig.submit("-p kind --gpus=4");
  must(rig.queue.submit({.request = request_of("--gpus=4")}, rig.now));
  std::vector<int> signals;
  for (const auto& [id, errand] : rig.queue.take_effects().errands) {
    EXPECT_EQ(std::get<SendSignal>(errand).target, SignalTarget::Steps);
    signals.push_back(std::get<SendSignal>(errand).signal);
  }
  EXPECT_THAT(signals, ElementsAre(SIGCONT, SIGTERM));
  EXPECT_EQ(rig.queue.next_alarm(), rig.now + 120s);
  EXPECT_EQ(rig.record(2).expected_start, rig.now + 120s + 30s);
  rig.pass(119s);
  EXPECT_EQ(rig.why(victim), "RUNNING None");
  rig.pass(1s);
  EXPECT_EQ(rig.why(victim), "COMPLETING None");
  rig.end(victim);
  EXPECT_EQ(rig.why(victim), "PREEMPTED None");
}

TEST(Preemption, AJobThatExitsOnTheWarningHasGivenWayAndOneThatHeardNoneHasJustEnded) {
  QueueRig rig{tiers()};
  const JobId warned = rig.submit("-p kind --gpus=2");
  const JobId unaware = rig.submit("-p kind --gpus=2");
  rig.queue.step_changed(warned, {.started = rig.now});
  rig.submit("--gpus=4");
  rig.pass(10s);
  rig.end(warned);
  rig.end(unaware);
  EXPECT_EQ(rig.why(warned), "PREEMPTED None");
  EXPECT_EQ(rig.why(unaware), "COMPLETED None");
}

TEST(Preemption, TheOwnerMayStillCancelOrRequeueInTheGraceTime) {
  QueueRig rig{tiers()};
  rig.submit("-p kind --gpus=2");
  rig.submit("-p kind --gpus=2");
  rig.submit("--gpus=4");
  must(rig.control(JobAction::Cancel, "1"));
  must(rig.control(JobAction::Requeue, "2"));
  rig.end(1);
  rig.end(2);
  EXPECT_EQ(rig.why(1), "CANCELLED None");
  EXPECT_THAT(rig.rows(), ElementsAre("2 PD", "3 R"));
}

TEST(Preemption, TheRoomGoesToTheJobThatItWasMadeFor) {
  QueueRig rig{tiers()};
  rig.submit("-p kind --gpus=2");
  rig.submit("-p kind --gpus=2");
  rig.submit("--gpus=4");
  rig.end(1);
  rig.submit("-p top --gpus=1");
  rig.submit("-p spot --gpus=1 -t 1");
  const JobId without_gpus = rig.submit("-p spot");
  EXPECT_THAT(rig.launched, ElementsAre(1, 2, without_gpus));
  rig.end(2);
  EXPECT_THAT(rig.launched, ElementsAre(1, 2, without_gpus, 3));
}

TEST(Preemption, APromiseLapsesWithItsJob) {
  QueueRig rig{tiers()};
  rig.submit("-p kind --gpus=2");
  rig.submit("--gpus=4");
  rig.submit("-p spot --gpus=2");
  must(rig.control(JobAction::Hold, "2"));
  EXPECT_THAT(rig.rows(), ElementsAre("1 R", "2 PD", "3 R"));
}

TEST(Preemption, TheTasksOfAnArrayDoNotWaitOutOneGraceTimeAfterAnother) {
  QueueRig rig{tiers()};
  for (int i = 0; i < 4; ++i) rig.submit("-p kind --gpus=1");
  rig.submit("--gpus=1 --array=1-3");
  EXPECT_THAT(victims_in(rig), ElementsAre(2, 3, 4));
  for (const JobId id : {2, 3, 4}) rig.end(id);
  EXPECT_THAT(rig.rows(), testing::UnorderedElementsAre("1 R", "5_1 R", "5_2 R", "5_3 R"));
}

TEST(Preemption, ANewEngineAndANewConfigurationGoOnWithTheGraceTime) {
  QueueRig first{tiers()};
  first.submit("-p kind --gpus=2");
  first.submit("-p spot --gpus=2");
  first.submit("--gpus=4");
  first.end(2);
  first.submit("-p top --gpus=1");

  QueueRig second{tiers()};
  for (const auto& [id, record] : first.ledger) second.queue.restore({record}, std::nullopt, second.now);
  first.queue.reconfigure(tiers(), first.now);
  for (QueueRig* rig : {&first, &second}) {
    rig->launched.clear();
    rig->pass(119s);
    EXPECT_THAT(rig->rows(), ElementsAre("1 R", "2 PD", "3 PD", "4 PD"));
    rig->pass(1s);
    rig->end(1);
    EXPECT_THAT(rig->launched, ElementsAre(3));
  }
}

TEST(Preemption, AJobIsSafeForTheExemptTime) {
  QueueRig rig{tiers("PreemptExemptTime=10:30")};
  rig.submit("-p spot --gpus=4");
  const JobId winner = rig.submit("--gpus=1");
  EXPECT_EQ(rig.record(winner).expected_start, rig.now + 630s);
  EXPECT_THAT(rig.record(winner).explanation, HasSubstr("may preempt job 1 once"));
  EXPECT_EQ(rig.queue.next_alarm(), rig.now + 630s);
  rig.pass(629s);
  EXPECT_THAT(victims_in(rig), IsEmpty());
  rig.pass(1s);
  EXPECT_THAT(victims_in(rig), ElementsAre(1));
}

TEST(Preemption, ALaterPeerDoesNotTakeTheVictimsOfAJobThatIsAhead) {
  QueueRig rig{tiers()};
  rig.submit("--gpus=2 -t 60");
  rig.submit("-p spot --gpus=2");
  const JobId wide = rig.submit("--gpus=4 -t 60");
  EXPECT_EQ(rig.record(wide).expected_start, rig.now + 60min);
  rig.submit("--gpus=2 -t 600");
  EXPECT_THAT(victims_in(rig), IsEmpty());
  const JobId brief = rig.submit("--gpus=2 -t 30");
  rig.end(2);
  EXPECT_EQ(rig.why(brief), "RUNNING None");
}

TEST(Preemption, AQosPassesAndPreemptsOnlyThoseThatItLists) {
  Cluster cluster = tiers("PreemptType=preempt/qos");
  cluster.accounting.qos = {{.name = "normal"},
                            {.name = "low", .preempt_mode = "cancel", .grace_time = 5s},
                            {.name = "high", .preempts = {"low"}}};
  QueueRig rig{std::move(cluster)};
  rig.submit("--gpus=2 -p spot");
  rig.submit("--gpus=2 --qos=low");
  rig.submit("--gpus=2 --qos=low");
  EXPECT_THAT(victims_in(rig), IsEmpty());
  const JobId high = rig.submit("--gpus=2 --qos=high");
  EXPECT_EQ(rig.record(2).preemption->why, "QOS high preempts low");
  rig.pass(5s);
  rig.end(2);
  EXPECT_EQ(rig.why(2), "PREEMPTED None");
  rig.submit("--gpus=2 --qos=high");
  rig.end(high);
  EXPECT_THAT(rig.rows(), ElementsAre("1 R", "3 PD", "5 R"));
}

TEST(PreemptionSettings, AModeThatIsLackingIsRefusedOnlyWhereRealJobsRun) {
  const auto load = [](std::string_view node, std::string_view settings) {
    const Scratch folder;
    const std::string path = folder.write(
        "slurm.conf", fmt::format("NodeName={}\nPartitionName=p Nodes=ALL\n{}\n", node, settings));
    return load_cluster(folder_of(path), [] { return Machine{.node = {.is_virtual = false}}; });
  };
  const std::string gang = "PreemptType=preempt/qos\nPreemptMode=suspend,gang";
  EXPECT_THAT(complaint(load("localhost", gang)),
              HasSubstr("slurm.conf:4: PreemptMode=suspend,gang: stoker has no SUSPEND"));
  EXPECT_EQ(must(load("far", gang)).preemption.mode, PreemptMode::Off);
  EXPECT_EQ(must(load("far", "PreemptMode=GANG,REQUEUE")).preemption.mode, PreemptMode::Requeue);
  EXPECT_THAT(complaint(load("localhost", "PartitionName=q PreemptMode=CANCEL")),
              HasSubstr("Add PreemptType"));
  EXPECT_THAT(complaint(load("far", "PreemptMode=REQUEU")), HasSubstr("REQUEUE"));
  EXPECT_THAT(complaint(load("far", "PreemptExemptTime=soon")), HasSubstr("not a time"));
}

}  // namespace
}  // namespace stoker
