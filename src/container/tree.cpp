#include "container/tree.h"

#include <sys/file.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "container/helper.h"

namespace stoker::container {
namespace {

constexpr std::string_view kWorkshopPrefix = ".stoker-";
constexpr int kMostLinks = 40;
// For a new workshop to get its lock.
constexpr Minutes kTimeToLock{1};

void remove_whole(const std::string& path) {
  open_up(path);
  remove_tree(path);
}

bool is_abandoned(const std::string& workshop) {
  if (const auto lock = open_file(workshop + "/lock", O_RDWR))
    return flock(lock->get(), LOCK_EX | LOCK_NB) == 0;
  struct stat status {};
  return lstat(workshop.c_str(), &status) == 0 && status.st_mtime < unix_seconds(wall_clock() - kTimeToLock);
}

}  // namespace

Result<std::string> resolve_inside(const std::string& root, std::string_view path) {
  Strings ahead = words(path, "/");
  std::ranges::reverse(ahead);
  std::string inside;
  for (int links = 0; !ahead.empty();) {
    const std::string part = std::move(ahead.back());
    ahead.pop_back();
    if (part == ".." && !inside.empty()) inside.resize(inside.rfind('/'));
    if (part == ".." || part == ".") continue;
    const auto link = read_link(fmt::format("{}{}/{}", root, inside, part));
    if (!link) {
      inside += "/" + part;
      continue;
    }
    if (++links > kMostLinks) return fail("{} leads round in a circle of links in the image", path);
    if (link->starts_with('/')) inside.clear();
    const Strings parts = words(*link, "/");
    ahead.insert(ahead.end(), parts.rbegin(), parts.rend());
  }
  return root + inside;
}

void open_up(const std::string& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0 || (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))) return;
  const mode_t needed = S_ISDIR(status.st_mode) ? S_IRWXU : S_IRUSR;
  if ((status.st_mode & needed) != needed) chmod(path.c_str(), status.st_mode | needed);
  if (!S_ISDIR(status.st_mode)) return;
  for (const std::string& name : list_folder(path)) open_up(fmt::format("{}/{}", path, name));
}

void sweep_workshops(const std::string& parent) {
  for (const std::string& name : list_folder(parent)) {
    // The name is what mkdtemp makes of ours, and no file of the user's.
    const bool is_ours = name.starts_with(kWorkshopPrefix) && name.size() == kWorkshopPrefix.size() + 11 &&
                         name.substr(kWorkshopPrefix.size()).starts_with("work-");
    if (is_ours && is_abandoned(resolve(parent, name))) remove_whole(resolve(parent, name));
  }
}

Result<Workshop> Workshop::make_in(const std::string& parent) {
  TRY(make_folders(parent));
  sweep_workshops(parent);
  std::string folder = fmt::format("{}/{}work-XXXXXX", parent, kWorkshopPrefix);
  if (mkdtemp(folder.data()) == nullptr) return fail_errno("cannot write in {}", parent);
  auto lock = open_file(folder + "/new", O_RDWR | O_CREAT, 0600);
  if (!lock) {
    rmdir(folder.c_str());
    return Failure{lock.error()};
  }
  flock(lock->get(), LOCK_EX);
  std::ignore = rename((folder + "/new").c_str(), (folder + "/lock").c_str());
  return Workshop{std::move(folder), *std::move(lock)};
}

Workshop::~Workshop() {
  if (!lock_) return;
  // The lock last, so that whoever finds the rest after a kill knows it for abandoned. NFS keeps an open
  // file.
  for (const std::string& name : list_folder(folder_)) {
    if (name != "lock") remove_whole(path(name));
  }
  lock_.close();
  remove_tree(folder_);
}

Result<> discard(const std::string& path) {
  const auto bin = Workshop::make_in(folder_of(path));
  if (!bin) {
    // A full disk has no room even for that.
    if (tells_of_full_disk(bin.error().message)) remove_whole(path);
    if (!exists(path)) return {};
    return Failure{bin.error()}.within(fmt::format("cannot remove {}", path));
  }
  struct stat status {};
  // Moving a folder changes its "..".
  if (lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) chmod(path.c_str(), S_IRWXU);
  if (rename(path.c_str(), bin->path("old").c_str()) != 0) return fail_errno("cannot remove {}", path);
  return {};
}

}  // namespace stoker::container
