#include "slurm/answers/submission.h"

namespace stoker::answers {

SbatchReply read_sbatch(std::string_view text) {
  SbatchReply reply;
  for (const std::string& line : words(text, "\n")) {
    const std::string bare = replace_all(trim(line), "Submitted batch job ", "");
    const auto [number, cluster] = cut(bare, ';');
    if (const auto id = parse_number<JobId>(number)) {
      reply.id = id;
      if (cluster) reply.cluster = *cluster;
    } else {
      reply.other_lines.push_back(line);
    }
  }
  return reply;
}

}  // namespace stoker::answers
