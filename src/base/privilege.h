// Whose rights a process that root started has.
#pragma once

#include <sys/types.h>

#include <vector>

#include "base/result.h"

namespace stoker {

struct Identity {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;

  // With these groups, and those that the system lists for the user now. It may wait for a directory service.
  static Identity of(uid_t uid, gid_t gid, std::vector<gid_t> groups);
};

// Opens files as that user from now on. The real user stays root, so that user cannot signal or trace us.
Result<> act_as(const Identity& identity);

// After `act_as`: gives up root for good. Without it, does nothing.
Result<> give_up_root();

// After `act_as`: is root again while it lives. Without it, does nothing.
class AsRoot {
 public:
  AsRoot();
  AsRoot(const AsRoot&) = delete;
  AsRoot& operator=(const AsRoot&) = delete;
  ~AsRoot();

  // For good, and without the user's groups.
  static void return_to_root();

 private:
  uid_t uid_;
  gid_t gid_;
};

}  // namespace stoker
