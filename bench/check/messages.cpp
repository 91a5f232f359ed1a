// The steps that send messages while both sides are in MPI.
#include <set>

#include "host.hpp"
#include "mapping.hpp"
#include "steps.hpp"

namespace methane::tools::check {
namespace {

constexpr size_t max_short = 64 * kibibyte;

// Posts one message each way on every link before it waits for any. A link may come many times.
void exchange_at_once(Cluster& cluster, const std::vector<Link*>& links, size_t size,
                      const std::string& subject) {
    const size_t count = links.size();
    const Mapping in(count * size);
    const Mapping out(count * size);
    std::vector<MPI_Request> receives(count);
    std::vector<MPI_Request> sends(count);
    for (size_t index = 0; index < count; ++index) {
        Link& link = *links[index];
        link.begin(subject);
        link.fill(out.slot(index, size));
        receives[index] = link.start_receive(in.slot(index, size));
        sends[index] = link.start_send(out.slot(index, size));
    }
    cluster.note_pinned();
    for (size_t index = 0; index < count; ++index) {
        MPI_Status status;
        links[index]->begin(subject);
        MPI_Wait(&receives[index], &status);
        MPI_Wait(&sends[index], MPI_STATUS_IGNORE);
        links[index]->verify(in.slot(index, size), status);
    }
    cluster.note_pinned();
}

// To this rank's targets and origins at the distances 1, 2, 4 and so on, up to `max_distance`.
std::vector<Link*> ring_links(Cluster& cluster, size_t max_distance) {
    std::set<int> partners;
    for (size_t distance = 1; distance <= max_distance; distance *= 2) {
        const std::vector<int> origins = cluster.origins(distance);
        partners.insert(cluster.target(distance));
        // Beyond the next node, only leaders take part.
        partners.insert(origins.begin(), distance == 1 ? origins.end() : origins.begin() + 1);
    }
    std::vector<Link*> links;
    links.reserve(partners.size());
    for (const int partner : partners) {
        links.push_back(&cluster.link(partner));
    }
    return links;
}

void send_short_sizes(Link& link, bool sending) {
    constexpr size_t burst = 1000;
    const Mapping memory(max_short + 1);
    const Bytes unaligned = memory.bytes().subspan(1);
    link.begin("short messages");
    for (size_t size = 1; size <= max_short; size *= 2) {
        for (const size_t near : {size - 1, size, std::min(size + 1, max_short)}) {
            link.transfer(sending, unaligned.first(near));
        }
    }
    link.begin("a burst of short messages");
    for (size_t index = 0; index < burst; ++index) {
        link.transfer(sending, unaligned.first(8 + index % 200));
    }
}

void time_ping_pong(Link& link, bool first) {
    constexpr int round_trips = 20;
    constexpr size_t max_batches = 100;
    constexpr double max_seconds = 0.1;
    std::array<std::byte, 8> payload{};
    std::vector<double> batches;
    link.begin("a ping-pong");
    link.synchronize();
    const double end = MPI_Wtime() + max_seconds;
    do {
        const double start = MPI_Wtime();
        for (int trip = 0; trip < round_trips; ++trip) {
            link.transfer(first, payload);
            link.transfer(!first, payload);
        }
        batches.push_back(MPI_Wtime() - start);
    } while (link.agree(batches.size() < max_batches && MPI_Wtime() < end));
    if (first) {
        link.record(Figure::latency, median_of(batches) / round_trips / 2 * nanoseconds_per_second);
    }
}

void send_long_sizes(Link& link, bool sending) {
    constexpr std::array sizes{max_short + 1, 256 * kibibyte + 3, mebibyte + 5, 4 * mebibyte + 7};
    Mapping memory(sizes.back() + 1);
    const auto send_all = [&](const char* subject) {
        link.begin(subject);
        for (const size_t size : sizes) {
            link.transfer(sending, memory.bytes().subspan(1, size));
        }
    };
    send_all("long messages");
    send_all("long messages in a buffer that is used again");
    memory.replace_pages();
    send_all("long messages in a buffer that was unmapped and mapped again");
}

// The first round pays for page faults and registrations, which a slow network hides.
void time_stream(Cluster& cluster, Link& link, bool sending) {
    constexpr size_t count = 8;
    constexpr size_t size = 4 * mebibyte;
    constexpr int max_rounds = 3;
    constexpr double slow_seconds = 1;
    const Mapping memory(count * size);
    std::array<MPI_Request, count> requests{};
    std::array<MPI_Status, count> statuses{};
    std::vector<double> rounds;
    link.begin("a stream of long messages");
    do {
        for (size_t index = 0; sending && index < count; ++index) {
            link.fill(memory.slot(index, size));
        }
        link.synchronize();
        const double start = MPI_Wtime();
        for (size_t index = 0; index < count; ++index) {
            const Bytes slot = memory.slot(index, size);
            requests[index] = sending ? link.start_send(slot) : link.start_receive(slot);
        }
        MPI_Waitall(count, requests.data(), statuses.data());
        link.synchronize();
        rounds.push_back(MPI_Wtime() - start);
        cluster.note_pinned();
        for (size_t index = 0; !sending && index < count; ++index) {
            link.verify(memory.slot(index, size), statuses[index]);
        }
    } while (link.agree(rounds.size() < max_rounds && rounds.back() < slow_seconds));
    if (sending) {
        link.record(Figure::bandwidth, count * size / std::ranges::min(rounds));
    }
}

}  // namespace

void try_connections(Cluster& cluster) {
    const std::vector<Link*> links = ring_links(cluster, cluster.leads() ? cluster.nodes() - 1 : 1);
    exchange_at_once(cluster, links, 64, "a first message");
    const auto is_counted_here = [&](Link* link) { return cluster.rank() < link->partner(); };
    cluster.record(Figure::connections, std::ranges::count_if(links, is_counted_here));
}

void try_short_messages(Cluster& cluster) {
    cluster.both_ways(send_short_sizes);
    cluster.in_pairs(time_ping_pong);
}

void try_long_messages(Cluster& cluster) {
    constexpr size_t size = 512 * kibibyte;
    constexpr size_t many = 64;
    // Every rank takes part here, since each may have a NIC of its own.
    exchange_at_once(cluster, ring_links(cluster, 1), size, "a long message");
    cluster.both_ways(send_long_sizes);
    cluster.both_ways([&](Link& link, bool sending) { time_stream(cluster, link, sending); });
    cluster.in_pairs([&](Link& link, bool /*first*/) {
        exchange_at_once(cluster, std::vector(many, &link), size, "many long messages at once");
    });
}

void try_read_only_buffers(Cluster& cluster) {
    cluster.both_ways([&](Link& link, bool sending) {
        link.begin("messages from read-only memory");
        for (const size_t size : {size_t{8}, 8 * kibibyte, max_short + 1, 4 * mebibyte}) {
            Mapping memory(size);
            if (sending) {
                link.fill(memory.bytes());
                memory.make_read_only();
                link.send_filled(memory.bytes());
            } else {
                link.receive(memory.bytes());
            }
            cluster.note_pinned();
        }
    });
}

void try_huge_buffers(Cluster& cluster, std::optional<uint64_t> size) {
    // Many NICs move at most 1 GiB in one operation.
    constexpr uint64_t preferred = 1025 * mebibyte;
    const std::vector<std::string>& hosts = cluster.hosts();
    const std::string& own = hosts[cluster.node_of(cluster.rank())];
    const size_t sharing = std::max<size_t>(std::ranges::count(hosts, own), 1);  // Faked nodes.
    uint64_t bytes = size.value_or(std::clamp(usable_memory() / 4 / sharing, mebibyte, preferred));
    MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_UINT64_T, MPI_MIN, MPI_COMM_WORLD);
    cluster.record(Figure::message_size, bytes);
    cluster.in_pairs([&](Link& link, bool first) {
        const Mapping memory(bytes);
        link.begin("a message of " + show(bytes, Unit::bytes));
        link.transfer(first, memory.bytes());
        link.transfer(!first, memory.bytes());
        cluster.note_pinned();
    });
}

}  // namespace methane::tools::check
