#include "slurm/output/listing.h"

#include <numeric>

#include "base/encoding.h"
#include "slurm/hostlist.h"

namespace stoker::output {
namespace {

using Fields = std::span<const FieldName>;

constexpr std::size_t kWidthByName = 20;

std::optional<std::size_t> find_letter(Fields fields, char letter) {
  const auto found = std::ranges::find(fields, letter, &FieldName::letter);
  if (letter == 0 || found == fields.end()) return std::nullopt;
  return found - fields.begin();
}

std::optional<std::size_t> find_name(Fields fields, std::string_view name) {
  const auto found = std::ranges::find_if(
      fields, [&](const FieldName& field) { return equal_ignoring_case(field.name, name); });
  if (name.empty() || found == fields.end()) return std::nullopt;
  return found - fields.begin();
}

// Takes "[.][WIDTH]" off the front of `text`.
Result<Column> take_shape(std::string_view& text) {
  Column column{.right_aligned = text.starts_with('.')};
  if (column.right_aligned) text.remove_prefix(1);
  const std::string_view digits = text.substr(0, text.find_first_not_of(kDigits));
  const auto width = digits.empty() ? 0 : parse_number(digits);
  if (!width || *width > kMaxColumnWidth) {
    return fail("Invalid field width: {}", digits)
        .advise("A column may be at most {} wide.", kMaxColumnWidth);
  }
  column.width = *width;
  text.remove_prefix(digits.size());
  return column;
}

Layout every_letter(Fields fields) {
  Layout layout;
  for (const char letter : std::string_view{"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"}) {
    if (const auto field = find_letter(fields, letter))
      layout.columns.push_back({.field = field, .suffix = "|"});
  }
  layout.columns.back().suffix.clear();
  return layout;
}

Result<Layout> parse_letters(Fields fields, std::string_view format) {
  if (equal_ignoring_case(format, "%all")) return every_letter(fields);
  const auto [prefix, rest] = cut(format, '%');
  Layout layout{{{.suffix = std::string{prefix}}}};
  for (const std::string& item : words(rest.value_or(""), "%")) {
    std::string_view text = item;
    Column column = TRY(take_shape(text));
    if (!text.empty()) column.field = find_letter(fields, text.front());
    column.suffix = column.field ? std::string{text.substr(1)} : "%" + item;
    if (!column.field) {
      layout.complaints.push_back(
          fail("Invalid job format specification: {}", text.substr(0, 1))
              .advise("A field is written %[[.]WIDTH]LETTER; --helpformat lists the letters.")
              .error());
    }
    layout.columns.push_back(std::move(column));
  }
  return layout;
}

Error unknown_name(Fields fields, std::string_view name) {
  Strings names;
  for (const FieldName& field : fields) names.emplace_back(field.name);
  const auto meant = nearest(name, names);
  return {fmt::format("Invalid job format specification: {}", name),
          meant ? fmt::format("Did you mean {}?", *meant) : "--helpFormat lists the fields."};
}

Result<Layout> parse_names(Fields fields, std::string_view format) {
  if (equal_ignoring_case(format, "all")) return every_letter(fields);
  Layout layout;
  for (const std::string& item : words(format, ",")) {
    auto [name, shape] = cut(item, ':');
    Column column{.width = kWidthByName};
    if (shape) column = TRY(take_shape(*shape));
    column.suffix = shape.value_or("");
    column.field = find_name(fields, trim(name));
    if (column.field) {
      layout.columns.push_back(std::move(column));
    } else {
      layout.complaints.push_back(unknown_name(fields, name));
    }
  }
  return layout;
}

Result<std::vector<SortKey>> parse_order(Fields fields, std::string_view text) {
  std::vector<SortKey> order;
  for (const std::string& item : words(text, ", ")) {
    const bool descending = item.starts_with('-');
    const std::string_view key = std::string_view{item}.substr(descending || item.starts_with('+') ? 1 : 0);
    if (const auto named = find_name(fields, key)) {
      order.push_back({*named, descending});
      continue;
    }
    for (const char letter : key) {
      const auto field = find_letter(fields, letter);
      if (!field) {
        return fail("Invalid sort specification: {}", key)
            .advise("Sort by the letters of --format, as in P,-t.");
      }
      order.push_back({*field, descending});
    }
  }
  return order;
}

}  // namespace

Result<View> parse_view(Fields fields, const Format& format, std::string_view order) {
  View view;
  view.layout = TRY(format.by_name ? parse_names(fields, format.text) : parse_letters(fields, format.text));
  view.order = TRY(parse_order(fields, order));
  return view;
}

std::string describe_fields(Fields fields, bool by_name) {
  std::string text;
  for (const FieldName& field : fields) {
    if (by_name ? field.name.empty() || field.header.empty() : field.letter == 0) continue;
    text += by_name ? fmt::format("{}\n", field.name) : fmt::format("%{} {}\n", field.letter, field.header);
  }
  return text;
}

void SortedLines::rank(std::size_t key, Cell cell) {
  Key& column = keys_[key];
  if (cell.kind == Cell::Kind::Text || cell.kind == Cell::Kind::Hosts) {
    column.are_hosts |= cell.kind == Cell::Kind::Hosts;
    if (column.latest == nullptr || column.latest->first != cell.text)
      column.latest = &*column.numbers.try_emplace(std::move(cell.text), std::ssize(column.numbers)).first;
    column.lines_with_text.push_back(column.ranks.size());
    cell.rank = column.latest->second;
  }
  column.ranks.push_back(cell.rank);
}

void SortedLines::Key::rank_texts() {
  std::vector<std::pair<std::string, std::int64_t>> texts{numbers.begin(), numbers.end()};
  std::ranges::sort(texts, [&](const auto& a, const auto& b) {
    return are_hosts ? natural_less(a.first, b.first) : a.first < b.first;
  });
  std::vector<std::int64_t> places(texts.size());
  for (std::int64_t place = 0; place < std::ssize(texts); ++place) places[texts[place].second] = place;
  for (const std::size_t line : lines_with_text) ranks[line] = places[ranks[line]];
}

void SortedLines::append_to(std::string& out) && {
  for (Key& key : keys_) key.rank_texts();
  std::vector<std::size_t> sorted(lines_.size());
  std::iota(sorted.begin(), sorted.end(), 0);
  std::ranges::stable_sort(sorted, [&](std::size_t a, std::size_t b) {
    for (std::size_t key = 0; key < keys_.size(); ++key) {
      const std::vector<std::int64_t>& ranks = keys_[key].ranks;
      if (ranks[a] != ranks[b]) return (ranks[a] < ranks[b]) != order_[key].descending;
    }
    return lines_[a].tiebreak < lines_[b].tiebreak;
  });
  out.reserve(out.size() + text_.size());
  for (const std::size_t line : sorted) {
    const std::size_t start = line == 0 ? 0 : lines_[line - 1].end;
    out.append(text_, start, lines_[line].end - start);
  }
}

void append_fitted(std::string& out, std::string_view text, std::size_t width, bool right_aligned,
                   const Style& style) {
  std::string escaped;
  if (style.for_terminal) text = escaped = printable(text);
  if (width == 0) width = text.size();
  std::size_t length = std::min(width, text.size());
  while (style.for_terminal && length < text.size() && continues_character(text[length])) --length;
  out.append(width, ' ');
  text.copy(out.data() + out.size() - (right_aligned ? length : width), length);
}

}  // namespace stoker::output
