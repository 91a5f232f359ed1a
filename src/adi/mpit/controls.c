/* The settings, and the network in use, as MPI_T control variables.
 *
 * MPICH tells a device nothing when MPI_T starts, and reads and writes a variable as plain memory.
 * So the linker sends three of its calls through here: see --wrap in Makefile.mk. */
#include "ch4/api/controls.h"

#include "ch4/diag/network_in_use.h"
#include "mpidimpl.h"

int __real_MPIR_T_env_init(void);
int __real_MPIR_T_cvar_read_impl(MPI_T_cvar_handle handle, void* value);
int __real_MPIR_T_cvar_write_impl(MPI_T_cvar_handle handle, const void* value);

/* Where ours begin in MPICH's table. */
static int first_variable = -1;

static cvar_table_entry_t* variable_of(int control) {
    return (cvar_table_entry_t*)utarray_eltptr(cvar_table, (unsigned)(first_variable + control));
}

/* A handle holds only an address, so each variable needs one of its own. MPICH allocates a text's;
 * any other's is that of its name. Nothing is ever stored at either. */
static int control_of(MPI_T_cvar_handle handle) {
    int control = methane_control_count() - 1;
    while (control >= 0 && variable_of(control)->addr != handle->addr) {
        --control;
    }
    return control;
}

static void register_control(methane_control control, bool writable) {
    static const MPI_Datatype types[] = {[METHANE_CONTROL_FLAG] = MPI_INT,
                                         [METHANE_CONTROL_NUMBER] = MPI_UNSIGNED_LONG_LONG,
                                         [METHANE_CONTROL_TEXT] = MPI_CHAR};
    const int scope = control.same_everywhere ? MPI_T_SCOPE_ALL_EQ : MPI_T_SCOPE_LOCAL;
    MPIR_T_CVAR_REGISTER_impl(types[control.type], control.name, control.name,
                              control.type == METHANE_CONTROL_TEXT ? METHANE_CONTROL_TEXT_SIZE : 1,
                              MPI_T_ENUM_NULL, MPI_T_VERBOSITY_USER_BASIC, MPI_T_BIND_NO_OBJECT,
                              writable ? scope : MPI_T_SCOPE_READONLY, NULL, NULL,
                              (MPIR_T_cvar_value_t){.str = NULL}, "METHANE", control.meaning);
}

/* It follows the settings in the table. */
static void register_network(void) {
    MPIR_T_CVAR_REGISTER_impl(MPI_CHAR, "methane_network", NULL, METHANE_NETWORK_TEXT_SIZE,
                              MPI_T_ENUM_NULL, MPI_T_VERBOSITY_USER_BASIC, MPI_T_BIND_NO_OBJECT,
                              MPI_T_SCOPE_READONLY, NULL, NULL, (MPIR_T_cvar_value_t){.str = NULL},
                              "METHANE", "The netmod, library, provider and device in use.");
}

/* Whichever of MPI_T and MPI starts first calls it. If that is MPI, it is too late to write. */
int __wrap_MPIR_T_env_init(void) {
    const int mpi_errno = __real_MPIR_T_env_init();
    if (first_variable < 0) {
        first_variable = (int)utarray_len(cvar_table);
        for (int control = 0; control < methane_control_count(); ++control) {
            register_control(methane_control_at(control), MPIR_T_is_initialized());
        }
        register_network();
    }
    return mpi_errno;
}

static int tool_error(methane_error error) {
    if (error == METHANE_OK) {
        return MPI_SUCCESS;
    }
    return error == METHANE_NO_MEMORY ? MPI_T_ERR_MEMORY : MPI_T_ERR_INVALID;
}

int __wrap_MPIR_T_cvar_read_impl(MPI_T_cvar_handle handle, void* value) {
    if (handle->addr == variable_of(methane_control_count())->addr) {
        methane_read_network(value);
        return MPI_SUCCESS;
    }
    const int control = control_of(handle);
    return control < 0 ? __real_MPIR_T_cvar_read_impl(handle, value)
                       : tool_error(methane_control_read(control, value));
}

int __wrap_MPIR_T_cvar_write_impl(MPI_T_cvar_handle handle, const void* value) {
    const int control = control_of(handle);
    if (control < 0) {
        return __real_MPIR_T_cvar_write_impl(handle, value);
    }
    const methane_error error = methane_control_write(control, value);
    return error == METHANE_UNSUPPORTED ? MPI_T_ERR_CVAR_SET_NOT_NOW : tool_error(error);
}
