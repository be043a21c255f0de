// The shells' scripts know no command or flag. At each Tab they run `stoker completion --offer -- WORD...`,
// which prints the kind of thing that may come next and then a line for each word: the word, a tab, its
// meaning.
#include "backend/backend.h"
#include "base/console.h"
#include "base/environment.h"
#include "base/files.h"
#include "cli/offers.h"

namespace stoker {

namespace embedded {
extern const std::string_view completion_bash_sh;
extern const std::string_view completion_zsh;
extern const std::string_view completion_fish;
}  // namespace embedded

namespace {

constexpr auto kCompletionFlags = std::to_array<Flag>({
    {"links", 0, "", "also for sbatch and the other names, where PATH leads them to stoker"},
    {"offer"},
});

// The first word is the program, and the last has the cursor.
Result<int> print_offers(Strings typed) {
  if (typed.size() < 2) return misuse("--offer needs a program's name and the word to complete");
  const Topic root = catalogue();
  typed.front() = std::string{base_name(typed.front())};
  const bool is_link = contains(kSlurmCommands, typed.front()) || contains(kSiteCommands, typed.front());
  const Arguments before = Arguments{typed}.first(typed.size() - 1).subspan(is_link ? 0 : 1);
  const Offers offers = offers_for(root, before, typed.back());
  constexpr std::array kKinds{"words", "files", "folders", "programs"};
  std::string text = fmt::format("{}\n", kKinds.at(static_cast<std::size_t>(offers.kind)));
  for (const auto& [word, meaning] : offers.words) text += fmt::format("{}\t{}\n", word, meaning);
  print_text(text);
  return 0;
}

Strings names_that_lead_here() {
  Strings names{kSlurmCommands.begin(), kSlurmCommands.end()};
  names.insert(names.end(), kSiteCommands.begin(), kSiteCommands.end());
  std::erase_if(names, [](const std::string& name) {
    const Strings programs = find_programs(name, variable("PATH").value_or(""));
    return programs.empty() || !is_stoker(programs.front());
  });
  return names;
}

Result<int> run_completion(const CommandLine& line, Arguments) {
  if (line.has("offer")) return print_offers(line.operands);
  const std::string shell = line.operands.size() == 1 ? line.operands.front() : "";
  const std::string_view script = shell == "bash"   ? embedded::completion_bash_sh
                                  : shell == "zsh"  ? embedded::completion_zsh
                                  : shell == "fish" ? embedded::completion_fish
                                                    : "";
  if (script.empty())
    return misuse("name one shell: bash, zsh or fish").advise("For example: {}", kCompletionVerb.example);
  Strings names = line.has("links") ? names_that_lead_here() : Strings{};
  names.insert(names.begin(), "stoker");
  print_text(replace_all(script, "@NAMES@", join(names, " ")));
  return 0;
}

}  // namespace

constexpr Verb kCompletionVerb{
    .name = "completion",
    .operands = "[OPTIONS] bash|zsh|fish",
    .summary =
        "Print a script that makes a shell complete stoker's commands.\n"
        "The packages install it. With the single file, add a line to the shell's start-up file:\n\n"
        "  ~/.bashrc                   eval \"$(stoker completion bash)\"\n"
        "  ~/.zshrc, after compinit    eval \"$(stoker completion zsh)\"\n"
        "  ~/.config/fish/config.fish  stoker completion fish | source",
    .example = "eval \"$(stoker completion --links bash)\"",
    .flags = kCompletionFlags,
    .run = run_completion,
};

}  // namespace stoker
