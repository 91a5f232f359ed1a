/* Counts how often each key occurs in a stream, in a hash table that is spread over all ranks, and
 * checks the answer.
 *
 * Every rank owns some buckets, but takes no part in what others do with them. A rank claims a
 * bucket by compare-and-swap, moves on to the next if another key has it, and counts by accumulate.
 *
 *     mpicc -O2 hash_table.c -o hash_table && mpiexec -n 4 ./hash_table
 */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KEYS = 2000, EMPTY = 0 }; /* the keys are 1..KEYS */
enum { KEY, COUNT, FIELDS };     /* of a bucket */

typedef struct {
    MPI_Win window;
    int ranks;
    int buckets_per_rank;
} Table;

typedef struct {
    int rank;
    MPI_Aint start; /* in the owner's window, in longs */
} Bucket;

/* The table is at most half full, so a search always ends at an empty bucket. */
static Table make_table(int ranks) {
    Table table = {MPI_WIN_NULL, ranks, 2 * KEYS / ranks + 1};
    MPI_Aint size = table.buckets_per_rank * FIELDS * sizeof(long);
    long* buckets;
    MPI_Win_allocate(size, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &buckets, &table.window);
    MPI_Win_lock_all(0, table.window);
    memset(buckets, 0, size);
    MPI_Win_sync(table.window);
    MPI_Barrier(MPI_COMM_WORLD);
    return table;
}

static void free_table(Table* table) {
    MPI_Win_unlock_all(table->window);
    MPI_Win_free(&table->window);
}

/* Where a key goes after `collisions` buckets were taken. */
static Bucket bucket_for(const Table* table, long key, int collisions) {
    uint64_t hash = (uint64_t)key * (uint64_t)key * 0x9E3779B97F4A7C15U >> 32U;
    long index = (long)((hash + collisions) % (table->ranks * table->buckets_per_rank));
    return (Bucket){(int)(index / table->buckets_per_rank),
                    index % table->buckets_per_rank * FIELDS};
}

static void count_key(const Table* table, long key) {
    static const long empty = EMPTY, one = 1;
    for (int collisions = 0;; collisions++) {
        Bucket bucket = bucket_for(table, key, collisions);
        long found;
        MPI_Compare_and_swap(&key, &empty, &found, MPI_LONG, bucket.rank, bucket.start + KEY,
                             table->window);
        MPI_Win_flush(bucket.rank, table->window);
        if (found == EMPTY || found == key) {
            MPI_Accumulate(&one, 1, MPI_LONG, bucket.rank, bucket.start + COUNT, 1, MPI_LONG,
                           MPI_SUM, table->window);
            return;
        }
    }
}

/* Only while nobody counts, since a get is not atomic. */
static long look_up(const Table* table, long key) {
    for (int collisions = 0;; collisions++) {
        Bucket bucket = bucket_for(table, key, collisions);
        long fields[FIELDS];
        MPI_Get(fields, FIELDS, MPI_LONG, bucket.rank, bucket.start, FIELDS, MPI_LONG,
                table->window);
        MPI_Win_flush(bucket.rank, table->window);
        if (fields[KEY] == EMPTY || fields[KEY] == key) {
            return fields[COUNT];
        }
    }
}

/* How often a key is in the stream. Some never are. */
static long occurrences(long key) { return key % 7; }

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank, ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    Table table = make_table(ranks);

    /* The stream is dealt out like cards, so several ranks race for each key. */
    long position = 0;
    for (long key = 1; key <= KEYS; key++) {
        for (long i = 0; i < occurrences(key); i++) {
            if (position++ % ranks == rank) {
                count_key(&table, key);
            }
        }
    }
    MPI_Win_flush_all(table.window);
    MPI_Barrier(MPI_COMM_WORLD);

    int wrong = 0;
    for (long key = 1 + rank; key <= KEYS; key += ranks) {
        wrong += look_up(&table, key) != occurrences(key);
    }
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) {
        printf("hash table: %ld occurrences of %d keys, %d ranks\n", position, KEYS, ranks);
        printf("keys with a wrong count: %d (%s)\n", wrong, wrong == 0 ? "correct" : "WRONG");
    }

    free_table(&table);
    MPI_Finalize();
    return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
