// The steps in which one side pauses outside MPI.
#include <ctime>
#include <thread>

#include "mapping.hpp"
#include "steps.hpp"
#include "variables.hpp"

namespace methane::tools::check {
namespace {

void sleep_seconds(double seconds) {
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

// Of all threads.
double cpu_seconds() {
    timespec time{};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) +
           static_cast<double>(time.tv_nsec) / nanoseconds_per_second;
}

// Whether the message has arrived before its sender's next call, as far as this side can tell.
bool arrives_during(double pause, Link& link, bool sending, Bytes payload) {
    if (sending) {
        link.fill(payload);
    }
    link.synchronize();
    // The sender's pause begins after this, so the two sides need no common clock.
    const double start = MPI_Wtime();
    link.synchronize();
    if (sending) {
        MPI_Request request = link.start_send(payload);
        sleep_seconds(pause);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        return true;
    }
    sleep_seconds(pause / 10);  // Or the sender might do all its part within MPI_Isend.
    const double posted = MPI_Wtime();
    MPI_Request request = link.start_receive(payload);
    MPI_Status status;
    MPI_Wait(&request, &status);
    const double end = MPI_Wtime();
    link.verify(payload, status);
    if (end - start >= pause) {
        return false;
    }
    link.record(Figure::receive_time, (end - posted) * nanoseconds_per_second);
    return true;
}

// The median of some round trips, before each of which the answering side has waited so long.
double round_trip_after(double pause, int times, Link& link, bool asking) {
    std::array<std::byte, 8> payload{};
    std::vector<double> trips;
    for (int trip = 0; trip < times; ++trip) {
        sleep_seconds(asking ? pause : 0);
        const double start = MPI_Wtime();
        link.transfer(asking, payload);
        link.transfer(!asking, payload);
        trips.push_back(MPI_Wtime() - start);
    }
    return median_of(trips);
}

}  // namespace

void try_progress(Cluster& cluster) {
    Variables variables;
    const auto streamed = [&] { return variables.counter("methane_net_streamed_messages"); };
    cluster.both_ways([&](Link& link, bool sending) {
        const Mapping memory(4 * mebibyte);
        link.begin("a long message whose sender sleeps");
        // A slow network or a busy node gets more time.
        const bool arrived = std::ranges::any_of(std::array{0.1, 1.0, 5.0}, [&](double pause) {
            const auto before = streamed();
            // Packets do wait for their sender. That is no fault, and has advice of its own.
            return link.agree(arrives_during(pause, link, sending, memory.bytes())) ||
                   !link.agree(streamed() == before);
        });
        cluster.note_pinned();
        if (!arrived && !sending) {
            cluster.findings().fail("did not get 4 MiB while its sender, " + link.name() +
                                    ", slept for 5 s");
        }
    });
}

void try_sleep(Cluster& cluster) {
    cluster.both_ways([](Link& link, bool asking) {
        link.begin("messages after a pause");
        const double usual = round_trip_after(0, 9, link, asking);
        const auto time_wake_up = [&](Figure figure, double pause, int times) {
            const double late = round_trip_after(pause, times, link, asking) - usual;
            if (asking) {
                link.record(figure, late * nanoseconds_per_second);
            }
        };
        time_wake_up(Figure::late_after_2ms, 0.002, 9);
        time_wake_up(Figure::late_after_20ms, 0.02, 3);
        const double start = MPI_Wtime();
        const double used = cpu_seconds();
        time_wake_up(Figure::late_after_200ms, 0.2, 1);
        if (!asking) {
            link.record(Figure::idle_cpu, (cpu_seconds() - used) / (MPI_Wtime() - start) * 1e6);
        }
    });
}

}  // namespace methane::tools::check
