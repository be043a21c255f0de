#include "base/identity.h"

#include <grp.h>
#include <pwd.h>
#include <sys/utsname.h>

#include <map>

#include "base/text.h"

namespace stoker {
namespace {

std::map<uid_t, std::string>& known_users() {
  static std::map<uid_t, std::string> known;
  return known;
}

}  // namespace

void name_user(uid_t uid, std::string name) { known_users()[uid] = std::move(name); }

const std::string& user_name(uid_t uid) {
  const auto [entry, is_new] = known_users().try_emplace(uid);
  if (is_new) {
    const passwd* user = getpwuid(uid);
    entry->second = user != nullptr ? user->pw_name : std::to_string(uid);
  }
  return entry->second;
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
