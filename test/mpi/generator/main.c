// Usage: generator PART SEED ROUNDS [FIRST_ROUND], or generator PART SEED SECONDSs
//
// Runs random legal programs, and holds their results to a plain oracle. PART is `all` or one of
// those below. A round depends only on the seed, its number and the number of ranks, so one that
// fails can be run alone. A timed run must also try every call. On a busy machine its time may not
// reach to that, so a part that has left one out goes on for a while. ROUNDS with a plus sign
// after it also go on until every call has been tried.
#include <stdlib.h>
#include <string.h>

#include "parts.h"
#include "trace.h"

enum { OVERTIME_SECONDS = 240 };

static const struct {
    const char* name;
    void (*round)(Rng* rng);
    bool (*is_covered)(void);
} parts[] = {
    {"collectives", collectives_round, collectives_is_covered},
    {"completions", completions_round, completions_is_covered},
    {"io", io_round, io_is_covered},
};

static bool is_chosen(int part, const char* choice) {
    return strcmp(choice, "all") == 0 || strcmp(choice, parts[part].name) == 0;
}

static bool has_time(double deadline) {
    int answer = wall_seconds() < deadline;
    CHECK_SUCCESS(MPI_Bcast(&answer, 1, MPI_INT, 0, MPI_COMM_WORLD));
    return answer;
}

static void play(int part, long seed, long round) {
    trace_round(seed, round);
    parts[part].round(&(Rng){.seed = hash(hash(seed, round), part)});
}

int main(int argc, char** argv) {
    CHECK(argc == 4 || argc == 5);
    const long seed = strtol(argv[2], NULL, 10);
    char* unit = NULL;
    const long amount = strtol(argv[3], &unit, 10);
    const bool timed = *unit == 's';
    const bool covers = timed || *unit == '+';
    const long first = argc == 5 ? strtol(argv[4], NULL, 10) : 0;
    start(MPI_THREAD_SINGLE);
    const double deadline = wall_seconds() + (double)amount;
    long played = 0;
    long round = first;
    for (; timed ? has_time(deadline) : round < first + amount; round++) {
        for (int part = 0; part < LENGTH(parts); part++) {
            if (is_chosen(part, argv[1])) {
                play(part, seed, round);
                played++;
            }
        }
    }
    CHECK(played > 0);
    for (int part = 0; covers && part < LENGTH(parts); part++) {
        for (long extra = round; is_chosen(part, argv[1]) && !parts[part].is_covered(); extra++) {
            CHECK(has_time(deadline + OVERTIME_SECONDS));
            play(part, seed, extra);
        }
    }
    return finish();
}
