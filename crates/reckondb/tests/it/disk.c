// Preloaded into a server to make its disk misbehave. A file in $DISK_SWITCHES turns a fault on:
//   full       a write to a journal or a table gets halfway, and later ones fail with ENOSPC
//   fail-sync  a sync of one fails with EIO
//   hold-sync  a sync of one waits, and makes the file `held`
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static const char *switch_path(char *path, const char *name) {
    snprintf(path, PATH_MAX, "%s/%s", getenv("DISK_SWITCHES"), name);
    return path;
}

static int has_fault(int file, const char *name) {
    char link[32], path[PATH_MAX];
    if (access(switch_path(path, name), F_OK) != 0) return 0;
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    ssize_t length = readlink(link, path, sizeof path - 1);
    path[length < 0 ? 0 : length] = 0;
    return strstr(path, "/store/") != NULL;
}

static _Atomic int is_used_up;

ssize_t write(int file, const void *bytes, size_t count) {
    if (!has_fault(file, "full")) return REAL(write)(file, bytes, count);
    if (!is_used_up++) return REAL(write)(file, bytes, (count + 1) / 2);
    errno = ENOSPC;
    return -1;
}

ssize_t pwrite64(int file, const void *bytes, size_t count, off64_t offset) {
    if (!has_fault(file, "full")) return REAL(pwrite64)(file, bytes, count, offset);
    if (!is_used_up++) return REAL(pwrite64)(file, bytes, (count + 1) / 2, offset);
    errno = ENOSPC;
    return -1;
}

static int sync_with(int (*real)(int), int file) {
    char path[PATH_MAX];
    while (has_fault(file, "hold-sync")) {
        close(creat(switch_path(path, "held"), 0600));
        usleep(5000);
    }
    if (!has_fault(file, "fail-sync")) return real(file);
    errno = EIO;
    return -1;
}

int fsync(int file) { return sync_with(REAL(fsync), file); }
int fdatasync(int file) { return sync_with(REAL(fdatasync), file); }
