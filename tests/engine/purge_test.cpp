#include "engine/ledger.h"
#include "slurm/retention.h"
#include "support/requests.h"

namespace stoker {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class PurgeTest : public testing::Test {
 protected:
  void store(JobId id, std::optional<Time> ended, JobId array = 0) {
    Job job{{.id = id, .state = ended ? JobState::Completed : JobState::Pending, .ended = ended}};
    if (array != 0) job.record.array = {array, IndexSet::of({static_cast<int>(id)})};
    const JobRecord earlier_run{.id = id, .state = JobState::Requeued, .ended = kMorning - 1h};
    job.record.restarts = 1;
    must(ledger.commit(std::array{&std::as_const(job)}, std::array{earlier_run}, id + 1));
  }

  // Returns how many portions it took.
  int purge(Time before, JobId in_use = 0) {
    Ledger::Purge pass{before};
    int portions = 1;
    while (must(ledger.purge_some(pass, [&](JobId id) { return id == in_use; }))) ++portions;
    return portions;
  }

  std::vector<JobId> ids() {
    std::vector<JobId> found;
    for (const StoredJob& job : must(ledger.current_jobs(Time::min()))) found.push_back(job.record.id);
    return found;
  }

  Scratch folder;
  Ledger ledger = must(Ledger::open(folder.path("ledger.db"), "boot", Ledger::Durability::Disposable));
};

TEST_F(PurgeTest, SparesTheYoungTheUnfinishedTheUsedAndTheLast) {
  store(1, kMorning);
  store(2, kMorning + 2h);
  store(3, std::nullopt);
  for (const JobId id : {4, 5, 6}) store(id, kMorning);
  purge(kMorning + 1h, 4);
  EXPECT_THAT(ids(), ElementsAre(2, 3, 4, 6));
  EXPECT_EQ(must(ledger.finished_jobs({.ids = {1, 5}, .with_earlier_runs = true})).size(), 0U);
  EXPECT_EQ(must(ledger.finished_jobs({.ids = {2}, .with_earlier_runs = true})).size(), 2U);
}

TEST_F(PurgeTest, TakesAnArrayWholeOrNotAtAll) {
  for (const JobId array : {1, 3, 5, 7, 9}) store(array, kMorning, array);
  store(2, kMorning, 1);
  store(4, std::nullopt, 3);
  store(6, kMorning + 2h, 5);
  store(8, kMorning, 7);
  store(10, kMorning, 9);
  purge(kMorning + 1h, 7);
  EXPECT_THAT(ids(), ElementsAre(3, 4, 5, 6, 7, 8, 9, 10));
}

TEST_F(PurgeTest, WorksInPortionsAlsoAmongJobsThatEndedTogether) {
  for (JobId id = 1; id <= 500; ++id) store(id, kMorning);
  EXPECT_EQ(purge(kMorning + 1h, 200), 3);
  EXPECT_THAT(ids(), ElementsAre(200, 500));
}

Result<Retention> retention_of(const char* jobs, const char* recordings = "none") {
  return read_retention(std::array{ConfigSetting{"PurgeJobAfter", jobs, "stoker.conf:1"},
                                   ConfigSetting{"PurgeRecordingAfter", recordings, "stoker.conf:2"}});
}

TEST(RetentionTest, ReadsAges) {
  EXPECT_FALSE(must(read_retention({})).jobs || must(read_retention({})).recordings);
  EXPECT_EQ(must(retention_of("2")).jobs, 62 * 24h);
  EXPECT_EQ(must(retention_of("1Month")).jobs, 31 * 24h);
  EXPECT_EQ(must(retention_of("12hours", "3days")).recordings, 12h);
  EXPECT_EQ(must(retention_of("none", "3days")).recordings, 72h);
  for (const char* bad : {"", "0", "-1", "days", "3weeks", "1.5days", "99999999999"})
    EXPECT_THAT(complaint(retention_of(bad)), HasSubstr("stoker.conf:1")) << bad;
}

}  // namespace
}  // namespace stoker
