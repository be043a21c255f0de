#include "backend/ssh/address.h"
#include "commands/mpi/mpi_type.h"
#include "container/mount.h"
#include "container/reference.h"
#include "fuzz/targets.h"
#include "site/azure/tokens.h"
#include "site/fabric/settings.h"
#include "slurm/account_edits.h"
#include "slurm/account_tree.h"
#include "slurm/constraint.h"
#include "slurm/hostlist.h"
#include "slurm/job_update.h"
#include "slurm/log_names.h"
#include "slurm/option_table.h"
#include "slurm/output/accounting.h"
#include "slurm/output/associations.h"
#include "slurm/output/job_filter.h"
#include "slurm/output/job_listing.h"
#include "slurm/output/node_listing.h"
#include "slurm/output/priority_listing.h"
#include "slurm/output/scene.h"
#include "slurm/output/step_listing.h"
#include "slurm/quantities.h"
#include "slurm/reservation_settings.h"
#include "view/top/keys.h"

namespace stoker::fuzz {
namespace {

using namespace output;

const std::vector<JobRecord>& some_jobs() {
  static const std::vector<JobRecord> kJobs = scene_jobs();
  return kJobs;
}

std::optional<uid_t> any_user(const std::string& name) { return static_cast<uid_t>(name.size()); }

bool read_command_line(const std::string& bytes) {
  const OptionContext context{kNow, [&](const std::string&) -> Result<std::string> { return bytes; }};
  const Environment variables{words(bytes)};
  bool is_understood = false;
  for (const Command command : {kSbatch, kSrun, kSalloc}) {
    const auto line = parse_flags(flags_of(command), variables.entries, FlagOrder::BeforeOperands);
    if (!line) continue;
    Settings settings = settings_from_flags(*line);
    for (const Setting& setting : settings_from_variables(command, variables)) settings.push_back(setting);
    if (read_options(command, settings, context)) is_understood = true;
  }
  return is_understood;
}

// Every option is given the same value, so that a new one needs no seed.
bool read_as_every_option(const std::string& bytes) {
  const OptionContext context{kNow, [&](const std::string&) -> Result<std::string> { return bytes; }};
  bool is_understood = false;
  for (const Option& option : option_table()) {
    if (option.apply == nullptr || option.flag.value.empty()) continue;
    Options options;
    const Command command = (option.commands & kSrun) != 0 ? kSrun : kSbatch;
    if (option.apply({options, command, option.flag.name, bytes, context})) is_understood = true;
  }
  return is_understood;
}

bool read_hostlist(const std::string& bytes) {
  const auto names = expand_hostlist(bytes);
  if (names && !names->empty() && names->size() < 1000)
    require(expand_hostlist(fold_hostlist(*names)).value_or(Strings{}) == *names);
  return names.has_value();
}

bool read_job_ids(const std::string& bytes) {
  const auto array = parse_array(bytes);
  if (array) require(parse_indices(format_indices(array->indices)).value().size() == array->indices.size());
  const auto dependencies = parse_dependencies(bytes);
  if (dependencies && !dependencies->terms.empty())
    require(parse_dependencies(format_dependency_option(*dependencies)).has_value());
  return parse_job_selectors(bytes) || array || dependencies;
}

bool read_quantity(const std::string& bytes) {
  const auto limit = parse_time_limit(bytes);
  if (limit) format_limit(*limit);
  const auto duration = parse_duration(bytes);
  if (duration) format_duration(*duration);
  const auto date = parse_date(bytes, kNow, bytes.size() % 2 == 0 ? Tense::Future : Tense::Past);
  if (date) format_date(*date);
  const auto memory = parse_memory(bytes);
  if (memory) format_memory(*memory);
  const auto signal = parse_signal(bytes);
  return parse_bounds(bytes) || limit || duration || date || memory || signal;
}

bool read_names(const std::string& bytes) {
  const bool are_states = output::parse_states(words(bytes, ",")).has_value();
  return parse_mpi_type(bytes) || are_states;
}

bool read_constraint(const std::string& bytes) {
  const auto constraint = parse_constraint(bytes);
  if (constraint) constraint->every_node.passes(constraint->features);
  return constraint.has_value();
}

// A format, a sort order and SLURM_TIME_FORMAT.
bool read_format(const std::string& bytes) {
  static const ClusterStatus kStatus = scene_cluster();
  const Strings parts = parts_of(bytes, 3);
  const Format format{parts[0], !contains(parts[0], '%')};
  const Style style{.now = kNow, .time_format = parts[2]};
  const auto jobs = std::span{some_jobs()}.first(3);
  const auto of_jobs = parse_view(job_field_names(), format, parts[1]);
  if (of_jobs) list_jobs([&](const auto& take) { std::ranges::for_each(jobs, take); }, {}, *of_jobs, style);
  if (const auto view = parse_view(step_field_names(), format, parts[1])) list_steps(jobs, {}, *view, style);
  if (const auto view = parse_view(priority_field_names(), format, parts[1]))
    list_priorities(jobs, {}, *view, style);
  const auto of_nodes = list_nodes(kStatus, {.format = format, .order = parts[1]}, style);
  return report_accounting({jobs[0]}, {.since = Time{}}, {words(parts[0], ",")}, style) || of_jobs ||
         of_nodes;
}

bool read_log_pattern(const std::string& bytes) {
  return expand_log_pattern(bytes, some_jobs().front(), {.step = 1, .task = 2, .node = "n"}) != bytes;
}

bool read_scontrol_settings(const std::string& bytes) {
  const Strings settings = words(bytes);
  const auto reservation = new_reservation(settings, kNow, any_user);
  std::ignore = updated_reservation(reservation.value_or(Reservation{}), settings, kNow, any_user);
  const auto limit = updated_step_limit(10min, settings);
  return updated_job({.request = {.time_limit = 10min}}, settings, kNow) || reservation || limit;
}

// A command on each line.
bool read_sacctmgr_commands(const std::string& bytes) {
  AccountBook book = new_book();
  bool is_understood = true;
  for (const std::string& line : words(bytes, "\n")) {
    const auto [verb, rest] = cut(line, ' ');
    const Strings arguments = words(rest.value_or(""));
    if (verb == "show") {
      const auto query = parse_entity_query(arguments, false);
      if (!query || !report_entities(*query, book, "lab", {}, {kNow})) is_understood = false;
      continue;
    }
    const BookVerb what = verb == "add"      ? BookVerb::Add
                          : verb == "delete" ? BookVerb::Delete
                                             : BookVerb::Modify;
    const auto edit = edit_book(book, what, arguments, "lab", any_user);
    if (edit && check_book(edit->book)) {
      book = edit->book;
    } else {
      is_understood = false;
    }
  }
  return is_understood;
}

bool read_address(const std::string& bytes) {
  const auto host = SshAddress::parse(bytes);
  if (host) require(!host->host.starts_with('-'));
  const auto mount = container::parse_mount(bytes);
  const bool is_url = azure::is_safe_for_secrets(bytes);
  return container::parse_reference(bytes) || host || mount || is_url;
}

// Words of NAME=VALUE.
bool read_fabric_settings(const std::string& bytes) {
  const Strings given = words(bytes);
  CommandLine line;
  for (const std::string& word : given) {
    const auto [name, value] = cut(word, '=');
    line.flags.push_back({name, std::string{value.value_or("")}});
  }
  const auto settings = fabric::settings_from(line);
  if (settings) require(!fabric::sizes_of(*settings, settings->last_bytes).empty());
  return settings.has_value();
}

bool read_keys(const std::string& bytes) {
  std::string pending;
  std::size_t keys = 0;
  in_pieces(bytes, odd_piece(bytes),
            [&](std::string_view piece) { keys += top::take_keys(pending += piece, false).size(); });
  keys += top::take_keys(pending, true).size();
  require(keys <= bytes.size());
  return keys > 0;
}

}  // namespace

Targets command_targets() {
  return {
      {"options",
       read_command_line,
       {"-N2-4 --ntasks-per-node=2 -c4 --gres=gpu:a100:2 --mem=8G -t1-0 -a1-9%2 -dafterok:1 job.sh",
        "-n8 -G4 --cpu-bind=cores -mblock:cyclic -l --container-image=a --container-mounts=/a:/b true",
        "--ntasks-per-gpu=2 --gpus=2 -B2:4:1 --export=A=b,ALL job.sh SBATCH_TIMELIMIT=5 SLURM_NTASKS=4"}},
      {"values", read_as_every_option,
       words("2-4 8k 16G 1-02:03:04 now+1hour gpu:a100:2,shard:3 cpu=2,gres/gpu:a=1 B:USR1@30 plane=2 "
             "block:cyclic:*,Pack 2:4-8:* verbose,mask_cpu:0xf*2,f0 map_gpu:0*2,1 per_task:2 single:2 "
             "task=5,energy=1 "
             "END,TIME_LIMIT_50 NOFILE,STACK ALL,A='b,c' nomultithread ./hosts")},
      {"hostlist", read_hostlist, {"gpu[001-003,7],amd1", "r[1-2]n[08-11] login"}},
      {"ids",
       read_job_ids,
       {"1-9:2,12%3", "7_[1-3,5].batch,8.0,9_2", "afterok:1:2_3,after:4+10,singleton",
        "afterany:1?aftercorr:2"}},
      {"quantity", read_quantity,
       words("1-02:03:04 UNLIMITED 2027-01-02T03:04:05 now+3days now-1week 01/02/27-10:00 teatime 4:30pm 64G "
             "SIGUSR1 1-2k")},
      {"names", read_names, {"PD,running,all", "pmix_v4"}},
      {"constraint", read_constraint, {"a&(b|c)", "[a|b]&c", "[(a&b)*2&c*1]"}},
      {"format",
       read_format,
       {"%.18i %9P %j %.2t %S %b %R\fP,-t\frelative", "%all\f#P",
        "JobID:.8|,StartTime:20,tres-alloc\fi\f%a %T", "JobID%-20,Elapsed,AllocTRES%40,Start",
        "%N %G %C %.5a %E"}},
      {"log-name", read_log_pattern, {"%x-%A_%4a.%j.%J.%s-%2t-%N%n-%u%%.out"}},
      {"scontrol",
       read_scontrol_settings,
       {"TimeLimit=+10 Name=a Nice=5 NumNodes=1-2 Dependency=afterok:1 StartTime=now+60", "TimeLimit=-1:00",
        "ReservationName=r StartTime=now Duration=60 Users=ann,bo Nodes=gpu[1-2] Flags=MAINT,IGNORE_JOBS",
        "StartTime=now EndTime=now+1day Accounts=a NodeCnt=2"}},
      {"sacctmgr",
       read_sacctmgr_commands,
       {"add account a GrpTRES=gres/gpu=4,mem=1G Fairshare=2\nadd account b Parent=a\nadd user ann "
        "Account=b\n"
        "modify user where name=ann set MaxJobs=2 MaxWall=1-0\nshow assoc tree "
        "format=Account%20,User,GrpTRES",
        "add qos q Priority=5 Flags=DenyOnLimit UsageFactor=1.5 MaxTRESPU=cpu=8\nadd account a\n"
        "modify account a set QOS+=q\nshow qos where name=q\ndelete account a\nshow user withassoc"}},
      {"address",
       read_address,
       {"docker://me@registry.test:5000#a/b:1.0", "ubuntu@sha256:" + std::string(64, 'a'),
        "/a:/b:ro+rprivate", "ssh://me@[::1]:22/~/work", "http://localhost:80/a"}},
      {"fabric-flags", read_fabric_settings, {"minbytes=1.5K maxbytes=8G stepfactor=4 ngpus=2 expect=3e2"}},
      {"keys", read_keys, {"q\r\x1b[A\x1bOB\x1b[5~\x1b[200~\xc3\xa9\x1b[201~\x1b"}},
  };
}

}  // namespace stoker::fuzz
