#include "support/reservations.h"

#include "slurm/output/reservation_records.h"

namespace stoker {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Cluster box(std::string_view more = "") {
  return cluster_of(
      fmt::format("DefMemPerCPU=100\nNodeName=box CPUs=32 RealMemory=64000 Gres=gpu:a100:4\n"
                  "PartitionName=main Nodes=ALL Default=YES\n{}",
                  more));
}

std::string shown(QueueRig& rig) {
  const Cluster& cluster = rig.queue.stage(0)->cluster();
  return output::show_reservation(cluster, cluster.reservations.back(),
                                  {.base = {rig.now}, .oneliner = true});
}

TEST(Reservations, ReservedGpusAreKeptForItsJobsWhichGetNoMore) {
  QueueRig rig{box()};
  EXPECT_EQ(must(reserve(rig, "StartTime=now Duration=60 Users=root TRES=gres/gpu=2")), "root_1");
  EXPECT_THAT(shown(rig), HasSubstr("TRES=cpu=16,gres/gpu=2,gres/gpu:a100=2 Users=root"));
  const JobId wide = rig.submit("--gpus=3 -t 10");
  EXPECT_EQ(rig.why(wide), "PENDING ReqNodeNotAvail, May be reserved for other job");
  EXPECT_EQ(rig.record(wide).expected_start, rig.now + 60min);
  rig.submit("--gpus=1 -c 16 -t 10");
  const JobId cpus = rig.submit("-t 10");
  EXPECT_EQ(rig.record(cpus).explanation, "what is free is kept for reservation root_1");
  rig.submit("--gpus=2 -c 8 --reservation=root_1");
  const JobId third = rig.submit("--gpus=1 --reservation=root_1");
  EXPECT_EQ(rig.record(third).explanation, "too little is left of reservation root_1");
  EXPECT_THAT(rig.rows(), ElementsAre("1 PD", "2 R", "3 PD", "4 R", "5 PD"));
  EXPECT_THAT(complaint(rig.try_submit("--gpus=3 --reservation=root_1")),
              HasSubstr("which has 2 GPUs of box"));
}

TEST(Reservations, ShardsOfAReservedGpuAreReservedToo) {
  Cluster cluster = box();
  cluster.nodes[0].gpus.resize(2);
  for (Gpu& gpu : cluster.nodes[0].gpus) gpu.shards = 4;
  QueueRig rig{std::move(cluster)};
  must(reserve(rig, "Res=r StartTime=now Duration=60 Users=root TRES=gres/gpu=1"));
  Stage& stage = *rig.queue.stage(0);
  JobId id = 0;
  const auto starts = [&](const std::string& reservation, int shards) {
    JobRequest request = request_of("-t 10");
    request.reservation = reservation;
    std::vector<Want> wants = must(admit(stage.cluster(), stage.inventory(), request)).wants;
    wants.at(0).demand.shards = shards;
    stage.scheduler().enqueue(++id, 0, wants);
    const auto start = stage.scheduler().next(rig.now);
    stage.scheduler().withdraw(id);
    if (start)
      stage.scheduler().occupy(id, start->allocation, rig.now + 10min,
                               Tenant{.job = id, .reservation = reservation});
    return start.has_value();
  };
  EXPECT_TRUE(starts("r", 2));
  EXPECT_FALSE(starts("r", 3));
  EXPECT_TRUE(starts("", 3));
  EXPECT_FALSE(starts("", 2));
  EXPECT_TRUE(starts("r", 2));
}

TEST(Reservations, JobsAreBackfilledInFrontOfMaintenance) {
  QueueRig rig{box()};
  must(reserve(rig, "Res=m StartTime=now+1hour Duration=30 Users=root Nodes=ALL Flags=maint"));
  const JobId longer = rig.submit("-t 61");
  const JobId own = rig.submit("--reservation=m");
  rig.end(rig.submit("-t 60"));
  EXPECT_THAT(rig.launched, ElementsAre(3));
  EXPECT_EQ(rig.why(longer), "PENDING ReqNodeNotAvail, Reserved for maintenance");
  EXPECT_EQ(rig.why(own), "PENDING Reservation");
  EXPECT_EQ(rig.queue.next_alarm(), rig.now + 5min);  // when job 3 is forgotten
  rig.pass(5min);
  EXPECT_EQ(rig.queue.next_alarm(), rig.now + 55min);
  rig.pass(55min);
  EXPECT_TRUE(rig.queue.stage(0)->status(rig.now).nodes[0].is_in_maintenance);
  EXPECT_THAT(rig.rows(), ElementsAre("1 PD", "2 R"));
}

TEST(Reservations, AtItsEndItsRunningJobsTimeOutAndItsWaitingOnesAreHeld) {
  QueueRig rig{box()};
  must(reserve(rig, "Res=r StartTime=now Duration=30 Users=root Nodes=box"));
  rig.submit("--reservation=r --gpus=4");
  rig.submit("--reservation=r --gpus=4");
  rig.submit("--gpus=4");
  EXPECT_THAT(complaint(rig.queue.delete_reservation("r", rig.now)), HasSubstr("in use"));
  must(reserve(rig, "Duration+=10", "r"));
  rig.pass(39min);
  EXPECT_THAT(rig.rows(), ElementsAre("1 R", "2 PD", "3 PD"));
  rig.pass(1min);
  rig.end(1, 143);
  EXPECT_EQ(rig.why(1), "TIMEOUT TimeLimit");
  EXPECT_EQ(rig.record(1).explanation, "reservation r came to its end");
  EXPECT_EQ(rig.why(2), "PENDING ReservationDeleted");
  rig.end(3);
  must(rig.control(JobAction::Release, "2"));
  EXPECT_EQ(rig.why(2), "RUNNING None");
}

TEST(Reservations, ADailyOneComesAgainAndKeepsOutJobsThatAreLongerThanItsGaps) {
  QueueRig rig{box()};
  must(reserve(rig, "Res=d StartTime=now+1hour Duration=60 Users=root Nodes=box Flags=daily"));
  const JobId endless = rig.submit("-t 24:00:00");
  const JobId most = rig.submit("-t 23:00:00");
  EXPECT_EQ(rig.record(endless).expected_start, std::nullopt);
  EXPECT_EQ(rig.record(most).expected_start, rig.now + 2h);
  const Time first = rig.now + 1h;
  rig.pass(3 * 24h + 2h);
  EXPECT_EQ(rig.queue.stage(0)->cluster().reservations.at(0).start, first + 4 * 24h);
  EXPECT_THAT(rig.rows(), ElementsAre("1 PD", "2 R"));
}

TEST(Reservations, MaintenanceOverridesAnother) {
  QueueRig rig{box()};
  must(reserve(rig, "Res=r StartTime=now Duration=600 Users=root Nodes=box"));
  must(reserve(rig, "Res=m StartTime=now Duration=30 Users=root Nodes=ALL Flags=maint"));
  rig.submit("--reservation=r -t 5");
  rig.submit("--reservation=m -t 5");
  EXPECT_THAT(rig.rows(), ElementsAre("1 PD", "2 R"));
  EXPECT_EQ(rig.why(1), "PENDING ReqNodeNotAvail, Reserved for maintenance");
}

TEST(Reservations, PreemptionNeitherEntersOneNorCountsOnItsRoom) {
  QueueRig rig{
      box("PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n"
          "PartitionName=top Nodes=ALL PriorityTier=2\n")};
  must(reserve(rig, "Res=r StartTime=now+1hour Duration=60 Users=root TRES=gres/gpu=2"));
  rig.submit("--gpus=2 -t 600");
  rig.submit("--gpus=2 -t 600 -p top");
  EXPECT_THAT(rig.rows(), ElementsAre("1 CG", "2 R"));  // job 1 is gone long before the reservation begins
  rig.end(1);
  rig.pass(1h);
  rig.submit("--gpus=2 --reservation=r");
  rig.submit("--gpus=1 -t 5 -p top");
  EXPECT_THAT(rig.rows(), ElementsAre("2 R", "3 R", "4 PD"));
}

TEST(Reservations, ItAdmitsItsUsersAndAccounts) {
  QueueRig rig{box("PartitionName=booked Nodes=ALL ReqResv=YES\n")};
  must(reserve(rig, "Res=r StartTime=now+1hour Duration=60 Users=ann Accounts=Lab CoreCnt=2"));
  const auto verdict = [&](uid_t uid, std::string_view account) {
    return complaint(rig.try_submit(fmt::format("-p booked --reservation=r -A {}", account), {.uid = uid}));
  };
  EXPECT_EQ(verdict(1001, "lab"), "(no error)");
  EXPECT_THAT(verdict(1001, "other"), HasSubstr("is for the accounts lab"));
  EXPECT_THAT(verdict(0, "lab"), HasSubstr("Access denied to requested reservation"));
  must(reserve(rig, "Users=-ann Accounts=", "r"));
  EXPECT_EQ(verdict(0, "other"), "(no error)");
  rig.pass(1h);
  EXPECT_THAT(rig.rows(), ElementsAre("1 PD", "2 R"));
  EXPECT_THAT(rig.record(1).explanation, HasSubstr("not for the users ann"));
  const JobId outside = rig.submit("--hold");
  must(reserve(rig, "Users-=root", "r"));
  EXPECT_THAT(complaint(rig.update(std::to_string(outside), {"ReservationName=r"})),
              HasSubstr("Access denied"));
}

TEST(Reservations, WhatCannotBeKeptIsRefusedWithTheRemedy) {
  QueueRig rig{box()};
  rig.submit("--gpus=2 -t 30");
  must(reserve(rig, "Res=r StartTime=now+1day Duration=60 Users=root TRES=gres/gpu=3"));
  for (const auto& [settings, expected] : std::map<std::string, std::string>{
           {"TRES=gres/gpu=3", "add Flags=IGNORE_JOBS"},
           {"TRES=gres/gpu=5", "Even idle"},
           {"TRES=gres/gpu:l4=1", "Even idle"},
           {"TRES=gres/gpu=2 StartTime=now+2hours Flags=daily Duration=23:00:00", "that of r"},
           {"TRES=mem=1G", "gres/gpu=COUNT"},
           {"CoreCnt=2,2", "one whole number"},
           {"Nodes=far", "no node \"far\""},
           {"NodeCnt=1 Partition=none", "no partition \"none\""},
           {"Nodes=box Flags=flex", "Error parsing flags FLEX"},
           {"Nodes=box Flags=daily Duration=25:00:00", "Shorten it"},
           {"Nodes=box StartTime=2020-01-01", "in the past"},
           {"Nodes=box Duration=0", "Start time cannot be after end time"},
           {"Nodes=box Duration=999999-0", "within the next 100 years"},
           {"Nodes=box Users=nemo", "no user \"nemo\""},
           {"Nodes=box Users=ann,-root", "Either list"},
           {"Nodes=box Res=r", "Duplicate"},
           {"Nodes=box Res=\x1b[2J", "one word"},
           {"Licenses=a", "Unknown parameter Licenses=a"},
           {"", "Say what to reserve"},
       })
    EXPECT_THAT(complaint(reserve(rig, "StartTime=now Duration=60 Users=root " + settings)),
                HasSubstr(expected))
        << settings;
  must(reserve(rig, "StartTime=now Duration=60 Users=root TRES=gres/gpu=3 Flags=ignore_jobs"));
}

TEST(Reservations, AnAmountIsSpreadOverTheFewestFreeNodes) {
  QueueRig rig;
  rig.submit("-w gpu001 --gpus=2 -t 600");
  must(reserve(rig, "Res=r StartTime=now Duration=60 Users=root TRES=gres/gpu=3"));
  EXPECT_THAT(shown(rig), HasSubstr("Nodes=gpu002 NodeCnt=1"));
  must(reserve(rig, "TRES=gres/gpu=4,cpu=6,node=2", "r"));
  EXPECT_THAT(shown(rig), HasSubstr("Nodes=gpu[001-002] NodeCnt=2 CoreCnt=6"));
}

TEST(AllowGroups, ClosesAPartitionToOthersInASharedEngine) {
  Cluster cluster = box("PartitionName=staff Nodes=ALL AllowGroups=staff\n");
  cluster.is_shared = true;
  cluster.partitions[1].allowed_gids = {50};
  cluster.partitions[1].attracts_under = 30min;
  QueueRig rig{std::move(cluster)};
  const auto where = [&](std::string_view flags, gid_t gid) {
    const auto job = rig.try_submit(fmt::format("--hold {}", flags), {.uid = 1001, .gid = gid});
    return job ? join(rig.record(job->id).request.partitions, ",") : complaint(job);
  };
  EXPECT_EQ(where("-p staff", 50), "staff");
  EXPECT_EQ(where("-t 5", 50), "staff");
  EXPECT_EQ(where("-t 5", 51), "main");
  EXPECT_EQ(where("-p staff,main", 51), "main");
  EXPECT_THAT(where("-p staff", 51), HasSubstr("for the members of staff. Give --partition=main."));
  EXPECT_THAT(complaint(rig.update("3", {"Partition=staff"})), HasSubstr("group not permitted"));
}

}  // namespace
}  // namespace stoker
