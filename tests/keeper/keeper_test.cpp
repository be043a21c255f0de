#include "keeper/countdown.h"
#include "keeper/journal.h"
#include "keeper/strays.h"
#include "keeper/task.h"
#include "keeper/virtual_nodes.h"
#include "support/scratch.h"

namespace stoker {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

TEST(CountdownTest, StandsStillWhilePausedAndFollowsANewLimit) {
  const Steady::time_point start;
  Countdown clock{start, 10min};
  clock.pause(start + 1min);
  EXPECT_EQ(clock.due(), std::nullopt);
  clock.resume(start + 6min);
  EXPECT_EQ(clock.due(30s), start + 14min + 30s);
  clock.set_limit(kUnlimitedTime - 1min);
  EXPECT_EQ(clock.due(), std::nullopt);
}

TEST(JournalTest, CanBeClaimedOnlyOnce) {
  const Scratch folder;
  const std::string path = folder.path("1.0.journal");
  EXPECT_FALSE(read_journal(path));
  Journal journal = must(Journal::claim(path));
  EXPECT_FALSE(Journal::claim(path));
  EXPECT_FALSE(read_journal(path).value().outcome);
  journal.close({.exit = {3}});
  EXPECT_EQ(read_journal(path).value().outcome.value().exit.code, 3);
  EXPECT_EQ(read_journal(path).value().processes.at(0).pid, getpid());
}

TEST(Strays, AreFoundByEveryClueButNeverByAReusedPid) {
  const auto process = [](pid_t pid, pid_t parent, const char* name = "sh") {
    return Process{{pid, 100}, name, false, parent};
  };
  const std::vector all{process(10, 1),
                        process(11, 10),
                        process(20, 1),
                        process(21, 20),
                        process(30, 1),
                        process(40, 5),
                        process(41, 5, "stoker-keeper"),
                        process(42, 41)};
  std::vector<pid_t> found;
  for (const Process& stray :
       find_strays(all, {{{10, 100}, {20, 99}}, {5}, [](pid_t pid) { return pid == 30; }}))
    found.push_back(stray.id.pid);
  EXPECT_THAT(found, UnorderedElementsAre(10, 11, 30, 40));
}

TEST(BatchCommand, ReadsTheFirstLineAsTheKernelDoes) {
  EXPECT_THAT(batch_command("#! /usr/bin/env python3 -u ", "s", {"a"}, "bin"),
              ElementsAre("/usr/bin/env", "python3 -u", "s", "a"));
  EXPECT_THAT(
      batch_command("#!/bin/bash -el", "s", {}, "my bin"),
      ElementsAre("/bin/bash", "-l", "-c", R"(PATH='my bin':$PATH; exec /bin/bash -e "$0" "$@")", "s"));
}

TEST(VirtualNodes, HideEveryWayToAGpu) {
  const Scratch dev;
  for (const char* name :
       {"nvidia0", "nvidiactl", "nvidia-caps/cap1", "kfd", "dri/renderD128", "dri/card0", "null"})
    dev.write(name, "");
  const Strings files = gpu_device_files(dev.root());
  EXPECT_THAT(files, UnorderedElementsAre(dev.path("nvidia0"), dev.path("nvidiactl"), dev.path("kfd"),
                                          dev.path("dri/renderD128")));
  EXPECT_EQ(variables_reaching(files), kCudaVariable | kRocrVariable);
  EXPECT_EQ(variables_reaching({"/dev/dri/renderD128"}), 0);
  EXPECT_EQ(virtual_hosts({"a", "b"}, "::1 localhost\n"), "127.0.1.1 a\n127.0.1.2 b\n::1 localhost\n");
}

}  // namespace
}  // namespace stoker
