#include "slurm/config_syntax.h"

#include <cctype>

#include "base/files.h"
#include "model/units.h"

namespace stoker {
namespace {

constexpr auto kNowhere = std::string_view::npos;
// A few short files that each include the next ten times would otherwise be read for years.
constexpr int kMostIncludes = 10'000;

// The text with plain spaces, plain quotes and \n, whatever an editor made of them.
Result<std::string> normalise(std::string_view text, const std::string& path) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") || contains(text.substr(0, 2), '\0')) {
    return fail("{} is saved as UTF-16", path)
        .advise("Save it as UTF-8, or convert it: iconv -f UTF-16 -t UTF-8 {}", shell_quote(path));
  }
  if (contains(text, '\0')) return fail("{} holds NUL bytes", path).advise("Save it as plain UTF-8 text.");
  static constexpr std::pair<std::string_view, std::string_view> kReplacements[] = {
      {kByteOrderMark, ""}, {kNoBreakSpace, " "}, {"\r\n", "\n"}, {"\r", "\n"}, {"“", "\""}, {"”", "\""}};
  std::string plain{text};
  for (const auto& [from, to] : kReplacements) plain = replace_all(plain, from, to);
  return plain;
}

struct BareLine {
  std::string text;
  bool continues = false;
};

// Drops the comment and resolves \# and \\. As in Slurm, quotes do not protect a #.
BareLine strip(std::string_view line) {
  BareLine bare;
  for (std::size_t i = 0; i < line.size() && line[i] != '#'; ++i) {
    if (line[i] == '\\') {
      const std::string_view rest = line.substr(i + 1);
      if (rest.starts_with('#') || rest.starts_with('\\')) {
        ++i;
      } else if (trim(cut(rest, '#').before).empty()) {
        bare.continues = true;
        break;
      }
    }
    bare.text += line[i];
  }
  return bare;
}

// The key, if the text begins with "Key=" or "Key =".
std::optional<std::string_view> leading_key(std::string_view text) {
  const auto is_key_character = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  const std::string_view key{text.begin(), std::ranges::find_if_not(text, is_key_character)};
  if (key.empty() || !trim(text.substr(key.size())).starts_with('=')) return std::nullopt;
  return key;
}

// Takes the value off the front of `text`, which follows an equals sign. Absent if a quote stays open.
std::optional<std::string_view> take_value(std::string_view& text) {
  const bool follows_blank = text.find_first_of(kBlanks) == 0;
  text = trim(text);
  // "Nodes= State=UP" has two settings, but "SchedulerParameters= bf_window=60" has one.
  if (const auto key = leading_key(text); follows_blank && key && !contains(*key, '_')) return "";
  if (text.starts_with('"') || text.starts_with('\'')) {
    const auto [quoted, rest] = cut(text.substr(1), text.front());
    if (!rest) return std::nullopt;
    text = *rest;
    return quoted;
  }
  const std::string_view value = text.substr(0, text.find_first_of(kBlanks));
  text.remove_prefix(value.size());
  return value;
}

Result<ConfigLine> parse_line(std::string_view text, const std::string& place) {
  ConfigLine line;
  while (!(text = trim(text)).empty()) {
    const auto key = leading_key(text);
    if (!key) {
      return fail("{}: expected Key=Value, found \"{:.60}\"", place, printable(text))
          .advise("{}", line.empty() ? "Write a setting as Key=Value, and begin a comment with #."
                                     : "Write a list without spaces, and put other values that have "
                                       "spaces in double quotes.");
    }
    text = *cut(text, '=').after;
    const auto value = take_value(text);
    if (!value) {
      return fail("{}: the quote after {}= is never closed", place, *key)
          .advise("Close it, and write a # inside it as \\#.");
    }
    line.push_back({std::string{*key}, std::string{*value}, place});
  }
  return line;
}

// The file name, if the line is an Include.
std::optional<std::string_view> included_name(std::string_view text) {
  const std::size_t end = std::min(text.find_first_of(" \t="), text.size());
  if (!equal_ignoring_case(text.substr(0, end), "include")) return std::nullopt;
  std::string_view name = trim(text.substr(end));
  if (name.starts_with('=')) name = trim(name.substr(1));
  const bool is_quoted = name.starts_with('"') && name.find('"', 1) != kNowhere && name.ends_with('"');
  return is_quoted ? name.substr(1, name.size() - 2) : name;
}

class ConfigReader {
 public:
  ConfigReader(const FileReader& read, std::string_view cluster_name)
      : read_(read), cluster_name_(cluster_name) {}

  Result<std::vector<ConfigLine>> read_from(const std::string& path) && {
    TRY(add_file(path, TRY(read_(path))));
    return std::move(lines_);
  }

 private:
  Result<> add_file(const std::string& path, std::string_view content) {
    const std::string text = TRY(normalise(content, path));
    const auto rows = split(text, '\n');
    open_files_.push_back(path);
    for (std::size_t row = 0; row < rows.size();) {
      const std::string place = fmt::format("{}:{}", path, row + 1);
      std::string joined;
      for (bool continues = true; continues && row < rows.size(); ++row) {
        const BareLine bare = strip(rows[row]);
        joined += bare.text;
        continues = bare.continues;
      }
      TRY(add_line(trim(joined), place));
    }
    open_files_.pop_back();
    return {};
  }

  Result<> add_line(std::string_view text, const std::string& place) {
    if (text.empty()) return {};
    if (const auto name = included_name(text)) return include(*name, place);
    lines_.push_back(TRY(parse_line(text, place)));
    if (const ConfigSetting* name = find_setting(lines_.back(), "ClusterName"))
      cluster_name_ = lower(name->value);
    return {};
  }

  Result<> include(std::string_view name, const std::string& place) {
    if (name.empty()) return fail("{}: Include names no file", place).advise("Write Include FILE.");
    if (name.find("%c") != kNowhere && cluster_name_.empty()) {
      return fail("{}: %c stands for the cluster's name, which is not set yet", place)
          .advise("Put ClusterName=NAME above this line.");
    }
    const std::string path = resolve(folder_of(open_files_.back()), replace_all(name, "%c", cluster_name_));
    if (contains(open_files_, path)) {
      return fail("{}: the includes form a loop: {} -> {}", place, join(open_files_, " -> "), path)
          .advise("Remove this Include.");
    }
    if (std::ssize(open_files_) > kMaxIncludeDepth) {
      return fail("{}: includes are nested more than {} deep", place, kMaxIncludeDepth)
          .advise("Check for a loop, in which a file includes itself under another name.");
    }
    if (++includes_ > kMostIncludes) {
      return fail("{}: a configuration may include at most {} files", place, kMostIncludes)
          .advise("Include each file once.");
    }
    const auto content = read_(path);
    if (!content) {
      return Failure{content.error()}.within(place).advise(
          "Correct the Include or remove it. A relative name is looked for in {}.",
          folder_of(open_files_.back()));
    }
    return add_file(path, *content);
  }

  const FileReader& read_;
  std::string cluster_name_;
  Strings open_files_;  // outermost first
  int includes_ = 0;
  std::vector<ConfigLine> lines_;
};

}  // namespace

Failure ConfigSetting::refuse(std::string_view problem) const {
  return fail("{}: {}={:.80}: {}", place, key, printable(value), problem);
}

Result<std::vector<ConfigLine>> read_config(const std::string& path, const FileReader& read,
                                            std::string_view cluster_name) {
  return ConfigReader{read, cluster_name}.read_from(path);
}

const ConfigSetting* find_setting(std::span<const ConfigSetting> settings, std::string_view key) {
  const auto found = std::find_if(settings.rbegin(), settings.rend(),
                                  [&](const ConfigSetting& setting) { return setting.is(key); });
  return found == settings.rend() ? nullptr : &*found;
}

std::string value_in(const ConfigLine& line, std::string_view key) {
  const ConfigSetting* setting = find_setting(line, key);
  return setting != nullptr ? setting->value : "";
}

}  // namespace stoker
