#include "base/files.h"

#include <dirent.h>
#include <ftw.h>
#include <sys/stat.h>

#include <array>
#include <climits>
#include <cstdio>
#include <memory>

namespace stoker {

Result<Fd> open_file(const std::string& path, int flags, mode_t mode) {
  Fd file{::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, mode)};
  if (!file) return fail_errno("cannot open {}", path);
  return file;
}

Result<std::string> read_file(const std::string& path, std::size_t limit) {
  const Fd file = TRY(open_file(path, O_RDONLY));
  auto data = read_all(file.get(), limit);
  if (!data) return Failure{data.error()}.within(path);
  return data;
}

Result<std::string> read_file_within(const std::string& path, std::size_t most_mib) {
  std::string text = TRY(read_file(path, most_mib << 20));
  if (text.size() <= most_mib << 20) return text;
  return fail("{} is larger than the {} MiB that it may be", path, most_mib);
}

Result<> write_file(const std::string& path, std::string_view data, mode_t mode) {
  const Fd file = TRY(open_file(path, O_WRONLY | O_CREAT | O_TRUNC, mode));
  if (auto written = write_all(file.get(), data); !written) return Failure{written.error()}.within(path);
  return {};
}

Result<> replace_file(const std::string& path, std::string_view data, mode_t mode) {
  const std::string draft = path + ".new";
  TRY(write_file(draft, data, mode));
  if (std::rename(draft.c_str(), path.c_str()) != 0) return fail_errno("cannot replace {}", path);
  return {};
}

Result<Fd> open_log(const std::string& path, bool truncate, mode_t mode) {
  // Non-blocking, or a named pipe that nobody reads would hang us here.
  const int flags = O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | (truncate ? O_TRUNC : 0);
  auto log = open_file(path, flags, mode);
  if (!log && !exists(folder_of(path))) {
    TRY(make_folders(folder_of(path)));
    log = open_file(path, flags, mode);
  }
  if (log) set_nonblocking(log->get(), false);
  return log;
}

// Not by access(2), which would judge by the real user, and that of a shared engine's keeper is root.
bool exists(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0;
}

bool is_taken(const std::string& path) { return exists(path) || read_link(path); }

bool is_folder(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

Result<> make_folders(const std::string& path, mode_t mode) {
  if (is_folder(path)) return {};
  if (const std::string parent = folder_of(path); parent != path) TRY(make_folders(parent, mode));
  if (mkdir(path.c_str(), mode) == 0) return {};
  const int error_number = errno;
  if (is_folder(path)) return {};  // somebody else was making it too
  return fail("cannot make the folder {}", path).because(error_number);
}

Strings list_folder(const std::string& path) {
  Strings names;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder{opendir(path.c_str()), closedir};
  if (!folder) return names;
  while (const dirent* entry = readdir(folder.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::ranges::sort(names);
  return names;
}

void remove_tree(const std::string& path) {
  const auto remove_one = [](const char* entry, const struct stat*, int, FTW*) {
    std::remove(entry);
    return 0;
  };
  nftw(path.c_str(), remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string folder_of(std::string_view path) {
  const auto slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string{path.substr(0, std::max<std::size_t>(slash, 1))};
}

std::string resolve(std::string_view folder, std::string_view path) {
  if (path.starts_with('/')) return std::string{path};
  while (path.starts_with("./")) path.remove_prefix(2);
  if (path.empty() || path == ".") return std::string{folder};
  return fmt::format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", path);
}

Result<std::string> real_path(const std::string& path) {
  std::array<char, PATH_MAX> real{};
  if (realpath(path.c_str(), real.data()) == nullptr) return fail_errno("cannot find {}", path);
  return real.data();
}

std::optional<std::string> read_link(const std::string& path) {
  std::array<char, PATH_MAX> target{};
  const ssize_t length = readlink(path.c_str(), target.data(), target.size());
  if (length < 0) return std::nullopt;
  return std::string{target.data(), static_cast<std::size_t>(length)};
}

Result<std::string> current_folder() {
  std::array<char, PATH_MAX> path{};
  if (getcwd(path.data(), path.size()) == nullptr) {
    return fail_errno("cannot find the current folder").advise("Was it deleted? cd to one that exists.");
  }
  return path.data();
}

Strings find_programs(std::string_view name, std::string_view search_path) {
  Strings found;
  for (const std::string_view folder : split(search_path, ':')) {
    std::string path = resolve(folder.empty() ? "." : folder, name);
    if (access(path.c_str(), X_OK) == 0 && !is_folder(path)) found.push_back(std::move(path));
  }
  return found;
}

}  // namespace stoker
