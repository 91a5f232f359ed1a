#include "usage.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"

static FILE* open_file(const char* path) {
    FILE* file = fopen(path, "re");
    CHECK(file != NULL);
    return file;
}

Usage usage(void) {
    Usage now = {0};
    DIR* folder = opendir("/proc/self/fd");
    CHECK(folder != NULL);
    while (folder && readdir(folder)) {
        now.descriptors++;
    }
    CHECK(folder && closedir(folder) == 0);
    FILE* file = open_file("/proc/self/maps");
    for (int letter = 0; letter != EOF; letter = fgetc(file)) {
        now.mappings += letter == '\n';
    }
    (void)fclose(file);
    char pages[128] = "";  // In all, and then resident.
    char* rest = NULL;
    file = open_file("/proc/self/statm");
    CHECK(fgets(pages, sizeof pages, file) != NULL);
    (void)fclose(file);
    now.mapped_mib = strtod(pages, &rest) * getpagesize() / MIB;
    now.resident_mib = strtod(rest, NULL) * getpagesize() / MIB;
    return now;
}
