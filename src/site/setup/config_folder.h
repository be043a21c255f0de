// A folder of files that both we and their administrator write.
#pragma once

#include "base/result.h"
#include "site/setup/slurm_files.h"

namespace stoker {

struct FolderUpdate {
  ConfigFiles merged;     // what each file is to hold
  ConfigFiles generated;  // without the hand edits
  std::string diff;       // from the files as they are; empty if nothing changes
  Strings remarks;        // such as a hand edit that overrides a value of ours that has changed
};

enum class HandEdits { Keep, Discard };

// Writes nothing. Hand edits are told by a copy of what was generated last, in the folder's .generated.
Result<FolderUpdate> plan_update(const std::string& folder, const ConfigFiles& generated,
                                 HandEdits edits = HandEdits::Keep);

// The paths of those files that someone else wrote from the start. All that they hold is a hand edit.
Strings foreign_files(const std::string& folder, const ConfigFiles& generated);

// Keeps each file that changes as NAME.~N~ first, and returns those paths. A new script is executable.
Result<Strings> apply_update(const std::string& folder, const FolderUpdate& update);

}  // namespace stoker
