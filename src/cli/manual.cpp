#include <ctime>

#include "base/console.h"
#include "base/environment.h"
#include "base/files.h"
#include "cli/man_page.h"

namespace stoker {
namespace {

constexpr auto kManualFlags =
    std::to_array<Flag>({{"output", 'o', "DIR", "write every page into this folder, such as man1"}});

// Today's, unless a packager has fixed it.
std::string date_of_pages() {
  const auto fixed = parse_number<std::uint32_t>(variable("SOURCE_DATE_EPOCH").value_or(""));
  const std::time_t moment = fixed ? *fixed : std::time(nullptr);
  std::tm day{};
  gmtime_r(&moment, &day);
  return fmt::format("{}-{:02}-{:02}", day.tm_year + 1900, day.tm_mon + 1, day.tm_mday);
}

Result<> write_man_pages(const Topic& topic, const std::string& folder) {
  TRY(write_file(resolve(folder, man_page_name(topic) + ".1"), man_page(topic, date_of_pages())));
  for (const Topic& action : topic.actions) {
    if (action.has_page) TRY(write_man_pages(action, folder));
  }
  return {};
}

Result<int> run_manual(const CommandLine& line, Arguments) {
  const Topic root = catalogue();
  if (const auto folder = line.value("output")) {
    if (folder->empty() || !line.operands.empty())
      return misuse("--output takes one folder, and writes every page")
          .advise("For example: stoker manual -o man1");
    TRY(make_folders(*folder));
    TRY(write_man_pages(root, *folder));
    return 0;
  }
  const Topic* topic = &root;
  const Topic* page = topic;
  for (const std::string& word : line.operands) {
    topic = topic->action(word);
    if (topic == nullptr)
      return misuse("there is no command \"{}\"", join(line.operands, " "))
          .advise("`stoker --help` lists them.");
    if (topic->has_page) page = topic;
  }
  print_text(man_page(*page, date_of_pages()));
  return 0;
}

}  // namespace

constexpr Verb kManualVerb{
    .name = "manual",
    .operands = "[OPTIONS] [NAME...]",
    .summary =
        "Print the manual page of stoker, or of the command of that name.\n"
        "The packages install the pages, for `man stoker` and `man stoker-sbatch`.",
    .example = "stoker manual sbatch | man -l -",
    .flags = kManualFlags,
    .run = run_manual,
};

}  // namespace stoker
