#include "site/survey.h"

namespace stoker {
namespace {

Result<std::string> ask(const SiteShell& shell, const Strings& argv) {
  Answer answer = TRY(shell({.argv = argv}));
  if (answer.timed_out) return fail("`{}` gave no answer in time", join(argv, " "));
  if (answer.exit.succeeded()) return std::move(answer.output);
  const Strings said = words(trim(answer.errors).empty() ? answer.output : answer.errors, "\r\n");
  return fail("`{}` failed: {}", join(argv, " "),
              said.empty() ? fmt::format("exit status {}", answer.exit.shell_code()) : said.back());
}

// --all adds hidden partitions and their nodes, which take jobs like any other.
Result<std::string> ask_controller(const SiteShell& shell, const std::string& subject) {
  auto text = ask(shell, {"scontrol", "--all", "show", subject});
  if (text || !text.error().advice.empty()) return text;
  return Failure{text.error()}.advise(
      "Nothing was written. Try again once `scontrol ping` says that the site's controller is UP.");
}

Result<> ask_database(const SiteShell& shell, Survey& survey) {
  survey.qos = parse_shown_table(TRY(ask(shell, {"sacctmgr", "-P", "show", "qos"})), "Name");
  const std::string user{trim(TRY(ask(shell, {"id", "-un"})))};
  const std::string cluster = lower(survey.config["ClusterName"]);
  const auto own_rows = [&](const Strings& argv) -> Result<std::vector<Facts>> {
    std::vector<Facts> rows = parse_shown_table(TRY(ask(shell, argv)), "User");
    std::erase_if(rows, [&](const Facts& row) {
      return !equal_ignoring_case(row["User"], user) ||
             (!row["Cluster"].empty() && row["Cluster"] != cluster);
    });
    return rows;
  };
  survey.associations =
      TRY(own_rows({"sacctmgr", "-P", "show", "assoc", "where", "user=" + user, "cluster=" + cluster}));
  if (survey.associations.empty()) return {};
  for (const Facts& row : TRY(own_rows({"sacctmgr", "-P", "show", "user", user})))
    survey.default_account = row["Def Acct"];
  return {};
}

}  // namespace

Result<Survey> survey_site(const SiteShell& shell) {
  Survey survey;
  survey.config = parse_shown_config(TRY(ask_controller(shell, "config")));
  if (survey.config["SLURM_VERSION"].empty()) {
    return fail("`scontrol show config` names no SLURM_VERSION")
        .advise("Check that this scontrol is Slurm's own.");
  }
  survey.nodes = parse_shown_nodes(TRY(ask_controller(shell, "node")));
  survey.partitions = parse_shown_partitions(TRY(ask_controller(shell, "partition")));
  if (survey.nodes.empty() || survey.partitions.empty()) {
    return fail("the site shows you no {}", survey.nodes.empty() ? "node" : "partition")
        .advise(
            "It may keep them private (PrivateData). Ask for its slurm.conf, which --cluster also reads.");
  }

  const auto names_groups = [](const Facts& partition) { return partition["AllowGroups"] != "ALL"; };
  if (std::ranges::any_of(survey.partitions, names_groups)) {
    survey.groups = words(ask(shell, {"id", "-Gn"}).value_or(""));
    if (survey.groups.empty())
      survey.gaps.emplace_back("Your groups are unknown, so the twin opens every partition to you.");
  }

  const std::string& enforced = survey.config["AccountingStorageEnforce"];
  if (survey.config["AccountingStorageType"].ends_with("slurmdbd")) {
    if (const auto asked = ask_database(shell, survey); !asked) {
      survey.gaps.push_back(
          fmt::format("The twin lacks accounts or QOS, and accepts any, because {}", asked.error().message));
    } else if (survey.associations.empty() && !enforced.empty() && enforced != "none") {
      survey.gaps.emplace_back(
          "You have no account at the site, which will refuse your jobs. The twin accepts any account.");
    }
  }
  for (const char* key : {"JobSubmitPlugins", "CliFilterPlugins"}) {
    if (survey.config[key].empty()) continue;
    survey.gaps.push_back(fmt::format("The site has {}={}, which may change or refuse jobs. The twin cannot.",
                                      key, survey.config[key]));
  }
  return survey;
}

}  // namespace stoker
