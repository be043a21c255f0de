#include "site/at_hand.h"

#include <sys/stat.h>

#include "backend/slurm/store.h"
#include "backend/ssh.h"
#include "base/files.h"
#include "engine/client.h"
#include "engine/serve.h"
#include "site/twin.h"
#include "wire/codec.h"

namespace stoker {
namespace {

constexpr Minutes kTwinLife{60};
// A check is not worth waiting for a controller that is down.
constexpr Seconds kSurveyPatience{3};

// stoker answers to Slurm's names too, and would describe itself.
Result<Answer> run_here(Invocation invocation) {
  std::string& program = invocation.argv.front();
  const std::string path = variable("PATH").value_or("");
  const auto real = find_real_program(program, path);
  if (!real) {
    return fail("there is no {} on PATH{}", program,
                find_programs(program, path).empty() ? "" : ", other than stoker's own")
        .advise("Run this on the cluster's login node, or add --on ssh://HOST.");
  }
  program = *real;
  return run_program(invocation);
}

std::optional<Cluster> recent_twin(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || status.st_mtime < unix_seconds(wall_clock() - kTwinLife))
    return std::nullopt;
  return decode<Cluster>(read_file(path).value_or(""));
}

Result<Cluster> twin_of(const std::string& on, Freshness freshness) {
  const Home home = Home::own();
  const std::string site =
      on == "slurm" ? SlurmStore::locate().folder() + find_slurm_conf().value_or("") : on;
  const std::string path = fmt::format("{}/twin.{:x}", home.state, std::hash<std::string>{}(site));
  if (auto kept = freshness == Freshness::Recent ? recent_twin(path) : std::nullopt) return *std::move(kept);
  const SiteShell shell = TRY(reach_site(on));
  const Survey survey = TRY(survey_site([&](Invocation call) {
    call.patience = kSurveyPatience;
    return shell(call);
  }));
  Cluster cluster = TRY(make_twin(survey)).cluster;
  if (home.prepare()) std::ignore = replace_file(path, encoded(cluster));
  return cluster;
}

}  // namespace

Result<SiteShell> reach_site(const std::string& on) {
  if (on == "slurm") return run_here;
  if (lower(on).starts_with("ssh:")) return shell_on(on);
  return fail("there is no site \"{}\"", on)
      .advise("Give --on slurm or --on ssh://HOST.")
      .exit_code(kExitMisuse);
}

Result<std::optional<Cluster>> cluster_at_hand(std::optional<std::string> on, Freshness freshness) {
  if (!on) on = variable("STOKER_ON");
  if (!on) on = usual_backend().value_or("local");
  if (on != "local" && on != kOwnEngine) return TRY(twin_of(*on, freshness));
  const Home home = on == "local" ? Home::locate() : Home::own();
  if (home.is_shared) return TRY(EngineClient{home}.ask(DescribeCluster{})).cluster;
  if (enclosing_rehearsal() != 0 || !exists(resolve(home.config, "slurm.conf"))) return std::nullopt;
  return TRY(load_own_cluster(home));
}

}  // namespace stoker
