// Folders that came from somebody else's image, whose links may point anywhere.
#pragma once

#include "base/files.h"

namespace stoker::container {

// Where `path` leads for a process whose root is `root`: never outside it. It need not exist.
Result<std::string> resolve_inside(const std::string& root, std::string_view path);

// Lets the owner read every file and change every folder, so that the tree can be saved and removed.
void open_up(const std::string& path);

// A hidden folder for unfinished work. It goes with this object, or if its maker was killed, when the next
// one is made beside it.
class Workshop {
 public:
  static Result<Workshop> make_in(const std::string& parent);
  Workshop(Workshop&&) noexcept = default;
  Workshop& operator=(Workshop&&) = delete;
  ~Workshop();

  std::string path(std::string_view name) const { return resolve(folder_, name); }

 private:
  Workshop(std::string folder, Fd lock) : folder_(std::move(folder)), lock_(std::move(lock)) {}

  std::string folder_;
  Fd lock_;
};

void sweep_workshops(const std::string& parent);

// First out of sight, so that no part of it is ever left under its name.
Result<> discard(const std::string& path);

}  // namespace stoker::container
