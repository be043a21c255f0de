#include "site/setup/config_folder.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "check/render.h"
#include "site/backup.h"
#include "site/setup/config_merge.h"

namespace stoker {
namespace {

std::string copies_in(const std::string& folder) { return resolve(folder, ".generated"); }

Result<std::string> text_if_any(const std::string& path) {
  if (!exists(path)) return std::string{};
  return read_file(path);
}

Result<std::string> with_hand_edits(const std::string& path, const ConfigVersions& versions,
                                    Strings& remarks) {
  if (versions.edited.empty() || versions.edited == versions.earlier) return versions.fresh;
  if (path.ends_with(".conf")) return merge_config(path, versions, remarks);
  if (versions.fresh != versions.earlier && versions.fresh != versions.edited)
    remarks.push_back(fmt::format("{}: kept as you have it; delete it to get stoker's new one", path));
  return versions.edited;
}

// Slurm's daemons and every user's commands must be able to read it, whatever the umask.
Result<> write_as(const std::string& path, std::string_view text, mode_t mode) {
  TRY(replace_file(path, text, mode));
  if (chmod(path.c_str(), mode) != 0) return fail_errno("cannot set the permissions of {}", path);
  return {};
}

}  // namespace

Result<FolderUpdate> plan_update(const std::string& folder, const ConfigFiles& generated, HandEdits edits) {
  if (exists(folder) && !is_folder(folder))
    return fail("{} is not a folder", folder).advise("Name a new folder.");
  FolderUpdate update{.generated = generated};
  for (const auto& [name, fresh] : generated) {
    const std::string path = resolve(folder, name);
    ConfigVersions versions{.fresh = fresh};
    versions.edited = TRY(text_if_any(path));
    versions.earlier = TRY(text_if_any(resolve(copies_in(folder), name)));
    std::string& merged = update.merged[name] = fresh;
    if (edits == HandEdits::Keep) merged = TRY(with_hand_edits(path, versions, update.remarks));
    update.diff += unified_diff(path, versions.edited, merged);
  }
  return update;
}

Strings foreign_files(const std::string& folder, const ConfigFiles& generated) {
  Strings paths;
  for (const auto& [name, fresh] : generated) {
    std::string path = resolve(folder, name);
    if (exists(path) && !exists(resolve(copies_in(folder), name)) && read_file(path).value_or("") != fresh)
      paths.push_back(std::move(path));
  }
  return paths;
}

Result<Strings> apply_update(const std::string& folder, const FolderUpdate& update) {
  TRY(make_folders(copies_in(folder)));
  Strings backups;
  for (const auto& [name, text] : update.merged) {
    const std::string path = resolve(folder, name);
    struct stat old {};
    if (stat(path.c_str(), &old) != 0) {
      TRY(write_as(path, text, text.starts_with("#!") ? 0755 : 0644));
      continue;
    }
    const std::string before = TRY(read_file(path));
    if (before == text) continue;
    // A copy, since a daemon may look for the file at any moment. A link to a shared file stays a link.
    backups.push_back(backup_path(path));
    TRY(write_as(backups.back(), before, old.st_mode & 0777));
    const std::string target = TRY(real_path(path));
    TRY(write_as(target, text, old.st_mode & 0777));
    std::ignore = chown(target.c_str(), old.st_uid, old.st_gid);
  }
  // Last: if these were new and the files old, the next run would take the old values for hand edits.
  for (const auto& [name, text] : update.generated) TRY(replace_file(resolve(copies_in(folder), name), text));
  return backups;
}

}  // namespace stoker
