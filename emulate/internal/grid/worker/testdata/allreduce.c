// Sums a vector over all ranks. With an argument, rank 1 aborts instead.
#include <mpi.h>
#include <stdio.h>

enum { length = 100000 };
static int mine[length], sums[length];

int main(int argc, char **argv) {
	int rank, size;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	if (rank == 1 && argc > 1) MPI_Abort(MPI_COMM_WORLD, 7);
	for (int i = 0; i < length; i++) mine[i] = rank + 1;
	MPI_Allreduce(mine, sums, length, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	printf("rank %d of %d has %d\n", rank, size, sums[length - 1]);
	return MPI_Finalize();
}
