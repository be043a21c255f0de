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

TEST_F(LedgerTest, OpensTheFirstReleasedFormatAndThenKeepsAccounts) {
  {
    Database first = must(Database::open(path));
    must(first.script(R"(
      CREATE TABLE jobs (id INTEGER PRIMARY KEY, array_id INTEGER, uid INTEGER NOT NULL,
        submitted INTEGER NOT NULL, ended INTEGER, token INTEGER NOT NULL, script INTEGER, environment INTEGER,
        inheritance INTEGER, cluster INTEGER, record BLOB NOT NULL);
      CREATE TABLE earlier_runs (id INTEGER NOT NULL, run INTEGER NOT NULL, array_id INTEGER,
        submitted INTEGER NOT NULL, ended INTEGER NOT NULL, record BLOB NOT NULL, PRIMARY KEY (id, run));
      CREATE TABLE drained_nodes (name BLOB PRIMARY KEY, status BLOB NOT NULL);
      CREATE TABLE engine (boot BLOB NOT NULL, id_ceiling INTEGER NOT NULL);
      INSERT INTO engine VALUES (x'', 1);
      INSERT INTO jobs VALUES (7, NULL, 0, 0, NULL, 0, NULL, NULL, NULL, NULL, x'010000000e');
      PRAGMA user_version = 1;)"));
  }
  {
    Ledger ledger = must(open());
    EXPECT_EQ(must(ledger.current_jobs(kMorning)).at(0).record.id, 7U);
    AccountBook book = must(ledger.accounts()).book;
    EXPECT_THAT(book.qos, ElementsAre(testing::Field(&Qos::name, "normal")));
    must(ledger.commit({}, {}, 8, {{{"id 9", kMorning, {{"cpu", 1}}}}}));
    book.revision = 1;
    book.qos[0].limits.budget = {{"billing", 600}};
    must(ledger.commit({}, {}, 8, {{{"id 1", kMorning, {{"cpu", 2}}}}, &book}));
    must(ledger.commit({}, {}, 8, {{{"id 1", kMorning + 1h, {{"cpu", 2.5}}}}}));
  }
  const StoredAccounts stored = must(must(open()).accounts());
  EXPECT_EQ(stored.book.qos.at(0).limits.budget, (TresCounts{{"billing", 600}}));
  ASSERT_EQ(stored.spendings.size(), 1U);
  EXPECT_EQ(stored.spendings[0].as_of, kMorning + 1h);
  EXPECT_EQ(stored.spendings[0].uses.at(0).seconds, 2.5);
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
