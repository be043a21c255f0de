#include <gmock/gmock.h>

#include "property.h"
#include "report/cells.h"
#include "view/top/graphs.h"
#include "view/top/layout.h"

namespace stoker::top {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

constexpr Time kNow{Seconds{1'800'000'000}};

Strings lines_of(const LogTail& log) {
  Strings lines;
  for (std::int64_t number = log.begin(); number < log.end(); ++number) lines.push_back(log.line(number));
  return lines;
}

struct Desk {
  State state;
  Picture picture{.cluster = "lab"};

  JobRecord& add(JobId id, JobState job_state, std::string name = "train") {
    JobRecord job{.id = id, .request = {.name = std::move(name)}, .state = job_state};
    if (job_state != JobState::Pending) job.started = kNow - 5min;
    picture.close_up.job = picture.rows.empty() ? id : picture.close_up.job;
    return picture.rows.emplace_back(Row{std::move(job), "ada"}).job;
  }
  void log(int lines) {
    for (int line = 0; line < lines; ++line) picture.close_up.log.feed(fmt::format("line {}.\n", line));
  }
  void meter(int nodes, int gpus) {
    for (int gpu = 0; gpu < nodes * gpus; ++gpu) {
      picture.close_up.gpus.push_back({fmt::format("gpu{:03}", gpu / gpus),
                                       {.number = gpu % gpus, .model = "NVIDIA A100"},
                                       {{.utilization_percent = gpu, .memory_bytes = 1 << 30}}});
    }
  }
  Order type(std::string bytes) {
    Order last;
    for (const Key& key : take_keys(bytes, true)) last = press(state, key, picture);
    return last;
  }
  Strings screen() const {
    Strings rows;
    for (const Line& line : lay_out(state, picture, {}, kNow)) rows.push_back(line.plain(state.size.columns));
    return rows;
  }
};

TEST(Cells, WideAndCombiningCharactersAreMeasuredAsATerminalDoes) {
  EXPECT_EQ(cells_of("a模型e\u0301"), 6);
  EXPECT_EQ(first_cells("a模型", 4), "a模");
  EXPECT_EQ(first_cells("e\u0301x", 1), "e\u0301");
}

TEST(TopKeys, ASequenceThatComesInPiecesIsOneKey) {
  std::string bytes = "j\x1b[";
  EXPECT_THAT(take_keys(bytes, false), ElementsAre(Key{Key::Character, "j"}));
  bytes += "6~\x1b[1;5C\xe6\xa8";
  EXPECT_THAT(take_keys(bytes, false), ElementsAre(Key{Key::PageDown}));
  bytes += "\xa1\x1b";
  EXPECT_THAT(take_keys(bytes, false), ElementsAre(Key{Key::Character, "模"}));
  EXPECT_THAT(take_keys(bytes, true), ElementsAre(Key{Key::Escape}));
}

TEST(LogTail, ShowsWhatATerminalWouldHaveLeftAndObeysNothing) {
  LogTail log;
  for (const char byte : std::string_view{"a\tb\r\n 10%\r 90%\r\x1b[32m100%\x1b[0m\n\n\x1b]0;title\a\xff模"})
    log.feed({&byte, 1});
  EXPECT_THAT(lines_of(log), ElementsAre("a       b", "100%", "", "\\x1b]0;title\\x07\\xff模"));
}

TEST(LogTail, IsBoundedInLinesAndInTheirLength) {
  LogTail log;
  log.feed(std::string(LogTail::kMostLines, '\n') + std::string(1 << 20, 'x') + "\nlast");
  EXPECT_EQ(log.begin(), 2);
  EXPECT_EQ(log.line(log.end() - 2), std::string(LogTail::kLongestLine, 'x') + "...");
  log.skip();
  log.feed("half a line\nwhole\n");
  EXPECT_THAT(lines_of(log), ElementsAre("whole"));
}

TEST(TopGraph, NoReadingDiffersFromAReadingOfNothing) {
  const std::vector<std::optional<double>> readings{0, std::nullopt, 50, 100};
  EXPECT_THAT(graph(readings, 100, 5, 1, {}), ElementsAre(" ▁ ▅█"));
  EXPECT_THAT(graph(readings, 100, 3, 2, {.ascii = true}), ElementsAre(" _#", " ##"));
}

TEST(Top, CancelsOnlyOnAYesAndOnlyTheJobThatWasAskedAbout) {
  Desk desk;
  desk.add(7, JobState::Running);
  desk.add(8, JobState::Pending);
  EXPECT_EQ(desk.type("c\r").kind, Order::None);
  EXPECT_EQ(desk.type("jc").kind, Order::None);
  EXPECT_THAT(desk.screen().back(), StartsWith(" Cancel job 8? y/n"));
  desk.picture.rows.pop_back();
  const Order order = desk.type("y");
  EXPECT_EQ(order.kind, Order::Cancel);
  EXPECT_EQ(order.job.id, 8);
}

TEST(Top, WhatIsTypedIntoTheFilterIsNoCommand) {
  Desk desk;
  desk.add(7, JobState::Running);
  EXPECT_EQ(desk.type("fcyq模\x7f").kind, Order::None);
  EXPECT_EQ(desk.state.interest.filter, "cyq");
  desk.type("\r\x1b");
  EXPECT_THAT(desk.state.interest.filter, IsEmpty());
}

TEST(Top, PastedTextGoesOnlyIntoAPrompt) {
  Desk desk;
  desk.add(7, JobState::Running);
  EXPECT_EQ(desk.type("\x1b[200~policy").kind, Order::None);
  EXPECT_EQ(desk.state.page, Page::Jobs);
  desk.type("\x1b[201~f\x1b[200~train\ncy\x1b[201~");
  EXPECT_EQ(desk.state.interest.filter, "traincy");
  EXPECT_EQ(desk.type("\rcy").kind, Order::Cancel);
}

TEST(Top, SaysWhenTheBackEndKeepsItWaiting) {
  Desk desk;
  desk.picture.asking_since = kNow - 1s;
  EXPECT_THAT(desk.screen().back(), StartsWith(" ? help"));
  desk.picture.asking_since = kNow - 20s;
  EXPECT_EQ(desk.screen().back(), " Not up to date: no answer for 20 s");
}

TEST(Top, ALongListSaysWhereInItTheChoiceIs) {
  Desk desk;
  for (int job = 1; job <= 30; ++job) desk.add(job, JobState::Running).rehearsal = 1;
  desk.type("jj");
  EXPECT_THAT(desk.screen()[1], testing::EndsWith(" 3/30"));
  EXPECT_THAT(desk.screen(), Contains(testing::ContainsRegex("^>3 .* 5:00 .* rehearsal")));
}

TEST(Top, ANarrowScreenHasOnlyWholeKeys) {
  Desk desk;
  desk.state.size = {30, 8};
  EXPECT_EQ(desk.screen().back(), " ? help  q quit  f filter");
}

TEST(Top, PagingThroughWrappedLinesLeavesNoneOut) {
  Desk desk;
  desk.add(7, JobState::Running);
  for (int line = 0; line < 100; ++line)
    desk.picture.close_up.log.feed(fmt::format("<{}>{}\n", line, std::string(line % 7 * 50, '-')));
  std::string seen;
  for (const char* key : {"l", "b", "b", "b", "b", "b", "b", "b", "b", "b", "b", "b", "b", "b", "b", "b"}) {
    desk.type(key);
    seen += join(desk.screen(), "");
  }
  for (int line = 0; line < 100; ++line) EXPECT_THAT(seen, HasSubstr(fmt::format("<{}>", line)));
}

TEST(Top, ALogIsFollowedOnlyAtItsEnd) {
  Desk desk;
  desk.add(7, JobState::Running);
  desk.log(100);
  desk.type("l/LINE 20.\r");
  desk.picture.close_up.log.feed("new\n");
  EXPECT_THAT(desk.screen(), Contains("line 20."));
  EXPECT_THAT(desk.screen(), Not(Contains("new")));
  desk.type("G");
  EXPECT_THAT(desk.screen(), Contains("new"));
  desk.type("/nowhere\r");
  EXPECT_EQ(desk.screen().back(), " \"nowhere\" is not in the log.");
}

TEST(Top, GpusThatDoNotFitAreAKeyAway) {
  Desk desk;
  desk.add(7, JobState::Running);
  desk.meter(4, 8);
  desk.log(10);
  EXPECT_THAT(desk.screen(), Contains(HasSubstr("g shows all 32 GPUs")));
  EXPECT_THAT(desk.screen(), Contains("line 9."));
  desk.type("gG");
  EXPECT_THAT(desk.screen(), Contains(testing::ContainsRegex("gpu003:7 .* 31% .* 1 GiB .* \\?$")));
}

TEST(Top, AnyKeysAtAnySizeFillTheScreenAndSendNoCodeOfAUsers) {
  EXPECT_TRUE(always_holds(
      [] {
        Desk desk;
        desk.state.size = {*rc::gen::inRange(1, 200), *rc::gen::inRange(1, 60)};
        for (int job = *rc::gen::inRange(0, 12); job > 0; --job)
          desk.add(job, static_cast<JobState>(job % 6), "模\x1b]0;x\a型");
        desk.meter(*rc::gen::inRange(0, 4), 4);
        desk.picture.close_up.log.feed(*rc::gen::string<std::string>());
        desk.log(*rc::gen::inRange(0, 40));
        for (const char key :
             *rc::gen::container<std::string>(rc::gen::elementOf(std::string{"jkb GglwfecnN/?q\r\t\x1b"}))) {
          desk.type({key});
          const Lines lines = lay_out(desk.state, desk.picture, {}, kNow);
          RC_ASSERT(std::ssize(lines) == desk.state.size.rows);
          for (const Line& line : lines) {
            const std::string text = line.plain(desk.state.size.columns);
            RC_ASSERT(printable(text) == text &&
                      std::cmp_less_equal(cells_of(text), desk.state.size.columns));
          }
        }
      },
      60));
}

}  // namespace
}  // namespace stoker::top
