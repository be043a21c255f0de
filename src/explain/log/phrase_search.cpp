#include "explain/log/phrase_search.h"

#include <cassert>
#include <set>

namespace stoker::explain {
namespace {

// What healthy logs are full of. A window that shares little with it raises few false alarms.
constexpr std::string_view kChatter =
    "[rank0]: step 100 | loss 2.900 | epoch 1/10 iteration training validation batch samples/s tokens time "
    "elapsed learning rate memory allocated gradient norm accuracy saving checkpoint loading model from the "
    "NCCL INFO Channel comm connected via NET/IB cuda device torch.distributed process node task it/s    "
    "====";

}  // namespace

bool begins_with_phrase(std::string_view text, std::string_view phrase) {
  const auto same = [](char wanted, char found) {
    return wanted == (found >= 'A' && found <= 'Z' ? found - 'A' + 'a' : found);
  };
  return text.size() >= phrase.size() && std::equal(phrase.begin(), phrase.end(), text.begin(), same);
}

PhraseSearch::PhraseSearch(Strings phrases) : phrases_(std::move(phrases)) {
  std::set<Group> common;
  for (std::size_t at = 0; at + kGroup <= kChatter.size(); ++at) common.insert(group_at(kChatter, at));

  for (std::size_t number = 0; number < phrases_.size(); ++number) {
    const std::string& phrase = phrases_[number];
    assert(phrase.size() >= kShortestPhrase);
    const auto cost_of = [&](std::size_t window) {
      std::size_t cost = 0;
      for (std::size_t at = window; at < window + kGroup; ++at)
        cost += entries_like(group_at(phrase, at)).size() + 8 * common.count(group_at(phrase, at));
      return cost;
    };
    std::size_t best = 0;
    for (std::size_t window = 1; window + kShortestPhrase <= phrase.size() && cost_of(best) > 0; ++window) {
      if (cost_of(window) < cost_of(best)) best = window;
    }
    for (std::size_t at = best; at < best + kGroup; ++at) {
      filter_.set(hash(group_at(phrase, at), kHashBits));
      buckets_[hash(group_at(phrase, at), kBucketBits)].push_back(
          {static_cast<std::uint16_t>(number), static_cast<std::uint16_t>(at)});
    }
  }
}

std::size_t PhraseSearch::next_candidate(std::string_view text, std::size_t at) const {
  for (; at + kGroup <= text.size(); at += kGroup) {
    if (filter_[hash(group_at(text, at), kHashBits)]) return at;
  }
  return std::string_view::npos;
}

}  // namespace stoker::explain
