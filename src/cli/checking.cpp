#include "cli/checking.h"

#include <sys/stat.h>
#include <unistd.h>

#include "backend/backend.h"
#include "base/console.h"
#include "base/files.h"
#include "base/identity.h"
#include "check/render.h"
#include "engine/cluster_source.h"
#include "site/at_hand.h"
#include "slurm/options.h"

namespace stoker {
namespace {

constexpr std::size_t kMostBytesFollowed = 64 << 10;

// Never a pipe or a device, which might not end.
std::optional<std::string> read_plain_file(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  auto text = read_file(path, kMostBytesFollowed);
  return text ? std::optional{*std::move(text)} : std::nullopt;
}

bool opens_amd_gpus() {
  if (access("/dev/kfd", R_OK | W_OK) == 0) return true;
  const auto render = find_group("render");
  return render && group_member(*render) != 0;
}

bool stumbles_on_cluster(const Review& review) {
  return contains(review.findings, "does-not-fit", &Finding::rule);
}

}  // namespace

Result<Checker> Checker::for_folder(const std::string& folder) {
  Checker checker;
  checker.cluster_ = TRY(load_virtual_cluster(folder));
  return checker;
}

Checker Checker::at_hand(std::optional<std::string> on) {
  Checker checker;
  auto cluster = cluster_at_hand(on, Freshness::Recent);
  if (!cluster) checker.obstacle_ = cluster.error();
  checker.cluster_ = std::move(cluster).value_or(std::nullopt);
  checker.on_ = std::move(on);
  checker.may_be_stale_ = checker.cluster_ && checker.cluster_->release;
  return checker;
}

Subject Checker::subject(std::string name, std::string text, Settings options) {
  std::ranges::move(settings_from_variables(kSbatch, Environment::current()), std::back_inserter(options));
  return {.name = std::move(name),
          .text = std::move(text),
          .overrides = std::move(options),
          .cluster = cluster_ ? &*cluster_ : nullptr,
          .surroundings = {read_plain_file, is_folder, opens_amd_gpus}};
}

Review Checker::review(const Subject& subject) {
  Review first = check(subject);
  // The site may have changed since it was asked.
  if (!stumbles_on_cluster(first) || !std::exchange(may_be_stale_, false)) return first;
  auto fresh = cluster_at_hand(on_, Freshness::Now);
  if (!fresh || !*fresh) return first;
  *cluster_ = **std::move(fresh);
  return check(subject);
}

Result<> check_before_submitting(const CommandLine& line, const Submission& job) {
  Checker checker;
  if (const auto folder = line.value("cluster")) checker = TRY(Checker::for_folder(*folder));
  if (!line.has("rehearse")) checker = Checker::at_hand(line.value("on"));
  // Submitting would ask again for a login that has just failed or been given up.
  if (const auto& obstacle = checker.obstacle(); obstacle && is_link_failure(*obstacle))
    return Failure{*obstacle};
  Settings flags = job.options;
  std::erase_if(flags, [](const Setting& setting) { return setting.origin == Origin::Directive; });
  Subject subject =
      checker.subject(line.operands.empty() ? "--wrap" : line.operands.front(), job.script, std::move(flags));
  subject.arguments = job.request.arguments;

  Review review = checker.review(subject);
  // Every back end makes the log's folder.
  std::erase_if(review.findings,
                [](const Finding& one) { return one.level == Level::Hint || one.rule == "log-folder"; });
  for (const Finding& finding : review.findings)
    std::ignore = write_all(STDERR_FILENO, finding_as_text(finding, wants_colour(STDERR_FILENO)));
  const int errors = review.count(Level::Error);
  if (errors == 0 || line.has("force")) return {};
  return fail("the job was not submitted, since the script has {}", counted(errors, "error"))
      .advise("Mend {}, or add --force to submit it as it is.", errors == 1 ? "it" : "them");
}

}  // namespace stoker
