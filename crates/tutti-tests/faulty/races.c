// Rank 0 prints outcomes that timing decides. Its argument says which, or how the run goes wrong.
#include "check.h"
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

enum { RECV, IRECV, PROBE, IPROBE, IMPROBE, TEST, GET_STATUS, WAITANY, TESTANY, WAITSOME, TESTSOME, TESTALL, CANCEL, WAYS };

static void receive_from_all(int way, FILE *out) {
    int others = size - 1, got[8], indices[8], flag = 0, count = 0, index;
    long tests = 0;
    MPI_Request requests[8];
    MPI_Status status;
    MPI_Message message;
    for (int i = 0; i < others && (way == IRECV || way >= TEST); i++)
        MPI_Irecv(got + i, 1, MPI_INT, way == IRECV ? MPI_ANY_SOURCE : i + 1, way, WORLD, requests + i);
    for (int i = 0; i < others; i += count) {
        count = 1, flag = 0;
        switch (way) {
        case IRECV: MPI_Wait(requests + others - 1 - i, &status), index = status.MPI_SOURCE; break;
        case IPROBE: while (!flag) tests++, MPI_Iprobe(MPI_ANY_SOURCE, way, WORLD, &flag, IGNORE); // fall through
        case PROBE: MPI_Probe(MPI_ANY_SOURCE, way, WORLD, &status), fprintf(out, "%d>", status.MPI_SOURCE); // fall through
        case RECV: MPI_Recv(&index, 1, MPI_INT, MPI_ANY_SOURCE, way, WORLD, IGNORE); break;
        case IMPROBE:
            while (!flag) tests++, MPI_Improbe(MPI_ANY_SOURCE, way, WORLD, &flag, &message, IGNORE);
            MPI_Mrecv(&index, 1, MPI_INT, &message, IGNORE);
            break;
        case GET_STATUS: while (!flag) tests++, MPI_Request_get_status(requests[i], &flag, IGNORE); // fall through
        case TEST: for (index = flag = 0; !flag; tests++) MPI_Test(requests + i, &flag, IGNORE); break;
        case WAITANY: MPI_Waitany(others, requests, &index, IGNORE); break;
        case TESTANY: while (!flag) tests++, MPI_Testany(others, requests, &index, &flag, IGNORE); break;
        case WAITSOME: MPI_Waitsome(others, requests, &count, indices, MPI_STATUSES_IGNORE), index = *indices; break;
        case TESTSOME: tests++, MPI_Testsome(others, requests, &count, indices, MPI_STATUSES_IGNORE), index = *indices; break;
        case TESTALL: for (index = 0; !flag; tests++) MPI_Testall(others, requests, &flag, MPI_STATUSES_IGNORE); break;
        case CANCEL:
            usleep(rand() % 1000), MPI_Iprobe(0, 0, WORLD, &flag, IGNORE);
            MPI_Cancel(requests + i), MPI_Wait(requests + i, &status), MPI_Test_cancelled(&status, &index);
            if (index) MPI_Recv(got, 1, MPI_INT, i + 1, way, WORLD, IGNORE);
        }
        if (count > 0) fprintf(out, "%d*%d ", index, count);
    }
    fprintf(out, "after %ld tests\n", tests);
}

static void race(int way, FILE *out) {
    if (rank == 0) receive_from_all(way, out);
    else usleep(rand() % 2000), MPI_Send(&rank, 1, MPI_INT, 0, way, WORLD);
}

struct Racer {
    pthread_t thread;
    int way;
    char text[512];
};

static void *race_in_thread(void *argument) {
    struct Racer *racer = argument;
    FILE *out = fmemopen(racer->text, sizeof racer->text, "w");
    usleep(rand() % 2000);
    race(racer->way, out);
    fclose(out);
    return NULL;
}

int main(int argc, char **argv) {
    int value = 0;
    start();
    srand(getpid());
#define IF(name) if (!strcmp(argv[1], name))
    IF("all") {
        for (int way = 0; way < WAYS; way++) MPI_Barrier(WORLD), race(way, stdout);
        if (rank == 0) printf("%.9f\n", MPI_Wtime());
    }
    IF("threads") {
        struct Racer racers[] = {{.way = RECV}, {.way = TESTANY}, {.way = IMPROBE}};
        for (int i = 0; i < LENGTH(racers); i++) pthread_create(&racers[i].thread, NULL, race_in_thread, racers + i);
        for (int i = 0; i < LENGTH(racers); i++) pthread_join(racers[i].thread, NULL), fputs(racers[i].text, stdout);
    }
    IF("killed") {
        race(TESTANY, stdout);
        if (rank == 0) raise(SIGKILL);
    }
    IF("probe") race(PROBE, stdout);
    IF("receive") race(RECV, stdout);
    IF("hidden") {
        // The sends are in order, but their receives need not be.
        if (rank > 1) MPI_Recv(NULL, 0, MPI_INT, rank - 1, 1, WORLD, IGNORE), usleep(1000);
        if (rank > 0) MPI_Send(&rank, 1, MPI_INT, 0, 0, WORLD);
        if (rank > 0 && rank + 1 < size) MPI_Send(NULL, 0, MPI_INT, rank + 1, 1, WORLD);
        for (int i = 1; i < size && rank == 0; i++) MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, IGNORE), printf("%d", value);
    }
    return MPI_Finalize();
}
