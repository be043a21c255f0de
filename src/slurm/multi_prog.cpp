#include "slurm/multi_prog.h"

#include "slurm/job_ids.h"

namespace stoker {
namespace {

struct Word {
  std::string text;
  std::vector<bool> is_quoted;  // beside `text`: a quoted % is just a %
};

Result<std::vector<Word>> split_words(std::string_view line) {
  std::vector<Word> found;
  bool in_word = false;
  bool in_quotes = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (!in_quotes && contains(kBlanks, line[i])) {
      in_word = false;
      continue;
    }
    if (!in_word && line[i] == '#') break;
    if (!std::exchange(in_word, true)) found.emplace_back();
    const bool is_escaped = !in_quotes && line[i] == '\\' && i + 1 < line.size();
    if (line[i] == '\'') {
      in_quotes = !in_quotes;
      continue;
    }
    found.back().text += line[is_escaped ? ++i : i];
    found.back().is_quoted.push_back(in_quotes || is_escaped);
  }
  if (in_quotes) return fail("a quote is never closed");
  return found;
}

std::string substitute(const Word& word, int rank, int offset) {
  std::string text;
  for (std::size_t i = 0; i < word.text.size(); ++i) {
    const std::string_view pair = std::string_view{word.text}.substr(i, 2);
    if (!word.is_quoted[i] && (pair == "%t" || pair == "%o")) {
      text += std::to_string(pair == "%t" ? rank : offset);
      ++i;
    } else {
      text += word.text[i];
    }
  }
  return text;
}

Result<> read_line(std::string_view line, std::vector<Strings>& commands) {
  const std::vector<Word> all = TRY(split_words(line));
  if (all.empty()) return {};
  if (all.size() == 1) return fail("the ranks are not followed by a program");
  const bool takes_the_rest = all.front().text == "*";
  const IndexSet ranks =
      TRY(parse_indices(takes_the_rest ? fmt::format("0-{}", commands.size() - 1) : all.front().text));
  if (ranks.back() >= std::ssize(commands))
    return fail("there is no rank {} among {}", ranks.back(), counted(std::ssize(commands), "task"));
  int offset = 0;
  for (const int rank : ranks.expand()) {
    if (commands[rank].empty()) {
      for (const Word& word : std::span{all}.subspan(1))
        commands[rank].push_back(substitute(word, rank, offset));
    } else if (!takes_the_rest) {
      return fail("rank {} has a program already", rank);
    }
    ++offset;
  }
  return {};
}

}  // namespace

Result<std::vector<Strings>> read_multi_prog(std::string_view name, std::string_view text, int tasks,
                                             const Strings& more_arguments) {
  if (text.size() > kMaxScriptBytes)
    return fail("{} is larger than 4 MiB", name).advise("Give ranks in ranges, with %t for the rank.");
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const std::string plain = replace_all(replace_all(text, "\r\n", "\n"), kNoBreakSpace, " ");
  std::vector<Strings> commands(tasks);
  std::string pending;
  int number = 0;
  for (const std::string_view line : split(plain, '\n')) {
    ++number;
    pending += line;
    if (pending.ends_with('\\')) {
      pending.pop_back();
    } else if (const auto read = read_line(std::exchange(pending, {}), commands); !read) {
      return Failure{read.error()}.within(fmt::format("{}:{}", name, number));
    }
  }
  for (int rank = 0; rank < tasks; ++rank) {
    if (commands[rank].empty())
      return fail("{}: No executable program specified for task {}", name, rank)
          .advise("A line that begins with * covers all the remaining ranks.");
    commands[rank].insert(commands[rank].end(), more_arguments.begin(), more_arguments.end());
  }
  return commands;
}

}  // namespace stoker
