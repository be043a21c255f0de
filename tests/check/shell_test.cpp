#include <gmock/gmock.h>

#include "base/text.h"
#include "check/shell/interpreter.h"

namespace stoker::shell {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// Each call of `run`, with | between its words and ? before one that may not happen.
Strings calls_of(const std::string& script) {
  Strings calls;
  const Observer observer{
      .inherited = [](std::string_view, Span use) { return Value::unknown({use}); },
      .called =
          [&](const Call& call) {
            if (!call.words.empty() && call.words[0] == "run") {
              Values shown{call.words.begin() + 1, call.words.end()};
              if (call.input) shown.push_back(*call.input);
              calls.push_back((call.circumstances.is_conditional ? "?" : "") + joined(shown, '|').shown());
            }
            return Value::unknown({call.span});
          },
      .assigned = [](std::string_view, const Variable&, const Circumstances&) {},
      .counted = [](const Value&, const Circumstances&) {}};
  Allowance allowance;
  Interpreter{observer, allowance, {}}.run(std::make_shared<const Program>(Value::verbatim(script, 0)));
  return calls;
}

TEST(Shell, QuotesDecideWhatIsExpandedAndSplit) {
  EXPECT_THAT(calls_of(R"(a='x  y'; run $a "$a" '$a' \$a "\$a" "" a\ b)"),
              ElementsAre("x|y|x  y|$a|$a|$a||a b"));
}

TEST(Shell, ArraysKeepTheirWords) {
  EXPECT_THAT(calls_of("a=(1 '2 3' # no\n 4); a+=(5); run \"${a[@]}\" ${#a[@]} ${a[1]} \"${a[*]}\""),
              ElementsAre("1|2 3|4|5|4|2|3|1 2 3 4 5"));
}

TEST(Shell, ParametersAreEdited) {
  EXPECT_THAT(calls_of("g=a100:4; e=; run ${g##*:} ${g%:*} ${g/:/x} ${e:-d} ${g:+set} ${outside:-8}"),
              ElementsAre("4|a100|a100x4|d|set|…"));
}

TEST(Shell, ArithmeticHasItsPrecedence) {
  EXPECT_THAT(calls_of("n=3; run $((1 + n * 2)) $(( (1 + $n) * 2 )) $[7 % n] $((n / 0)) $((n + outside))"),
              ElementsAre("7|8|1|…|…"));
}

TEST(Shell, AHereDocumentIsExpandedUnlessItsNameIsQuoted) {
  EXPECT_THAT(calls_of("a=1\nrun <<E\n$a \\$a\nE\nrun <<'E'\n$a\nE\n"), ElementsAre("1 $a\n", "$a\n"));
}

TEST(Shell, AKnownConditionTakesOneBranch) {
  EXPECT_THAT(
      calls_of("n=2; if [[ $n -eq 1 ]]; then run one; elif ((n > 1)); then run more; else run no; fi\n"
               "case $n in 1) run a;; 2|3) run b;; *) run c;; esac; [ -z \"$n\" ] && run empty"),
      ElementsAre("more", "b"));
}

TEST(Shell, AfterAnUnknownConditionOnlyWhatTheBranchesShareIsKnown) {
  EXPECT_THAT(calls_of("if [ -e f ]; then a=1 b=1; run in; else a=1 b=2; fi; run $a $b"),
              ElementsAre("?in", "1|…"));
  EXPECT_THAT(calls_of("a=1; [ -e f ] || { a=2; exit; }; run $a"), ElementsAre("1"));
}

TEST(Shell, FunctionsHaveArgumentsAndLocals) {
  EXPECT_THAT(calls_of("a=out; f() { local a=in; run $a \"$@\"; }; f 1 '2 3'; run $a; g() { run never; }"),
              ElementsAre("in|1|2 3", "out"));
}

TEST(Shell, EvalReadsAgainAndASubshellChangesNothing) {
  EXPECT_THAT(calls_of("a=1; c='run $a'; (a=2); a=3 | cat; eval \"$c\""), ElementsAre("1"));
}

TEST(Shell, EndsWhateverTheScriptDoes) {
  EXPECT_THAT(calls_of("f() { f; f; }; f; c='eval $c; eval $c'; eval $c"), IsEmpty());
  std::string doubling = "a=" + std::string(1000, 'x') + "\n";
  for (int i = 0; i < 7; ++i) doubling += "a=$a$a\n";
  EXPECT_THAT(calls_of(doubling + "run $a"), ElementsAre("…"));
}

TEST(Shell, NamesASyntaxFaultAndKeepsWhatCameBefore) {
  const Syntax syntax = parse("echo one\nif true; then\n  echo two\n");
  EXPECT_EQ(syntax.statements.size(), 1U);
  EXPECT_EQ(syntax.fault.value().what, "this `if` has no `fi`");
  EXPECT_EQ(syntax.fault.value().span.begin, 9U);
}

TEST(Shell, RefusesNestingPastTheLimit) {
  const auto nested = [](int depth) {
    std::string script = "true";
    for (int i = 0; i < depth; ++i) script = fmt::format("{{ {}; }}", script);
    return script;
  };
  EXPECT_FALSE(parse(nested(199)).fault);
  EXPECT_TRUE(parse(nested(201)).fault.value().is_limit);
}

}  // namespace
}  // namespace stoker::shell
