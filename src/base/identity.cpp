#include "base/identity.h"

#include <grp.h>
#include <pwd.h>
#include <sys/utsname.h>

#include <map>
#include <mutex>
#include <set>

#include "base/text.h"

namespace stoker {
namespace {

// The portal's threads share it. A name is never dropped, since callers hold references to it.
struct KnownUsers {
  std::mutex mutex;
  std::set<std::string> names;
  std::map<uid_t, const std::string*> by_id;
};

KnownUsers& known_users() {
  static KnownUsers known;
  return known;
}

}  // namespace

void name_user(uid_t uid, std::string name) {
  KnownUsers& known = known_users();
  const std::scoped_lock lock{known.mutex};
  known.by_id[uid] = &*known.names.insert(std::move(name)).first;
}

const std::string& user_name(uid_t uid) {
  KnownUsers& known = known_users();
  const std::scoped_lock lock{known.mutex};
  const std::string*& name = known.by_id[uid];
  if (name == nullptr) {
    const passwd* user = getpwuid(uid);
    name = &*known.names.insert(user != nullptr ? user->pw_name : std::to_string(uid)).first;
  }
  return *name;
}

const std::string& group_name(gid_t gid) {
  static std::map<gid_t, std::string> known;
  const auto [entry, is_new] = known.try_emplace(gid);
  if (is_new) {
    const group* found = getgrgid(gid);
    entry->second = found != nullptr ? found->gr_name : std::to_string(gid);
  }
  return entry->second;
}

std::optional<uid_t> find_user(const std::string& name) {
  if (const passwd* user = getpwnam(name.c_str())) return user->pw_uid;
  return parse_number<uid_t>(name);
}

std::optional<gid_t> find_group(const std::string& name) {
  if (const group* found = getgrnam(name.c_str())) return found->gr_gid;
  return parse_number<gid_t>(name);
}

std::string host_name() {
  utsname system{};
  uname(&system);
  return std::string{cut(system.nodename, '.').before};
}

}  // namespace stoker
