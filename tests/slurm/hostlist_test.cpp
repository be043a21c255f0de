#include "slurm/hostlist.h"

#include "support/results.h"

namespace stoker {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Hostlist, ExpandsRangesListsAndSeveralBrackets) {
  EXPECT_THAT(must(expand_hostlist("n[08-10,15],login")), ElementsAre("n08", "n09", "n10", "n15", "login"));
  EXPECT_THAT(must(expand_hostlist("r[1-2]n[1-2]-ib")),
              ElementsAre("r1n1-ib", "r1n2-ib", "r2n1-ib", "r2n2-ib"));
  EXPECT_THAT(must(expand_hostlist("a b\nc,,")), ElementsAre("a", "b", "c"));
}

TEST(Hostlist, FoldsNeighboursAndKeepsTheOrder) {
  for (const char* list :
       {"gpu[001-003,007],cpu001", "n[8-11]", "n[9,09-10]", "a,a", "b[2,1]", "127.0.1.[1-2]", "x"}) {
    EXPECT_EQ(fold_hostlist(must(expand_hostlist(list))), list);
  }
}

TEST(Hostlist, NamesWhatIsWrong) {
  EXPECT_THAT(complaint(expand_hostlist("n[1-")), HasSubstr("never closed"));
  EXPECT_THAT(complaint(expand_hostlist("n[3-1]")), HasSubstr("\"3-1\" is not a range"));
  EXPECT_THAT(complaint(expand_hostlist("n1]")), HasSubstr("has no ["));
}

TEST(Hostlist, RefusesMoreThanAMillionNames) {
  for (const char* list : {"n[0-1000000]", "n[0-18446744073709551615]", "a[1-1001]b[1-1000]"}) {
    EXPECT_THAT(complaint(expand_hostlist(list)), HasSubstr("at most 1000000 names"));
  }
}

TEST(Hostlist, IsCountedWithoutBeingMade) {
  EXPECT_EQ(must(count_hostlist("a[1-999]b[1-500,501-1000] c[1-999],d")), 1'000'000);
  EXPECT_THAT(complaint(count_hostlist("a[1-1000000],b")), HasSubstr("at most 1000000 names"));
}

TEST(Hostlist, SortsNumbersAsNumbers) {
  EXPECT_TRUE(natural_less("n2", "n10"));
  EXPECT_TRUE(natural_less("amd9", "gpu1"));
  EXPECT_FALSE(natural_less("n2", "n2"));
}

}  // namespace
}  // namespace stoker
