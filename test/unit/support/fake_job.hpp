// Three messengers on a fake network, which a test moves step by step.
#pragma once

#include <gtest/gtest.h>

#include <deque>

#include "ch4/comm/group.hpp"
#include "ch4/p2p/messenger.hpp"
#include "unit/support/fake_transport.hpp"

namespace methane::test {

// A size for each protocol. All hold whole elements of 12 bytes, which pieces do not.
inline constexpr size_t short_size = 24;
inline constexpr size_t medium_size = 600;
inline constexpr size_t long_size = 6000;

struct Options {
    int32_t tag = 0;
    uint32_t context = 0;
    size_t element = 0;  // As in `Data`.
    bool synchronous = false;
    uint64_t seed = 0;  // Of a send's pattern.
};

// A request with its data. A send overwrites that when it completes, as a program may.
struct Operation : Request {
    Operation(ByteVector bytes, size_t element, bool is_send);

    // Whether it has completed once, in this way. A receive's `size` is that of its message.
    [[nodiscard]] testing::AssertionResult ended(ErrorCode error = METHANE_OK) const;
    [[nodiscard]] testing::AssertionResult cancelled() const;
    [[nodiscard]] testing::AssertionResult received(size_t size, uint64_t seed = 0) const;
    [[nodiscard]] bool pending() const { return completions == 0; }

    Data data;
    bool sending;
    int completions = 0;
};

class FakeJob {
public:
    static constexpr PeerId ranks = 3;
    static constexpr uint64_t unexpected_limit = 64 << 10;
    static constexpr uint64_t max_lent = 4 * unexpected_limit;

    // Each rank's budget is fixed, unless so many connections share it.
    explicit FakeJob(std::array<uint64_t, ranks> connections = {});

    Messenger& messenger(PeerId rank) { return messengers_[rank]; }
    FakeTransport& transport(PeerId rank) { return transports_[rank]; }

    // These make a request, and leave it to the caller to start.
    Operation& make_send(PeerId from, PeerId to, size_t size, const Options& options = {});
    Operation& make_receive(int32_t source, size_t size, const Options& options = {});

    Operation& send(PeerId from, PeerId to, size_t size, const Options& options = {});
    Operation& receive(PeerId at, int32_t source, size_t size, const Options& options = {});
    bool try_send(PeerId from, PeerId to, size_t size, const Options& options = {});
    Message* probe(PeerId at, int32_t source, const Options& options = {});

    // Delivers just the next packet.
    void deliver(PeerId from, PeerId to);
    bool poll(PeerId rank);
    // Polls every rank until nothing moves.
    void settle();

    uint64_t dropped_packets();

    FakeNetwork network;

private:
    Group everyone_{ranks};
    std::deque<Operation> operations_;
    std::deque<FakeTransport> transports_;
    std::deque<Messenger> messengers_;
};

// For tests in which every packet must make sense to its receiver.
class MessengerTest : public testing::Test, public FakeJob {
public:
    using FakeJob::FakeJob;

private:
    void TearDown() override { EXPECT_EQ(dropped_packets(), 0U); }
};

}  // namespace methane::test
