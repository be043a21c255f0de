#include "slurm/slurm_keys.h"

#include "base/files.h"
#include "support/results.h"

namespace stoker {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

TEST(SlurmKeys, IncludeAllThatARealSlurmShows) {
  const std::string shown = must(read_file(STOKER_TESTS_DIR "/slurm/output/recorded/config.txt"));
  int checked = 0;
  for (const std::string_view line : split(shown, '\n')) {
    if (line.empty()) break;  // those of other files follow
    const std::string key{trim(cut(line, '=').before)};
    if (!is_made_of(key, "") || key == upper(key)) continue;
    EXPECT_THAT(must(check_slurm_keys(key + "=1", "here")), IsEmpty());
    ++checked;
  }
  EXPECT_GT(checked, 150);
}

TEST(SlurmKeys, TellASlipFromAStranger) {
  const auto refusal = [](const char* text) { return complaint(check_slurm_keys(text, "here")); };
  EXPECT_THAT(refusal("KilWait=60"), HasSubstr("here: KilWait=60: unknown key"));
  EXPECT_THAT(refusal("killwait=60 ResumeTimout=9"), HasSubstr("Did you mean ResumeTimeout?"));
  EXPECT_THAT(refusal("PartitionName=x Nodes=ALL MaxTim=5"), HasSubstr("Did you mean MaxTime?"));
  EXPECT_EQ(must(check_slurm_keys("Teleport=yes", "here")), Strings{"Teleport"});
  for (const char* text :
       {"EpilogTimeout=9", "AuthInfo=cred_expire=20", "NodeName=x Port=7", "NodeSet=x Feature=y"})
    EXPECT_THAT(must(check_slurm_keys(text, "here")), IsEmpty());
}

}  // namespace
}  // namespace stoker
