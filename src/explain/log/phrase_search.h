// Finds any of some hundred phrases in one pass, whatever the case of their letters.
//
// Seven bytes in a row always hold one whole group of four that begins at a multiple of four. So only every
// fourth position is looked up, in a bitmap of the four groups in a seven-byte window of each phrase. Unlike
// an automaton's steps these look-ups do not wait for each other, and the bitmap fits the first-level cache.
#pragma once

#include <bitset>
#include <cstring>

#include "base/text.h"

namespace stoker::explain {

// Compares letters without their case. `phrase` is in lower case.
bool begins_with_phrase(std::string_view text, std::string_view phrase);

class PhraseSearch {
 public:
  static constexpr std::size_t kShortestPhrase = 7;

  struct Hit {
    std::size_t at = 0;
    std::size_t phrase = 0;  // position among those given
  };

  // In lower case.
  explicit PhraseSearch(Strings phrases);

  // The first hit that `accept` takes. Hits that overlap may come in either order.
  template <class Accept>
  std::optional<Hit> find(std::string_view text, Accept accept) const {
    for (std::size_t at = 0; (at = next_candidate(text, at)) != std::string_view::npos; at += kGroup) {
      for (const Entry& entry : entries_like(group_at(text, at))) {
        const Hit hit{at - entry.offset, entry.phrase};
        if (at >= entry.offset && begins_with_phrase(text.substr(hit.at), phrases_[hit.phrase]) &&
            accept(hit))
          return hit;
      }
    }
    return std::nullopt;
  }

  std::optional<Hit> find(std::string_view text) const {
    return find(text, [](Hit) { return true; });
  }

 private:
  using Group = std::uint32_t;
  static constexpr std::size_t kGroup = sizeof(Group);
  static constexpr int kHashBits = 18;
  static constexpr int kBucketBits = 12;

  struct Entry {
    std::uint16_t phrase = 0;
    std::uint16_t offset = 0;  // of the group in it
  };

  static Group group_at(std::string_view text, std::size_t at) {
    Group group = 0;
    std::memcpy(&group, text.data() + at, kGroup);
    return group | 0x20202020;
  }
  static std::size_t hash(Group group, int bits) { return (group * Group{0x9E3779B1}) >> (32 - bits); }

  std::size_t next_candidate(std::string_view text, std::size_t at) const;
  const std::vector<Entry>& entries_like(Group group) const { return buckets_[hash(group, kBucketBits)]; }

  Strings phrases_;
  std::bitset<std::size_t{1} << kHashBits> filter_;
  std::vector<std::vector<Entry>> buckets_{std::size_t{1} << kBucketBits};
};

}  // namespace stoker::explain
