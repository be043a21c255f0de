#include "explain/log/matcher.h"

#include "explain/log/log_line.h"

namespace stoker::explain {
namespace {

// The parts of a phrase that lie between its stars.
using Pattern = Strings;

std::vector<Pattern> patterns_of(std::string_view phrases) {
  std::vector<Pattern> patterns;
  for (const std::string& phrase : words(lower(phrases), "|")) patterns.push_back(words(phrase, "*"));
  return patterns;
}

bool fits(std::string_view text, const Pattern& pattern) {
  for (const std::string& part : pattern) {
    const auto is_here = [&] {
      return (text[0] | 0x20) == (part[0] | 0x20) && begins_with_phrase(text, part) &&
             (!is_digit(part.back()) || text.size() == part.size() || !is_digit(text[part.size()]));
    };
    while (!text.empty() && !is_here()) text.remove_prefix(1);
    if (text.empty()) return false;
    text.remove_prefix(part.size());
  }
  return true;
}

class Phrasebook {
 public:
  enum class Role { Signature, Clearing, Noise, Warning };
  struct Entry {
    Pattern pattern;
    Role role = Role::Signature;
    std::size_t signature = 0;
  };

  static const Phrasebook& get() {
    static const Phrasebook book;
    return book;
  }

  const PhraseSearch& telling() const { return *telling_; }

  std::optional<Match> match(std::string_view text) const {
    std::optional<PhraseSearch::Hit> best;
    bool is_warning = false;
    const auto noise = all_->find(text, [&](PhraseSearch::Hit hit) {
      const Entry& entry = entries_[hit.phrase];
      const bool is_plain = entry.pattern.size() == 1 && !is_digit(entry.pattern[0].back());
      if (entry.role <= Role::Clearing && best && best->phrase <= hit.phrase) return false;
      if (!is_plain && !fits(text, entry.pattern)) return false;
      const auto rules_out = [&](const Pattern& pattern) { return fits(text, pattern); };
      if (entry.role <= Role::Clearing && std::ranges::none_of(exceptions_[entry.signature], rules_out))
        best = hit;
      is_warning = is_warning || entry.role == Role::Warning;
      return entry.role == Role::Noise;
    });
    if (noise || !best) return std::nullopt;
    const Entry& entry = entries_[best->phrase];
    return Match{&signatures()[entry.signature], best->at, entry.role == Role::Clearing, is_warning};
  }

 private:
  Phrasebook() {
    for (std::size_t number = 0; number < signatures().size(); ++number) {
      add(signatures()[number].phrases, Role::Signature, number);
      add(signatures()[number].cleared_by, Role::Clearing, number);
      exceptions_.push_back(patterns_of(signatures()[number].unless));
    }
    Strings in_raw_text = anchors_;
    for (const std::string& anchor : anchors_) {
      if (anchor.ends_with('\n')) in_raw_text.push_back(replace_all(anchor, "\n", "\r"));
    }
    telling_.emplace(std::move(in_raw_text));
    add(noise_phrases(), Role::Noise, 0);
    add(warning_phrases(), Role::Warning, 0);
    all_.emplace(anchors_);
  }

  void add(std::string_view phrases, Role role, std::size_t signature) {
    for (Pattern& pattern : patterns_of(phrases)) {
      anchors_.push_back(std::ranges::max(pattern, {}, &std::string::size));
      entries_.push_back({std::move(pattern), role, signature});
    }
  }

  std::vector<Entry> entries_;                    // in the order of the table
  Strings anchors_;                               // beside them: the longest part of each
  std::vector<std::vector<Pattern>> exceptions_;  // beside the table
  std::optional<PhraseSearch> telling_;
  std::optional<PhraseSearch> all_;
};

}  // namespace

std::optional<Match> match_line(std::string_view text) { return Phrasebook::get().match(text); }
const PhraseSearch& telling_phrases() { return Phrasebook::get().telling(); }

}  // namespace stoker::explain
