// Ranks with real networks and messengers, over the fake netmod.
#pragma once

#include "ch4/net/network.hpp"
#include "ch4/p2p/messenger.hpp"
#include "netmod/fake_netmod.hpp"
#include "unit/support/data.hpp"

namespace methane::test::network {

using net::Network;
using netmod::FakeBehaviour;
using netmod::FakeChannel;
using netmod::FakeFabric;

inline constexpr Directory::Job home{.world = 7, .key = 42};
inline constexpr FakeBehaviour prompt{.retry_percent = 0, .pending_percent = 0, .max_delay = 0};

struct Transfer : Request {
    explicit Transfer(ByteVector initial) : bytes(std::move(initial)) {
        buffer = buffer_over(bytes);
    }
    ByteVector bytes;
};

struct Process final : Router {
    Process(FakeFabric& fabric, Directory::Job job, PeerId rank, uint32_t world_size,
            Directory::Lookup lookup, Duration connect_limit = {})
        : directory(job, rank, world_size, std::move(lookup)),
          network(std::make_unique<FakeChannel>(fabric), directory, detector,
                  {"fake", "in memory", fabric.behaviour().limits, connect_limit,
                   [this] { ++service_calls; }, netmod::Purpose::messages,
                   Settings().net_batch_limit, Settings().net_frames}) {}

    Route route_to(PeerId peer) override { return {&network, network.address_of(peer)}; }

    Transfer& send(PeerId to, ByteVector bytes) {
        Transfer& transfer = aim(to, std::move(bytes), static_cast<int>(directory.self().rank));
        messenger.send(transfer, false);
        return transfer;
    }
    Transfer& receive(PeerId from, size_t size) {
        Transfer& transfer = aim(from, ByteVector(size), METHANE_ANY);
        messenger.receive(transfer);
        return transfer;
    }
    Transfer& aim(PeerId peer, ByteVector bytes, int source) {
        Transfer& transfer = transfers.emplace_back(std::move(bytes));
        transfer.envelope = {0, source, 0};
        transfer.peer = peer;
        return transfer;
    }
    void poll() {
        network.poll(messenger);
        messenger.flush();
    }

    Directory directory;
    failure::Detector detector{directory, nullptr, [] {}};
    int service_calls = 0;
    std::deque<Transfer> transfers;
    Network network;
    Messenger messenger{*this, CreditBudget::fixed(1 << 20)};
};

struct World {
    explicit World(const FakeBehaviour& behaviour, uint32_t size = 2, Duration connect_limit = {})
        : fabric(behaviour) {
        for (PeerId rank = 0; rank < 2; ++rank) {
            ranks.emplace_back(
                fabric, home, rank, size,
                [this](PeerId peer) {
                    ++lookups;
                    return peer < 2 ? std::optional(ranks[peer].network.business_card())
                                    : std::nullopt;
                },
                connect_limit);
        }
    }

    // Returns whether `done` came true. Delays are counted in polls, so the bound is no time limit.
    bool poll_until(const std::function<bool()>& done) {
        for (int polls = 0; polls < 100'000 && !done(); ++polls) {
            for (Process& rank : ranks) {
                rank.poll();
            }
        }
        return done();
    }

    FakeFabric fabric;
    std::deque<Process> ranks;
    int lookups = 0;
};

}  // namespace methane::test::network
