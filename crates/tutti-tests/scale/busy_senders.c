/* All ranks send to rank 0, and then the last ones go on alone. Messages stay in order while rings change hands. */
#include "check.h"

enum { EARLY = 40, LATE = 3000, BURST = 50, LATE_SENDERS = 3, LONGEST = 300 };

static void send_numbered(int *number) {
    int message[LONGEST];
    for (int i = 0; i < LONGEST; i++) message[i] = *number;
    MPI_Send(message, 1 + *number % LONGEST, MPI_INT, 0, 0, MPI_COMM_WORLD);
    ++*number;
}

static void receive_numbered(int *numbers) {
    int message[LONGEST];
    MPI_Status status;
    MPI_Recv(message, LONGEST, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
    int number = numbers[status.MPI_SOURCE]++;
    EQUAL(message[number % LONGEST], number);
}

/* Rank 0 lets each sender of a range send so many messages. */
static void burst(int first, int end, int count, int *numbers) {
    if (rank == 0) {
        for (int sender = first; sender < end; sender++) MPI_Send(NULL, 0, MPI_INT, sender, 1, MPI_COMM_WORLD);
        for (int i = 0; i < (end - first) * count; i++) receive_numbered(numbers);
    } else if (rank >= first && rank < end) {
        MPI_Recv(NULL, 0, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < count; i++) send_numbered(&numbers[rank]);
    }
}

int main(void) {
    start();
    int *numbers = calloc(size, sizeof *numbers);
    for (int sender = 1; sender < size; sender++) burst(sender, sender + 1, EARLY, numbers);
    for (int sent = 0; sent < LATE; sent += BURST) burst(size - LATE_SENDERS, size, BURST, numbers);
    burst(1, size, EARLY, numbers);
    free(numbers);
    return MPI_Finalize();
}
