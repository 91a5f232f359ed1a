// How the ranks of a node find each other. The first one, the leader, broadcasts its socket's name
// and a key. Each of the others says hello with that key, and is sent the node's files.
#include <set>

#include "base/log.hpp"
#include "base/platform/random.hpp"
#include "ch4/shm/posix/heap/prefix.hpp"
#include "ch4/shm/posix/node.hpp"

namespace methane::shm {
namespace {

Descriptor receive_file(const Socket& socket, uint64_t key) {
    Descriptor file;
    for (uint64_t given = ~key; given != key;) {
        file = socket.receive(writable_bytes_of(given));
    }
    if (!file.valid()) {
        throw_error(METHANE_SYSTEM, "cannot receive the node's shared memory: too many open files");
    }
    return file;
}

}  // namespace

struct Node::Hello {
    uint64_t key;
    uint32_t rank;
    uint16_t numa_domain;
    uint16_t membarrier;  // A bool would leave padding to be sent.
    Identity identity;
    CoreSet cores;
};

void Node::join(const Machine& machine, std::vector<PeerId> peers, uint32_t self, Geometry wanted,
                const Broadcast& share, const std::string& heap_folder) {
    if (peers.size() > max_ranks) {
        throw_error(METHANE_UNSUPPORTED,
                    "a node can hold at most " + std::to_string(max_ranks) + " ranks of a job");
    }
    METHANE_ASSERT(std::ranges::is_sorted(peers), "`rank_of` searches by halves");
    machine_ = machine;
    peers_ = std::move(peers);
    self_ = self;
    socket_.open();
    struct {
        uint64_t key;
        SocketName socket;
    } leader{random_key(), socket_.name()};
    share(writable_bytes_of(leader));
    const Identity identity{socket_.name(), getpid(), machine.under_memcheck,
                            machine.pid_namespace};
    const auto domain = static_cast<uint16_t>(machine.numa_domain);
    const Hello hello{leader.key, self, domain, machine.membarrier, identity, machine.cores};
    if (self == 0) {
        lead(hello, wanted, heap_folder);
    } else {
        socket_.send(leader.socket, bytes_of(hello), Descriptor());
        const Descriptor file = receive_file(socket_, leader.key);
        heap_file_ = receive_file(socket_, leader.key);
        segment_ = map_shared(file);
    }
    defined_.emplace(ConstBytes(segment_.get(), geometry().segment_size()));
    place_inboxes();
    watch_next();
    METHANE_LOG(shm, info, "node has %zu ranks on %u cores in %u NUMA domains; %u rings; %s",
                peers_.size(), cores(), numa_domains(), geometry().rings,
                state().membarrier ? "membarrier" : "no membarrier");
}

// Otherwise each page would lie near the first sender to write there, and not near its reader.
void Node::place_inboxes() const {
    const size_t page = machine_.page_size;
    for (uint32_t lane = 0; lane <= geometry().vcis && numa_domains() > 1; ++lane) {
        const size_t index = size_t{lane} * geometry().ranks + self_;
        const size_t first = round_up(geometry().inbox_offset(index), page);
        const size_t end = geometry().inbox_offset(index + 1) / page * page;
        if (first < end) {
            machine_.prefer_domain({segment_.get() + first, end - first}, machine_.numa_domain);
        }
    }
}

Descriptor Node::create_segment(Geometry wanted) {
    for (;;) {
        try {
            Descriptor file = create_shared_file(wanted.segment_size());
            segment_ = map_shared(file);
            state().geometry = wanted;
            state().bulk_preference = wanted.bulk_preference;
            return file;
        } catch (const Error& error) {
            if (error.code() != METHANE_NO_MEMORY || !wanted.shrink()) {
                throw;
            }
            METHANE_LOG(shm, warn, "trying a smaller segment: %s", error.what());
        }
    }
}

void Node::lead(const Hello& own, const Geometry& wanted, const std::string& heap_folder) {
    Descriptor file = create_segment(wanted);
    heap_file_ = heap_folder.empty() ? create_shared_file(0) : create_shared_file_in(heap_folder);
    state().heap_end = prefix_size(heap_file_, machine_.page_size, peers_.size());

    CoreSet cores;
    std::set<uint16_t> numa_domains;
    state().membarrier = true;
    size_t present = 0;
    for (Hello hello = own;; socket_.receive(writable_bytes_of(hello))) {
        if (hello.key == own.key && hello.rank < peers_.size()) {
            rank(hello.rank).identity = hello.identity;
            rank(hello.rank).numa_domain = hello.numa_domain;
            cores |= hello.cores;
            numa_domains.insert(hello.numa_domain);
            state().membarrier &= hello.membarrier != 0;
            if (++present == peers_.size()) {
                break;
            }
        }
    }
    for (uint32_t index = 0; index < peers_.size() && !state().membarrier; ++index) {
        rank(index).sleep.keep_drowsy();
        rank(index).progress_thread_sleep.keep_drowsy();
    }
    state().cores = usable_cores(cores, machine_.cpu_quota);
    state().numa_domains = static_cast<uint32_t>(numa_domains.size());

    for (const Descriptor* sent : {&file, &heap_file_}) {
        for (uint32_t index = 1; index < peers_.size(); ++index) {
            socket_.send(rank(index).identity.socket, bytes_of(own.key), *sent);
        }
    }
}

}  // namespace methane::shm
