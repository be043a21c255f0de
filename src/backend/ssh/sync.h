// Copying the project folder to the far end.
//
// rsync runs over a session of ours instead of an ssh of its own. So no shell ever sees the far path, which
// rsync's versions quote differently, and a start-up file that prints does not break it.
#pragma once

#include "base/flags.h"

namespace stoker {

class SshLink;

struct SyncedProject {
  std::string near_root;
  std::string far_root;

  // Absent for a path outside the project.
  std::optional<std::string> far_path(std::string_view near) const;
  std::optional<std::string> near_path(std::string_view far) const;
};

// The git work tree that the current folder is in, or else that folder.
Result<SyncedProject> sync_project(SshLink& link);

// `stoker far-end rsync FOLDER HOST rsync ARGUMENTS...`, which rsync runs in place of ssh.
inline constexpr std::string_view kRsyncShellMode = "rsync";
Result<int> carry_rsync(Arguments arguments);

}  // namespace stoker
