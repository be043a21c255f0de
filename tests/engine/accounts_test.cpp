#include "support/accounts_rig.h"

namespace stoker {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::string_view kSafe = "AccountingStorageEnforce=safe,qos\nPriorityDecayHalfLife=0";

Cluster unconfigured(bool is_shared) {
  const Scratch empty;
  Cluster cluster = must(load_cluster(empty.path(""), [] {
    return Machine{.node = {.name = "box", .cpus = 8, .memory = 8000, .gpus = {{}, {}}}};
  }));
  cluster.is_shared = is_shared;
  return cluster;
}

TEST(Limits, AHeldJobHasNoReservationAndStartsWhenTheLimitAllows) {
  AccountsRig rig{gpu_server(kSafe)};
  rig.manage({"add account lab", "add user ann,bo account=lab", "modify user ann set MaxJobs=1"});
  const JobId first = rig.submit_as(kAnn, "-G 4 -t 60");
  const JobId wide = rig.submit_as(kAnn, "-G 8 -t 60");
  const JobId lengthy = rig.submit_as(kBo, "-G 4 -t 600");
  EXPECT_EQ(rig.why(wide), "PENDING AssocMaxJobsLimit");
  EXPECT_EQ(rig.record(wide).explanation,
            "user ann in account lab may run 1 job at once, and runs 1 (MaxJobs)");
  EXPECT_EQ(rig.record(wide).expected_start, std::nullopt);
  EXPECT_THAT(rig.queue.prospects(wide, rig.now).holders, ElementsAre(testing::Field(&JobRecord::id, first)));
  EXPECT_THAT(rig.launched, ElementsAre(first, lengthy));

  rig.end(first);
  EXPECT_EQ(rig.why(wide), "PENDING Resources");
  rig.end(lengthy);
  EXPECT_THAT(rig.launched, ElementsAre(first, lengthy, wide));
}

TEST(Limits, ALimitOnAPluralIsRefused) {
  AccountsRig rig{gpu_server(kSafe)};
  EXPECT_THAT(complaint(rig.try_manage("add account lab GrpTRES=gres/gpus:a100=2")),
              HasSubstr("Write gres/gpu."));
  rig.manage({"add account lab GrpTRES=gres/tpu=2"});
}

TEST(Limits, CountWhatBillingCounts) {
  const auto second_of_two = [](std::string_view limit, std::string_view flags) {
    AccountsRig rig{
        cluster_of(fmt::format("{}\nLicenses=foo:9,bar:9\nDefMemPerCPU=1024\n"
                               "NodeName=n[1-2] CPUs=8 RealMemory=64000 Gres=gpu:a100:1,shard:a100:8\n"
                               "PartitionName=main Nodes=ALL Default=YES\n",
                               kSafe))};
    rig.manage({fmt::format("add account lab GrpTRES={}", limit), "add user ann account=lab"});
    EXPECT_EQ(rig.record(rig.submit_as(kAnn, flags)).state, JobState::Running) << flags;
    return rig.why(rig.submit_as(kAnn, flags));
  };
  EXPECT_EQ(second_of_two("gres/shard=3", "--gres=shard:a100:2"), "PENDING AssocGrpGRES");
  EXPECT_EQ(second_of_two("gres/shard:a100=3", "--gres=shard:a100:2"), "PENDING AssocGrpGRES");
  EXPECT_EQ(second_of_two("license/foo=3", "-L foo:2|bar:2"), "PENDING AssocGrpLicense");
  EXPECT_EQ(second_of_two("gres/gpu=1", "--gres=shard:2 --exclusive"), "PENDING AssocGrpGRES");
  EXPECT_THAT(second_of_two("gres/shard=3", "--gres=shard:2 --exclusive"), HasSubstr("RUNNING"));
}

TEST(Limits, LetTheTasksOfAnArrayInByTheirIndices) {
  for (const std::string_view settings : {kSafe, std::string_view{"PriorityType=priority/basic"}}) {
    AccountsRig rig{gpu_server(settings)};
    rig.manage({"add account lab", "add user ann,bo account=lab MaxJobs=1"});
    const JobId full = rig.submit_as(kBo, "-G 8");
    const JobId array = rig.submit_as(kAnn, "-G 8 --array=1-3");
    for (const JobAction action : {JobAction::Hold, JobAction::Release})
      must(rig.control(action, fmt::format("{}_1", array)));
    rig.end(full);
    EXPECT_EQ(rig.record(rig.launched.back()).array_task(), 1) << settings;
  }
}

TEST(FairShare, IsSavedForAJobThatHasWaitedLongBehindOthers) {
  AccountsRig rig{gpu_server("PartitionName=quick Nodes=ALL")};
  rig.submit_as(kAnn, "-G 4 -t 3-0");
  rig.pass(1h);
  const JobId others = rig.submit_as(kBo, "-G 8 -t 60");
  const JobId wide = rig.submit_as(kAnn, "-G 8 -t 60");
  rig.pass(1h);
  const JobId early = rig.submit_as(kAnn, "-G 1 -t 10");
  EXPECT_EQ(rig.why(early), "RUNNING None");
  rig.end(early);

  rig.pass(12h);
  const JobId late = rig.submit_as(kAnn, "-G 1 -t 10");
  EXPECT_EQ(rig.why(late), "PENDING Priority");
  EXPECT_THAT(rig.record(late).explanation, HasSubstr(fmt::format("saved for job {}", wide)));
  EXPECT_EQ(rig.why(rig.submit_as(kAnn, "-G 1 -t 10 -p quick")), "RUNNING None");

  // With nobody ahead of its owner, there is nothing to save for.
  must(rig.control(JobAction::Cancel, std::to_string(others)));
  rig.pass(1s);
  EXPECT_EQ(rig.why(late), "RUNNING None");
}

TEST(Limits, AskingWhyLetsNoJobPastALimit) {
  AccountsRig rig{gpu_server(kSafe)};
  rig.manage({"add account lab GrpJobs=1", "add account other", "add user ann account=lab",
              "add user bo account=other"});
  const JobId full = rig.submit_as(kBo, "-G 8");
  const JobId first = rig.submit_as(kAnn, "-G 1");
  const JobId second = rig.submit_as(kAnn, "-G 1");
  rig.queue.prospects(second, rig.now);
  must(rig.try_submit("-G 1", {.uid = kAnn, .test_only = true}));
  EXPECT_EQ(rig.why(second), "PENDING Priority");
  rig.end(full);
  EXPECT_THAT(rig.launched, ElementsAre(full, first));
}

TEST(Limits, HoldAgainstWhatAJobIsGivenAndCountANodeOnce) {
  Cluster cluster = cluster_of(
      "AccountingStorageEnforce=limits\nDefMemPerCPU=1\nNodeName=a CPUs=2 RealMemory=9\n"
      "NodeName=b CPUs=8 RealMemory=9 Weight=2\nPartitionName=main Nodes=ALL Default=YES");
  AccountsRig rig{cluster};
  rig.manage({"add account lab", "add user ann account=lab GrpTRES=cpu=4",
              "add user bo account=lab GrpTRES=node=1"});
  const JobId one = rig.submit_as(kBo, "-c 1");
  const JobId two = rig.submit_as(kBo, "-c 1");
  const JobId three = rig.submit_as(kBo, "-c 1");
  const JobId whole = rig.submit_as(kAnn, "--exclusive");
  EXPECT_EQ(rig.why(three), "PENDING AssocGrpNodeLimit");
  EXPECT_EQ(rig.why(whole), "PENDING AssocGrpCpuLimit");
  EXPECT_THAT(rig.launched, ElementsAre(one, two));
  must(rig.control(JobAction::Cancel, std::to_string(three)));
  rig.end(one);
  rig.end(two);
  EXPECT_THAT(rig.launched, ElementsAre(one, two, whole));
}

TEST(Limits, SubmittedJobsAreCountedThroughArraysAndChangesOfAccount) {
  AccountsRig rig{gpu_server(kSafe)};
  rig.manage({"add account small MaxSubmit=3", "add account big", "add user ann account=small,big"});
  const JobId array = rig.submit_as(kAnn, "-G 8 --array=1-3");
  EXPECT_THAT(complaint(rig.try_submit("", {.uid = kAnn})), HasSubstr("AssocMaxSubmitJobLimit"));
  const std::string other = std::to_string(rig.submit_as(kAnn, "-G 8 -A big"));
  EXPECT_THAT(complaint(rig.update(other, {"Account=small"})), HasSubstr("AssocMaxSubmitJobLimit"));
  must(rig.update(std::to_string(array), {"Comment=full"}));
  rig.end(rig.launched.at(0));
  must(rig.update(other, {"Account=small"}));

  rig.manage({"modify account small set MaxSubmit=0"});
  rig.end(rig.launched.at(1));
  EXPECT_EQ(rig.launched.size(), 3U) << "jobs that are queued already go on";
}

TEST(Limits, APartitionsQosHoldsThereAndTheJobTakesItsOtherPartition) {
  AccountsRig rig{gpu_server(fmt::format("{}\nPartitionName=fast Nodes=ALL PriorityTier=9 QOS=few", kSafe))};
  rig.manage({"add qos few MaxJobsPU=1"});
  const JobId first = rig.submit_as(kAnn, "-p fast,main -G 1");
  const JobId second = rig.submit_as(kAnn, "-p fast,main -G 1");
  EXPECT_THAT(rig.record(first).request.partitions, ElementsAre("fast"));
  EXPECT_THAT(rig.record(second).request.partitions, ElementsAre("main"));
  EXPECT_EQ(rig.why(rig.submit_as(kAnn, "-p fast")), "PENDING QOSMaxJobsPerUserLimit");
  EXPECT_EQ(rig.why(rig.submit_as(kBo, "-p fast")), "RUNNING None");
}

TEST(Limits, NeedEnforcementWhereThereIsASlurmConf) {
  for (const bool is_configured : {false, true}) {
    AccountsRig rig{is_configured ? gpu_server("") : unconfigured(true)};
    rig.manage({"modify account root set MaxJobs=1"});
    rig.submit_as(kAnn, "");
    EXPECT_EQ(rig.why(rig.submit_as(kAnn, "")), is_configured ? "RUNNING None" : "PENDING AssocMaxJobsLimit");
    EXPECT_EQ(rig.why(rig.submit_as(kBo, "")), "RUNNING None");
  }
}

TEST(Associations, DecideWhoMayNameAnAccountOrAQos) {
  AccountsRig rig{gpu_server(kSafe)};
  rig.submit_as(kCy, "-G 8 -A anything -q anything");
  rig.manage(
      {"add account lab", "add qos high", "add user ann account=lab qos+=high", "add user bo account=lab"});
  EXPECT_THAT(complaint(rig.try_submit("", {.uid = kCy})), HasSubstr("You are in no account"));
  EXPECT_THAT(complaint(rig.try_submit("-q high", {.uid = kBo})), HasSubstr("Invalid qos"));
  const JobId job = rig.submit_as(kAnn, "-G 1 -q high");
  EXPECT_EQ(rig.record(job).request.account, "lab");
  EXPECT_THAT(complaint(rig.try_manage("delete user ann")), HasSubstr("Job(s) active"));
  rig.manage({"modify user ann set qos-=high"});
  EXPECT_EQ(rig.why(job), "PENDING InvalidQOS");
  rig.manage({"modify user ann set qos+=high"});
  EXPECT_EQ(rig.why(job), "PENDING Resources");
}

TEST(Associations, AreChangedByOperatorsWhoCannotRaiseThemselves) {
  AccountsRig rig{gpu_server("")};
  rig.manage({"add account lab", "add user ann account=lab AdminLevel=Admin",
              "add user bo account=lab AdminLevel=Operator"});
  EXPECT_TRUE(rig.queue.is_administrator(kAnn));
  EXPECT_FALSE(rig.queue.is_administrator(kBo));
  must(rig.try_manage("add user cy account=lab", kBo));
  EXPECT_THAT(complaint(rig.try_manage("modify user cy set fairshare=9", kCy)), HasSubstr("denied"));
  for (const char* change : {"modify user bo set AdminLevel=Admin", "delete user ann", "add qos mine"})
    EXPECT_THAT(complaint(rig.try_manage(change, kBo)), HasSubstr("denied")) << change;
  AccountBook book = rig.queue.accounts().book();
  std::swap(book.users.at(1).uid, book.users.at(2).uid);
  EXPECT_THAT(complaint(rig.queue.change_accounts({book}, kBo, rig.now)), HasSubstr("denied"));
  must(rig.try_manage("modify user ann set AdminLevel=None", kAnn));
  EXPECT_FALSE(rig.queue.is_administrator(kAnn));
  EXPECT_TRUE(must(rig.queue.change_accounts({book}, 0, rig.now)).is_stale);
}

TEST(Budgets, ChargeWhatWasUsedAndKeepBackWhatMayBe) {
  AccountsRig rig{gpu_server(kSafe)};
  rig.manage({"add account lab GrpTRESMins=billing=100", "add user ann account=lab"});
  const JobId first = rig.submit_as(kAnn, "-G 2 -t 40");
  const JobId second = rig.submit_as(kAnn, "-G 2 -t 40");
  rig.pass(10min);
  EXPECT_EQ(
      rig.record(second).explanation,
      "it could use 80 billing minutes; account lab has 80 of 100 billing minutes left, and running jobs "
      "may use 60 (GrpTRESMins)");
  rig.end(first);
  EXPECT_EQ(rig.why(second), "RUNNING None") << "it takes exactly what is left";
  rig.pass(40min);
  rig.end(second);
  const JobId third = rig.submit_as(kAnn, "-G 1 -t 1");
  EXPECT_EQ(rig.why(third), "PENDING AssocGrpBillingMinutes");
  EXPECT_EQ(rig.queue.accounts().budgets(kAnn, {}, rig.now).at(0).left(), 0);
  rig.manage({"modify account lab set RawUsage=0"});
  EXPECT_EQ(rig.why(third), "RUNNING None");
}

TEST(Budgets, RefillAsUsageDecaysUnlessTheQosHasNoDecay) {
  AccountsRig rig{gpu_server("AccountingStorageEnforce=safe\nPriorityDecayHalfLife=1-0")};
  rig.manage(
      {"add qos fading GrpTRESMins=gres/gpu=60", "add qos grant GrpTRESMins=gres/gpu=60 Flags=NoDecay"});
  const std::array spent{rig.submit_as(kAnn, "-q fading -G 1 -t 60"),
                         rig.submit_as(kAnn, "-q grant -G 1 -t 60")};
  rig.pass(60min);
  for (const JobId job : spent) rig.end(job);
  const Time ended = rig.now;
  const JobId fading = rig.submit_as(kAnn, "-q fading -G 1 -t 30");
  const JobId grant = rig.submit_as(kAnn, "-q grant -G 1 -t 30");
  while (rig.launched.size() == 2) rig.pass(rig.queue.next_alarm().value() - rig.now);
  EXPECT_EQ(rig.launched.back(), fading);
  EXPECT_NEAR(in_seconds(rig.now - ended), in_seconds(23h + 30min), in_seconds(6min));
  EXPECT_EQ(rig.why(grant), "PENDING QOSGrpGRESMinutes");
}

TEST(Budgets, AreResetEachPeriodAndScaledByTheUsageFactor) {
  AccountsRig rig{gpu_server(fmt::format("{}\nPriorityUsageResetPeriod=MONTHLY", kSafe))};
  rig.manage({"modify qos normal set UsageFactor=2 GrpTRESMins=billing=100"});
  const JobId job = rig.submit_as(kAnn, "-G 1 -t 50");
  rig.pass(30min);
  rig.end(job);
  rig.pass(24h);
  EXPECT_EQ(rig.queue.accounts().budgets(kAnn, {}, rig.now).at(0).used, 60);
  rig.pass(31 * 24h);
  EXPECT_EQ(rig.queue.accounts().budgets(kAnn, {}, rig.now).at(0).used, 0);
}

TEST(Budgets, WithoutSafeHoldJobsOnlyOnceTheyAreSpent) {
  AccountsRig rig{gpu_server("AccountingStorageEnforce=limits")};
  rig.manage({"modify qos normal set GrpTRESMins=billing=10"});
  EXPECT_EQ(rig.why(rig.submit_as(kAnn, "-G 1 -t 60")), "RUNNING None");
  rig.pass(11min);
  EXPECT_EQ(rig.why(rig.submit_as(kAnn, "-G 1 -t 60")), "PENDING QOSGrpBillingMinutes");
}

TEST(FairShare, ASharedEngineNeedsNoSettingsAndAPrivateOneKeepsItsOrder) {
  for (const bool is_shared : {false, true}) {
    AccountsRig rig{unconfigured(is_shared)};
    for (int count = 0; count < 10'000; ++count) rig.submit_as(kAnn, "-G 2");
    rig.pass(1s);
    const JobId late = rig.submit_as(kBo, "-G 2");
    EXPECT_EQ(rig.why(9'000), "PENDING Priority");
    rig.end(1);
    EXPECT_THAT(rig.launched, ElementsAre(1, is_shared ? late : 2));
  }
}

TEST(FairShare, CountsGpusWhereNothingSaysWhatTheyCost) {
  AccountsRig rig{unconfigured(true)};
  rig.submit_as(kAnn, "-G 1");
  rig.submit_as(kBo, "-c 2");
  rig.pass(1min);
  EXPECT_NEAR(rig.standing(kAnn).usage, 4 * 60, 0.1);
  EXPECT_NEAR(rig.standing(kBo).usage, 2 * 60, 0.1);
}

TEST(FairShare, RanksAllOfAnAccountTogetherAndTiesAlike) {
  AccountsRig rig{gpu_server("")};
  rig.manage({"add account busy,calm", "add user ann,bo account=busy", "add user cy,di account=calm",
              "delete user root"});
  const auto factors = [&] {
    return std::array{*rig.standing(kAnn).factor, *rig.standing(kBo).factor, *rig.standing(kCy).factor,
                      *rig.standing(kDi).factor};
  };
  EXPECT_THAT(factors(), ElementsAre(1, 1, 1, 1));
  rig.submit_as(kAnn, "-G 4");
  rig.pass(1h);
  EXPECT_THAT(factors(), ElementsAre(0.25, 0.5, 1, 1));
  rig.submit_as(kCy, "-G 1");
  rig.pass(1h);
  EXPECT_THAT(factors(), ElementsAre(0.25, 0.5, 0.75, 1));
}

TEST(FairShare, UsageHalvesAndStopsWhileAJobIsSuspended) {
  AccountsRig rig{gpu_server("PriorityDecayHalfLife=1-0")};
  const JobId job = rig.submit_as(kAnn, "-G 2");
  rig.pass(24h);
  const double after_a_day = 2 * in_seconds(24h) / (2 * std::log(2));
  EXPECT_NEAR(rig.standing(kAnn).usage, after_a_day, 0.01);
  must(rig.control(JobAction::Suspend, std::to_string(job)));
  rig.pass(48h);
  EXPECT_NEAR(rig.standing(kAnn).usage, after_a_day / 4, 0.01);
}

TEST(FairShare, ARestartChargesRunningJobsForTheGapAndEndedOnesOnlyToTheirEnd) {
  AccountsRig before{gpu_server("PriorityDecayHalfLife=0")};
  const JobId ends = before.submit_as(kAnn, "-G 1");
  before.pass(10min);
  before.submit_as(kAnn, "-G 2");
  const std::vector<Spending> stored = before.queue.accounts().take_spendings();

  AccountsRig after{gpu_server("PriorityDecayHalfLife=0")};
  after.now = kMorning + 60min;
  for (const auto& [id, record] : before.ledger) after.queue.restore({record}, std::nullopt, after.now);
  after.queue.restore_accounts(new_book(), stored, after.now);
  after.queue.run_ended(ends, {.ended = kMorning + 30min}, after.now);
  EXPECT_NEAR(after.standing(kAnn).usage, in_seconds(30min + 2 * 50min), 0.01);
}

TEST(Priority, AgeGrowsToItsMostAndAnIdleQueueSetsNoAlarm) {
  AccountsRig rig{
      gpu_server("PriorityWeightAge=1000\nPriorityWeightJobSize=100\nPriorityMaxAge=1-0\nMinJobAge=1")};
  const JobId full = rig.submit_as(kAnn, "-G 8");
  EXPECT_EQ(rig.queue.next_alarm(), std::nullopt);
  const JobId old = rig.submit_as(kAnn, "-G 8 -c 32");
  EXPECT_EQ(rig.queue.next_alarm(), std::nullopt);
  rig.pass(6h);
  const JobId big = rig.submit_as(kBo, "-G 8 -c 64 --nice=10");
  EXPECT_EQ(rig.record(old).priority, 250 + 75);
  EXPECT_EQ(rig.record(big).priority, 100 - 10);
  rig.pass(48h);
  EXPECT_EQ(rig.record(old).priority, 1000 + 75);
  for (const JobId job : {full, big, old}) rig.end(job);
  EXPECT_THAT(rig.launched, ElementsAre(full, big, old));
  rig.pass(1s);
  EXPECT_EQ(rig.queue.next_alarm(), std::nullopt);
}

TEST(Priority, BasicTurnsFairShareOff) {
  AccountsRig rig{gpu_server("PriorityType=priority/basic\nPriorityWeightFairshare=9")};
  for (const uid_t user : {kAnn, kAnn, kBo}) rig.submit_as(user, "-G 8");
  rig.pass(1h);
  rig.end(1);
  EXPECT_THAT(rig.launched, ElementsAre(1, 2));
  EXPECT_THAT(rig.queue.describe_accounts(rig.now).shares, IsEmpty());
}

AccountBook book_of(std::initializer_list<std::string_view> commands) {
  AccountBook book = new_book();
  for (const std::string_view command : commands) book = must(edited(book, command)).book;
  return book;
}

TEST(Book, RefusesBadChangesByName) {
  const AccountBook book = book_of({"add account a", "add account b parent=a", "add qos x",
                                    "add qos y Preempt=x", "add user ann account=b qos=x"});
  const std::pair<const char*, const char*> refusals[] = {
      {"modify account a set parent=b", "one tree below root"},
      {"modify account root set parent=a", "root can have no parent"},
      {"delete account a", "still holds account b"},
      {"modify qos x set Preempt=y", "loop"},
      {"delete qos x", "leave no QOS"},
      {"delete qos normal", "cannot be deleted"},
      {"modify user ann set qos-=x", "no QOS left"},
      {"modify user ann set DefaultQOS=y", "no access to their default QOS"},
      {"modify user ann set MaxJbos=1", "Did you mean MaxJobs?"},
      {"modify user ann set MaxTRESPU=cpu=1", "Unknown option"},
      {"modify user ann set Max=1", "Unknown option"},
      {"modify user ann MaxJobs=1", "Unknown condition"},
      {"modify user ann set GrpTRES=gpu=1", "gres/gpu"},
      {"modify user ann set Fairshare=parent", "not supported"},
      {"modify qos x set Flags=NoReserve", "not supported"},
      {"modify qos x set UsageFactor=nan", "out of range"},
      {"modify qos x set PreemptMode=suspend", "requeue"},
      {"add account a|b", "cannot be the name"},
      {"add account c cluster=other", "doesn't exist"},
      {"add user stranger account=a AdminLevel=Admin", "no user of this machine"}};
  for (const auto& [command, words] : refusals)
    EXPECT_THAT(complaint(edited(book, command)), HasSubstr(words)) << command;
  EXPECT_FALSE(must(edited(book, "delete user name=")).changes_anything);
}

TEST(Book, FromAClientIsNotTrusted) {
  const AccountBook sound = book_of({"add account a", "add user ann account=a"});
  const std::function<void(AccountBook&)> faults[] = {
      [](AccountBook& book) { book.qos.clear(); },
      [](AccountBook& book) { book.accounts[1].parent = "a"; },
      [](AccountBook& book) { book.accounts[1].parent = ""; },
      [](AccountBook& book) { book.accounts[0].parent = "a"; },
      [](AccountBook& book) {
        book.accounts.push_back({"alone", "root"});
      },
      [](AccountBook& book) { book.memberships.erase(book.memberships.begin()); },
      [](AccountBook& book) { book.memberships.back().id = book.qos[0].id; },
      [](AccountBook& book) { book.memberships.back().user = "bo"; },
      [](AccountBook& book) { book.memberships.back().shares = -1; },
      [](AccountBook& book) { book.memberships.back().terms.qos = {"+"}; },
      [](AccountBook& book) {
        book.memberships.back().terms.limits.in_all = {{"cpu", -1}};
      },
      [](AccountBook& book) { book.users.back().uid = 0; },
      [](AccountBook& book) { book.users.back().level = static_cast<AdminLevel>(7); },
      [](AccountBook& book) { book.accounts[1].description = "\x1b[2J"; }};
  must(check_book(sound));
  for (const auto& fault : faults) {
    AccountBook book = sound;
    fault(book);
    EXPECT_FALSE(check_book(book)) << &fault - faults;
  }
}

}  // namespace
}  // namespace stoker
