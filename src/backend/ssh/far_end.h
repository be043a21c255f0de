// `stoker far-end`, which ssh starts: it serves that machine's back end on its standard input and output.
#pragma once

#include "base/flags.h"

namespace stoker {

inline constexpr std::string_view kFarEndMode = "far-end";
// Changes only when appending to the schema is not enough.
inline constexpr int kFarEndProtocol = 1;
// Under the home folder, which a site's login and compute nodes share.
inline constexpr std::string_view kFarFolder = ".local/share/stoker";

// Shells' start-up files print things, so our messages follow a marker.
class MarkerSearch {
 public:
  static constexpr std::string_view kMarker = "\x02stoker speaks from here on\x03";

  // One byte, so that nothing beyond the marker is taken.
  void read_from(int fd);
  bool has_found() const { return matched_ == kMarker.size(); }
  bool is_over() const { return has_found() || has_ended_; }

 private:
  std::size_t matched_ = 0;
  bool has_ended_ = false;
};

Result<int> far_end(Arguments arguments);

}  // namespace stoker
