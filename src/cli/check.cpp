#include <sys/stat.h>

#include <array>

#include "base/console.h"
#include "base/files.h"
#include "check/render.h"
#include "cli/checking.h"
#include "cli/verbs.h"
#include "slurm/options.h"

namespace stoker {
namespace {

constexpr auto kCheckFlags = std::to_array<Flag>({
    {"cluster", 0, "DIR", "check against the cluster that DIR/slurm.conf describes"},
    {"fix", 0, "", "make the safe repairs, in the file"},
    {"diff", 0, "", "show those repairs, and change nothing"},
    {"json", 0, "", "print JSON"},
    {"no-hints", 0, "", "show only errors and warnings"},
    {"only-jobs", 0, "", "pass over files that have no #SBATCH line"},
    kOnFlag,
});

Result<std::string> read_script(const std::string& path) {
  auto text = path == "-" ? read_all(STDIN_FILENO, kMaxScriptBytes) : read_file(path, kMaxScriptBytes);
  if (!text)
    return Failure{text.error()}
        .advise("Name job scripts, without their arguments, or - for standard input.")
        .exit_code(kExitMisuse);
  if (text->size() <= kMaxScriptBytes) return text;
  return misuse("{} is larger than the 4 MiB that a script may have", path)
      .advise("Keep data in a file of its own.");
}

// Through a link, with its mode, and whole or not at all.
Result<> rewrite(const std::string& path, std::string_view text) {
  const std::string real = TRY(real_path(path));
  struct stat status {};
  if (stat(real.c_str(), &status) != 0 || access(real.c_str(), W_OK) != 0)
    return fail_errno("cannot write {}", path);
  const std::string draft = fmt::format("{}.stoker-{}", real, getpid());
  auto written = write_file(draft, text, 0600);
  if (written && (chmod(draft.c_str(), status.st_mode) != 0 || rename(draft.c_str(), real.c_str()) != 0))
    written = fail_errno("cannot replace {}", path);
  if (!written) unlink(draft.c_str());
  return written;
}

void show_review(const std::string& name, Review review) {
  std::ranges::stable_partition(review.findings, [](const Finding& one) { return one.level != Level::Hint; });
  const bool in_colour = wants_colour(STDOUT_FILENO);
  std::string text;
  for (const Finding& finding : review.findings) text += finding_as_text(finding, in_colour);
  text += fmt::format("{}: {}.", printable(name), tally_as_text(review));
  if (review.outline)
    text += fmt::format(" It {} {}.",
                        review.outline->is_granted && review.count(Level::Error) == 0 ? "gets" : "asks for",
                        outline_as_text(*review.outline));
  print_text(text + "\n");
}

// Absent for a file that is passed over.
Result<std::optional<Review>> check_file(const CommandLine& line, Checker& checker, const std::string& path) {
  const auto command = line.value("wrap");
  Subject subject =
      checker.subject(path, command ? fmt::format("#!/bin/sh\n{}\n", *command) : TRY(read_script(path)),
                      settings_from_flags(line));
  // It has no header, so its options are all here.
  if (command) subject.arguments.emplace();
  if (line.has("only-jobs") && upper(subject.text).find("\n#SBATCH") == std::string::npos &&
      !subject.text.starts_with("#SBATCH"))
    return std::nullopt;
  if (line.has("diff") || line.has("fix")) {
    auto [mended, rules] = mend(subject);
    if (line.has("diff")) {
      const std::string diff = unified_diff(path, subject.text, mended);
      for (const std::string_view row : split(diff, '\n')) {
        if (!row.empty())
          print("{}\n", isatty(STDOUT_FILENO) == 1 ? printable(replace_all(row, "\t", "    ")) : row);
      }
    } else if (mended != subject.text) {
      TRY(rewrite(path, mended));
      remark("repaired {}: {}", path, join(rules, ", "));
      subject.text = std::move(mended);
    }
  }
  Review review = checker.review(subject);
  if (line.has("no-hints"))
    std::erase_if(review.findings, [](const Finding& one) { return one.level == Level::Hint; });
  return review;
}

bool contains_unrepairable_error(const Review& review) {
  return std::ranges::any_of(
      review.findings, [](const Finding& one) { return one.level == Level::Error && one.repair.empty(); });
}

Result<> check_flags(const CommandLine& line) {
  if (const auto unknown = line.value("")) {
    std::vector<Flag> all = flags_of(kSbatch);
    all.insert(all.begin(), kCheckFlags.begin(), kCheckFlags.end());
    TRY(parse_flags(all, {&*unknown, 1}));
  }
  if (line.has("wrap") && !line.operands.empty())
    return misuse("give --wrap or a script, but not both").advise("Put the whole command in quotes.");
  if (line.has("wrap") && line.has("fix"))
    return misuse("--fix needs a file").advise("Use --diff with --wrap.");
  if (line.operands.empty() && !line.has("wrap"))
    return misuse("name a script to check").advise("For example: {}", kCheckVerb.example);
  for (const auto& [one, other] : {std::pair{"diff", "fix"}, {"diff", "json"}, {"cluster", "on"}}) {
    if (line.has(one) && line.has(other)) return misuse("give --{} or --{}, but not both", one, other);
  }
  if (line.has("fix") && contains(line.operands, "-"))
    return misuse("--fix needs a file").advise("Use --diff for standard input.");
  Settings given = settings_from_flags(line);
  std::erase_if(given, [](const Setting& setting) { return setting.name.empty(); });
  for (const Setting& setting : given) {
    const auto fault = value_fault(kSbatch, setting);
    if (fault && !fault->is_unsupported) return Failure{*fault}.exit_code(kExitMisuse);
  }
  return {};
}

Result<int> run_check(const CommandLine& line, Arguments) {
  TRY(check_flags(line));
  Checker checker;
  if (const auto folder = line.value("cluster")) {
    auto loaded = Checker::for_folder(*folder);
    if (!loaded) return Failure{loaded.error()}.exit_code(kExitMisuse);
    checker = *std::move(loaded);
  } else {
    checker = Checker::at_hand(line.value("on"));
  }
  if (const auto& obstacle = checker.obstacle()) {
    if (obstacle->exit_code == kExitMisuse) return Failure{*obstacle};
    remark("warning: checking without the cluster's limits, since {}", obstacle->message);
  }

  int status = 0;
  std::vector<NamedReview> reviews;
  for (const std::string& path : line.has("wrap") ? Strings{"--wrap"} : line.operands) {
    auto review = check_file(line, checker, path);
    if (!review) status = std::max(status, complain(review.error()));
    if (!review || !*review) continue;
    status = std::max(status, (*review)->count(Level::Error) > 0 ? 1 : 0);
    if (!line.has("json") && !line.has("diff")) show_review(path, **review);
    if (line.has("diff") && contains_unrepairable_error(**review))
      remark("{} has an error that only you can mend: `stoker check` without --diff shows it", path);
    reviews.push_back({path, **std::move(review)});
  }
  if (line.has("json")) print_text(reviews_as_json(reviews));
  return status;
}

}  // namespace

constexpr Verb kCheckVerb{
    .name = "check",
    .operands = "[OPTIONS] [SBATCH OPTIONS] SCRIPT...",
    .summary =
        "Find the faults in job scripts, without running them.\n"
        "It exits 1 on an error. Give it the sbatch options that you would submit with. A line\n"
        "`# stoker: disable=RULE` switches a rule off; docs/rules.md describes each.",
    .example = "stoker check train.sh",
    .flags = kCheckFlags,
    .run = run_check,
    .slurm_options = SlurmOptions::All,
};

}  // namespace stoker
