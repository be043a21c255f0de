// The screen as a function of what is known and where the user is. Pure.
#pragma once

#include "view/top/line.h"
#include "view/top/state.h"

namespace stoker::top {

// Exactly as many lines as the terminal has.
Lines lay_out(const State& state, const Picture& picture, const Look& look, Time now);

// For a pipe: every job and GPU, and no keys.
Lines lay_out_snapshot(const State& state, const Picture& picture, const Look& look, Time now);

// How far the present page can be scrolled.
int lines_beyond_page(const State& state, const Picture& picture);

}  // namespace stoker::top
