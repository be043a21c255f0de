// What can come next on a command line. Pure: it reads no file and asks no engine.
#pragma once

#include "cli/catalogue.h"

namespace stoker {

struct Offers {
  // For all but Words, the shell knows best.
  enum class Kind { Words, Files, Folders, Programs };
  struct Word {
    std::string text;  // the whole word; it ends in = or / if more must follow
    std::string meaning;
  };
  Kind kind = Kind::Words;
  std::vector<Word> words;
};

// `before` are the words between the topic's name and `begun`, which has the cursor.
Offers offers_for(const Topic& topic, Arguments before, std::string_view begun);

}  // namespace stoker
