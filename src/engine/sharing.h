// The state folder of a shared engine: what in it is open to the machine's users. All else is root's alone.
#pragma once

#include "engine/home.h"

namespace stoker {

// Makes the folder, and warns of what would let a user steer root or keep jobs from running.
Result<> prepare_for_sharing(const Home& home);

// Once it is furnished. From now on the users' commands go to this engine.
Result<> open_to_users(const Home& home);

// They go back to their own engines.
void close_to_users(const Home& home);

}  // namespace stoker
