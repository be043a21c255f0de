// Any body of a job script has a review that is safe to show. tests/samples is a corpus.
#include "review_holds.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string body(data, data + size);
  stoker::Subject subject{"job.sh", "#!/bin/bash\n#SBATCH -N2 --gpus-per-node=a:4 --signal=B:USR1\n" + body};
  subject.surroundings.read_script = [&](const std::string&) { return body; };
  if (size % 2 == 0) subject.arguments = {"one", "two words"};
  stoker::require_sound_review(subject);
  return 0;
}
