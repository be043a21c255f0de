#include "commands/scontrol.h"

#include <csignal>

#include "base/console.h"
#include "base/files.h"
#include "base/identity.h"
#include "commands/help.h"
#include "commands/query.h"
#include "commands/scontrol_reservation.h"
#include "commands/scontrol_show.h"
#include "engine/client.h"
#include "slurm/hostlist.h"
#include "slurm/job_ids.h"
#include "slurm/names.h"

namespace stoker {
namespace {

constexpr auto kScontrolFlags = std::to_array<Flag>({
    {"all", 'a', "", "no meaning here: nothing is hidden"},
    query::kClusters,
    {"details", 'd', "", "show more"},
    query::kFederation,
    {"future", 'F', "", "no meaning here: FUTURE nodes are left out"},
    {"help", 'h', "", query::kHelp.help},
    {"hide", 0, "", "no meaning here: nothing is hidden"},
    query::kJson,
    query::kLocal,
    {"oneliner", 'o', "", "one line for each record"},
    {"quiet", 'Q', "", "no meaning here: only errors are printed"},
    query::kSibling,
    {"uid", 'u', "UID", "refused: every request is your own"},
    query::kUsage,
    query::kVerbose,
    query::kVersion,
    query::kYaml,
});

struct Request {
  Arguments words;  // after the verb
  ShowStyle style;
};

// Ids, JobId=ID, or Name=NAME.
Result<std::vector<JobSelector>> jobs_named(Arguments words) {
  std::vector<JobSelector> jobs;
  for (const std::string& word : words) {
    const auto [key, value] = cut(word, '=');
    if (value && lower(key).ends_with("name")) {
      for (const JobRecord& job : TRY(list_queue({.with_finished = false, .with_steps = false}))) {
        if (job.request.name == *value && !contains(jobs, job.named_id(), &JobSelector::id))
          jobs.push_back({job.named_id()});
      }
    } else {
      std::ranges::move(TRY(parse_job_selectors(value.value_or(key))), std::back_inserter(jobs));
    }
  }
  if (jobs.empty()) return fail("Invalid job id specified").advise("Name a job in the queue.");
  return jobs;
}

template <JobAction Action>
Result<int> control(const Request& request) {
  const std::vector<JobSelector> jobs = TRY(jobs_named(request.words));
  // A job that requeues itself is signalled as fast as we are answered, and submitit takes our death for a
  // failure.
  if (variable("SLURM_JOB_ID")) std::signal(SIGTERM, SIG_IGN);
  const Verdicts verdicts = TRY(EngineClient{}.ask(ControlJobs{Action, jobs}));
  int exit_code = 0;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (auto error = verdicts.errors[i])
      exit_code = complain({fmt::format("{} for job {}", error->message, jobs[i].id), error->advice});
  }
  return exit_code;
}

// Takes the setting with that key out of `settings`.
std::optional<std::string> take(Strings& settings, std::initializer_list<std::string_view> keys) {
  const auto found = std::ranges::find_if(
      settings, [&](const std::string& setting) { return contains(keys, lower(cut(setting, '=').before)); });
  if (found == settings.end()) return std::nullopt;
  std::string value{cut(*found, '=').after.value_or("")};
  settings.erase(found);
  return value;
}

Result<int> update_nodes(const std::string& nodes, Strings settings) {
  const std::string state = upper(take(settings, {"state"}).value_or(""));
  const std::string reason = take(settings, {"reason"}).value_or("");
  if (!settings.empty())
    return fail("Update of this parameter is not supported: {}", settings.front())
        .advise("A node's State and Reason can be changed; for the rest, edit slurm.conf.");
  const bool drains = state == "DRAIN" || (state.empty() && !reason.empty());
  if (!drains && !contains(Strings{"RESUME", "UNDRAIN", "IDLE"}, state)) {
    return fail("Invalid node state specified").advise("Use State=DRAIN with a Reason, or State=RESUME.");
  }
  if (drains && reason.empty())
    return fail("You must specify a reason when DOWNING or DRAINING a node. Request denied");
  DrainNodes order{.reason = drains ? reason : "", .rehearsal = enclosing_rehearsal()};
  order.nodes = TRY(expand_hostlist(nodes));
  if (equal_ignoring_case(nodes, "ALL")) {
    order.nodes.clear();
    for (const Node& node : TRY(describe_cluster()).cluster.nodes) order.nodes.push_back(node.name);
  }
  TRY(EngineClient{}.ask(std::move(order)));
  return 0;
}

Result<int> update(const Request& request) {
  Strings settings{request.words.begin(), request.words.end()};
  // "job 12" is "job=12".
  if (settings.size() > 1 && !contains(settings[0], '=')) {
    settings[0] += "=" + settings[1];
    settings.erase(settings.begin() + 1);
  }
  if (const auto ids = take(settings, {"jobid", "job", "stepid", "step"})) {
    if (settings.empty()) return fail("No changes specified");
    EngineClient engine;
    for (JobSelector& job : TRY(parse_job_selectors(*ids))) {
      const auto updated = engine.ask(UpdateJob{job, settings});
      if (!updated)
        return Failure{
            {fmt::format("{} for job {}", updated.error().message, job.id), updated.error().advice}};
    }
    return 0;
  }
  if (std::ranges::any_of(settings, [](const std::string& word) { return is_about_reservation(word); }))
    return update_reservation(settings);
  if (const auto nodes = take(settings, {"nodename", "node"}))
    return update_nodes(*nodes, std::move(settings));
  return fail("No valid entity in update command")
      .advise(
          "Give JobId=ID, StepId=ID.STEP, NodeName=NAME or ReservationName=NAME. To change a partition, edit "
          "slurm.conf and run `scontrol reconfigure`.");
}

Result<int> create(const Request& request) {
  return create_reservation({request.words.begin(), request.words.end()});
}

Result<int> erase(const Request& request) {
  return delete_reservation({request.words.begin(), request.words.end()});
}

Result<int> reconfigure(const Request&) {
  for (const std::string& warning : TRY(EngineClient{}.ask(Reconfigure{})).warnings)
    remark("warning: {}", warning);
  return 0;
}

Result<int> write_command(const Request& request) {
  const Arguments words = request.words;
  if (words.size() < 2 || words.size() > 3 ||
      !std::string_view{"batch_script"}.starts_with(lower(words[0]))) {
    return fail("invalid write argument").advise("Use: scontrol write batch_script JOB [FILE or -]");
  }
  const JobId id = TRY(parse_job_selector(words[1])).id;
  const std::string script = TRY(EngineClient{}.ask(FetchScript{id})).text;
  const std::string path = words.size() == 3 ? words[2] : fmt::format("slurm-{}.sh", id);
  if (path == "-") {
    print_text(script);
    return 0;
  }
  TRY(write_file(path, script));
  print("batch script for job {} written to {}\n", id, path);
  return 0;
}

Result<int> ping(const Request&) {
  TRY(EngineClient{}.ask(AskEngine{}));
  print("Slurmctld(primary) at {} is UP\n", host_name());
  return 0;
}

Result<int> show(const Request& request) { return scontrol_show(request.words, request.style); }

Result<int> version_command(const Request&) {
  print("slurm {}\n", kSlurmVersion);
  return 0;
}

struct Verb {
  std::string_view name;
  std::size_t shortest;  // abbreviation
  Result<int> (*run)(const Request&);
};

constexpr auto kVerbs = std::to_array<Verb>({
    {"create", 2, create},
    {"delete", 3, erase},
    {"hold", 4, control<JobAction::HoldAsAdmin>},
    {"ping", 3, ping},
    {"reconfigure", 3, reconfigure},
    {"release", 3, control<JobAction::Release>},
    {"requeue", 3, control<JobAction::Requeue>},
    {"requeuehold", 8, control<JobAction::RequeueAndHold>},
    {"resume", 3, control<JobAction::Resume>},
    {"show", 3, show},
    {"suspend", 2, control<JobAction::Suspend>},
    {"uhold", 5, control<JobAction::Hold>},
    {"update", 1, update},
    {"version", 4, version_command},
    {"write", 5, write_command},
});

Result<int> answer_scontrol(const CommandLine& line) {
  const std::string word = line.operands.empty() ? "" : lower(line.operands.front());
  for (const Verb& verb : kVerbs) {
    if (word.size() >= verb.shortest && verb.name.starts_with(word)) {
      return verb.run({Arguments{line.operands}.subspan(1), {line.has("details"), line.has("oneliner")}});
    }
  }
  return (word.empty() ? fail("no command given") : fail("invalid keyword: {}", word))
      .advise("The commands are {}.", join(scontrol_verbs(), ", "));
}

}  // namespace

Strings scontrol_verbs() {
  Strings names;
  for (const Verb& verb : kVerbs) names.emplace_back(verb.name);
  return names;
}

constexpr query::Command kScontrolCommand{
    .synopsis = "scontrol [OPTIONS] COMMAND...",
    .summary =
        "Look at and change jobs, nodes and reservations.\n"
        "show job|step|node|partition|config|hostnames|hostlist; hold, release, requeue, suspend "
        "or resume JOB;\n"
        "update JobId=ID KEY=VALUE...; update NodeName=NAME State=DRAIN|RESUME; write batch_script "
        "JOB; reconfigure; ping;\n"
        "create, update, delete or show ReservationName=NAME [KEY=VALUE...].",
    .example = "scontrol update JobId=12 TimeLimit=+30",
    .flags = kScontrolFlags,
    .answer = answer_scontrol,
    .takes_operands = true};

Result<int> scontrol(Arguments arguments) { return query::run(kScontrolCommand, arguments); }

}  // namespace stoker
