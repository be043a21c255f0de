#pragma once

#include "base/fd.h"
#include "engine/home.h"

namespace stoker {

// A socket to the home's engine, which is started if need be: once, however many commands race.
Result<Fd> reach_engine(const Home& home);

}  // namespace stoker
