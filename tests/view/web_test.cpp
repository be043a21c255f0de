#include <gmock/gmock.h>

#include "support/scratch.h"
#include "view/web/history.h"
#include "view/web/http/gate.h"
#include "view/web/latest.h"
#include "view/web/log_window.h"
#include "view/web/tally.h"

namespace stoker::web {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr Time kNoon{Seconds{1'800'014'400}};

Request request_of(std::string_view head) {
  return must(RequestReader{}.feed(fmt::format("{}\r\n\r\n", replace_all(head, "\n", "\r\n")))).value();
}

Status verdict_on(std::string_view head) {
  return refusal_of(request_of(head), "sesame").value_or(Response{}).status;
}

TEST(WebRequest, IsReadInAnyPieces) {
  const std::string_view text =
      "POST /jobs/1_%5B2%5D/hold?q=a+b%2B%zz% HTTP/1.1\r\nContent-Length: 2\r\n\r\nxy";
  RequestReader reader;
  for (std::size_t i = 0; i + 1 < text.size(); ++i) ASSERT_FALSE(must(reader.feed(text.substr(i, 1))));
  const Request request = must(reader.feed("y")).value();
  EXPECT_THAT(request.path, ElementsAre("jobs", "1_[2]", "hold"));
  EXPECT_EQ(request.parameter("q"), "a b+%zz%");
}

TEST(WebRequest, HasLimits) {
  EXPECT_FALSE(RequestReader{}.feed("GET /" + std::string(100'000, 'a')));
  EXPECT_FALSE(RequestReader{}.feed("POST / HTTP/1.1\r\nContent-Length: 1000000\r\n\r\n"));
  EXPECT_FALSE(RequestReader{}.feed("GET http://example.org/ HTTP/1.1\r\n\r\n"));
}

TEST(WebGate, WantsLoopbackOnAnyPortAndTheWholeToken) {
  EXPECT_EQ(verdict_on("GET /?token=sesame HTTP/1.1\nHost: LOCALHOST:1"), Status::Ok);
  EXPECT_EQ(verdict_on("GET / HTTP/1.1\nHost: [::1]\nAuthorization: bearer sesame"), Status::Ok);
  EXPECT_EQ(verdict_on("GET /?token=sesame%00 HTTP/1.1\nHost: localhost"), Status::Unauthorized);
  EXPECT_EQ(verdict_on("GET /?token=sesame HTTP/1.0"), Status::Forbidden);
  EXPECT_EQ(verdict_on("GET /?token=sesame HTTP/1.1\nHost: localhost.example.org"), Status::Forbidden);
  EXPECT_EQ(verdict_on("GET /?token=sesame HTTP/1.1\nHost: example.org\nHost: localhost"), Status::Forbidden);
  EXPECT_EQ(verdict_on("POST /?token=sesame HTTP/1.1\nHost: localhost:1\nOrigin: http://localhost:2"),
            Status::Forbidden);
}

// As a back end reads a file of that size, in which every sixteenth byte ends a line.
LogSource log_of(std::int64_t size, int& reads) {
  return [size, &reads](std::optional<std::int64_t> offset) -> Result<LogPiece> {
    ++reads;
    LogPiece piece{.next = offset > size ? 0 : offset.value_or(0), .size = size};
    for (; piece.next < size && std::ssize(piece.bytes) < kLogWindowBytes; ++piece.next)
      piece.bytes += piece.next % 16 == 15 ? '\n' : 'x';
    return piece;
  };
}

TEST(WebLog, TheEndOfAnyLogIsFoundInTwoReads) {
  for (const std::int64_t size : {0L, 1L, kLogWindowBytes - 1, kLogWindowBytes, kLogWindowBytes + 1,
                                  2 * kLogWindowBytes, 1'000'003L, 50'000'000'007L}) {
    int reads = 0;
    const LogWindow tail = must(log_tail(log_of(size, reads)));
    EXPECT_EQ(tail.next, size);
    EXPECT_EQ(tail.start % 16, 0) << size;
    EXPECT_EQ(tail.has_earlier, size > kLogWindowBytes) << size;
    EXPECT_LE(reads, 2) << size;
  }
}

TEST(WebLog, ACharacterThatIsCutShortWaitsForTheNextWindow) {
  const LogWindow window = must(log_from([](auto) { return LogPiece{"\x1b[31ma\x07\xE2\x82", 19}; }, 10));
  EXPECT_EQ(window.text, "a\\x07");
  EXPECT_EQ(window.next, 17);
}

web::Run run_of(std::string user, Time start, Millis length, std::optional<double> joules) {
  web::Run run{
      .user = std::move(user), .started = start, .ended = start + length, .elapsed = length, .gpus = 2};
  if (joules) run.figures = RunFigures{{*joules, Basis::Measured}, *joules / 10};
  return run;
}

TEST(WebTally, ARunIsSpreadOverItsPeriodsAndCutAtTheBounds) {
  Tally tally{{kNoon, kNoon + 1h, kNoon + 2h, kNoon + 3h}};
  tally.add(run_of("a", kNoon - 30min, 2h, 400));
  tally.add(run_of("a", kNoon - 2h, 2h, 999));
  const Share& share = tally.shares.at("a");
  EXPECT_EQ(share.in_all.jobs, 1);
  EXPECT_DOUBLE_EQ(share.in_all.gpu_hours, 3);
  EXPECT_DOUBLE_EQ(share.by_period[0].energy.joules, 200);
  EXPECT_EQ(share.by_period[1].grams, 10);
  EXPECT_EQ(share.by_period[2].jobs, 0);
}

TEST(WebTally, WhatIsUnknownOrVirtualIsNotCountedAsAFigure) {
  Tally tally{{kNoon, kNoon + 1h}};
  web::Run run = run_of("a", kNoon, 1h, std::nullopt);
  run.is_virtual = true;
  tally.add(run);
  const Used& used = tally.shares.at("a").in_all;
  EXPECT_EQ(std::tuple(used.unmetered, used.energy.is_known(), used.grams, used.gpu_hours),
            std::tuple(1, false, std::nullopt, 0));
}

TEST(WebTally, PeriodsBeginOnTheLocalCalendar) {
  for (const auto& [period, pattern, start] : {std::tuple{Period::Hour, "%M:%S", "00:00"},
                                               {Period::Day, "%T", "00:00:00"},
                                               {Period::Month, "%d %T", "01 00:00:00"}}) {
    const std::vector<Time> bounds = period_bounds(period, 400, kNoon + 7min);
    ASSERT_EQ(bounds.size(), 401);
    EXPECT_TRUE(bounds[399] <= kNoon + 7min && kNoon + 7min < bounds[400]);
    EXPECT_EQ(format_local(bounds[399], pattern), start);
    EXPECT_EQ(std::ranges::adjacent_find(bounds, std::greater_equal{}), bounds.end());
  }
}

// Its other calls are never made.
struct Archive final : Backend {
  std::vector<JobRecord> jobs;  // the latest first
  bool refuses = false;
  int recordings_read = 0;

  void finish(JobId id, Time end) {
    jobs.insert(jobs.begin(), JobRecord{.id = id,
                                        .state = JobState::Completed,
                                        .started = end - 1min,
                                        .ended = end,
                                        .allocation = {{.node = "n", .cpus = {0}}}});
  }
  Result<std::vector<JobRecord>> finished(const ListFinished& page) override {
    if (refuses) return fail("not for you");
    std::vector<JobRecord> found;
    for (const JobRecord& job : jobs) {
      if (std::ssize(found) >= page.most && job.ended != found.back().ended) break;
      if (job.ended >= page.since && job.ended < page.before.value_or(Time::max())) found.push_back(job);
    }
    return found;
  }
  Result<std::string> read_recording(const JobRecord&, const std::string&, std::int64_t) override {
    ++recordings_read;
    return "";
  }

  Judge judge() const override { return Judge::Site; }
  Result<Accepted> submit(Submission, const std::optional<Rehearsal>&) override { return {}; }
  Result<> cancel(const JobSelector&) override { return {}; }
  Result<> hold(const JobSelector&, bool) override { return {}; }
  Result<Strings> shell_command(const AskShell&) override { return {}; }
  Result<Overview> overview(const OverviewQuery&) override { return {}; }
  Result<std::vector<JobRecord>> find(JobId) override { return {}; }
  Result<std::vector<JobRecord>> recent(std::optional<int>) override { return {}; }
  Result<std::vector<JobRecord>> runs_since(Time) override { return {}; }
  Result<bool> await_change(JobId, Steady::time_point, int) override { return {}; }
  Result<Prospects> prospects(const JobRecord&) override { return {}; }
  Result<std::string> script_of(const JobRecord&) override { return {}; }
  Result<LogPiece> read_log(const JobRecord&, LogStream, std::optional<std::int64_t>) override { return {}; }
};

TEST(WebHistory, EveryJobIsReadOnceThroughPagesTiesRefusalsAndNews) {
  Archive archive;
  for (JobId id = 1; id <= 40; ++id) archive.finish(id, kNoon + (id / 3) * 1s);
  History history{must(Grid::locate(Scratch{}.root(), {})), kNoon, 4};
  const auto state = [&] { return history.each([](const web::Run&) { return false; }); };
  ASSERT_TRUE(must(history.step(archive)));
  archive.refuses = true;
  EXPECT_THAT(complaint(history.step(archive)), HasSubstr("not for you"));
  EXPECT_TRUE(state().trouble && !state().was_whole);

  archive.refuses = false;
  for (JobId id = 41; id <= 50; ++id) archive.finish(id, kNoon + id * 1s);
  for (history.look_for_news(); must(history.step(archive));) {
  }
  std::vector<Time> ends;
  history.each([&](const web::Run& run) {
    ends.push_back(run.ended);
    return run.figures.has_value();
  });
  EXPECT_EQ(ends.size(), 50);
  EXPECT_TRUE(std::ranges::is_sorted(ends, std::greater{}));
  EXPECT_EQ(archive.recordings_read, 50);
  EXPECT_TRUE(state().is_whole() && !state().trouble);
}

TEST(WebLatest, AnAnswerIsKeptAndOutlivesARefusal) {
  Lane lane{[] { return std::make_unique<Archive>(); }};
  Latest<int> latest{lane, 1h};
  EXPECT_EQ(*latest.get([](Backend&) { return 1; }, 1h).value, 1);
  EXPECT_EQ(*latest.get([](Backend&) { return 2; }, 1h).value, 1);
  latest.expire();
  const Known<int> known = latest.get([](Backend&) -> Result<int> { return fail("not for you"); }, 1h);
  EXPECT_EQ(*known.value, 1);
  EXPECT_EQ(known.trouble.value().message, "not for you");
}

}  // namespace
}  // namespace stoker::web
