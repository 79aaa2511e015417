// Preloaded into the launcher, it makes the program's file slow to open, as on a busy file server.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int mode = flags & O_CREAT ? va_arg(rest, int) : 0;
    va_end(rest);
    if (!strcmp(basename(path), "program")) usleep(1500000);
    return openat(AT_FDCWD, path, flags, mode);
}
