#include "engine/dormitory.h"

#include "slurm/output/job_listing.h"
#include "support/accounts_rig.h"
#include "wire/codec.h"

namespace stoker {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;

TEST(Dormitory, GivesEachJobBackWhole) {
  Dormitory dormitory;
  std::vector<JobRecord> records;
  for (const JobId id : {1, 2, 3}) {
    JobRecord& job = records.emplace_back(JobRecord{.id = id, .request = request_of("-G 2 --comment=c")});
    job.request.name = job.request.submit_line = job.limit = std::to_string(id);
    job.request.arguments = {job.limit};
    job.request.nice = id == 3 ? 7 : 0;
    job.eligible = job.submitted = kMorning + Seconds{id};
    job.priority = id;
    dormitory.put({job, {}, id});
  }
  EXPECT_EQ(dormitory.sleepers().at(1).form, dormitory.sleepers().at(2).form);
  for (const JobRecord& record : records) {
    const Job job = dormitory.take(record.id).value();
    EXPECT_EQ(encoded(job.record), encoded(record));
    EXPECT_EQ(job.token, record.id);
  }
  EXPECT_FALSE(dormitory.take(1));
}

std::string every_field(JobList list, Time now) {
  using namespace output;
  Strings names;
  for (const FieldName& field : job_field_names()) names.push_back(fmt::format("{}:40", field.name));
  const View view = must(parse_view(job_field_names(), {join(names, ","), true}, kJobOrder));
  const JobSource jobs = [&](const auto& take) { must(for_each_job(list, take)); };
  return list_jobs(jobs, {}, view, {.now = now}).text;
}

TEST(PackedListing, ShowsSqueueAllThatWholeRecordsDo) {
  for (const std::string_view settings : {"PriorityType=priority/basic", "AccountingStorageEnforce=limits"}) {
    AccountsRig rig{gpu_server(settings)};
    rig.manage({"add account lab", "add user ann,bo account=lab", "modify user ann set MaxJobs=1"});
    for (int round = 0; round < 40; ++round) {
      for (const char* flags :
           {"-G 4 -t 60", "-G 8 -t 5", "-G 1 --hold", "-G 1 --begin=now+9hours", "-G 8 -a 1-3"})
        rig.submit_as(round % 2 == 0 ? kAnn : kBo, fmt::format("{} -J run{}", flags, round));
      rig.pass(1s);
    }
    const JobList packed = rig.queue.list_packed({}, rig.now);
    EXPECT_GT(rig.queue.jobs().asleep().size(), 150U);
    EXPECT_THAT(packed.packed, HasSubstr("run39"));
    EXPECT_EQ(every_field(packed, rig.now), every_field({rig.queue.list({}, rig.now)}, rig.now)) << settings;
  }
}

TEST(PackedListing, HasNobodysCommandLine) {
  const PackedRecord packed =
      pack({.request = {.arguments = {"--key=secret"}, .submit_line = "sbatch secret"}});
  EXPECT_THAT(packed.form + encoded(PackedJob{0, packed.particulars}), Not(HasSubstr("secret")));
}

TEST(PackedListing, ThatIsDamagedIsRefused) {
  for (JobList list : {JobList{.packed = encoded(PackedJob{})},
                       JobList{.forms = {"x"}, .packed = encoded(PackedJob{})}, JobList{.packed = "x"}})
    EXPECT_THAT(complaint(for_each_job(list, [](JobRecord&) {})), HasSubstr("cannot be read"));
}

TEST(LargeCluster, LetsCallersInBetweenStarts) {
  QueueRig rig{
      cluster_of("NodeName=n[1-3000] CPUs=1 RealMemory=1000\nPartitionName=p Nodes=ALL Default=YES\n")};
  const JobId everywhere = rig.submit("-N 3000");
  rig.submit("-N 1000 --array=1-4");
  rig.queue.run_ended(everywhere, {.ended = rig.now}, rig.now);
  rig.queue.advance(rig.now);
  EXPECT_TRUE(rig.queue.is_behind());
  EXPECT_EQ(rig.queue.jobs().running_count(), 1U);
  rig.pass(0s);
  EXPECT_FALSE(rig.queue.is_behind());
  EXPECT_THAT(rig.launched, SizeIs(4));
}

}  // namespace
}  // namespace stoker
