// A string as far as it can be known without running anything, and where each piece of it came from.
//
// What cannot be known stands in the text as one byte. So a value can be split, trimmed and even parsed again
// as a script, as the shell does with it, and its pieces keep their history.
#pragma once

#include <cstdint>
#include <optional>

#include "check/finding.h"

namespace stoker::shell {

inline constexpr char kUnknown = '\x01';
// A longer value is unknown, or a loop of a=$a$a would fill the memory.
inline constexpr std::size_t kMaxValueBytes = 64 << 10;

// What is known of a piece, even of one whose text is not.
enum Trait : std::uint16_t {
  kPresent = 1 << 0,      // it is not empty
  kUnset = 1 << 1,        // Slurm sets it only when asked to
  kNotExported = 1 << 2,  // the parent shell has it, and kept it to itself
  kBatchRank = 1 << 3,    // a task's number as the batch shell sees it: 0
  kTaskRank = 1 << 4,     // the same in a task
  kPerTask = 1 << 5,      // each task works out another
  kSlurmCount = 1 << 6,   // a count in a notation of Slurm's that is more than digits
  kHostName = 1 << 7,     // the machine's own
  kNodeName = 1 << 8,     // from the job's list of nodes
  kJobId = 1 << 9,
  kScriptPath = 1 << 10,
  kScriptFolder = 1 << 11,
  kNodeLocal = 1 << 12,   // a folder on the node's own disk
  kFromSite = 1 << 13,    // as Slurm or the site sets it, if at all
  kMayBeTyped = 1 << 14,  // a number of GPUs that has no type before it, this time
};
using Traits = std::uint16_t;

struct Range {
  std::int64_t low = 0;
  std::int64_t high = 0;
};

struct Source {
  Span span;
  Traits traits = 0;
  std::string_view variable;   // the one of Slurm's that it came from; a literal
  std::optional<Range> range;  // of an unknown number
  bool is_verbatim = false;    // then each byte has its own place in `span`
};

class Value {
 public:
  Value() = default;
  Value(std::string text, Source source);
  // `text` as it stands in a file from `offset` on.
  static Value verbatim(std::string_view text, std::size_t offset);
  static Value unknown(Source source) { return {std::string(1, kUnknown), source}; }

  const std::string& text() const { return text_; }
  bool is_known() const { return text_.find(kUnknown) == std::string::npos; }
  bool operator==(std::string_view text) const { return text_ == text; }
  std::optional<std::int64_t> number() const;
  // Of a number, known or not.
  std::optional<Range> range() const;
  // With … for what is unknown.
  std::string shown() const;

  Traits traits() const;
  bool has(Traits any) const { return (traits() & any) != 0; }
  // The first piece with any of the traits, which there must be.
  const Source& source_of(Traits any) const;
  // From its first piece to its last, if they were written in that order.
  Span span() const;
  // The same for some of its bytes.
  Span span_of(Span bytes) const;

  Value slice(std::size_t begin, std::size_t end = std::string::npos) const;
  Value& operator+=(const Value& more);
  Value& operator+=(Value&& more);
  // As if it had all been written at `span`.
  Value moved_to(Span span) const;
  // What it has in common with the other, for a variable that may hold either.
  Value either(const Value& other) const;
  // What it costs to copy.
  std::size_t weight() const { return text_.size() + pieces_.size() * sizeof(Piece); }

 private:
  struct Piece {
    std::size_t end = 0;  // in the text
    Source source;
  };

  std::size_t piece_at(std::size_t byte) const;
  Source part_of(std::size_t piece, std::size_t begin, std::size_t end) const;

  std::string text_;
  std::vector<Piece> pieces_;
};

using Values = std::vector<Value>;

Value joined(const Values& values, char separator = ' ');

}  // namespace stoker::shell
