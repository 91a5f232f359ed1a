/* PMIx, through the module of base/pmix. */
#include <inttypes.h>
#include <unistd.h>

#include "adi/launcher/detect.h"
#include "base/pmix/client.h"

/* The patch pmi-other-protocols adds it. It takes over the array. */
int MPIR_pmi_adopt_nodemap(int* nodemap, int num_nodes);

extern char** environ;

enum { KEY_SIZE = 48 };

static const char parent_port_variable[] = "_METHANE_PARENT_PORT";

static const methane_pmix_client* client;
static methane_pmix_job job;
static bool has_published;

/* A script may run several programs in one launch, and a node keeps what it has fetched for an
 * earlier one. So keys hold a number of this run's own, which a fence that collects has brought. */
static uint64_t run;
static char card_key[KEY_SIZE];
static const char mark_key[] = "methane-has-run";

bool methane_adi_load_pmix(char* reason, size_t capacity) {
    client = methane_load_pmix(reason, capacity);
    return client != NULL;
}

static int check(methane_pmix_failure failure, const char* action) {
    return failure == NULL
               ? MPI_SUCCESS
               : methane_adi_fail(MPI_ERR_OTHER, "cannot %s through PMIx: %s", action, failure);
}

/* Only a node's own ranks rely on it: see `must_collect`. */
static int barrier(void) { return check(client->fence(false), "wait for the other ranks"); }

/* A fence that collects spares the first rank's node a request from every other. Once the cards are
 * published, it copies all of those too. But in Slurm 22.05 only this kind awaits all nodes. */
static bool must_collect(void) {
    return !has_published || (methane_adi_pmix_is_slurms() && MPIR_Process.num_nodes > 1);
}

static int share(void* bytes, int size, bool whole_job) {
    static int shares;
    char key[KEY_SIZE];
    (void)snprintf(key, sizeof key, "methane-share-%" PRIx64 "-%d", run, ++shares);
    const int root = whole_job ? 0 : MPIR_Process.node_local_map[0];
    methane_pmix_failure failure = NULL;
    if (job.rank == root && size != 0) {
        failure = client->put(key, bytes, size);
    }
    if (failure == NULL) {
        failure = client->fence(whole_job && must_collect());
    }
    if (failure == NULL && job.rank != root && size != 0) {
        failure = client->get(root, key, bytes, size);
    }
    return check(failure, "share the job's parameters");
}

/* MPICH wants the nodes in the order of their first ranks, and none without a rank. Returns their
 * count, or 0 if memory runs out. */
static int renumber_nodes(int* node_of) {
    int highest = 0;
    for (int rank = 0; rank < job.size; ++rank) {
        highest = MPL_MAX(highest, node_of[rank]);
    }
    int* place = MPL_calloc(highest + 1, sizeof *place, MPL_MEM_ADDRESS);
    int count = 0;
    for (int rank = 0; place != NULL && rank < job.size; ++rank) {
        if (place[node_of[rank]] == 0) {
            place[node_of[rank]] = ++count;
        }
        node_of[rank] = place[node_of[rank]] - 1;
    }
    MPL_free(place);
    return count;
}

static int map_nodes(void) {
    int* node_of = MPL_calloc(job.size, sizeof *node_of, MPL_MEM_ADDRESS);
    if (node_of == NULL) {
        return methane_adi_translate(METHANE_NO_MEMORY);
    }
    const int mpi_errno = check(client->map_nodes(node_of, job.size), "find the job's nodes");
    const int nodes = mpi_errno == MPI_SUCCESS ? renumber_nodes(node_of) : 0;
    if (nodes != 0) {
        return MPIR_pmi_adopt_nodemap(node_of, nodes);
    }
    MPL_free(node_of);
    return mpi_errno != MPI_SUCCESS ? mpi_errno : methane_adi_translate(METHANE_NO_MEMORY);
}

/* Only Slurm lets the values of a later program through to other nodes. Under other launchers such
 * a program, which finds the mark of the first, would wait for them in vain. */
static int agree_on_run(void) {
    if (MPIR_Process.num_nodes == 1) {
        return MPI_SUCCESS;
    }
    if (!methane_adi_pmix_is_slurms() && client->has_own(mark_key)) {
        /* Open MPI's launcher can hang if it has to kill a rank that is just connecting to it. */
        (void)client->fence(false);
        return methane_adi_fail(MPI_ERR_OTHER,
                                "an MPI program has already run in this launch, and on several "
                                "nodes this PMIx launcher serves only one: launch each by itself");
    }
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t nanoseconds = now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
    METHANE_TRY(share(&nanoseconds, sizeof nanoseconds, true));
    run = nanoseconds;
    (void)snprintf(card_key, sizeof card_key, "methane-card-%" PRIx64, run);
    return MPI_SUCCESS;
}

static int connect_launcher(void) {
    if (job.size != 0) {
        return methane_adi_fail(MPI_ERR_OTHER,
                                "this launcher lets no session start after MPI_Finalize: use "
                                "Methane's mpiexec, or start the session earlier");
    }
    /* As MPICH's client of PMI-1 does, so that a rank that is killed has lost no output. */
    setbuf(stdout, NULL);
    METHANE_TRY(check(client->connect(&job), "connect to the launcher"));
    MPIR_Process.rank = job.rank;
    MPIR_Process.size = job.size;
    MPIR_Process.appnum = MPL_MAX(job.appnum, 0);
    /* The variable alone may be inherited, and some launchers count as parents themselves. */
    MPIR_Process.has_parent = job.spawned && getenv(parent_port_variable) != NULL;
    METHANE_TRY(map_nodes());
    return agree_on_run();
}

static void disconnect_launcher(void) {
    client->disconnect();
    MPIR_pmi_finalize(); /* Without PMI-1, it only frees the node map. */
}

static void abort_job(int exit_code) { client->abort(exit_code); }

/* Unless the fence collects, a card stays on its node until a rank asks for it. */
static int publish(const char* text) {
    METHANE_TRY(check(client->put(card_key, text, strlen(text) + 1), "publish an address"));
    METHANE_TRY(check(client->put(mark_key, "", 1), "publish an address"));
    has_published = true;
    return check(client->fence(must_collect()), "wait for the other ranks");
}

static int look_up(int rank, char* text, int capacity) {
    return check(client->get(rank, card_key, text, capacity), "look up an address");
}

static size_t length_of(char* const* list) {
    size_t length = 0;
    while (list != NULL && list[length] != NULL) {
        ++length;
    }
    return length;
}

/* Children get the launcher's environment, which lacks what was set for the parents alone. These
 * choose their MPI and its network. The launcher's own variables must not be passed on. */
static bool is_passed_on(const char* variable) {
    static const char* const prefixes[] = {"METHANE_", "MPIR_CVAR_", "FI_",
                                           "UCX_",     "LD_",        "GLIBC_TUNABLES="};
    for (size_t index = 0; index < sizeof prefixes / sizeof *prefixes; ++index) {
        if (strncmp(variable, prefixes[index], strlen(prefixes[index])) == 0) {
            return true;
        }
    }
    return false;
}

static char** environment_with(char* variable) {
    char** list = MPL_calloc(length_of(environ) + 2, sizeof *list, MPL_MEM_DYNAMIC);
    if (list != NULL) {
        char** next = list;
        *next++ = variable;
        for (char** own = environ; *own != NULL; ++own) {
            if (is_passed_on(*own)) {
                *next++ = *own;
            }
        }
    }
    return list;
}

static char** words_of(char* program, char** arguments) {
    const size_t count = length_of(arguments);
    char** words = MPL_calloc(count + 2, sizeof *words, MPL_MEM_DYNAMIC);
    for (size_t index = 0; words != NULL && index <= count; ++index) {
        words[index] = index == 0 ? program : arguments[index - 1];
    }
    return words;
}

static char* hint(const MPIR_Info* info, const char* key, char* otherwise) {
    for (info = info != NULL ? info->next : NULL; info != NULL; info = info->next) {
        if (strcmp(info->key, key) == 0) {
            return info->value;
        }
    }
    return otherwise;
}

static int spawn(const methane_adi_spawn_request* request) {
    char port[sizeof parent_port_variable + MPI_MAX_PORT_NAME];
    (void)snprintf(port, sizeof port, "%s=%s", parent_port_variable, request->port);
    char folder[PATH_MAX];
    char** environment = environment_with(port);
    methane_pmix_command* commands = MPL_calloc(request->count, sizeof *commands, MPL_MEM_DYNAMIC);
    bool has_memory = environment != NULL && commands != NULL;
    int count = 0;
    for (int index = 0; has_memory && index < request->count; ++index) {
        /* To PMIx, no processes means as many as fit. */
        if (request->sizes[index] == 0) {
            continue;
        }
        const MPIR_Info* info = request->infos != NULL ? request->infos[index] : NULL;
        char** arguments = request->arguments != NULL ? request->arguments[index] : NULL;
        commands[count] =
            (methane_pmix_command){.size = request->sizes[index],
                                   .words = words_of(request->commands[index], arguments),
                                   .environment = environment,
                                   .folder = hint(info, "wdir", getcwd(folder, sizeof folder)),
                                   .hosts = hint(info, "host", hint(info, "hosts", NULL)),
                                   .host_file = hint(info, "hostfile", NULL)};
        has_memory = commands[count++].words != NULL;
    }
    const methane_pmix_failure failure =
        has_memory ? client->spawn(commands, count) : "out of memory";
    for (int index = 0; index < count; ++index) {
        MPL_free(commands[index].words);
    }
    MPL_free(commands);
    MPL_free(environment);
    return failure == NULL ? MPI_SUCCESS
                           : methane_adi_fail(MPI_ERR_SPAWN, "cannot spawn %s through PMIx: %s",
                                              request->commands[0], failure);
}

static int parent_port(char* port) {
    MPL_strncpy(port, getenv(parent_port_variable), MPI_MAX_PORT_NAME);
    return MPI_SUCCESS;
}

static int universe_size(int* size) {
    *size = job.universe_size > 0 ? job.universe_size : MPIR_UNIVERSE_SIZE_NOT_AVAILABLE;
    return MPI_SUCCESS;
}

static int check_name(methane_pmix_failure failure, int error_class, const char* action,
                      const char* name) {
    return failure == NULL ? MPI_SUCCESS
                           : methane_adi_fail(error_class, "cannot %s \"%.100s\" through PMIx: %s",
                                              action, name, failure);
}

static int publish_name(const char* name, const char* port) {
    return check_name(client->publish_name(name, port), MPI_ERR_NAME, "publish", name);
}

static int look_up_name(const char* name, char* port) {
    return check_name(client->look_up_name(name, port, MPI_MAX_PORT_NAME), MPI_ERR_NAME, "look up",
                      name);
}

/* A launcher does not tell whether it has removed anything. */
static int unpublish_name(const char* name) {
    char port[MPI_MAX_PORT_NAME];
    const methane_pmix_failure failure = client->look_up_name(name, port, sizeof port);
    return check_name(failure != NULL ? failure : client->unpublish_name(name), MPI_ERR_SERVICE,
                      "unpublish", name);
}

const methane_adi_protocol methane_adi_pmix = {.connect = connect_launcher,
                                               .disconnect = disconnect_launcher,
                                               .abort = abort_job,
                                               .barrier = barrier,
                                               .share = share,
                                               .publish = publish,
                                               .look_up = look_up,
                                               .spawn = spawn,
                                               .parent_port = parent_port,
                                               .universe_size = universe_size,
                                               .publish_name = publish_name,
                                               .look_up_name = look_up_name,
                                               .unpublish_name = unpublish_name};
