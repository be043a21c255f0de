#include "backend/backend.h"
#include "base/console.h"
#include "base/files.h"
#include "cli/verbs.h"
#include "engine/home.h"

namespace stoker {
namespace {

Result<int> run_link(const CommandLine& line, Arguments) {
  if (line.operands.size() != 1)
    return misuse("name one folder to put the links in").advise("For example: {}", kLinkVerb.example);
  const std::string here = TRY(current_folder());
  const std::string folder = resolve(here, line.operands.front());
  std::vector<std::string_view> names{kSlurmCommands.begin(), kSlurmCommands.end()};
  names.insert(names.end(), kSiteCommands.begin(), kSiteCommands.end());
  for (const std::string_view name : names) {
    const std::string path = resolve(folder, name);
    const bool is_ours =
        base_name(read_link(path).value_or("")) == "stoker" || (read_link(path) && is_stoker(path));
    if (is_taken(path) && !is_ours)
      return fail("{} exists and is not stoker's; nothing was linked", path).advise("Choose another folder.");
  }

  const auto real_sbatch = find_real_slurm();
  const auto identity = [&](const std::string& path) {
    return real_path(path).value_or(resolve(here, path));
  };
  bool is_on_path = false;
  for (const std::string& entry : words(variable("PATH").value_or(""), ":")) {
    if (real_sbatch && resolve(entry, "sbatch") == *real_sbatch) break;
    is_on_path = is_on_path || identity(entry) == identity(folder);
  }
  if (real_sbatch && is_on_path) {
    return fail("links in {} would hide the real Slurm at {}; nothing was linked", folder, *real_sbatch)
        .advise("Use `stoker sbatch` and the like, or `stoker sandbox`.");
  }
  TRY(link_names(folder, names));
  remark("linked {} in {}", join(names, ", "), folder);
  if (real_sbatch) {
    remark("the real Slurm at {} comes first on PATH; putting that folder before it would hide it",
           *real_sbatch);
  } else if (!is_on_path) {
    remark("to use them, run: export PATH={}:$PATH", shell_quote(folder));
  }
  return 0;
}

}  // namespace

constexpr Verb kLinkVerb{"link",
                         "DIR",
                         "Put sbatch, srun and Slurm's other names in a folder.\nIt never replaces a file, "
                         "and refuses a folder that is ahead of a real Slurm on PATH.",
                         "stoker link ~/.local/bin",
                         {},
                         run_link};

}  // namespace stoker
