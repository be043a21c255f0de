// Any bytes, cut anywhere, have a diagnosis that is safe to show. tests/samples/logs is a corpus.
#include "explain/log/root_cause.h"
#include "explain/render.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace stoker::explain;
  const std::string bytes(data, data + size);
  LogReader reader{"log"};
  const std::size_t piece = size % 2 == 0 ? size : 1 + size % 97;
  for (std::size_t at = 0; at < size; at += piece) reader.feed(std::string_view{bytes}.substr(at, piece));
  const std::array logs{std::move(reader).finish()};
  const Diagnosis diagnosis = diagnose_logs(logs, {.has_failed = size % 3 == 1, .went_on = size % 3 == 2});

  const std::string shown = diagnosis_as_text(diagnosis, {}) + diagnosis_as_json(diagnosis);
  const auto is_control = [](unsigned char byte) { return byte < ' ' && byte != '\n'; };
  if (diagnosis.cause.empty() || std::ranges::any_of(shown, is_control)) std::abort();
  if (diagnosis.evidence && diagnosis.evidence->line > logs[0].lines) std::abort();
  return 0;
}
