#include "engine/sharing.h"

#include <sys/stat.h>

#include "base/console.h"
#include "base/files.h"
#include "base/identity.h"
#include "base/process.h"

namespace stoker {
namespace {

Result<> set_mode(const std::string& path, mode_t mode) {
  if (chmod(path.c_str(), mode) != 0) return fail_errno("cannot open {} to the users", path);
  return {};
}

void warn_unless_roots_alone(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && (status.st_uid != 0 || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0))
    remark("warning: others than root can change {}, and so have root run their programs", path);
}

void warn_unless_reachable(const std::string& path) {
  for (std::string part = path; part != "/"; part = folder_of(part)) {
    struct stat status {};
    if (stat(part.c_str(), &status) != 0 || (status.st_mode & S_IXOTH) != 0) continue;
    return remark("warning: users cannot reach {}, which their jobs need, since {} is closed to them", path,
                  part);
  }
}

}  // namespace

Result<> prepare_for_sharing(const Home& home) {
  if (geteuid() != 0)
    return fail("a shared engine runs each job as its owner, which needs root")
        .advise("Run `sudo stoker engine serve --system`.");
  umask(022);
  TRY(make_folders(home.state));
  TRY(home.prepare());
  for (const std::string& folder : {folder_of(home.state), home.state}) TRY(set_mode(folder, 0755));
  for (const std::string& path : {own_executable(), home.config}) warn_unless_roots_alone(path);
  for (const char* file : {"slurm.conf", "gres.conf", "stoker.conf"})
    warn_unless_roots_alone(resolve(home.config, file));
  warn_unless_reachable(own_executable());
  warn_unless_reachable(home.state);
  return {};
}

Result<> open_to_users(const Home& home) {
  const std::string recordings = folder_of(home.recording(0, 0));
  TRY(make_folders(recordings));
  for (const std::string& folder : {home.commands(), recordings}) TRY(set_mode(folder, 0755));
  TRY(set_mode(home.keepers(), 0711));
  TRY(set_mode(home.barrier(), 0644));
  const mode_t before = umask(022);
  auto marked = replace_file(home.shared_mark(), home.config, 0644);
  umask(before);
  return marked;
}

void close_to_users(const Home& home) { unlink(home.shared_mark().c_str()); }

}  // namespace stoker
