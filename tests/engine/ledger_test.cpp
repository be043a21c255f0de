#include "engine/ledger.h"

#include "engine/spool.h"
#include "support/requests.h"

namespace stoker {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class LedgerTest : public testing::Test {
 protected:
  Result<Ledger> open(const char* boot = "first boot") {
    return Ledger::open(path, boot, Ledger::Durability::Lasting);
  }

  static void store(Ledger& ledger, JobId id, std::optional<Time> ended = {}) {
    const Job job{{.id = id,
                   .state = ended ? JobState::Completed : JobState::Pending,
                   .submitted = kMorning,
                   .ended = ended},
                  {},
                  100 + id};
    must(ledger.commit(std::array{&job}, {}, id + 1));
  }

  Scratch folder;
  std::string path = folder.path("ledger.db");
};

TEST_F(LedgerTest, GoesOnFromTheLastIdAfterAKillButSkipsTheBlockAfterAReboot) {
  {
    Ledger ledger = must(open());
    must(ledger.recovered());
    store(ledger, 1);
  }
  EXPECT_EQ(must(open()).first_free_id(), 2U);
  EXPECT_FALSE(must(open()).has_rebooted());
  EXPECT_GT(must(open("second boot")).first_free_id(), 1000U);
  must(must(open()).close(2));
  EXPECT_EQ(must(open("second boot")).first_free_id(), 2U);
}

TEST_F(LedgerTest, FindsJobsByStateTimeAndToken) {
  Ledger ledger = must(open());
  store(ledger, 1, kMorning + 1h);
  store(ledger, 2, kMorning + 3h);
  store(ledger, 3);
  const auto id_is = [](JobId id) { return testing::Field(&JobRecord::id, id); };
  EXPECT_THAT(must(ledger.finished_jobs({.since = kMorning + 2h})), ElementsAre(id_is(2)));
  EXPECT_THAT(must(ledger.finished_jobs({.ids = {1, 3}})), ElementsAre(id_is(1)));
  EXPECT_THAT(must(ledger.finished_jobs({.newest = 1})), ElementsAre(id_is(2)));
  EXPECT_THAT(must(ledger.current_jobs(kMorning + 4h)), ElementsAre(testing::Field(&StoredJob::token, 103)));
  EXPECT_EQ(must(ledger.find_token(102)), 2U);
  EXPECT_EQ(must(ledger.find_token(7)), std::nullopt);
}

TEST_F(LedgerTest, LeavesADamagedOrNewerFileAlone) {
  const std::string garbage(5000, 'x');
  folder.write("ledger.db", garbage);
  EXPECT_THAT(complaint(open()), HasSubstr("has been left as it is"));
  EXPECT_EQ(must(read_file(path)), garbage);

  path = folder.path("newer.db");
  must(must(Database::open(path)).script("PRAGMA user_version = 99"));
  EXPECT_THAT(complaint(open()), HasSubstr("newer stoker"));
}

TEST(SpoolTest, StoresEqualBytesOnceAndDeletesThemWithTheLastJob) {
  const Scratch folder;
  Spool spool{folder.root()};
  must(spool.keep(1, {spool.intern("script"), spool.intern("SECRET=1")}));
  must(spool.keep(2, {spool.intern("script"), spool.intern("SECRET=2")}));
  EXPECT_EQ(list_folder(folder.root()).size(), 3U);
  spool.drop(1);
  EXPECT_EQ(list_folder(folder.root()).size(), 2U);

  Spool next{folder.root()};
  const auto script = next.load(1);
  EXPECT_EQ(script->bytes, "script");
  EXPECT_EQ(next.load(2), nullptr);
  next.sweep();
  EXPECT_THAT(list_folder(folder.root()), ElementsAre("1"));
  spool.drop(2);
  EXPECT_THAT(list_folder(folder.root()), IsEmpty());
}

}  // namespace
}  // namespace stoker
