// Why a GPU is not handed out, in words.
#pragma once

#include "model/cluster.h"

namespace stoker {

// "GPU 1 is in use outside the queue, by process 4242 (python) of alice"
std::string describe_withheld(const WithheldGpu& gpu);
// What brings it back, as a sentence.
std::string_view way_back(const WithheldGpu& gpu);

// On the machine that has the GPUs.
void name_gpu_users(std::vector<WithheldGpu>& gpus);

}  // namespace stoker
