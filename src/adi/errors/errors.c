#include "adi/errors/errors.h"

#include <inttypes.h>

static _Thread_local int kept_errno;
static int latest_outcome_errno;
static bool any_error;

bool methane_adi_any_error(void) { return __atomic_load_n(&any_error, __ATOMIC_RELAXED); }

int methane_adi_fail(int error_class, const char* format, ...) {
    __atomic_store_n(&any_error, true, __ATOMIC_RELAXED);
    char text[MPI_MAX_ERROR_STRING] = "Methane: ";
    const size_t prefix = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text + prefix, sizeof text - prefix, format, arguments);
    va_end(arguments);
    /* A key that is not among MPICH's messages serves as the format. */
    return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, "methane", __LINE__, error_class,
                                "**fail", "%s", text);
}

int methane_adi_unsupported(const char* feature) {
    return methane_adi_fail(MPI_ERR_UNSUPPORTED_OPERATION, "%s not supported", feature);
}

int methane_adi_too_long(void) {
    return methane_adi_fail(MPI_ERR_COUNT, "the count and the datatype make 2^63 bytes or more");
}

methane_error methane_adi_keep(int mpi_errno) {
    if (mpi_errno == MPI_SUCCESS) {
        return METHANE_OK;
    }
    kept_errno = mpi_errno;
    return METHANE_HOST;
}

static int class_of(methane_error error) {
    static const int classes[METHANE_HOST] = {
        [METHANE_TRUNCATED] = MPI_ERR_TRUNCATE,
        [METHANE_NO_MEMORY] = MPI_ERR_NO_MEM,
        [METHANE_PEER_LOST] = MPIX_ERR_PROC_FAILED,
        [METHANE_BAD_ARGUMENT] = MPI_ERR_ARG,
        [METHANE_BAD_PORT] = MPI_ERR_PORT,
        [METHANE_UNSUPPORTED] = MPI_ERR_UNSUPPORTED_OPERATION,
        [METHANE_BAD_HINT] = MPI_ERR_INFO_VALUE,
        [METHANE_BAD_OP] = MPI_ERR_OP,
        [METHANE_BAD_TYPE] = MPI_ERR_TYPE,
        [METHANE_RMA_SYNC] = MPI_ERR_RMA_SYNC,
        [METHANE_RMA_RANGE] = MPI_ERR_RMA_RANGE,
        [METHANE_RMA_ATTACH] = MPI_ERR_RMA_ATTACH,
        [METHANE_RMA_SHARED] = MPI_ERR_RMA_SHARED,
        [METHANE_REVOKED] = MPIX_ERR_REVOKED,
        [METHANE_SENDER_LOST] = MPIX_ERR_PROC_FAILED_PENDING,
    };
    return error < METHANE_HOST && classes[error] != MPI_SUCCESS ? classes[error] : MPI_ERR_OTHER;
}

int methane_adi_translate(methane_error error) {
    if (error == METHANE_HOST) {
        return kept_errno;
    }
    return methane_adi_fail(class_of(error), "%s", methane_explain(error));
}

static int error_of(const methane_outcome* outcome, uint64_t room) {
    switch (outcome->error) {
        case METHANE_TRUNCATED:
            return methane_adi_fail(MPI_ERR_TRUNCATE,
                                    "message truncated: rank %d sent %" PRIu64
                                    " bytes with tag %d, but the receive buffer holds %" PRIu64,
                                    outcome->source, outcome->size, outcome->tag, room);
        case METHANE_TYPE_MISMATCH:
            return methane_adi_fail(MPI_ERR_TYPE,
                                    "the %" PRIu64
                                    " bytes that rank %d sent with tag %d end inside an element of "
                                    "the receive's datatype",
                                    outcome->size, outcome->source, outcome->tag);
        case METHANE_PEER_LOST:
        case METHANE_SENDER_LOST:
            return methane_adi_fail(class_of(outcome->error), "%s",
                                    methane_describe_loss(outcome->lost_peer));
        default:
            return methane_adi_check(outcome->error);
    }
}

int methane_adi_outcome_error(const methane_outcome* outcome, uint64_t room) {
    const int mpi_errno = error_of(outcome, room);
    __atomic_store_n(&latest_outcome_errno, mpi_errno, __ATOMIC_RELAXED);
    return mpi_errno;
}

int methane_adi_latest_outcome_error(void) {
    return __atomic_load_n(&latest_outcome_errno, __ATOMIC_RELAXED);
}
