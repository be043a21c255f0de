#include "cli/verbs.h"

#include "base/console.h"
#include "base/fd.h"
#include "slurm/options.h"

namespace stoker {

std::string ask_line(std::string_view question) {
  std::ignore = write_all(STDERR_FILENO, question);
  std::string answer;
  for (char typed = 0; read(STDIN_FILENO, &typed, 1) == 1 && typed != '\n';) answer += typed;
  return std::string{trim(answer)};
}

std::vector<Flag> flags_of(const Verb& verb) {
  std::vector<Flag> flags{verb.flags.begin(), verb.flags.end()};
  const bool takes_all = verb.slurm_options == SlurmOptions::All;
  for (const Flag& flag :
       verb.slurm_options == SlurmOptions::None ? std::vector<Flag>{} : flags_of(kSbatch)) {
    if (takes_all || is_container_option(flag.name)) flags.push_back(flag);
  }
  if (!takes_all) flags.push_back({"help", 'h', "", "show this"});
  return flags;
}

Result<int> run_verb(const Verb& verb, Arguments arguments) {
  const std::string own_flags = describe_flags(verb.flags);
  const bool takes_all = verb.slurm_options == SlurmOptions::All;
  const CommandLine line = TRY(parse_flags(flags_of(verb), arguments, verb.order,
                                           takes_all ? UnknownFlags::Keep : UnknownFlags::Refuse));
  if (!line.has("help") && !line.has("usage")) return verb.run(line, arguments);
  print("Usage: stoker {} {}\n\n{}\n\n{}{}Example:\n  {}\n", verb.name, verb.operands, verb.summary,
        own_flags, own_flags.empty() ? "" : "\n", verb.example);
  return 0;
}

}  // namespace stoker
