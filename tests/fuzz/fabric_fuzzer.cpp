// Any bytes, cut anywhere, give the same runs, whose judgements are safe to show. tests/site/fabric/tables is
// a corpus.
#include "site/fabric/render.h"
#include "site/fabric/table_reader.h"

namespace {

std::string shown_for(std::string_view bytes, std::size_t piece) {
  using namespace stoker::fabric;
  TableReader reader{"log"};
  for (std::size_t at = 0; at < bytes.size(); at += piece) reader.feed(bytes.substr(at, piece));
  std::vector<Judgement> judgements;
  std::string shown;
  for (const Run& run : std::move(reader).finish()) {
    const Judgement& judgement = judgements.emplace_back(judge_run(run, std::nullopt));
    if (judgement.reasons.empty() || (judgement.verdict == Verdict::Healthy && !judgement.mark)) std::abort();
    shown += bars_of(run, true) + judgement_as_text(judgement) + judgement_as_text(judge_run(run, 100));
  }
  return shown + judgements_as_json(judgements);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes(data, data + size);
  const std::string shown = shown_for(bytes, size);
  const auto is_control = [](unsigned char byte) { return byte < ' ' && byte != '\n'; };
  if (shown != shown_for(bytes, 1 + size % 97) || std::ranges::any_of(shown, is_control)) std::abort();
  return 0;
}
