#include <array>

#include "backend/backend.h"
#include "base/console.h"
#include "base/json.h"
#include "base/process.h"
#include "cli/verbs.h"
#include "commands/container_gpus.h"
#include "container/batch.h"
#include "container/running.h"
#include "container/start.h"
#include "container/task.h"
#include "report/text_table.h"

namespace stoker {
namespace {

using namespace container;

ImageStore own_store() { return ImageStore{EnrootSettings::current()}; }

IfTaken if_taken(const CommandLine& line) { return line.has("force") ? IfTaken::Replace : IfTaken::Refuse; }

// A file or a folder says what it is.
Result<Reference> reference_to(const std::string& text) {
  if (has_scheme(text) || !exists(text)) return parse_reference(text);
  return parse_reference((is_folder(text) ? "oci:" : "docker-archive:") + text);
}

Result<int> import_to_file(const CommandLine& line, Arguments) {
  const Reference image = TRY(reference_to(line.operands[0]));
  const std::string file = line.value("output").value_or(image.name + ".sqsh");
  TRY(own_store().import(image, line.value("arch").value_or(""), file));
  remark("wrote {}", file);
  return 0;
}

Result<int> load(const CommandLine& line, Arguments) {
  const Reference image = TRY(reference_to(line.operands[0]));
  TRY(own_store().create(line.value("name").value_or(image.name), image.written, if_taken(line),
                         line.value("arch").value_or("")));
  return 0;
}

Result<int> create(const CommandLine& line, Arguments) {
  std::string_view name = base_name(line.operands[0]);
  if (name.ends_with(".sqsh")) name.remove_suffix(5);
  TRY(own_store().create(line.value("name").value_or(std::string{name}), line.operands[0], if_taken(line)));
  return 0;
}

Result<int> list(const CommandLine& line, Arguments) {
  const ImageStore store = own_store();
  Json json = Json::array();
  Table table{{"NAME", "PID", "COMM", "COMMAND"}};
  for (const std::string& name : store.names()) {
    Json pids = Json::array();
    for (const Resident& resident : residents_of(store.settings(), name)) {
      const pid_t pid = resident.process.pid;
      const std::string command =
          join(words(read_file(fmt::format("/proc/{}/cmdline", pid)).value_or(""), {"\0", 1}), " ");
      table.rows.push_back({name, std::to_string(pid), read_process(pid).value_or(Process{}).name, command});
      pids.push_back(pid);
    }
    if (pids.empty()) table.rows.push_back({name, "", "", ""});
    json.push_back({{"name", name}, {"path", resolve(store.settings().data, name)}, {"pids", pids}});
    if (!line.has("json") && !line.has("fancy")) print("{}\n", printable(name));
  }
  if (line.has("json")) print_text(json_text({{"containers", json}}));
  if (line.has("fancy") && !line.has("json")) print_text(aligned(table));
  return 0;
}

Result<int> start_one(const CommandLine& line, Arguments) {
  for (const std::string_view name : {"conf", "pid"}) {
    if (line.has(name))
      return misuse("--{} is not available", name)
          .advise("{}", name == "pid"
                            ? "A container shares the machine's process ids."
                            : "Give its mounts with -m, its variables with -e and its script with --rc.");
  }
  StartOrder order{.container = line.operands[0],
                   .command = {line.operands.begin() + 1, line.operands.end()},
                   .rc = line.value("rc").value_or(""),
                   .is_root = line.has("root"),
                   .is_writable = line.has("rw")};
  for (const GivenFlag& flag : line.flags) {
    if (flag.name == "mount") order.mounts.push_back(*flag.value);
    if (flag.name == "env") order.variables.push_back(*flag.value);
    if (flag.name == "net" || flag.name == "ipc" || flag.name == "uts")
      order.unshared.emplace_back(flag.name);
  }
  return start(order, ask_driver);
}

Result<int> export_one(const CommandLine& line, Arguments) {
  const std::string file = line.value("output").value_or(line.operands[0] + ".sqsh");
  TRY(export_rootfs(TRY(own_store().rootfs(line.operands[0])), file, if_taken(line)));
  remark("wrote {}", file);
  return 0;
}

Result<int> remove_some(const CommandLine& line, Arguments) {
  const ImageStore store = own_store();
  for (const std::string& name : line.operands) TRY(store.rootfs(name));
  for (const std::string& name : line.operands) {
    const std::string question =
        fmt::format("Remove {}, with all that was written in it? [y/N] ", printable(*store.rootfs(name)));
    if (!line.has("force") && !lower(ask_line(question)).starts_with('y'))
      return fail("{} was not removed", name).advise("With -f it is removed unasked.");
    TRY(store.remove(name));
  }
  return 0;
}

Result<int> prune(const CommandLine&, Arguments) {
  remark("removed {} from the cache", counted(TRY(own_store().prune()), "unpacked image"));
  return 0;
}

constexpr Flag kOutput{"output", 'o', "FILE", "the file to write"};
constexpr Flag kName{"name", 'n', "NAME", "the container's name; a job finds pyxis_X as --container-name=X"};
constexpr Flag kArch{"arch", 'a', "ARCH", "another architecture than this machine's"};
constexpr Flag kForce{"force", 'f', "", "replace what is there"};
constexpr std::array kImportFlags{kOutput, kArch};
constexpr std::array kLoadFlags{kName, kArch, kForce};
constexpr std::array kCreateFlags{kName, kForce};
constexpr std::array kExportFlags{kOutput, kForce};
constexpr std::array kRemoveFlags{Flag{"force", 'f', "", "do not ask"}};
constexpr std::array kListFlags{Flag{"fancy", 'f', "", "with the processes in each"},
                                Flag{"json", 0, "", "print JSON"}};
constexpr auto kStartFlags = std::to_array<Flag>({
    {"mount", 'm', "SRC[:DST[:FLAGS]]", "mount a file or folder of the machine's"},
    {"env", 'e', "NAME[=VALUE]", "pass a variable in"},
    {"root", 'r', "", "be root inside, with no more rights than outside"},
    {"rw", 'w', "", "make the container writable"},
    {"rc", 0, "FILE", "run this script in place of the image's /etc/rc"},
    {"net", 0, "", "have a network of its own, with only loopback"},
    {"ipc", 0, "", "have System V IPC of its own"},
    {"uts", 0, "", "have a host name of its own"},
    {"conf", 'c', "FILE", ""},
    {"pid", 0, "", ""},
});

constexpr auto kActions = std::to_array<Verb>({
    {"image import", "[OPTIONS] URI",
     "Fetch an image into a .sqsh file.\nURI is docker://[USER@][REGISTRY#]IMAGE[:TAG], oci:FOLDER[:TAG] or "
     "docker-archive:FILE.",
     "stoker image import -o torch.sqsh docker://nvcr.io#nvidia/pytorch:24.12-py3", kImportFlags,
     import_to_file},
    {"image load", "[OPTIONS] URI", "Fetch an image straight into a container.",
     "stoker image load -n pyxis_python docker://python:3.12", kLoadFlags, load},
    {"image create", "[OPTIONS] IMAGE", "Unpack a .sqsh file into a container.",
     "stoker image create -n pyxis_torch torch.sqsh", kCreateFlags, create},
    {"image list", "[OPTIONS]", "List the containers.", "stoker image list -f", kListFlags, list},
    {"image start", "[OPTIONS] NAME|IMAGE [COMMAND...]",
     "Run a command in a container, after the image's entrypoint.",
     "stoker image start --mount .:/workspace pyxis_torch bash", kStartFlags, start_one,
     FlagOrder::BeforeOperands},
    {"image export", "[OPTIONS] NAME", "Pack a container into a .sqsh file.",
     "stoker image export -o mine.sqsh pyxis_torch", kExportFlags, export_one},
    {"image remove", "[OPTIONS] NAME...", "Remove containers.", "stoker image remove pyxis_torch",
     kRemoveFlags, remove_some},
    {"image prune", "", "Empty the cache of unpacked images.", "stoker image prune", {}, prune},
});

Result<int> run_action(const Verb& action, Arguments arguments) {
  std::vector<Flag> flags{action.flags.begin(), action.flags.end()};
  flags.push_back({"help", 'h'});
  const CommandLine line = TRY(parse_flags(flags, arguments, action.order));
  const std::size_t least = action.operands.ends_with("[OPTIONS]") || action.operands.empty() ? 0 : 1;
  const bool is_in_range =
      line.operands.size() == least ||
      (line.operands.size() > least && action.operands.find("...") != std::string_view::npos);
  if (!line.has("help") && !is_in_range)
    return misuse("usage: stoker {} {}", action.name, action.operands)
        .advise("For example: {}", action.example);
  return run_verb(action, arguments);
}

Result<int> run_image(const CommandLine& line, Arguments arguments) {
  // Under enroot's name we stand in for it, and must not hide it.
  if (const auto real = program_name() == "enroot"
                            ? find_real_program("enroot", variable("PATH").value_or(""))
                            : std::nullopt) {
    Strings argv{*real};
    argv.insert(argv.end(), arguments.begin(), arguments.end());
    return fail("cannot run {}", *real).because(exec_command(argv, Environment::current()));
  }
  if (line.operands.empty())
    return misuse("say what to do with an image").advise("`stoker image --help` lists the commands.");
  const std::string& word = line.operands[0];
  const Arguments rest = Arguments{line.operands}.subspan(1);
  if (word == "enter") return enter(TRY(read_arrival(rest)), ask_driver);
  if (word == "enter-batch" && rest.size() > 1)
    return enter_as_batch(rest[0], {rest.begin() + 1, rest.end()}, ask_driver);
  Strings names;
  for (const Verb& action : kActions) {
    if (names.emplace_back(*cut(action.name, ' ').after) == word) return run_action(action, rest);
  }
  return misuse("there is no command \"{}\" for images", word).advise("They are {}.", join(names, ", "));
}

std::vector<VerbAction> image_actions() {
  std::vector<VerbAction> actions;
  for (const Verb& action : kActions) actions.push_back({*cut(action.name, ' ').after, &action});
  return actions;
}

}  // namespace

constexpr Verb kImageVerb{
    .name = "image",
    .operands = "COMMAND [OPTIONS]",
    .summary =
        "Import, unpack and start container images, as enroot does.\n"
        "Each command has --help.\n\n"
        "  import URI            from a registry, an OCI layout or a docker archive, to a .sqsh file\n"
        "  load URI              the same, straight to a container\n"
        "  create IMAGE          unpack a .sqsh file into a container\n"
        "  list                  the containers\n"
        "  start NAME [COMMAND]  run a command in one, or in a .sqsh file\n"
        "  export NAME           pack one into a .sqsh file\n"
        "  remove NAME...\n"
        "  prune                 empty the cache of unpacked images",
    .example = "stoker image create -n pyxis_torch torch.sqsh",
    .run = run_image,
    .order = FlagOrder::BeforeOperands,
    .actions = image_actions,
};

}  // namespace stoker
