#include "slurm/config_syntax.h"

#include "support/config_files.h"
#include "support/results.h"

namespace stoker {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

// Each line as "PLACE key<value> key<value>".
Result<Strings> lines_of(std::map<std::string, std::string> files) {
  Strings shown;
  for (const ConfigLine& line : TRY(read_config("/c/main", files_of(std::move(files))))) {
    shown.push_back(line.front().place);
    for (const ConfigSetting& setting : line)
      shown.back() += fmt::format(" {}<{}>", setting.key, setting.value);
  }
  return shown;
}

Result<Strings> lines_in(const std::string& text) { return lines_of({{"/c/main", text}}); }

TEST(ConfigSyntax, DropsCommentsAndKeepsLineNumbers) {
  EXPECT_THAT(must(lines_in("# top\n\nA=1 B=x\\#y # why\n  C=a\\\\#b")),
              ElementsAre("/c/main:3 A<1> B<x#y>", "/c/main:4 C<a\\>"));
}

TEST(ConfigSyntax, JoinsContinuedLines) {
  EXPECT_THAT(must(lines_in("A=1 \\ # more\n B=x,\\\ny\nC=3 \\")),
              ElementsAre("/c/main:1 A<1> B<x,y>", "/c/main:4 C<3>"));
}

TEST(ConfigSyntax, ReadsQuotesBlanksAndEmptyValues) {
  EXPECT_THAT(must(lines_in("A = 1\tB= \"two words\" C =k=v,l=w\nNodes= State=UP E=\nP= bf_window=6")),
              ElementsAre("/c/main:1 A<1> B<two words> C<k=v,l=w>", "/c/main:2 Nodes<> State<UP> E<>",
                          "/c/main:3 P<bf_window=6>"));
}

TEST(ConfigSyntax, ReadsWhatEditorsSave) {
  EXPECT_THAT(must(lines_in("\xEF\xBB\xBFX=1\xC2\xA0Y=2 \\\r\nZ=“a b”\r\nW=4\r")),
              ElementsAre("/c/main:1 X<1> Y<2> Z<a b>", "/c/main:3 W<4>"));
  EXPECT_THAT(complaint(lines_in("\xFF\xFEX\0=\0"s)), HasSubstr("/c/main is saved as UTF-16"));
  EXPECT_THAT(complaint(lines_in("X\0=\0"s)), HasSubstr("UTF-16"));
}

TEST(ConfigSyntax, NamesThePlaceOfBadSyntax) {
  EXPECT_THAT(complaint(lines_in("A=1\nReason=bad disk")),
              HasSubstr("/c/main:2: expected Key=Value, found \"disk\""));
  EXPECT_THAT(complaint(lines_in("A=\"x # y\"")), HasSubstr("/c/main:1: the quote after A= is never closed"));
}

TEST(ConfigSyntax, FindsTheLastSettingInAnyCase) {
  const ConfigLine line{{"cpus", "1"}, {"CPUS", "2"}};
  EXPECT_EQ(find_setting(line, "CPUs")->value, "2");
  EXPECT_EQ(find_setting(line, "CPU"), nullptr);
}

TEST(ConfigSyntax, IncludesRelativeToTheIncludingFile) {
  EXPECT_THAT(must(lines_of({{"/c/main", "ClusterName=Lab\nINCLUDE d/%c.conf\nZ=1"},
                             {"/c/d/lab.conf", "include \"more\"\nInclude /abs"},
                             {"/c/d/more", "\nX=1"},
                             {"/abs", "Y=1"}})),
              ElementsAre("/c/main:1 ClusterName<Lab>", "/c/d/more:2 X<1>", "/abs:1 Y<1>", "/c/main:3 Z<1>"));
}

TEST(ConfigSyntax, ExplainsBadIncludes) {
  EXPECT_THAT(complaint(lines_in("\nInclude gone")), HasSubstr("/c/main:2: cannot open /c/gone"));
  EXPECT_THAT(complaint(lines_in("Include %c")), HasSubstr("Put ClusterName"));
  EXPECT_THAT(complaint(lines_of({{"/c/main", "Include b"}, {"/c/b", "Include main"}})),
              HasSubstr("/c/b:1: the includes form a loop: /c/main -> /c/b -> /c/main"));
}

TEST(ConfigSyntax, IncludesSixteenDeepAndNoDeeper) {
  std::map<std::string, std::string> files{{"/c/main", "Include 1"}, {"/c/17", "A=1"}};
  for (int i = 1; i <= 16; ++i) files[fmt::format("/c/{}", i)] = fmt::format("Include {}", i + 1);
  EXPECT_THAT(complaint(lines_of(files)), HasSubstr("/c/16:1: includes are nested more than 16 deep"));
  files["/c/16"] = "A=1";
  EXPECT_THAT(must(lines_of(files)), ElementsAre("/c/16:1 A<1>"));
}

TEST(ConfigSyntax, IncludesTenThousandFilesAndNoMore) {
  std::map<std::string, std::string> files{{"/c/main", join(Strings(10'000, "Include 1"), "\n")},
                                           {"/c/1", ""}};
  EXPECT_TRUE(lines_of(files));
  files["/c/main"] += "\nInclude 1";
  EXPECT_THAT(complaint(lines_of(files)), HasSubstr("/c/main:10001: a configuration may include at most"));
}

}  // namespace
}  // namespace stoker
