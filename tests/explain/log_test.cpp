#include <gmock/gmock.h>

#include "base/files.h"
#include "check/findings.h"
#include "explain/log/root_cause.h"
#include "explain/render.h"
#include "support/results.h"

namespace stoker::explain {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kSamples = STOKER_TESTS_DIR "/samples/logs";
constexpr std::string_view kCrash =
    "[rank3]: Traceback (most recent call last):\n"
    "[rank3]:   File \"fit.py\", line 9, in <module>\n"
    "[rank3]: KeyError: 'label'\n";

LogFindings sift(std::string_view text, std::size_t piece = std::string_view::npos,
                 const char* name = "log") {
  LogReader reader{name};
  for (; !text.empty(); text.remove_prefix(std::min(piece, text.size()))) reader.feed(text.substr(0, piece));
  return std::move(reader).finish();
}

Diagnosis why(std::string_view text, std::size_t piece = std::string_view::npos) {
  return diagnose_logs(std::array{sift(text, piece)});
}

std::int64_t line_of(const Diagnosis& diagnosis) { return diagnosis.evidence ? diagnosis.evidence->line : 0; }

struct Sample {
  std::string name;
  std::string text;
  int line = 0;
  std::string signature;
};

std::vector<Sample> samples() {
  std::vector<Sample> all;
  const Strings rows = words(must(read_file(resolve(kSamples, "expected.tsv"))), "\n");
  for (const std::string& row : std::span{rows}.subspan(1)) {
    const Strings cells = words(row, "\t");
    all.push_back({cells.at(0), must(read_file(resolve(kSamples, cells.at(0)))), std::stoi(cells.at(1)),
                   cells.at(3) == "-" ? "" : cells.at(3)});
  }
  return all;
}

TEST(Signatures, EachHasASampleThatShowsIt) {
  const std::vector<Sample> all = samples();
  for (const Signature& signature : signatures()) {
    const auto shows_it = [&](const Sample& sample) {
      return sample.name.starts_with(fmt::format("{}--", signature.name)) &&
             std::ranges::any_of(words(sample.text, "\n"), [&](const std::string& line) {
               const auto match = match_line(line + "\n");
               return match && match->signature == &signature;
             });
    };
    EXPECT_TRUE(std::ranges::any_of(all, shows_it)) << signature.name;
  }
}

TEST(Signatures, NameOnlyEachOtherAndHavePhrasesThatCanBeFound) {
  for (const Signature& signature : signatures()) {
    for (const std::string& name : words(fmt::format("{} {}", signature.explains, signature.unless_after)))
      EXPECT_TRUE(contains(signatures(), name, &Signature::name)) << name;
    for (const std::string& phrase :
         words(fmt::format("{}|{}", signature.phrases, signature.cleared_by), "|")) {
      EXPECT_GE(std::ranges::max(words(phrase, "*"), {}, &std::string::size).size(),
                PhraseSearch::kShortestPhrase)
          << phrase;
    }
  }
}

TEST(Signatures, NameOnlyRulesThatCheckHas) {
  for (const Signature& signature : signatures()) {
    for (const std::string& rule : words(signature.rules)) EXPECT_TRUE(contains(kRules, rule)) << rule;
  }
}

TEST(LogSamples, HaveTheirCauseOnTheirLine) {
  for (const Sample& sample : samples()) {
    const Diagnosis diagnosis = why(sample.text);
    EXPECT_EQ(diagnosis.signature, sample.signature) << sample.name;
    EXPECT_TRUE(sample.line == 0 || line_of(diagnosis) == sample.line) << sample.name;
  }
}

Diagnosis why_of_sample(const std::string& name) { return why(must(read_file(resolve(kSamples, name)))); }

TEST(LogSamples, GetNoAdviceThatCannotHelp) {
  EXPECT_THAT(why_of_sample("host-name--until-the-limit.log").fix, Not(HasSubstr("--time")));
  EXPECT_THAT(why_of_sample("offline--until-the-limit.log").fix, Not(HasSubstr("--time")));
  EXPECT_THAT(why_of_sample("sockets--slow-until-the-limit.log").fix, HasSubstr("--time"));
  EXPECT_THAT(why_of_sample("segfault--with-a-stack.log").fix, Not(HasSubstr("PYTHONFAULTHANDLER")));
  EXPECT_THAT(why("srun: error: g1: task 0: Segmentation fault\n").fix, HasSubstr("PYTHONFAULTHANDLER"));
}

TEST(LogSamples, ReadTheSameInAnyPiecesAndWithWindowsLineEnds) {
  for (const Sample& sample : samples()) {
    const std::string whole = diagnosis_as_json(why(sample.text));
    for (const std::size_t piece : {1, 7, 100}) EXPECT_EQ(diagnosis_as_json(why(sample.text, piece)), whole);
    const std::string windows = std::string{kByteOrderMark} + replace_all(sample.text, "\n", "\r\n");
    EXPECT_EQ(diagnosis_as_json(why(windows)), whole) << sample.name;
  }
}

TEST(LogSamples, KeepTheirCauseBehindSrunsLabels) {
  for (const Sample& sample : samples()) {
    if (sample.text.find("0: ") != std::string::npos) continue;
    std::string labelled;
    for (const std::string_view line : split(sample.text, '\n'))
      labelled += fmt::format("{}{}\n", line.starts_with("srun") ? "" : " 7: ", line);
    EXPECT_EQ(why(labelled).signature, sample.signature) << sample.name;
  }
}

TEST(LogReader, FindsACauseAfterBinaryBytesProgressBarsAndAHugeLine) {
  std::string log{"\0\xFF\x1b[\n", 5};
  for (int step = 0; step < 20'000; ++step) log += fmt::format("\r{}%|###| 2.0it/s", step);
  log += "\n" + std::string(3'000'000, 'x') + "CUDA out of memory" + std::string(1'000'000, 'y');
  const Diagnosis diagnosis = why(log, 65'536);
  EXPECT_EQ(diagnosis.signature, "gpu-memory");
  EXPECT_EQ(line_of(diagnosis), 3);
  EXPECT_LT(diagnosis_as_json(diagnosis).size(), 4000);
}

TEST(LogReader, WeighsAJobsTwoLogsTogether) {
  const std::array logs{sift("srun: error: gpu001: task 0: Exited with exit code 1\n", 99, "out"),
                        sift(kCrash, 99, "err")};
  const Diagnosis diagnosis = diagnose_logs(logs);
  ASSERT_TRUE(diagnosis.evidence);
  EXPECT_EQ(diagnosis.evidence.value_or(Quote{}).file, "err");
  EXPECT_EQ(diagnosis.rank, 3);
  EXPECT_EQ(diagnosis.consequences.size(), 1);
}

TEST(Render, LetsNoEscapeCodeThrough) {
  Diagnosis diagnosis =
      why("ValueError: \x1b]0;title\a \x9b"
          "2J\nsrun: error: \x1b"
          "c: task 0: Killed\n");
  diagnosis.state = JobState::Failed;
  diagnosis.name = "\x1b[2J";
  for (const std::string& shown :
       {heading_of(diagnosis, {}), diagnosis_as_text(diagnosis, {}), diagnosis_as_json(diagnosis)})
    EXPECT_EQ(shown.find_first_of("\x1b\a\x9b"), std::string::npos) << shown;
  EXPECT_THAT(diagnosis_as_text(diagnosis, {}), HasSubstr("title"));
}

TEST(Render, GivesNullForWhatIsUnknown) {
  EXPECT_THAT(diagnosis_as_json(why("all is well\n")), HasSubstr("\"line\": null"));
  EXPECT_THAT(diagnosis_as_json(why(kCrash)), Not(HasSubstr("\"line\": null")));
}

}  // namespace
}  // namespace stoker::explain
