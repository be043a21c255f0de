#include "base/inheritance.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>

namespace stoker {

Inheritance Inheritance::current() {
  Inheritance mine;
  mine.umask = ::umask(0);
  ::umask(mine.umask);
  mine.nice = getpriority(PRIO_PROCESS, 0);
  for (int resource = 0; resource < RLIM_NLIMITS; ++resource) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0) mine.limits.push_back({resource, limit.rlim_cur, limit.rlim_max});
  }
  return mine;
}

bool Inheritance::can_give(const Inheritance& wanted) const {
  return nice <= wanted.nice && std::ranges::all_of(wanted.limits, [&](const ResourceLimit& limit) {
           const auto mine = std::ranges::find(limits, limit.resource, &ResourceLimit::resource);
           return mine == limits.end() || mine->hard >= limit.hard;
         });
}

bool Inheritance::adopt() const {
  ::umask(umask);
  bool exact = setpriority(PRIO_PROCESS, 0, nice) == 0;
  for (const ResourceLimit& wanted : limits) {
    rlimit limit{wanted.soft, wanted.hard};
    if (setrlimit(wanted.resource, &limit) == 0 || getrlimit(wanted.resource, &limit) != 0) continue;
    exact = exact && wanted.soft <= limit.rlim_max;
    limit.rlim_cur = std::min<rlim_t>(wanted.soft, limit.rlim_max);
    setrlimit(wanted.resource, &limit);
  }
  return exact;
}

void lift_soft_limits() {
  for (const int resource : {RLIMIT_NOFILE, RLIMIT_NPROC, RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
  }
}

}  // namespace stoker
