// Where the user is, and what each key does there. Pure.
#pragma once

#include "view/top/keys.h"
#include "view/top/picture.h"

namespace stoker::top {

struct Size {
  int columns = 80;
  int rows = 24;

  // Between the header with the job's title, and the keys.
  int page_rows() const { return std::max(rows - 3, 1); }
};

enum class Page { Jobs, Gpus, Log, Why, Help };
enum class Prompt { None, Filter, Search, Cancel };

struct State {
  Size size;
  Interest interest;
  Page page = Page::Jobs;
  int scrolled = 0;                       // lines off the top, on a page other than Jobs and Log
  std::optional<std::int64_t> log_floor;  // the last line shown; absent while the log is followed
  std::string search;
  std::optional<std::int64_t> found;  // the line

  Prompt prompt = Prompt::None;
  std::string typed;
  bool is_pasting = false;
  std::optional<JobRecord> doomed;  // what the question is about, however the list moves meanwhile
  std::string notice;               // until the next key
};

struct Order {
  enum Kind { None, Quit, Suspend, Redraw, Cancel, Shell };
  Kind kind = None;
  JobRecord job;
};

Order press(State& state, const Key& key, const Picture& picture);

// On the screen, where it is wrapped.
int rows_of_log_line(std::string_view line, int columns);

}  // namespace stoker::top
