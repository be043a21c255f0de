// Where images are kept and how containers start, by enroot's own settings, so that the two share their
// folders.
#pragma once

#include "base/environment.h"
#include "base/result.h"

namespace stoker::container {

struct EnrootSettings {
  std::string data;    // named containers
  std::string cache;   // ours is a folder within enroot's
  std::string config;  // has .credentials
  std::string home;    // the user's
  bool mounts_home = false;
  bool is_root = false;
  bool is_writable = false;
  bool allows_http = false;

  // `files` is the text of each enroot.conf, the weakest first. The environment overrides them.
  static EnrootSettings from(const Environment& environment, const Strings& files);
  static EnrootSettings current();
};

// For a failure to write in `data` or `cache`: says how to move them.
Error with_other_places(Error error);
// Makes a folder in one of them.
Result<> make_store_folder(const std::string& path);

// With $NAME and ${NAME} filled in.
std::string expand_variables(std::string_view text, const Environment& environment);

// Without a byte order mark, blank lines and comments, and trimmed.
Strings meaningful_lines(std::string_view text);

}  // namespace stoker::container
