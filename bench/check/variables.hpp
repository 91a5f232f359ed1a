// What only Methane knows, read through MPI_T.
#pragma once

#define MPICH_SKIP_MPICXX 1  // MPICH's C++ bindings are another library.
#include <mpi.h>

#include <map>
#include <string>

#include "base/error.hpp"

namespace methane::tools::check {

// It lives between MPI_Init and MPI_Finalize.
class Variables {
public:
    Variables() {
        int provided = 0;
        require(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided), "MPI_T");
        require(MPI_T_pvar_session_create(&session_), "MPI_T");
    }
    Variables(const Variables&) = delete;
    Variables& operator=(const Variables&) = delete;
    ~Variables() {
        MPI_T_pvar_session_free(&session_);
        MPI_T_finalize();
    }

    // Empty in a job on one node.
    static std::string network() {
        constexpr auto name = "methane_network";
        int index = 0;
        int size = 0;
        MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
        require(MPI_T_cvar_get_index(name, &index), name);
        require(MPI_T_cvar_handle_alloc(index, nullptr, &handle, &size), name);
        std::string text(size, '\0');
        require(MPI_T_cvar_read(handle, text.data()), name);
        MPI_T_cvar_handle_free(&handle);
        return text.substr(0, text.find('\0'));
    }

    unsigned long long counter(const char* name) {
        const auto [entry, fresh] = handles_.try_emplace(name);
        if (int index = 0, count = 0; fresh) {
            require(MPI_T_pvar_get_index(name, MPI_T_PVAR_CLASS_COUNTER, &index), name);
            require(MPI_T_pvar_handle_alloc(session_, index, nullptr, &entry->second, &count),
                    name);
        }
        unsigned long long value = 0;
        require(MPI_T_pvar_read(session_, entry->second, &value), name);
        return value;
    }

private:
    static void require(int code, const std::string& name) {
        if (code != MPI_SUCCESS) {
            throw_error(METHANE_UNSUPPORTED,
                        "the libmpi in use lacks " + name +
                            ": see whether LD_LIBRARY_PATH leads to another MPI or release");
        }
    }

    MPI_T_pvar_session session_ = MPI_T_PVAR_SESSION_NULL;
    std::map<std::string, MPI_T_pvar_handle> handles_;
};

}  // namespace methane::tools::check
