// ranks SIZE [abort|crash|return|stay]: all-reduces over a world that must have SIZE ranks. Then the last
// rank misbehaves as told, while the others wait for it.
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char** argv) {
  int rank, size, sum, local_rank, local_size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size != atoi(argv[1])) {
    fprintf(stderr, "the world has %d ranks, not %s\n", size, argv[1]);
    return 1;
  }
  const int share = rank + 1;
  MPI_Allreduce(&share, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);

  MPI_Comm node;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &local_rank);
  MPI_Comm_size(node, &local_size);
  MPI_Comm_free(&node);
  char host[256];
  gethostname(host, sizeof host);
  printf("%d sum=%d %s %d/%d\n", rank, sum, host, local_rank, local_size);
  fflush(stdout);
  MPI_Barrier(MPI_COMM_WORLD);

  const char* fault = argc > 2 && rank == size - 1 ? argv[2] : "";
  if (strcmp(fault, "abort") == 0) MPI_Abort(MPI_COMM_WORLD, 7);
  if (strcmp(fault, "crash") == 0) raise(SIGKILL);
  if (strcmp(fault, "return") == 0) return 0;
  if (strcmp(fault, "stay") == 0) pause();
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
