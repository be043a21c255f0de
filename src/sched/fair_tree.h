// Slurm's Fair Tree: of two siblings, all the users below the one that has had less for its shares come
// first.
#pragma once

#include "model/accounts.h"

namespace stoker {

// `rows` are a tree, by their depths: the root, and each account before what is in it. From their shares and
// usage, this fills in the fractions of each level and the users' factors.
void rank_fairly(std::span<Standing> rows);

}  // namespace stoker
