// What a real Slurm says about its cluster, as keys and values. Keys come and go between releases, so nothing
// here depends on their order or number.
#pragma once

#include <map>

#include "base/text.h"

namespace stoker {

class Facts {
 public:
  // The first value of a key stays.
  void add(std::string_view key, std::string_view value);
  // Empty when the key is absent, or has one of Slurm's words for nothing: (null), N/A, UNLIMITED.
  const std::string& operator[](std::string_view key) const;

 private:
  std::map<std::string, std::string, std::less<>> values_;
};

// `scontrol show config`
Facts parse_shown_config(std::string_view text);
// `scontrol show node`, without its free text.
std::vector<Facts> parse_shown_nodes(std::string_view text);
// `scontrol show partition`
std::vector<Facts> parse_shown_partitions(std::string_view text);
// The rows of `sacctmgr --parsable2 show`, by their headings. `heading` is one that the table must have.
std::vector<Facts> parse_shown_table(std::string_view text, std::string_view heading);

}  // namespace stoker
