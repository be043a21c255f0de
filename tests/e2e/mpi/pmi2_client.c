// Goes through PMI-2 with Slurm's own client library, and prints what this rank learnt.
#include <assert.h>
#include <slurm/pmi2.h>
#include <stdio.h>

int main(int argc, char** argv) {
  int spawned, size, rank, application, length, found;
  char job[256], key[64], value[1024], greeting[1024], mapping[1024], leader[1024];
  assert(PMI2_Init(&spawned, &size, &rank, &application) == PMI2_SUCCESS);
  if (argc > 1 && rank == 1) PMI2_Abort(1, argv[1]);
  assert(PMI2_Job_GetId(job, sizeof job) == PMI2_SUCCESS);

  sprintf(key, "key%d", rank);
  sprintf(value, "from=%d", rank);
  assert(PMI2_KVS_Put(key, value) == PMI2_SUCCESS);
  assert(PMI2_KVS_Fence() == PMI2_SUCCESS);
  sprintf(key, "key%d", (rank + 1) % size);
  assert(PMI2_KVS_Get(job, PMI2_ID_NULL, key, greeting, sizeof greeting, &length) == PMI2_SUCCESS);

  assert(PMI2_Info_GetJobAttr("PMI_process_mapping", mapping, sizeof mapping, &found) == PMI2_SUCCESS &&
         found);
  if (rank % 2 == 0) assert(PMI2_Info_PutNodeAttr("leader", value) == PMI2_SUCCESS);
  assert(PMI2_Info_GetNodeAttr("leader", leader, sizeof leader, &found, 1) == PMI2_SUCCESS && found);
  printf("%d/%d %s %s %s\n", rank, size, greeting, mapping, leader);
  return PMI2_Finalize();
}
