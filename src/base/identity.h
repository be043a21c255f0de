// Names of users, groups and this host.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace stoker {

// Remembered for the life of the process. An id without a name reads as its number.
const std::string& user_name(uid_t uid);
const std::string& group_name(gid_t gid);
// For an id that comes from another machine: `user_name` gives this from now on.
void name_user(uid_t uid, std::string name);

// By name or by number.
std::optional<uid_t> find_user(const std::string& name);
std::optional<gid_t> find_group(const std::string& name);

// Without the domain.
std::string host_name();

}  // namespace stoker
