// Carrying an administrator's edits over to a configuration file that is generated anew. Pure.
#pragma once

#include "base/result.h"
#include "base/text.h"

namespace stoker {

struct ConfigVersions {
  std::string earlier;  // as generated last time
  std::string edited;   // as it is now
  std::string fresh;    // as generated now
};

// Goes setting by setting and node by node, so that a Weight added to a line stays when the line gains a
// node. Where both have changed a value, the administrator's stands, and `remarks` says so.
Result<std::string> merge_config(const std::string& path, const ConfigVersions& versions, Strings& remarks);

}  // namespace stoker
