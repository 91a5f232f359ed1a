// The step for one-sided operations, in which each rank accesses its target in the ring of nodes.
#include "base/text.hpp"
#include "mapping.hpp"
#include "steps.hpp"

namespace methane::tools::check {
namespace {

// Every rank's window starts with these. A leader's goes on with room for a payload.
struct Words {
    int64_t tickets;
    int64_t sum;     // Of its origins' marks and its own.
    int64_t winner;  // The mark of the first.
};

// The sizes of the operations that move one payload.
constexpr std::array<int, 5> pieces{8, 1001, 16 * kibibyte, 256 * kibibyte + 1, 4 * mebibyte};
constexpr size_t payload_size = pieces[0] + pieces[1] + pieces[2] + pieces[3] + pieces[4];
constexpr int tickets_each = 10;

int64_t mark_of(int rank) { return rank + 1; }

class WindowTrial {
public:
    WindowTrial(Cluster& cluster, MPI_Win window, Bytes memory)
        : cluster_(cluster),
          window_(window),
          memory_(memory),
          target_(cluster.link(cluster.target())) {}

    void run() {
        std::memset(memory_.data(), 0, sizeof(Words));
        MPI_Win_fence(0, window_);
        if (cluster_.leads()) {
            move_between_fences();
        } else {
            MPI_Win_fence(0, window_);
            MPI_Win_fence(0, window_);
            MPI_Win_fence(MPI_MODE_NOSUCCEED, window_);
        }
        if (cluster_.leads()) {
            put_under_lock();
        }
        // Its own updates compete with those of its origins.
        update_under_lock(target_.partner());
        update_under_lock(cluster_.rank());
        cluster_.findings().set_activity({});
        MPI_Barrier(MPI_COMM_WORLD);

        MPI_Win_lock(MPI_LOCK_SHARED, cluster_.rank(), 0, window_);
        verify_words();
        if (cluster_.leads()) {
            origin().begin("puts from read-only memory");
            origin().verify(exposed());
            cluster_.findings().set_activity({});
        }
        MPI_Win_unlock(cluster_.rank(), window_);
        cluster_.note_pinned();
    }

private:
    Link& origin() { return cluster_.link(cluster_.origins().front()); }
    [[nodiscard]] Bytes exposed() const { return memory_.subspan(sizeof(Words)); }

    // `move` is MPI_Put or MPI_Get.
    void in_pieces(auto move, Bytes payload) {
        MPI_Aint offset = 0;
        for (const int size : pieces) {
            move(&payload[offset], size, MPI_BYTE, target_.partner(), sizeof(Words) + offset, size,
                 MPI_BYTE, window_);
            offset += size;
        }
    }

    void move_between_fences() {
        const Mapping local(payload_size);
        origin().begin("puts between fences");
        target_.begin("puts between fences");
        target_.fill(local.bytes());
        in_pieces(MPI_Put, local.bytes());
        MPI_Win_fence(0, window_);
        origin().verify(exposed());

        origin().fill(exposed());
        target_.begin("gets between fences");
        MPI_Win_fence(0, window_);
        in_pieces(MPI_Get, local.bytes());
        MPI_Win_fence(MPI_MODE_NOSUCCEED, window_);
        target_.verify(local.bytes());
        cluster_.note_pinned();
    }

    void put_under_lock() {
        constexpr size_t max_timed = 200;
        constexpr double max_seconds = 0.05;
        const int target = target_.partner();
        Mapping local(payload_size);
        target_.begin("puts from read-only memory");
        target_.fill(local.bytes());
        MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window_);
        // The later puts overwrite this one.
        const int64_t word = 0;
        std::vector<double> times;
        const double end = MPI_Wtime() + max_seconds;
        do {
            const double start = MPI_Wtime();
            MPI_Put(&word, sizeof word, MPI_BYTE, target, sizeof(Words), sizeof word, MPI_BYTE,
                    window_);
            MPI_Win_flush(target, window_);
            times.push_back(MPI_Wtime() - start);
        } while (times.size() < max_timed && MPI_Wtime() < end);
        target_.record(Figure::put_latency, median_of(times) * nanoseconds_per_second);
        local.make_read_only();
        in_pieces(MPI_Put, local.bytes());
        MPI_Win_unlock(target, window_);
    }

    void update_under_lock(int target) {
        const std::string name = cluster_.name_of(target);
        const int64_t one = 1;
        const int64_t nobody = 0;
        const int64_t mark = mark_of(cluster_.rank());
        int64_t winner = -1;
        target_.begin("atomic operations");
        MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window_);
        int64_t last = -1;
        for (int turn = 0; turn < tickets_each; ++turn) {
            int64_t ticket = -1;
            MPI_Fetch_and_op(&one, &ticket, MPI_INT64_T, target, offsetof(Words, tickets), MPI_SUM,
                             window_);
            MPI_Win_flush(target, window_);
            expect(ticket > last, "MPI_Fetch_and_op on " + name, ticket);
            last = ticket;
        }
        MPI_Accumulate(&mark, 1, MPI_INT64_T, target, offsetof(Words, sum), 1, MPI_INT64_T, MPI_SUM,
                       window_);
        MPI_Compare_and_swap(&mark, &nobody, &winner, MPI_INT64_T, target, offsetof(Words, winner),
                             window_);
        MPI_Win_unlock(target, window_);
        expect(winner >= 0 && winner != mark, "MPI_Compare_and_swap on " + name, winner);
    }

    void verify_words() {
        Words words{};
        std::memcpy(&words, memory_.data(), sizeof words);
        const std::vector<int> origins = cluster_.origins();
        int64_t sum = mark_of(cluster_.rank());
        bool has_won = words.winner == sum;
        for (const int origin : origins) {
            sum += mark_of(origin);
            has_won = has_won || words.winner == mark_of(origin);
        }
        const std::string by = " by " + (origins.size() == 1 ? cluster_.name_of(origins.front())
                                                             : count_of(origins.size(), "rank"));
        expect(words.tickets == (std::ssize(origins) + 1) * tickets_each, "MPI_Fetch_and_op" + by,
               words.tickets);
        expect(words.sum == sum, "MPI_Accumulate" + by, words.sum);
        expect(has_won, "MPI_Compare_and_swap" + by, words.winner);
    }

    void expect(bool right, const std::string& operation, int64_t value) {
        if (!right) {
            cluster_.findings().fail("got the wrong value " + std::to_string(value) + " from " +
                                     operation);
        }
    }

    Cluster& cluster_;
    MPI_Win window_;
    Bytes memory_;
    Link& target_;
};

}  // namespace

void try_one_sided(Cluster& cluster) {
    const size_t size = sizeof(Words) + (cluster.leads() ? payload_size : 0);
    MPI_Win window = MPI_WIN_NULL;

    std::byte* allocated = nullptr;
    MPI_Win_allocate(static_cast<MPI_Aint>(size), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &allocated,
                     &window);
    WindowTrial(cluster, window, {allocated, size}).run();
    MPI_Win_free(&window);

    const Mapping own(size);
    MPI_Win_create(own.bytes().data(), static_cast<MPI_Aint>(size), 1, MPI_INFO_NULL,
                   MPI_COMM_WORLD, &window);
    WindowTrial(cluster, window, own.bytes()).run();
    MPI_Win_free(&window);
}

}  // namespace methane::tools::check
