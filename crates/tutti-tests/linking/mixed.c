/* Opens libraries of several ABIs one after the other, and has each work with all before it. It runs on two ranks.
 * usage: mixed local|global lazy|now [ABI LIBRARY]... */
#include <assert.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "part.h"
#ifdef HAS_MPI
#include <mpi.h>
#endif

static void work_together(const struct part *maker, const struct part *user, int have_one_abi) {
    /* Messages meet on one communicator, and stay apart on two. */
    int first = maker->make_comm(), second = user->make_comm();
    maker->send(first, 1);
    user->send(second, 2);
    assert(maker->receive(second) == 2 && user->receive(first) == 1);

    if (!have_one_abi) {
        user->refuse(maker->raw(maker->world()), "is MPI_COMM_WORLD of the");
        user->refuse(maker->raw(first), "is a handle of the");
    }
    user->use_and_free(first);
    assert(maker->callbacks() == 3);
    maker->use_and_free(second);
    assert(user->callbacks() == 3);
    user->complete(maker->make_request());
}

int main(int count, char **words) {
    int mode = (strcmp(words[1], "local") ? RTLD_GLOBAL : RTLD_LOCAL) | (strcmp(words[2], "now") ? RTLD_LAZY : RTLD_NOW);
    const struct part *parts[16];
    const char *abis[16];
    int loaded = 0;
    for (char **word = words + 3; *word; word += 2, loaded++) {
        void *library = dlopen(word[1], mode);
        if (!library) return fprintf(stderr, "%s\n", dlerror()), 1;
        const struct part *part = parts[loaded] = dlsym(library, "part");
        abis[loaded] = word[0];
        if (loaded == 0) part->start();
        assert(part->barrier() == 0);
        part->start();
        assert(part->size() == 2 && part->sum() == 1);
#ifdef HAS_MPI
        assert(MPI_Barrier(MPI_COMM_WORLD) == MPI_SUCCESS);
#endif
        for (int other = 0; other < loaded; other++) {
            work_together(parts[other], part, !strcmp(abis[other], word[0]));
            work_together(part, parts[other], !strcmp(abis[other], word[0]));
        }
    }
    return parts[loaded - 1]->finish();
}
