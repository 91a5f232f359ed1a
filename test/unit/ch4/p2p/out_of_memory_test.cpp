// When memory runs out in the messenger, no other message suffers.
#include "unit/support/fake_job.hpp"

namespace methane::test {
namespace {

using OutOfMemory = MessengerTest;

TEST_F(OutOfMemory, InAMatchedReceiveLeavesTheMessageToAnother) {
    send(0, 1, short_size);
    settle();
    Operation& in = make_receive(0, short_size);
    Message& message = *messenger(1).probe(in.envelope);
    messenger(1).claim(message);
    bool refused = false;
    try {
        const AllocationFailure failure;
        messenger(1).receive(in, message);
    } catch (const std::bad_alloc&) {
        refused = true;
    }
    EXPECT_TRUE(refused);
    EXPECT_TRUE(receive(1, 0, short_size).received(short_size));
}

TEST_F(OutOfMemory, DoesNotTouchTheShortPath) {
    send(0, 1, 0, {.context = 9});  // Makes the connections.
    settle();
    Operation& in = make_receive(0, short_size);
    const ByteVector payload = pattern(short_size);
    {
        const AllocationFailure failure;
        messenger(1).receive(in);
        messenger(0).try_send(transport(0), 1, in.envelope, payload);
        poll(1);
    }
    EXPECT_TRUE(in.received(short_size));
}

// Runs `step` with no allocation, then one, and so on until it gets through. Returns the failures.
int starve(auto&& step) {
    for (int granted = 0;; ++granted) {
        try {
            const AllocationFailure failure(granted);
            step();
            return granted;
        } catch (const std::bad_alloc&) {
        }
    }
}

TEST_F(OutOfMemory, AtAnyAllocationLosesNothing) {
    constexpr std::array sizes{short_size, medium_size, long_size};
    constexpr int32_t messages = 300;  // Enough to grow every pool, table and index.
    network.faults = {.decline_bulk = 30, .fail_bulk = 50};
    std::vector<Operation*> sends;
    std::vector<Operation*> receives(messages);
    int failures = 0;
    transport(1).room = 0;  // So that its answers have to be kept.
    for (int32_t tag = 0; tag < messages; ++tag) {
        Operation& out = *sends.emplace_back(&make_send(0, 1, sizes[tag % 3], {.tag = tag}));
        failures += starve([&] { messenger(0).send(out, tag % 2 == 0); });
        failures += starve([&] { poll(1); });
    }
    for (int32_t tag = messages - 1; tag >= 0; --tag) {
        receives[tag] = &make_receive(0, long_size, {.tag = tag});
        failures += starve([&] { messenger(1).receive(*receives[tag]); });
    }
    transport(1).room = FakeTransport::plenty;
    failures += starve([&] { settle(); });
    EXPECT_GT(failures, 0);
    for (int32_t tag = 0; tag < messages; ++tag) {
        ASSERT_TRUE(sends[tag]->ended()) << tag;
        ASSERT_TRUE(receives[tag]->received(sizes[tag % 3])) << tag;
    }
}

}  // namespace
}  // namespace methane::test
