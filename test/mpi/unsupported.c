// Windows are refused with an error that says who refused, and MPI carries on.
#include <string.h>

#include "support/traffic.h"

static void check_refused(const char* call, int error) {
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(error, text, &length);
    describe("%s gave: %s", call, text);
    CHECK_EQUAL(error_class(error), MPI_ERR_UNSUPPORTED_OPERATION);
    CHECK(strstr(text, "Methane") != NULL);
}

#define CHECK_REFUSED(call) check_refused(#call, (call))

int main(void) {
    start(MPI_THREAD_SINGLE);
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);

    long cell = 0;
    void* base = NULL;
    MPI_Win window = MPI_WIN_NULL;
    CHECK_REFUSED(MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, world, &window));
    CHECK_REFUSED(MPI_Win_allocate(8, 1, MPI_INFO_NULL, world, &base, &window));
    CHECK_REFUSED(MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, world, &base, &window));
    CHECK_REFUSED(MPI_Win_create_dynamic(MPI_INFO_NULL, world, &window));

    random_traffic(world, 1, 3);
    return finish();
}
