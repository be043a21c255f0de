#pragma once

#include "engine/home.h"
#include "meter/machine.h"

namespace stoker {

// Detached, the engine tells of its start on standard error, closes that once it listens, logs to a file
// from then on, and exits when long idle.
// A service is in the foreground too, but has been given its cgroup and will be started again.
enum class EngineMode { Foreground, Detached, Service };

// Runs the home's engine in this process. When another has the home, a detached one just returns.
Result<> serve(const Home& home, EngineMode mode);

Machine look_at_hardware();

// The cluster that the engine would have if it started now. Remarks on hardware that is in trouble, also
// into `warnings`.
Result<Cluster> load_own_cluster(const Home& home, Strings* warnings = nullptr);

}  // namespace stoker
