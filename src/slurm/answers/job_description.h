// What `scontrol show job` prints.
#pragma once

#include "model/job_record.h"

namespace stoker::answers {

// The first job in the text, which may have other lines before it. With -d, each node has its true share.
// A name can imitate the lines that follow it, so give it if it is known.
std::optional<JobRecord> read_job_description(std::string_view text, Time now,
                                              std::optional<std::string_view> name = std::nullopt);

}  // namespace stoker::answers
