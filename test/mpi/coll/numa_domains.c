// An LD_PRELOAD library that makes up the NUMA domain in which a rank starts. With DOMAINS=0012,
// ranks take those digits in turn.
#include <dlfcn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

long syscall(long number, ...) {
    void* words[6];
    va_list arguments;
    va_start(arguments, number);
    for (int index = 0; index < 6; index++) {
        words[index] = va_arg(arguments, void*);
    }
    va_end(arguments);
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    const long result = real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
    const char* domains = getenv("DOMAINS");
    const char* rank = getenv("PMI_RANK");
    if (number == SYS_getcpu && words[1] != NULL && domains != NULL && rank != NULL) {
        *(unsigned*)words[1] = domains[strtoul(rank, NULL, 10) % strlen(domains)] - '0';
    }
    return result;
}
