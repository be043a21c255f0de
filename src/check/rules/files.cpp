// Files that are not where the job looks for them.
#include "base/files.h"
#include "check/rules/rules.h"

namespace stoker::checking {
namespace {

constexpr std::string_view kLocalFolders =
    "/dev/shm /tmp /var/tmp /local /local_scratch /localscratch /lscratch /scratch_local /scratch-local "
    "/scratch/local "
    "/nvme /raid /mnt/nvme /mnt/local /mnt/localdisk /mnt/resource /mnt/resource_nvme /opt/dlami/nvme";
// Of the copies that are followed up.
constexpr int kMostCopies = 64;

void check_script_folder(const Script& script, Findings& found) {
  for (const Action& action : script.trace.actions) {
    const shell::Circumstances& how = action.call.circumstances;
    if (how.is_captured ||
        (!action.is_work && !is_listed("cd pushd source . cp cat mkdir", action.program())))
      continue;
    const auto word = std::ranges::find_if(
        action.call.words, [](const shell::Value& one) { return one.has(shell::kScriptFolder); });
    if (word == action.call.words.end()) continue;
    const Action& next = &action == &script.trace.actions.back() ? action : *std::next(&action);
    const bool has_fallback =
        how.is_tested && next.call.circumstances.is_conditional && next.program() == action.program();
    if (has_fallback) continue;
    // Without directives, it may be meant to be run by hand.
    const bool is_job = !script.directives.lines.empty() || script.job.is_complete;
    found
        .add(is_job ? action.at_most(Level::Error) : Level::Hint, "script-folder",
             word->source_of(shell::kScriptFolder).span,
             "in a job, the script's own folder is Slurm's spool, which has only a copy of the script and "
             "none of the files beside it")
        .advise("Use $SLURM_SUBMIT_DIR, or --chdir.");
    return;
  }
}

const shell::Value* destination_of(const Action& action) {
  const shell::Values& all = action.call.words;
  const std::string_view name = action.program();
  if (all.size() < 3) return nullptr;
  const std::string_view flags = name == "tar"     ? "-C --directory"
                                 : name == "unzip" ? "-d"
                                 : name == "wget"  ? "-P -O"
                                 : name == "curl"  ? "-o"
                                 : name == "cp"    ? "-t"
                                                   : "";
  const auto flag = std::find_if(all.begin(), all.end() - 1,
                                 [&](const shell::Value& word) { return is_listed(flags, word.text()); });
  if (flag != all.end() - 1) return name == "tar" && !contains(all[1].text(), 'x') ? nullptr : &flag[1];
  return is_listed("cp rsync mv scp", name) || (is_listed("aws gsutil rclone azcopy", name) && all.size() > 3)
             ? &all.back()
             : nullptr;
}

// Names the node's own disk that the path is on. Empty if it is not known to be on one.
std::string local_disk_of(const Script& script, const shell::Value& path) {
  if (path.has(shell::kNodeLocal | shell::kFromSite)) {
    const std::string_view variable = path.source_of(shell::kNodeLocal | shell::kFromSite).variable;
    return variable.starts_with("ROCR") ? "" : fmt::format("${}", variable.empty() ? "PWD" : variable);
  }
  Strings folders = words(kLocalFolders);
  if (script.subject.cluster != nullptr && script.subject.cluster->habits.local_scratch.size() > 1)
    folders.push_back(script.subject.cluster->habits.local_scratch);
  const std::string text = std::string{cut(path.text(), '=').after.value_or(path.text())} + "/";
  const auto folder =
      std::ranges::find_if(folders, [&](const std::string& one) { return text.starts_with(one + "/"); });
  return folder != folders.end() ? *folder : "";
}

void check_copy(const Script& script, std::span<const Action> from_copy, const shell::Value& destination,
                Findings& found) {
  const Action& copy = from_copy.front();
  const std::string disk = local_disk_of(script, destination);
  if (disk.empty()) return;
  const auto is_there = [&](const shell::Value& word) { return local_disk_of(script, word) == disk; };
  for (const Action& later : from_copy.subspan(1)) {
    const bool names_it = std::ranges::any_of(later.call.words, [&](const shell::Value& word) {
      const std::string_view path = cut(word.text(), '=').after.value_or(word.text());
      return is_there(word) && (path.starts_with(destination.text()) || destination.text().starts_with(path));
    });
    if (names_it &&
        (later.program() == "sbcast" || (later.step() != nullptr && destination_of(later) != nullptr)))
      return;
    if (!later.is_work || later.step() == nullptr || later.step()->shape.nodes <= 1) continue;
    const bool inherits_it = std::ranges::any_of(*later.call.variables, [&](const auto& entry) {
      return entry.second->is_exported && !entry.second->items.empty() &&
             destination.text().starts_with(entry.second->items[0].text()) &&
             is_there(entry.second->items[0]);
    });
    if (!names_it && !inherits_it) continue;
    found
        .add(copy.at_most(names_it && disk == "/dev/shm" ? Level::Error : Level::Warning), "node-local-copy",
             copy.span(),
             "the batch shell runs on the first node, so only that node gets this copy in {}, and the tasks "
             "on the other nodes miss it",
             disk)
        .advise(
            "Copy on every node: put `srun --ntasks=$SLURM_NNODES --ntasks-per-node=1` before it, or use "
            "sbcast.");
    return;
  }
}

// Whether any mkdir has the folder's last name.
bool is_made(const Script& script, const shell::Value& folder) {
  const std::string_view name = base_name(folder.text());
  return std::ranges::any_of(script.trace.actions, [&](const Action& action) {
    return is_listed("mkdir install", action.program()) && action.mentions(lower(name));
  });
}

void check_nccl_log(const Script& script, Findings& found) {
  const auto log = std::ranges::find(script.trace.assignments, "NCCL_DEBUG_FILE", &Assigned::name);
  if (log == script.trace.assignments.end()) return;
  const std::size_t slash = log->value.text().rfind('/');
  const shell::Value folder = log->value.slice(0, slash == std::string::npos ? 0 : slash);
  const auto& has_folder = script.subject.surroundings.has_folder;
  if (folder.text().empty() || folder.text().ends_with(shell::kUnknown) || is_made(script, folder) ||
      !has_folder || has_folder(folder.text()))
    return;
  found
      .add(Level::Hint, "missing-folder", log->span,
           "nothing creates the directory {}, and without it NCCL writes no log there", folder.shown())
      .advise("Make it with mkdir -p first.");
}

}  // namespace

void check_files(const Script& script, Findings& found) {
  check_script_folder(script, found);
  check_nccl_log(script, found);
  int copies = 0;
  const shell::Value* folder = nullptr;
  for (std::span<const Action> rest = script.trace.actions; !rest.empty() && copies < kMostCopies;
       rest = rest.subspan(1)) {
    const Action& action = rest.front();
    if (action.program() == "cd" && action.step() == nullptr) folder = &action.call.words.back();
    const shell::Value* destination = destination_of(action);
    const bool unpacks =
        action.program() == "unzip" || (action.program() == "tar" && action.call.words.size() > 1 &&
                                        contains(action.call.words[1].text(), 'x'));
    if (destination != nullptr ? *destination == "." : unpacks) destination = folder;
    if (destination == nullptr || action.step() != nullptr) continue;
    ++copies;
    if (script.job.shape.nodes > 1) check_copy(script, rest, *destination, found);
    const std::string& path = destination->text();
    if (action.program() == "cp" && destination->has(shell::kJobId) && path.starts_with('/') &&
        path.ends_with('/') && !is_made(script, destination->slice(0, path.size() - 1))) {
      found
          .add(Level::Hint, "missing-folder", destination->span(),
               "the directory {} is new for each job, and unless the site makes it, nothing creates it",
               destination->shown())
          .advise("Make it with mkdir -p first.");
    }
  }
}

}  // namespace stoker::checking
