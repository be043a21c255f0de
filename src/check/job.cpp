#include "check/job.h"

#include "check/programs.h"

namespace stoker::checking {
std::optional<Span> find_placeholder(std::string_view value) {
  for (const auto& [open, close] : {std::pair{"{{", "}}"}, {"<", ">"}, {"{", "}"}, {"__", "__"}}) {
    const std::size_t begin = value.find(open);
    if (begin == std::string_view::npos || value.substr(0, begin).ends_with('$')) continue;
    const std::size_t length = std::string_view{open}.size();
    const std::size_t end = value.find(close, begin + length);
    if (open[0] == '_' && (begin != 0 || end + length != value.size())) continue;
    return Span{begin, end == std::string_view::npos ? value.size() : end + length};
  }
  const std::string small = lower(value);
  const auto is_crosses = [](const std::string& part) {
    return part.size() > 2 && part.find_first_not_of('x') == std::string::npos;
  };
  const bool is_marked = small.starts_with("your_") || small.starts_with("your-") ||
                         std::ranges::any_of(words(small, "_-/@.0123456789"), is_crosses) ||
                         small == "changeme" || small == "todo";
  return is_marked ? std::optional{Span{0, value.size()}} : std::nullopt;
}

std::optional<Span> find_expansion(const WrittenOption& option) {
  // A shell reads the first in the end, and the others are free text.
  if (!option.value || contains(Strings{"wrap", "comment", "extra"}, option.name)) return std::nullopt;
  const std::string& text = option.value->text();
  if (text.starts_with("~/") || text == "~") return Span{0, 1};
  const std::size_t at = text.find_first_of("$`");
  if (at == std::string::npos || at + 1 == text.size()) return std::nullopt;
  const char next = text[at + 1];
  if (text[at] == '`' || next == '{' || next == '(')
    return Span{at, std::min(text.find_first_of("})`", at + 1), text.size() - 1) + 1};
  std::size_t end = at + 1;
  while (end < text.size() && (std::isalnum(static_cast<unsigned char>(text[end])) != 0 || text[end] == '_'))
    ++end;
  return end > at + 1 ? std::optional{Span{at, end}} : std::nullopt;
}

Job::Job(const Subject& subject, const Directives& directives)
    : is_complete(subject.arguments), is_unknown(directives.is_foreign), cluster_(subject.cluster) {
  for (const Directive& line : directives.lines) {
    // A lost word may have been any option.
    if (!line.strays.empty() || line.has_open_quote) doubts.emplace(kAnyOption);
    for (const WrittenOption& option : line.options) {
      if (contains(subject.overrides, option.name, &Setting::name)) continue;
      // Slurm ignores it and its author counts on it, so nothing is built on either.
      if (line.is_late) {
        doubts.insert(option.name);
      } else {
        take(option);
      }
    }
  }
  for (const Setting& setting : subject.overrides) {
    if (value_fault(kSbatch, setting)) {
      doubts.insert(setting.name);
    } else {
      settings.push_back(setting);
    }
  }
  options = read(settings);
  has_whole_nodes = asked().exclusive;
  if (is_unknown) return;
  shape = job_shape(asked(), doubts, is_complete);
  if (options.gpu_binding && options.gpu_binding->kind == GpuBinding::Kind::None) shape.gpus_per_task.reset();
  if (cluster_ == nullptr || !doubts.empty()) return;

  inventory_ = take_inventory(*cluster_);
  admission = admit(*cluster_, inventory_, request());
  if (!*admission || (*admission)->wants.empty()) return;
  const Want& want = (*admission)->wants.front();
  given = size_on_idle(*cluster_, inventory_, want, request());
  has_whole_nodes = want.demand.exclusive;
}

void Job::take(const WrittenOption& option) {
  if (option.fault) {
    // A plug-in's option is no reason to doubt the others, but a slip for one of Slurm's is.
    if (option.fault->kind != OptionFault::Kind::Unknown || !option.fault->error.advice.empty())
      doubts.emplace(kAnyOption);
    return;
  }
  in_force_.push_back(option);
  Setting setting = option.setting(Origin::Directive);
  const bool is_name = contains(Strings{"job-name", "output", "error", "chdir", "mail-user"}, option.name);
  const bool is_unfilled = find_expansion(option) || find_placeholder(setting.value.value_or(""));
  if ((is_unfilled && !is_name) || value_fault(kSbatch, setting)) {
    doubts.insert(option.name);
  } else {
    settings.push_back(std::move(setting));
  }
}

Options Job::read(Settings some) const {
  for (Setting& setting : some) {
    const bool is_size = setting.name == "mem" || setting.name.starts_with("mem-per-");
    if (cluster_ != nullptr && cluster_->habits.memory_is_in_gigabytes && is_size &&
        parse_number(setting.value.value_or("")))
      *setting.value += 'G';
  }
  // A twin does not know the site's reservations.
  if (cluster_ != nullptr && cluster_->release)
    std::erase_if(some, [](const Setting& setting) { return setting.name == "reservation"; });
  return read_leniently(kSbatch, std::move(some));
}

Span Job::place_of(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    if (const WrittenOption* option = directive(name)) return option->span;
  }
  return {};
}

bool Job::has_doubtful_size() const {
  return std::ranges::any_of(doubts, [](const std::string& doubt) {
    return !is_listed(
        "account qos partition constraint reservation job-name output error mail-type mail-user", doubt);
  });
}

bool Job::fits_without(std::string_view option) const {
  Settings fewer = settings;
  std::erase_if(fewer, [&](const Setting& setting) { return setting.name == option; });
  const auto verdict = admit(*cluster_, inventory_, read(std::move(fewer)).request);
  return verdict && !verdict->wants.empty();
}

const Partition* Job::partition() const {
  return given ? &cluster_->partitions[(*admission)->wants.front().partition] : nullptr;
}

std::vector<const Node*> Job::nodes() const {
  std::vector<const Node*> found;
  if (!given) return found;
  for (const int node : (*admission)->wants.front().choices.back().nodes)
    found.push_back(&cluster_->nodes[node]);
  return found;
}

}  // namespace stoker::checking
