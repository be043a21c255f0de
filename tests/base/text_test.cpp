#include "base/text.h"

#include "base/flags.h"
#include "base/inheritance.h"
#include "base/process_table.h"
#include "support/results.h"

namespace stoker {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Text, ControlCharactersAndBrokenBytesBecomeVisible) {
  EXPECT_EQ(printable("a\x1b]0;x\a\n\xc2\x9b\xff é"), "a\\x1b]0;x\\x07\\n\\xc2\\x9b\\xff é");
}

TEST(Text, LogKeepsColoursHoweverItIsCut) {
  const std::string log = "\x1b[31mé\x1b[0m\r\t\x1b]52;c;x\a\x1b[2J\n";
  for (std::size_t cut_at = 0; cut_at <= log.size(); ++cut_at) {
    std::string pending = log.substr(0, cut_at);
    std::string shown = printable_log(pending);
    shown += printable_log(pending += log.substr(cut_at));
    EXPECT_EQ(shown, "\x1b[31mé\x1b[0m\r\t\\x1b]52;c;x\\x07\\x1b[2J\n") << cut_at;
  }
}

TEST(Text, SuggestsOnlyWhatIsClose) {
  const Strings names{"time", "partition"};
  EXPECT_EQ(nearest("tiem", names), "time");
  EXPECT_EQ(nearest("PARTITON", names), "partition");
  EXPECT_EQ(nearest("memory", names), std::nullopt);
  EXPECT_EQ(shell_quote("it's $x"), "'it'\\''s $x'");
}

TEST(Flags, FollowGetoptLong) {
  constexpr auto kFlags = std::to_array<Flag>(
      {{"noheader", 'n'}, {"nodes", 'N', "N"}, {"nice", 0, "[N]"}, {"gpus", 'G', "[TYPE:]N"}});
  const CommandLine line =
      must(parse_flags(kFlags, Strings{"-nN2", "12", "--nod", "3,4", "--nice", "5", "-G", "1", "--", "-n"}));
  EXPECT_THAT(line.list("nodes"), ElementsAre("2", "3", "4"));
  EXPECT_THAT(line.operands, ElementsAre("12", "5", "-n"));
  EXPECT_TRUE(must(parse_flags(kFlags, {})).operands.empty());
  EXPECT_THAT(complaint(parse_flags(kFlags, Strings{"--no"})), HasSubstr("ambiguous"));
  EXPECT_THAT(complaint(parse_flags(kFlags, Strings{"-N"})), HasSubstr("requires an argument"));
  EXPECT_EQ(scan_flags(kFlags, Strings{"-N", "2", "-nx"}, FlagOrder::Anywhere).error().word, 2U);
}

TEST(ProcessTable, ReadsANameThatLooksLikeFields) {
  const auto process = parse_process("42 (a) Z 1 (b) S 7 8 9 0 -1 0 0 0 0 0 100 0 100 0 20 0 1 0 555 0");
  EXPECT_EQ(process.value().name, "a) Z 1 (b");
  EXPECT_EQ(process.value().parent, 7);
  EXPECT_EQ(process.value().id, (ProcessId{42, 555}));
  EXPECT_FALSE(parse_process("42 (cut) S 1"));
  const auto absurd = parse_process("42 (a) S 7 8 9 0 -1 0 0 0 0 0 18446744073709551 -5 0 0 20 0 1 0 555 0");
  EXPECT_GT(absurd.value().user_cpu, 1000h);
  EXPECT_EQ(absurd.value().system_cpu, 0ms);
}

TEST(InheritanceTest, HardLimitsOnlyGoDownAndNicenessOnlyUp) {
  const Inheritance starter{022, 5, {{7, 64, 256}}};
  EXPECT_TRUE(starter.can_give({077, 5, {{7, 256, 256}}}));
  EXPECT_FALSE(starter.can_give({022, 5, {{7, 64, 1024}}}));
  EXPECT_FALSE(starter.can_give({022, 0, {}}));
}

}  // namespace
}  // namespace stoker
