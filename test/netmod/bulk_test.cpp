// A bulk transfer fills exactly the buffer that has its tag.
#include <algorithm>

#include "conformance.hpp"

namespace methane::netmod {
namespace {

struct Bulk : Conformance {
    void SetUp() override { ASSERT_EQ(alice.channel().remote_reads(), nullptr); }
};

TEST_F(Bulk, MovesAnySizeAtAnyAlignmentAndNothingMore) {
    std::vector<size_t> sizes{1, 2, 3, limits.frame, limits.eager, limits.eager + 1};
    for (size_t power = 8; power <= size_t{4} << 20; power *= 2) {
        sizes.insert(sizes.end(), {power - 1, power, power + 1});
    }
    const Endpoint to_bob = alice.connect(bob);
    Data& source = keep({});
    Data& target = keep({});
    for (size_t turn = 0; turn < sizes.size(); ++turn) {
        const size_t size = std::min(sizes[turn], limits.bulk);
        source = pattern(size + 16, turn);
        target.assign(size + 32, std::byte{0x5a});
        const ConstBytes from = ConstBytes(source).subspan(turn % 16, size);
        const size_t offset = 1 + turn * 7 % 16;
        Data expected = target;
        copy_bytes(&expected[offset], from);

        const Transfer& receive = bulk_receive(bob, Bytes(target).subspan(offset, size), 7);
        const Transfer& sending = bulk_send(alice, to_bob, from, 7);
        poll_until([&] { return sending.finished(); });
        std::ranges::fill(source, std::byte{0});
        poll_until([&] { return receive.finished(); });
        ASSERT_TRUE(sending.succeeded() && receive.succeeded()) << size << " bytes";
        ASSERT_TRUE(target == expected) << size << " bytes";
    }
    expect_delivery(bob, {});
}

TEST_F(Bulk, ReceiveThatIsNotFilledFails) {
    const Transfer& receive = bulk_receive(bob, keep(Data(2000)), 7);
    const Transfer& sending = bulk_send(alice, alice.connect(bob), keep(pattern(1000, 0)), 7);
    poll_until([&] { return sending.finished() && receive.finished(); });
    EXPECT_FALSE(receive.succeeded());
}

// Without pre-posted sends, this is the plain order with one tag used again.
TEST_F(Bulk, PrepostedSendIsTakenOrDeclinedAndFreesItsTag) {
    const bool preposts = limits.prepost != SIZE_MAX;
    const uint64_t tag = prepost_tags + 7;
    const Endpoint to_bob = alice.connect(bob);
    for (size_t turn = 0; turn < 3; ++turn) {
        const Data& source = keep(pattern(preposts ? limits.prepost : 1000, turn));
        Data& target = keep(Data(source.size()));
        const Transfer* sending = preposts ? &bulk_send(alice, to_bob, source, tag) : nullptr;
        if (preposts && turn == 1) {
            bob.channel().decline(tag);
            poll_until([&] { return sending->finished(); });
            EXPECT_TRUE(sending->succeeded());
            continue;
        }
        const Transfer& receive = bulk_receive(bob, target, tag);
        sending = preposts ? sending : &bulk_send(alice, to_bob, source, tag);
        poll_until([&] { return sending->finished() && receive.finished(); });
        EXPECT_TRUE(sending->succeeded() && receive.succeeded() && target == source);
    }
}

TEST_F(Bulk, ManyAtOnceFromSeveralPeersMixWithFrames) {
    constexpr size_t count = 300;
    const auto payload = [](size_t tag) { return pattern(1 + tag * tag * 37 % 100000, tag); };
    Station& carol = add_station();
    const std::array senders{std::pair(&alice, alice.connect(bob)),
                             std::pair(&carol, carol.connect(bob))};
    std::vector<Data*> targets;
    for (size_t tag = 0; tag < count; ++tag) {
        targets.push_back(&keep(Data(payload(tag).size())));
        bulk_receive(bob, *targets.back(), tag);
    }
    std::multiset<Data> frames;
    for (size_t tag = count; tag-- > 0;) {
        const auto [sender, endpoint] = senders[tag % 2];
        bulk_send(*sender, endpoint, keep(payload(tag)), tag);
        send(*sender, endpoint, *frames.insert(pattern(52, tag)));
    }
    expect_delivery(bob, frames);
    EXPECT_EQ(alice.failures() + bob.failures() + carol.failures(), 0U);
    for (size_t tag = 0; tag < count; ++tag) {
        ASSERT_TRUE(*targets[tag] == payload(tag)) << "tag " << tag;
    }
}

TEST_F(Bulk, EveryBitOfTheTagCounts) {
    const Endpoint to_bob = alice.connect(bob);
    const auto tag = [](unsigned bit) { return bit == tag_bits ? 0 : uint64_t{1} << bit; };
    std::vector<Data*> targets;
    for (unsigned bit = 0; bit <= tag_bits; ++bit) {
        targets.push_back(&keep(Data(64)));
        bulk_receive(bob, *targets.back(), tag(bit));
    }
    for (unsigned bit = tag_bits + 1; bit-- > 0;) {
        bulk_send(alice, to_bob, keep(pattern(64, bit)), tag(bit));
    }
    expect_delivery(bob, {});
    for (unsigned bit = 0; bit <= tag_bits; ++bit) {
        EXPECT_TRUE(*targets[bit] == pattern(64, bit)) << "bit " << bit;
    }
}

TEST_F(Bulk, CrossesInBothDirectionsUnderOneTag) {
    const size_t size = std::min(limits.bulk, size_t{6} << 20);
    const Endpoint to_bob = alice.connect(bob);
    const Endpoint to_alice = bob.connect(alice);
    Data& at_alice = keep(Data(size));
    Data& at_bob = keep(Data(size));
    bulk_receive(alice, at_alice, 1);
    bulk_receive(bob, at_bob, 1);
    bulk_send(alice, to_bob, keep(pattern(size, 1)), 1);
    bulk_send(bob, to_alice, keep(pattern(size, 2)), 1);
    expect_delivery(bob, {});
    EXPECT_TRUE(at_bob == pattern(size, 1));
    EXPECT_TRUE(at_alice == pattern(size, 2));
}

TEST_F(Bulk, NeedsNoFurtherCallOnceTheSendIsFinished) {
    const Endpoint to_bob = introduce(alice, bob);
    for (const size_t size : {size_t{100}, limits.eager + 1, size_t{1} << 20}) {
        const Transfer& receive = bulk_receive(bob, keep(Data(size)), size);
        const Transfer& sending = bulk_send(alice, to_bob, keep(pattern(size, 1)), size);
        poll_until([&] { return sending.finished(); });
        repeat_until([&] { return bob.poll(), receive.finished(); });
    }
}

TEST_F(Bulk, ACancelledReceiveFailsAloneAndFreesItsTag) {
    const Endpoint to_bob = alice.connect(bob);
    Data& target = keep(Data(5000));
    const Transfer& other = bulk_receive(bob, keep(Data(5000)), 2);
    Transfer& cancelled = bulk_receive(bob, keep(Data(5000)), 1);
    bob.channel().cancel_receive(&cancelled);
    EXPECT_FALSE(cancelled.finished()) << "completions come from poll";
    poll_until([&] { return cancelled.finished(); });
    EXPECT_FALSE(cancelled.succeeded());
    EXPECT_FALSE(other.finished());

    bulk_receive(bob, target, 1);
    bulk_send(alice, to_bob, keep(pattern(5000, 1)), 1);
    bulk_send(alice, to_bob, keep(pattern(5000, 2)), 2);
    expect_delivery(bob, {});
    EXPECT_TRUE(target == pattern(5000, 1));
    EXPECT_TRUE(other.succeeded());
}

TEST_F(Bulk, ACancelledReceiveIsNotSleptThrough) {
    Transfer& receive = bulk_receive(bob, keep(Data(5000)), 1);
    bob.channel().cancel_receive(&receive);
    sleep_until(bob, [&] { return receive.finished(); });
}

}  // namespace
}  // namespace methane::netmod
