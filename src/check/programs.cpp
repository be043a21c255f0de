#include "check/programs.h"

#include <array>

#include "base/files.h"

namespace stoker::checking {
namespace {

using namespace shell;

constexpr std::string_view kChores =
    ": . [ [[ alias amd-smi awk basename bc break cat cd chgrp chmod chown clear command conda continue cp "
    "curl cut "
    "date dcgmi deactivate df diff dig dirname disown dstat du echo egrep env eval exec exit expr false find "
    "free "
    "getent getopts git grep gunzip gzip hash head host hostname htop ibstat id ifconfig iostat ip jobs jq "
    "kill "
    "killall ldd let ln logger ls lscpu lspci mail mamba mapfile md5sum micromamba mkdir mktemp ml module mv "
    "nc "
    "nproc nslookup nvcc nvidia-smi nvtop paste pgrep ping pip pip3 pkill popd printenv printf ps pushd pwd "
    "read "
    "readarray readlink realpath return rm rmdir rocm-smi rocminfo rsync sacct sar sbatch sbcast scancel "
    "scontrol "
    "scp sed seff seq set shift shopt shuf sinfo sleep sort source spack squeue ss sstat stat sync tail tar "
    "tee "
    "tensorboard test top touch tr trap true type ulimit umask uname uniq unset unzip vmstat wait wandb "
    "watch wc "
    "wget which whoami workon zip";
constexpr std::string_view kSpreaders =
    "aprun charmrun clush colossalai dask dask-mpi flux horovodrun hq ibrun mpiexec mpiexec.hydra mpirun "
    "mpprun "
    "nextflow parallel pdsh ray rsh snakemake ssh xargs";

struct Wrapper {
  std::string_view names;
  std::string_view verbs;         // one of which must follow
  std::string_view valued_flags;  // the others take no separate value
  int operands = 0;               // before the command
};

constexpr auto kWrappers = std::to_array<Wrapper>({
    {"env", "", "-u --unset -C --chdir"},
    {"exec nohup setsid shifter", "", "-a"},
    {"time", "", "-o --output -f --format"},
    {"nice", "", "-n"},
    {"stdbuf", "", "-i -o -e"},
    {"timeout", "", "-s --signal -k --kill-after", 1},
    {"taskset", "", "", 1},
    {"numactl", "", "-N -m -C -i -p --cpunodebind --membind --physcpubind --interleave"},
    {"uv", "run", "--with --python -p --project --directory --extra --group --package --env-file --index"},
    {"poetry pipenv pdm hatch pixi", "run", "-e --environment --manifest-path"},
    {"conda mamba micromamba", "run", "-n --name -p --prefix --cwd"},
    {"nsys", "profile",
     "-o --output -t --trace -s --sample -c --capture-range -f --force-overwrite -w -x -d -y"},
    {"stoker", "record", "-o --output"},
    {"apptainer singularity", "exec run",
     "-B --bind --mount --env --env-file -H --home --pwd --cwd -W --workdir -o --overlay -S --scratch "
     "--no-mount",
     1},
    {"enroot", "start", "-m --mount -e --env -c --conf --rc", 1},
});

bool is_assignment(const Value& word) {
  const auto [name, value] = cut(word.text(), '=');
  return value && is_name(name);
}

Wrapping peel(const Wrapper& wrapper, Words words) {
  const std::string_view name = program_of(words);
  Wrapping wrapping;
  Values options;
  std::size_t at = wrapper.verbs.empty() ? 1 : 2;
  for (int operands = wrapper.operands; at < words.size(); ++at) {
    const std::string& text = words[at].text();
    // What is unknown, with options after it, is options too.
    const bool hides_options = text == std::string{kUnknown} && operands > 0 && at + 1 < words.size() &&
                               (words[at + 1].text().starts_with('-') || !words[at + 1].is_known() ||
                                words[at + 1].text().ends_with(".sif"));
    if (name == "uv" && (text == "-m" || text == "--module")) break;
    if (text.starts_with('-') || hides_options) {
      options.push_back(words[at]);
      if (is_listed(wrapper.valued_flags, text)) ++at;
    } else if (name == "env" && is_assignment(words[at])) {
      wrapping.assignments.push_back(words[at]);
    } else if (operands-- == 0) {
      break;
    }
    if (wrapper.operands > 0 && operands == 0) {
      ++at;
      break;
    }
  }
  wrapping.inner = words.subspan(std::min(at, words.size()));
  if (is_listed("apptainer singularity enroot shifter", name))
    wrapping.container = {std::string{name}, std::move(options), words[0].span()};
  return wrapping;
}

// ./bind-cpus.sh torchrun --nnodes=2
std::optional<Wrapping> guess_wrapping(Words words) {
  if (is_chore(words) || is_python(program_of(words)) || spreads(words)) return std::nullopt;
  for (std::size_t i = 1; i + 1 < words.size(); ++i) {
    const std::string& before = words[i - 1].text();
    const std::string& after = words[i + 1].text();
    if ((before.starts_with('-') && before != "--") || (!after.starts_with('-') && after != "launch"))
      continue;
    if (is_listed("torchrun accelerate deepspeed python python3", program_of(words.subspan(i))))
      return Wrapping{.inner = words.subspan(i), .is_guess = true};
  }
  return std::nullopt;
}

std::optional<Range> range_drawn_by_shuf(Words words) {
  for (const Value& word : words) {
    const std::string_view text = word.text();
    const auto [low, high] = cut(text.substr(std::min(text.find_first_of(kDigits), text.size())), '-');
    const auto first = parse_number(low);
    const auto last = parse_number(high.value_or(""));
    if (first && last) return Range{*first, *last};
  }
  return std::nullopt;
}

}  // namespace

bool is_listed(std::string_view list, std::string_view name) {
  if (name.empty() || contains(name, ' ')) return false;
  for (std::size_t at = list.find(name); at != std::string_view::npos; at = list.find(name, at + 1)) {
    const std::size_t end = at + name.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

std::string_view program_of(Words words) {
  if (words.empty()) return "";
  const std::string_view path = words[0].text();
  return path.substr(path.rfind('/') + 1);
}

bool is_python(std::string_view program) {
  return program.starts_with("python") || program.ends_with(".py") || program == "-m" ||
         program == "--module";
}

bool is_shell(std::string_view program) { return is_listed("bash sh zsh ksh dash", program); }

bool is_chore(Words words) {
  if (words.empty() || is_listed(kChores, program_of(words))) return true;
  const std::string_view verb = words.size() > 1 ? std::string_view{words[1].text()} : "";
  if (is_python(program_of(words)))
    return is_listed("-c -V --version", verb) ||
           (verb == "-m" && words.size() > 2 && is_listed("pip venv", words[2].text()));
  return is_listed("uv poetry enroot", program_of(words)) || verb == "--version";
}

bool spreads(Words words) {
  return is_listed(kSpreaders, program_of(words)) ||
         (program_of(words) == "stoker" && words.size() > 1 && words[1] == "launch");
}

std::optional<Wrapping> unwrap(Words words) {
  for (const Wrapper& wrapper : kWrappers) {
    if (!is_listed(wrapper.names, program_of(words))) continue;
    if (!wrapper.verbs.empty() && (words.size() < 2 || !is_listed(wrapper.verbs, words[1].text()))) continue;
    Wrapping wrapping = peel(wrapper, words);
    // `apptainer run IMAGE` runs the image's own program.
    if (wrapping.container && words.size() > 2 &&
        (wrapping.inner.empty() || wrapping.inner[0].text().starts_with('-')))
      wrapping.inner = words.last(wrapping.inner.size() + 1);
    return wrapping.inner.empty() ? std::nullopt : std::optional{std::move(wrapping)};
  }
  return guess_wrapping(words);
}

Value output_of(const Call& call, bool in_task) {
  const std::string_view name = program_of(call.words);
  const Words arguments = call.words.empty() ? Words{} : Words{call.words}.subspan(1);
  const bool has_flags = !arguments.empty() && arguments[0].text().starts_with('-');
  if (name == "echo" && !has_flags) return joined({arguments.begin(), arguments.end()});
  if (name == "cat" && arguments.empty() && call.input) return *call.input;

  Traits given = call.input ? call.input->traits() : 0;
  for (const Value& word : arguments) given |= word.traits();
  Source source{call.span,
                static_cast<Traits>(given & (kNodeName | kHostName | kPerTask | kTaskRank | kJobId))};
  const Traits own = in_task ? kPerTask | kPresent : kPresent;
  if (name == "hostname") source.traits = kHostName | own;
  if (name == "scontrol") source.traits = kNodeName;
  if (name == "shuf") source = {.span = call.span, .traits = own, .range = range_drawn_by_shuf(arguments)};
  if (name == "realpath" || name == "readlink") source.traits |= given & (kScriptPath | kScriptFolder);
  if (name == "dirname" && (given & (kScriptPath | kScriptFolder)) != 0)
    source.traits = kScriptFolder | kPresent;
  if (const auto folder = call.variables->find("PWD"); name == "pwd" && folder != call.variables->end())
    source.traits = joined(folder->second->items).traits();
  if (name == "mktemp") source.traits = kPresent;
  return Value::unknown(source);
}

}  // namespace stoker::checking
