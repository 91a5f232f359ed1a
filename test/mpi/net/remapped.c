// Both ranks get new pages at one address between transfers. A registration that outlived the old
// pages would send their bytes, or receive into them.
#define _GNU_SOURCE
#include <malloc.h>
#include <sys/mman.h>

#include "../support/window.h"

// The data leaves room for a buffer's guard bytes.
enum { REGION = 512 * KIB, MARGIN = 128, SIZE = REGION - 2 * MARGIN };

typedef enum { UNMAP, MAP_OVER, UNMAP_MIDDLE, SHRINK_AND_GROW, DISCARD, WAYS } Way;

static unsigned char* map_at(unsigned char* address, long size) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0);
    unsigned char* pages = mmap(address, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    CHECK(pages != MAP_FAILED);
    return pages;
}

static void replace_pages(unsigned char* region, Way way) {
    switch (way) {
        case UNMAP:
            CHECK_EQUAL(munmap(region, REGION), 0);
            map_at(region, REGION);
            break;
        case MAP_OVER:
            map_at(region, REGION);
            break;
        case UNMAP_MIDDLE:
            CHECK_EQUAL(munmap(region + REGION / 4, REGION / 2), 0);
            map_at(region + REGION / 4, REGION / 2);
            break;
        case SHRINK_AND_GROW:
            CHECK(mremap(region, REGION, REGION / 2, 0) == region);
            CHECK(mremap(region, REGION / 2, REGION, 0) == region);
            break;
        default:
            CHECK_EQUAL(madvise(region, REGION, MADV_DONTNEED), 0);
    }
}

// Each leaves the bytes of rank 0's buffer in rank 1's.
typedef void Transfer(const Buffer* buffer, const Window* window);

static void by_message(const Buffer* buffer, const Window* window) {
    (void)window;
    if (world_rank() == 0) {
        MPI_Send_c(CONTENTS(*buffer), 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv_c(CONTENTS(*buffer), 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

// Through rank 1's window, and then through rank 0's, so that the put and the get both cross.
static void by_put_and_get(const Buffer* buffer, const Window* window) {
    MPI_Win_fence(0, window->win);
    if (world_rank() == 0) {
        MPI_Put_c(CONTENTS(*buffer), 1, 0, SIZE, MPI_BYTE, window->win);
    }
    MPI_Win_fence(0, window->win);
    if (world_rank() == 1) {
        MPI_Put(window->memory, SIZE, MPI_BYTE, 0, 0, SIZE, MPI_BYTE, window->win);
    }
    MPI_Win_fence(0, window->win);
    if (world_rank() == 1) {
        MPI_Get_c(CONTENTS(*buffer), 0, 0, SIZE, MPI_BYTE, window->win);
    }
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window->win);
}

static void by_new_window(const Buffer* buffer, const Window* window) {
    (void)window;
    MPI_Win win = MPI_WIN_NULL;
    MPI_Win_create(buffer->data, world_rank() == 1 ? SIZE : 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD,
                   &win);
    MPI_Win_fence(0, win);
    if (world_rank() == 0) {
        MPI_Put_c(CONTENTS(*buffer), 1, 0, SIZE, MPI_BYTE, win);
    }
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    MPI_Win_free(&win);
}

static void between_replacements(Transfer* transfer, const Window* window) {
    unsigned char* region = map_at(NULL, REGION);
    const Buffer buffer = {region + MARGIN, SIZE, MPI_BYTE, SIZE, SIZE + 1};
    for (int round = 0; round <= WAYS; round++) {
        if (round > 0) {
            describe("pages replaced in way %d", round - 1);
            replace_pages(region, round - 1);
        }
        if (world_rank() == 0) {
            buffer_fill(&buffer, round);
        }
        transfer(&buffer, window);
        buffer_check(&buffer, SIZE, round);
    }
    CHECK_EQUAL(munmap(region, REGION), 0);
}

static void messages(void) { between_replacements(by_message, NULL); }

static void origins(void) {
    Window window = window_open(ON_MALLOC, SIZE);
    between_replacements(by_put_and_get, &window);
    window_close(&window);
}

static void windows(void) { between_replacements(by_new_window, NULL); }

static void tune_malloc(int parameter, int value) {
#ifdef __SANITIZE_ADDRESS__
    (void)parameter, (void)value;  // The sanitizer has an allocator of its own.
#else
    CHECK(mallopt(parameter, value));
#endif
}

// The C library gives such blocks back to the kernel, by munmap or by brk, without any call that
// the dynamic linker could redirect.
static void heap(void) {
    tune_malloc(M_TRIM_THRESHOLD, 0);
    for (int round = 0; round < 8; round++) {
        describe("block %d", round);
        tune_malloc(M_MMAP_THRESHOLD, round < 4 ? REGION / 2 : 2 * REGION);
        if (world_rank() == 0) {
            send_message(SIZE, 1, round, MPI_COMM_WORLD);
        } else {
            receive_message(SIZE, 0, round, MPI_COMM_WORLD);
        }
    }
}

int main(int argc, char** argv) {
    static const Scenario scenarios[] = {
        {"messages", messages},
        {"origins", origins},
        {"windows", windows},
        {"heap", heap},
    };
    return RUN_SCENARIOS(argc, argv, MPI_THREAD_SINGLE, scenarios);
}
