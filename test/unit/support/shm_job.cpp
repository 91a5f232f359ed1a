#include "unit/support/shm_job.hpp"

#include <gtest/gtest.h>
#include <poll.h>

#include <barrier>
#include <cstdio>
#include <numeric>

#include "unit/support/threads.hpp"

namespace methane::test {
namespace {

// Stands in for the launcher, which copies bytes from the first rank to the others.
class Launcher {
public:
    explicit Launcher(unsigned ranks) : meeting_(ranks) {}

    void share(unsigned rank, Bytes bytes) {
        if (rank == 0) {
            first_ = bytes;
        }
        meeting_.arrive_and_wait();
        if (rank != 0) {
            copy_bytes(bytes.data(), first_);
        }
        meeting_.arrive_and_wait();
    }

private:
    std::barrier<> meeting_;
    Bytes first_;
};

// The host's callbacks have no argument that says whose they are.
thread_local struct {
    Launcher* launcher;
    unsigned rank;
    bool alone_on_node;
} caller;
// Any thread may look them up. One job runs at a time.
std::vector<std::string> cards;

methane_error share(void* bytes, int size, bool whole_job) {
    if (whole_job || !caller.alone_on_node) {
        caller.launcher->share(caller.rank,
                               {static_cast<std::byte*>(bytes), static_cast<size_t>(size)});
    }
    return METHANE_OK;
}

methane_error publish(const char* text) {
    cards[caller.rank] = text;
    return share(nullptr, 0, true);
}

methane_error look_up(int rank, char* text, int capacity) {
    std::snprintf(text, capacity, "%s", cards[rank].c_str());
    return METHANE_OK;
}

}  // namespace

bool ShmRank::send(Address to, ConstBytes packet) {
    std::byte* room = channel->reserve(to, packet.size());
    if (room != nullptr) {
        copy_bytes(room, packet);
        channel->commit(to);
    }
    return room != nullptr;
}

void ShmRank::drain() {
    while (channel->poll(got)) {
    }
}

bool ShmRank::rung() const {
    pollfd doorbell{node.doorbell(), POLLIN, 0};
    return poll(&doorbell, 1, 0) == 1;
}

Machine machine_with(unsigned cores) {
    Machine machine = Machine::detect();
    machine.cores = ~(~CoreSet() << cores);
    machine.cpu_quota.reset();
    machine.processor = {};
    return machine;
}

void bind_to_domain(Machine& machine, unsigned domain, unsigned cores_per_domain) {
    machine.numa_domain = domain;
    machine.cores = ~(~CoreSet() << cores_per_domain) << size_t{domain} * cores_per_domain;
}

bool copy_in_process(pid_t /*process*/, Bytes here, std::byte* there, bool reading) {
    std::memcpy(reading ? here.data() : there, reading ? there : here.data(), here.size());
    return true;
}

std::vector<std::unique_ptr<ShmRank>> join_ranks(uint32_t ranks, const NodePlan& plan) {
    std::vector<PeerId> peers(ranks);
    for (Address address = 0; address < ranks; ++address) {
        peers[address] = ShmRank::peer_at(address);
    }
    Launcher launcher(ranks);
    std::vector<std::unique_ptr<ShmRank>> joined(ranks);
    in_threads(ranks, [&](unsigned self) {
        ShmRank& rank = *(joined[self] = std::make_unique<ShmRank>());
        Machine machine = plan.machine;
        if (plan.adjust) {
            plan.adjust(machine, self);
        }
        rank.node.join(machine, peers, self, {ranks, 1, plan.rings, plan.bulk_preference},
                       [&](Bytes bytes) { launcher.share(self, bytes); });
        rank.channel.emplace(rank.node, 0, Settings().shm_eager_size(), plan.single_copy);
    });
    return joined;
}

Communicator Rank::duplicate_world(uint32_t context_id, uint32_t lane) {
    const auto everyone = std::make_shared<const Group>(size);
    const CommFactory::Label label{context_id, lane};
    return device.make_communicator(everyone, everyone, self, label, label);
}

void Rank::start_send(const Communicator& on, Request& request, Data& data, int to, int tag) {
    on.aim_send(request, data.buffer(), to, tag, 0);
    Vci::Access(*on.out.vci).send(request, false);
}

void Rank::start_receive(const Communicator& on, Request& request, Data& data, int from, int tag) {
    on.aim_receive(request, data.buffer(), from, tag, 0);
    Vci::Access(*on.in.vci)->receive(request);
}

void Rank::wait_until(const std::function<bool()>& done) { device.progress().wait(done); }

Outcome Rank::wait(const Request& request) {
    wait_until([&] { return request.done(); });
    return request.outcome;
}

Outcome Rank::send(const Communicator& on, ByteVector bytes, int to, int tag) {
    Data data(std::move(bytes));
    Request request;
    start_send(on, request, data, to, tag);
    return wait(request);
}

ByteVector Rank::receive(const Communicator& on, size_t room, int from, int tag) {
    Data data{ByteVector(room)};
    Request request;
    start_receive(on, request, data, from, tag);
    EXPECT_EQ(wait(request).error, METHANE_OK);
    data.bytes.resize(request.outcome.size);
    return std::move(data.bytes);
}

void run_job(const JobPlan& plan, const std::function<void(Rank&)>& program) {
    Launcher launcher(plan.ranks);
    cards.assign(plan.ranks, "");
    std::vector<int> node_of(plan.ranks, 0);
    const bool apart = plan.make_netmod != nullptr;
    if (apart) {
        std::iota(node_of.begin(), node_of.end(), 0);
    }
    in_threads(plan.ranks, [&](unsigned self) {
        caller = {&launcher, self, apart};
        const std::unique_ptr<Rank> rank(new Rank{static_cast<int>(self), plan.ranks});
        methane_host host{};
        host.rank = rank->self;
        host.size = rank->size;
        host.node_of = node_of.data();
        host.threaded = plan.threaded;
        host.share = share;
        host.publish = publish;
        host.look_up = look_up;
        host.progress = plan.host_progress;
        try {
            rank->device.start(host, {plan.settings}, apart ? plan.make_netmod() : nullptr,
                               plan.machine);
        } catch (const Error& error) {
            fatal(error.what());  // The other ranks would wait for this one for ever.
        }
        rank->world = rank->duplicate_world(0, 0);
        program(*rank);
        if (!rank->dies) {
            EXPECT_NO_THROW(rank->device.finish());
        }
    });
}

}  // namespace methane::test
