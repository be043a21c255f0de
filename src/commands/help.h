// What each of Slurm's commands says of itself, for the manual and for completion.
#pragma once

#include "commands/query.h"
#include "commands/submission.h"

namespace stoker {

extern const CommandHelp kSallocHelp;
extern const CommandHelp kSbatchHelp;
extern const CommandHelp kSrunHelp;

extern const query::Command kSacctCommand;
extern const query::Command kSacctmgrCommand;
extern const query::Command kSbcastCommand;
extern const query::Command kScancelCommand;
extern const query::Command kScontrolCommand;
extern const query::Command kSinfoCommand;
extern const query::Command kSprioCommand;
extern const query::Command kSqueueCommand;
extern const query::Command kSshareCommand;
extern const query::Command kSstatCommand;

// The words that may follow `scontrol`.
Strings scontrol_verbs();

}  // namespace stoker
