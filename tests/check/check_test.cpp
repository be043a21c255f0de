// Each rule's own cases are in tests/samples and docs/rules.md.
#include <gmock/gmock.h>

#include <random>

#include "base/files.h"
#include "check/render.h"

namespace stoker {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr std::string_view kTwoNodes = "#SBATCH -N2 --gres=gpu:4 -c8 -t60\n";

Subject script(std::string_view body) { return {"job.sh", fmt::format("#!/bin/bash\n{}", body)}; }

Strings complaints(const Subject& subject) {
  Strings found;
  for (const Finding& one : check(subject).findings) {
    if (one.level != Level::Hint)
      found.push_back(
          fmt::format("{}:{} {}{}", one.file, one.line, one.rule, one.level == Level::Error ? "!" : ""));
  }
  return found;
}

TEST(Check, TheCommandLineOverridesTheScript) {
  Subject subject =
      script("#SBATCH -N1 --gpus-per-node=4 --mem=64G\ntorchrun --standalone --nproc_per_node=8 a.py\n");
  EXPECT_THAT(complaints(subject), ElementsAre("job.sh:3 launcher-count!"));
  subject.overrides = {{"gpus-per-node", "8"}, {"mem-per-gpu", "8G"}};
  EXPECT_THAT(complaints(subject), IsEmpty());
}

TEST(Check, NodesAndArgumentsAreKnownOnlyAtSubmission) {
  Subject subject =
      script("srun torchrun --nnodes=$1 --rdzv_backend=c10d --rdzv_endpoint=$(hostname) a.py\n");
  EXPECT_THAT(complaints(subject), IsEmpty());
  subject.arguments = {"2"};
  EXPECT_THAT(complaints(subject), ElementsAre("job.sh:2 launcher-count!"));
}

TEST(Check, WhatMayNotRunIsOnlyAWarning) {
  EXPECT_THAT(
      complaints(script("#SBATCH -N1 -G4\n[ -e big ] && torchrun --standalone --nproc_per_node=8 a.py\n")),
      ElementsAre("job.sh:3 launcher-count"));
}

TEST(Check, AHiddenProgramsOptionsAreNotTheLaunchers) {
  EXPECT_THAT(
      complaints(script(
          "#SBATCH -N1 -G4\ntorchrun --standalone --nproc_per_node=4 $PROGRAM --num_gpus 8 --nnodes 3\n")),
      IsEmpty());
}

TEST(Check, FollowsAScriptThatTheJobStarts) {
  Subject subject = script(fmt::format("{}srun ./start.sh\n", kTwoNodes));
  EXPECT_THAT(complaints(subject), IsEmpty());
  subject.surroundings.read_script = [](const std::string& path) {
    EXPECT_EQ(path, "start.sh");
    return "#!/bin/sh\ntorchrun --nnodes=2 --nproc_per_node=4 --rdzv_backend=c10d \\\n "
           "--rdzv_endpoint=$(hostname) a.py\n";
  };
  EXPECT_THAT(complaints(subject), ElementsAre("start.sh:3 rendezvous!"));
}

TEST(Check, FindsDamageInAScriptThatTheJobStartsAndLeavesItAlone) {
  Subject subject = script("bash start.sh\n");
  subject.surroundings.read_script = [](const std::string&) { return "set -e\n\u00A0\ndate\n"; };
  EXPECT_THAT(complaints(subject), ElementsAre("start.sh:2 pasted-space"));
  EXPECT_EQ(mend(subject).text, subject.text);
}

TEST(Check, FollowsAScriptThatTheJobWrites) {
  EXPECT_THAT(complaints(script(fmt::format(
                  "{}cat >go.sh <<E\ntorchrun --nnodes=2 --nproc_per_node=4 --master_addr=h \\\\\n"
                  "--node_rank=$SLURM_NODEID a.py\nE\nsrun bash go.sh\n",
                  kTwoNodes))),
              ElementsAre("job.sh:5 early-rank!"));
}

TEST(Check, ACommentSwitchesARuleOffForItsCommandOrForTheScript) {
  const std::string twice =
      "#SBATCH -G1\nexport CUDA_VISIBLE_DEVICES=2\nCUDA_VISIBLE_DEVICES=3 \\\n python a.py";
  EXPECT_THAT(complaints(script(twice + " # stoker: disable=port, visible-devices since it is ours")),
              ElementsAre("job.sh:3 visible-devices"));
  EXPECT_THAT(complaints(script(twice + "\n  # stoker: disable=visible-devices")), IsEmpty());
}

TEST(Check, DamageIsOneFindingAndHidesNoOther) {
  EXPECT_THAT(
      complaints({"job.sh", "\xEF\xBB\xBF#!/bin/bash\r\n#SBATCH --mem=8G\r\npython a.py \\\r\n  -v &\r\n"}),
      ElementsAre("job.sh:1 shebang!", "job.sh:1 line-ends!", "job.sh:3 no-wait!"));
}

TEST(Check, AUnitAfterASpaceIsOneFinding) {
  EXPECT_THAT(complaints(script("#SBATCH --mem=32 GB\n./solve\n")), ElementsAre("job.sh:2 stray-word!"));
}

TEST(Check, WhatOnlyOurEngineLacksIsNoFaultOfTheScript) {
  for (const Setting& setting : Settings{{"gres", "gpu:a100:1,gpu:v100:1"},
                                         {"gpus-per-node", "a100:1,v100:1"},
                                         {"gres", "shard:a100:1,shard:v100:1"},
                                         {"nodes", "1,2,4"},
                                         {"nodes", "1-15:4"},
                                         {"tres-per-task", "gres/gpu=2,license/ansys=1"}}) {
    const char* body = "#SBATCH -c8 -t60\ntorchrun --standalone --nproc_per_node=2 a.py\n";
    const std::string gpus = setting.name == "nodes" ? "--gpus-per-node=2" : "";
    const std::string option = fmt::format("--{}={}", setting.name, *setting.value);
    EXPECT_THAT(complaints(script(fmt::format("#SBATCH {} {}\n{}", option, gpus, body))), IsEmpty())
        << option;
    Subject overridden = script(fmt::format("#SBATCH -J a {}\n{}", gpus, body));
    overridden.overrides = {setting};
    EXPECT_THAT(complaints(overridden), IsEmpty()) << option;
  }
  for (const char* option : {"--nodes=1,x", "--nodes=0", "--tres-per-task=gpus=1", "--gres=gpu:a100:x"})
    EXPECT_THAT(complaints(script(fmt::format("#SBATCH {}\n", option))), ElementsAre("job.sh:2 bad-value!"));
}

TEST(Check, AnUnknownMailEventStopsTheJobOnlyWhenAlone) {
  EXPECT_THAT(complaints(script("#SBATCH --mail-type=END,ABORT\n")), ElementsAre("job.sh:2 bad-value"));
  EXPECT_THAT(complaints(script("#SBATCH --mail-type=ABORT\n")), ElementsAre("job.sh:2 bad-value!"));
}

TEST(Check, OnlyTheHeaderOfAnotherLanguageIsRead) {
  EXPECT_THAT(
      complaints({"job.py", "#!/usr/bin/env python3\n#SBATCH --gpu-per-node=1\nprint('(' )\nif x: (\n"}),
      ElementsAre("job.py:2 unknown-option!"));
}

TEST(Check, SaysWhatTheJobGets) {
  const Review review = check(script(fmt::format(
      "{}#SBATCH --array=1-3 --mem=10G\nsrun torchrun --nnodes=2 --nproc_per_node=gpu a.py", kTwoNodes)));
  EXPECT_EQ(outline_as_text(review.outline.value()),
            "2 nodes, 2 tasks, 8 GPUs, 8 ranks, 16 CPUs, 20 GiB, for up to 1 h, 3 times over");
  EXPECT_EQ(check(script("srun torchrun --nproc_per_node=$N a.py")).outline.value().ranks, std::nullopt);
}

TEST(Mend, MakesRepairsThatUncoverOthers) {
  EXPECT_EQ(mend({"job.sh",
                  "\r\n#!/bin/bash\r\n#SBATCH \u2013gpu-per-node=1\r\nset -e\r\n#SBATCH --time = 5\r\n"
                  "python a.py \\ \r\n  -v\r\n  -w &\r\n"})
                .text,
            "#!/bin/bash\n#SBATCH --gpus-per-node=1\n#SBATCH --time=5\nset -e\npython a.py \\\n  -v \\\n  -w "
            "&\nwait\n");
}

TEST(Mend, ClosesGapsThatLeaveNoDoubt) {
  for (const auto& [wrong, right] : std::initializer_list<std::pair<std::string_view, std::string_view>>{
           {"LR = 0.1  # rate\n", "LR=0.1  # rate\n"},
           {"LR =0.1; B= 2\n", "LR=0.1; B=2\n"},
           {"export A=1 out = \"a b\"\n", "export A=1 out=\"a b\"\n"},
           {"DAY = $(date +%F)\n", "DAY=$(date +%F)\n"},
           {"NOTE = first try\nrate = 1\n", "NOTE = first try\nrate = 1\n"},
           {"A=\"a.py \\  \n  --fast\"\nbash -c \"python $A\"\n",
            "A=\"a.py \\\n  --fast\"\nbash -c \"python $A\"\n"},
           {"#SBATCH --mem=32 gb -t5\n", "#SBATCH --mem=32G -t5\n"},
           {"#SBATCH -N2\nsrun stoker launch a\n", "#SBATCH -N2\nstoker launch a\n"},
           {"#SBATCH -N4\nsrun -N2 stoker launch a\n", "#SBATCH -N4\nsrun -N2 stoker launch a\n"}}) {
    EXPECT_EQ(mend(script(wrong)).text, script(right).text);
  }
}

TEST(Mend, LeavesWhatIsInDoubt) {
  const Subject subject =
      script("#SBATCH --mem=64 -t 5\n# SBATCH -p gpu\nset -e\n#SBATCH -t 9\necho 'a\u00A0b' # \u00A0\n");
  EXPECT_EQ(mend(subject).text, subject.text);
}

TEST(Mend, NeverJoinsCommandsNorMakesAJobHang) {
  for (const std::string_view body :
       {"python a.py \\ \npython b.py\n", "if true; then\n a\nfi\n--stale\n", "A=1\n --x\n",
        "vllm serve m &\ncurl localhost\n", "python a.py &\nexec date\n", "python a.py\nexit\n#SBATCH -N16\n",
        "#SBATCH --mem=8G\nset -e\n#SBATCH --mem-per-cpu=1G\n"}) {
    EXPECT_EQ(mend(script(body)).text, script(body).text);
  }
}

TEST(Check, IsNotMisledByWhatOnlyLooksWrong) {
  for (const std::string_view body :
       {"#SBATCH -N1 -G1 -o t5-xxxl.log\ntorchrun --standalone --nproc_per_node=8 a.py --device cpu\n",
        "#SBATCH -N1\nsource $(dirname $0)/env.sh || source env.sh\n",
        "ollama serve &\nsleep 5\ncurl localhost\n",
        "#SBATCH -N2\ncp a.yaml /dev/shm/a.yaml\nsrun python a.py --cache /dev/shm/cache\n"}) {
    EXPECT_THAT(complaints(script(body)), IsEmpty()) << body;
  }
}

TEST(Check, SeesThroughLessUsualSpellings) {
  EXPECT_THAT(complaints(script("python a.py \\\n  lr=1\n  epochs=4\n")),
              ElementsAre("job.sh:4 continuation"));
  EXPECT_THAT(complaints(script("#SBATCH -Ga100:1\napptainer run a.sif --fast\n")),
              ElementsAre("job.sh:3 container-gpus"));
  EXPECT_THAT(complaints(script("#SBATCH -N2\ncd /dev/shm && unzip ~/a.zip\nsrun python a.py /dev/shm/a\n")),
              ElementsAre("job.sh:3 node-local-copy!"));
  EXPECT_THAT(complaints(script("#SBATCH -N2 -n8\nlet all=2*SLURM_TASKS_PER_NODE\n")),
              ElementsAre("job.sh:3 not-a-number!"));
}

TEST(Mend, SettlesAndAddsNoErrorToAnySample) {
  const std::string folder = STOKER_TESTS_DIR "/samples/faulty/";
  int repaired = 0;
  for (const std::string& name : list_folder(folder)) {
    if (!name.ends_with(".sbatch")) continue;
    const Subject before{name, read_file(folder + name).value()};
    const Subject after{name, mend(before).text};
    if (after.text == before.text) continue;
    ++repaired;
    EXPECT_THAT(complaints(after), IsEmpty()) << name;
  }
  EXPECT_GE(repaired, 20);
}

TEST(Check, SurvivesSamplesCutAndSpliced) {
  const std::string folder = STOKER_TESTS_DIR "/samples/faulty/";
  Strings samples;
  for (const std::string& name : list_folder(folder)) samples.push_back(read_file(folder + name).value());
  std::mt19937 random{6};  // NOLINT(cert-msc32-c, cert-msc51-cpp, bugprone-random-generator-seed)
  for (int round = 0; round < 2000; ++round) {
    const std::string& head = samples[random() % samples.size()];
    const std::string& tail = samples[random() % samples.size()];
    const std::string text =
        head.substr(0, random() % head.size()) + tail.substr(random() % tail.size(), 2000);
    for (const Finding& finding : check({"job.sh", text}).findings)
      ASSERT_LE(finding.line, std::ranges::count(text, '\n') + 1) << text;
  }
}

TEST(FindingAsText, PutsTheCaretUnderWideCharactersAndShowsNoEscapeCode) {
  const Review review = check(script("#SBATCH -J 訓練\t--comment=\x1b[2J --partion=gpu -t 5\n"));
  EXPECT_THAT(finding_as_text(review.findings.at(0), false),
              HasSubstr("    2 | #SBATCH -J 訓練 --comment=\\x1b[2J --partion=gpu -t 5\n"
                        "      |                                   ^~~~~~~~~\n"));
}

TEST(UnifiedDiff, HasThreeLinesOfContext) {
  EXPECT_EQ(unified_diff("f", "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11", "0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n"),
            "--- f\n+++ f\n@@ -1,3 +1,4 @@\n+0\n 1\n 2\n 3\n"
            "@@ -8,4 +9,4 @@\n 8\n 9\n 10\n-11\n\\ No newline at end of file\n+11\n");
}

}  // namespace
}  // namespace stoker
