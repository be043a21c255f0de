// The list of jobs. Pure.
#pragma once

#include "view/top/line.h"
#include "view/top/picture.h"

namespace stoker::top {

Style style_of(JobState state);

// A line of headings, and so many rows around the chosen one.
Lines job_table(const Picture& picture, const Interest& interest, int columns, int rows, Time now);

}  // namespace stoker::top
