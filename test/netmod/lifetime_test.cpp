// Opening and closing, and peers that go away.
#include <algorithm>

#include "conformance.hpp"

namespace methane::netmod {
namespace {

using namespace std::chrono_literals;
using Opening = Conformance;

TEST_F(Opening, LimitsAndDescriptionAreSound) {
    EXPECT_GE(limits.frame, 1024U);
    EXPECT_LE(limits.frame, 65536U);
    EXPECT_GT(limits.eager, 0U);
    EXPECT_GT(limits.bulk, limits.eager);
    const Text& description = shared_netmod().description();
    EXPECT_NE(description.front(), '\0');
    EXPECT_NE(std::ranges::find(description, '\0'), description.end());
}

TEST_F(Opening, AddressesAreShortDistinctAndConstant) {
    const ConstBytes address = alice.channel().address();
    const Data before(address.begin(), address.end());
    EXPECT_GE(address.size(), 1U);
    EXPECT_LE(address.size(), std::min<size_t>(4096, limits.frame - 512));
    EXPECT_FALSE(std::ranges::equal(address, bob.channel().address()));
    introduce(alice, bob);
    EXPECT_TRUE(std::ranges::equal(before, alice.channel().address()));
}

TEST_F(Opening, ASecondInstanceAgreesAndClosesWithoutHarm) {
    {
        const std::unique_ptr<Netmod> other = open_netmod();
        EXPECT_EQ(other->limits().frame, limits.frame);
        Station carol(*other);
        const Endpoint to_bob = carol.connect(bob);
        poll_until([&] { return carol.poll(), carol.try_send(to_bob, pattern(52, 1)); });
        poll_until([&] { return carol.poll(), !bob.frames.empty(); });
    }
    introduce(alice, bob);
}

// None of these could be taken for the address of some other host.
TEST_F(Opening, ABadAddressIsRefusedWithAReason) {
    for (const Data& address : {Data(), Data(1), Data(3, std::byte{0xff}), Data(4096)}) {
        Endpoint endpoint = 0;
        EXPECT_FALSE(alice.channel().connect(address, endpoint)) << address.size() << " bytes";
        EXPECT_STRNE(alice.channel().last_error().data(), "");
    }
    introduce(alice, bob);
}

// Also fails a test if anything is printed.
class Closing : public Conformance {
protected:
    // Whether and when a send to nobody fails is the netmod's affair. The channel must live on.
    void pester_then_talk_to_another(Endpoint gone) {
        for (size_t turn = 0; turn < 10; ++turn) {
            alice.try_send(gone, pattern(52, turn));
            poll_for(2ms);
        }
        Station& carol = add_station();
        introduce(alice, carol);
        introduce(carol, alice);
        EXPECT_EQ(alice.lost_peers.size(), alice.lost_peers.count(gone));
    }

    Transfer& start_large(Endpoint to_bob) {
        return start_transfer(alice, to_bob, bob, keep(Data(large)), keep(Data(large)));
    }
    // One of alice's that cannot end while she does not poll.
    Transfer& await_large() {
        return alice.channel().remote_reads() == nullptr
                   ? bulk_receive(alice, keep(Data(large)), 2)
                   : start_transfer(bob, 0, alice, keep(Data(large)), keep(Data(large)));
    }

    const Silence silence;
    // More than a socket holds. Reads pin both buffers, and must fit a `ulimit -l` of 64 MiB.
    const size_t large =
        std::min(limits.bulk, size_t{alice.channel().remote_reads() == nullptr ? 16U : 2U} << 20);
};

TEST_F(Closing, APeerThatLeavesIsRoutine) {
    const Endpoint to_bob = introduce(alice, bob);
    introduce(bob, alice);
    bob.close();
    pester_then_talk_to_another(to_bob);
}

TEST_F(Closing, APeerMayLeaveBeforeFirstContact) {
    const Endpoint to_bob = alice.connect(bob);
    bob.close();
    pester_then_talk_to_another(to_bob);
}

TEST_F(Closing, AFinishedFrameOutlivesItsSender) {
    const Endpoint to_bob = introduce(alice, bob);
    introduce(bob, alice);
    const Transfer& farewell = send(alice, to_bob, pattern(52, 1));
    poll_until([&] { return farewell.finished(); });
    alice.close();
    expect_delivery(bob, {pattern(52, 1)});
}

TEST_F(Closing, PendingSendsCompleteOnceTheirPeerIsReportedLost) {
    const Endpoint to_bob = introduce(alice, bob);
    start_large(to_bob);
    for (size_t turn = 0; turn < 200; ++turn) {
        alice.try_send(to_bob, pattern(limits.frame, turn));
    }
    bob.close();
    poll_for(100ms);
    poll_until([&] { return alice.settled() || alice.lost_peers.empty(); });
    pester_then_talk_to_another(to_bob);
}

// The sender then finds data to read and a broken connection to write to, both in one poll.
TEST_F(Closing, AReceiverMayLeaveMidwayWithItsOwnFramesUnread) {
    const Endpoint to_bob = introduce(alice, bob);
    const Endpoint to_alice = introduce(bob, alice);
    start_large(to_bob);
    for (int turn = 0; turn < 3; ++turn) {
        bob.poll();
        alice.poll();
    }
    bob.try_send(to_alice, pattern(52, 1));
    bob.close();
    pester_then_talk_to_another(to_bob);
    poll_until([&] { return alice.settled() || alice.lost_peers.empty(); });
}

TEST_F(Closing, AReceiveWhoseSenderLeftMidwayCanBeCancelled) {
    const Endpoint to_bob = introduce(alice, bob);
    introduce(bob, alice);
    Transfer& receive = start_large(to_bob);
    for (int turn = 0; turn < 3; ++turn) {
        alice.poll();
        bob.poll();
    }
    alice.close();
    if (!receive.finished()) {
        bob.channel().cancel_receive(&receive);
    }
    poll_until([&] { return receive.finished(); });
}

TEST_F(Closing, DropsPendingPostsWithoutWaitingForThePeer) {
    const Endpoint to_bob = introduce(alice, bob);
    const Endpoint to_stranger = alice.connect(add_station());
    start_large(to_bob);
    const Transfer& receive = await_large();
    for (size_t turn = 0; turn < 500; ++turn) {
        alice.try_send(to_bob, pattern(limits.frame, turn));
        alice.try_send(to_stranger, pattern(52, turn));
    }
    const auto start = Clock::now();
    alice.close();
    EXPECT_LT(Clock::now() - start, 5s);
    EXPECT_FALSE(receive.finished());
    poll_for(20ms);
}

}  // namespace
}  // namespace methane::netmod
