// A rank that runs under two wrappers lets its launcher's descendants trace it, and nobody else.
#define _GNU_SOURCE
#include <stdarg.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../support/check.h"

static int admitted;

// The library gets this one in the place of the C library's, since the kernel may have no Yama.
int prctl(int option, ...) {
    long words[4];
    va_list arguments;
    va_start(arguments, option);
    for (int i = 0; i < LENGTH(words); ++i) {
        words[i] = va_arg(arguments, long);
    }
    va_end(arguments);
    admitted = option == PR_SET_PTRACER ? (int)words[0] : admitted;
    return (int)syscall(SYS_prctl, option, words[0], words[1], words[2], words[3]);
}

int main(void) {
    const int launcher = getppid();
    for (int wrappers = 0; wrappers < 2; ++wrappers) {
        const int child = fork();
        if (child != 0) {
            int status = 0;
            return waitpid(child, &status, 0) == child && status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
        }
    }
    start(MPI_THREAD_SINGLE);
    CHECK_EQUAL(admitted, launcher);
    return finish();
}
