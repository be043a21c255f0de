// The parts of the screen that are about the chosen job. Pure.
#pragma once

#include "view/top/line.h"
#include "view/top/state.h"

namespace stoker::top {

// A line across the screen, with a title in it and a note at its right.
Line rule(const Line& title, std::string_view note, int columns, const Look& look);
Line job_title(const JobRecord& job, Time now);

// Energy so far, and the GPUs that have no graph. Once the job has ended, also its CPU time and memory.
Lines figure_lines(const JobRecord& job, const CloseUp& close_up, int columns);

// In brief it is the cause and the fix, and nothing for a job that is well.
Lines why_lines(const JobRecord& job, const CloseUp& close_up, int columns, bool is_brief, Time now);

// Which log it is, and where in it we are.
std::string log_note(const State& state, const JobRecord& job, const CloseUp& close_up);
// At most so many.
Lines log_lines(const State& state, const JobRecord& job, const CloseUp& close_up, int rows);

}  // namespace stoker::top
