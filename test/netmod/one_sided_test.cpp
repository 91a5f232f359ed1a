// Puts, gets and atomics, on channels that are opened for windows.
//
// NETMOD_LACKS names what the netmod must report as absent: one_sided, atomics, emulated.
#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <thread>

#include "conformance.hpp"

namespace methane::netmod {
namespace {

using namespace std::chrono_literals;
using Kind = Atomic::Kind;

bool should_have(std::string_view ability) {
    const char* lacks = std::getenv("NETMOD_LACKS");
    return lacks == nullptr || std::string_view(lacks).find(ability) == std::string_view::npos;
}

Atomic::Word word_of(uint64_t value, uint8_t size) {
    Atomic::Word word{};
    const auto narrow = static_cast<uint32_t>(value);
    copy_bytes(word.data(), size == 4 ? bytes_of(narrow) : bytes_of(value));
    return word;
}

// One station's way into another's region.
struct Route {
    Transfer* try_put(uint64_t offset, ConstBytes from) const {
        return origin.try_post([&](Token token) { return calls.put(region, offset, from, token); });
    }
    Transfer* try_get(uint64_t offset, Bytes to) const {
        return origin.try_post([&](Token token) { return calls.get(region, offset, to, token); });
    }
    Transfer* try_atomic(uint64_t offset, Atomic& update) const {
        return origin.try_post([&](Token t) { return calls.atomic(region, offset, update, t); });
    }
    [[nodiscard]] Transfer* try_flush() const {
        return origin.try_post([&](Token token) { return calls.flush(peer, token); });
    }

    Station& origin;
    Endpoint peer;
    RemoteRegion& region;
    OneSided& calls = *origin.channel().one_sided();
};

class Windows : public Conformance {
protected:
    Windows() : Conformance(Purpose::windows) {}

    // Also fails the test if the netmod's answer is not the expected one.
    bool has_one_sided() {
        const bool present = alice.channel().one_sided() != nullptr;
        EXPECT_EQ(present, should_have("one_sided"));
        return present;
    }
    bool has_atomics() {
        const bool present = has_one_sided() && abilities().atomics;
        EXPECT_EQ(present, should_have("one_sided") && should_have("atomics"));
        return present;
    }
    OneSided::Abilities abilities() { return alice.channel().one_sided()->abilities(); }
    size_t large() { return std::min(abilities().max_size, size_t{8} << 20); }

    static Route route(Station& from, Station& to, Bytes memory) {
        const Endpoint peer = from.connect(to);
        return {from, peer, from.reach(peer, to.expose(memory))};
    }

    Atomic& update(Kind kind, uint8_t size, uint64_t operand, uint64_t expected = 0) {
        return *new (keep(Data(sizeof(Atomic))).data())
            Atomic{kind, size, word_of(operand, size), word_of(expected, size), word_of(~0ULL, 8)};
    }

    void complete(const std::function<Transfer*()>& post) {
        const Transfer& transfer = insist(post);
        poll_until([&] { return transfer.finished(); });
        EXPECT_TRUE(transfer.succeeded());
    }

    void put_and_flush(const Route& route, uint64_t offset, const Data& data) {
        Data& source = keep(data);
        complete([&] { return route.try_put(offset, source); });
        std::ranges::fill(source, std::byte{0xee});
        complete([&] { return route.try_flush(); });
    }

    Data get(const Route& route, uint64_t offset, size_t size) {
        Data& result = keep(Data(size));
        complete([&] { return route.try_get(offset, result); });
        return result;
    }

    // Posts one of everything, once, and waits for nothing.
    void pester(const Route& route) {
        route.try_get(0, keep(Data(large())));
        route.try_put(0, keep(Data(large())));
        route.try_put(0, keep(Data(8)));
        if (abilities().atomics) {
            route.try_atomic(0, update(Kind::add, 8, 1));
        }
        std::ignore = route.try_flush();
    }
};

TEST_F(Windows, CarryFramesAndAloneAreOneSided) {
    const Endpoint to_bob = alice.connect(bob);
    const std::multiset<Data> frames{pattern(1, 1), pattern(1000, 2), pattern(limits.frame, 3)};
    for (const Data& frame : frames) {
        send(alice, to_bob, frame);
    }
    expect_delivery(bob, frames);
    EXPECT_EQ(Station().channel().one_sided(), nullptr);
}

TEST_F(Windows, HaveAtomicsIfThoseAreNeededOrTheNetmodSaysWhyNot) {
    std::unique_ptr<Netmod> netmod;
    try {
        netmod = open_netmod(true);
    } catch (const std::runtime_error& refusal) {
        EXPECT_FALSE(has_atomics());
        EXPECT_NE(std::string_view(refusal.what()).find("atomics"), std::string_view::npos);
        return;
    }
    Station carol(*netmod, Purpose::windows);
    ASSERT_NE(carol.channel().one_sided(), nullptr);
    EXPECT_TRUE(carol.channel().one_sided()->abilities().atomics);
}

TEST_F(Windows, PutAndGetMoveExactlyTheirBytesToAPeerAndToOneself) {
    if (!has_one_sided()) {
        return;
    }
    for (Station* target : {&bob, &alice}) {
        Data& memory = keep(pattern(std::min(large(), size_t{1} << 20) + 16, 0));
        Data expected = memory;
        const Route there = route(alice, *target, memory);
        for (const size_t size : {size_t{1}, size_t{100}, limits.frame + 1, memory.size() - 16}) {
            const Data data = pattern(size, size);
            const auto offset = static_cast<ptrdiff_t>(3 + size % 7);
            std::ranges::copy(data, expected.begin() + offset);
            put_and_flush(there, offset, data);
            EXPECT_TRUE(memory == expected) << size << " bytes";
            EXPECT_TRUE(get(there, offset, size) == data) << size << " bytes";
        }
    }
    EXPECT_EQ(alice.channel().one_sided()->reach(alice.connect(bob), Data(3)), nullptr);
    EXPECT_STRNE(alice.channel().last_error().data(), "");
}

TEST_F(Windows, AFlushWaitsForATargetThatIsAway) {
    if (!has_one_sided()) {
        return;
    }
    EXPECT_EQ(abilities().emulated, should_have("emulated"));
    Data& memory = keep(Data(64));
    const Route to_bob = route(alice, bob, memory);
    put_and_flush(to_bob, 0, memory);

    const Data& data = keep(pattern(64, 1));
    const Transfer* put = nullptr;
    const Transfer* flush = nullptr;
    const auto flushed = [&] {
        put = put != nullptr ? put : to_bob.try_put(0, data);
        if (flush == nullptr && put != nullptr && put->finished()) {
            flush = to_bob.try_flush();
        }
        return flush != nullptr && flush->finished();
    };
    Station other;  // Not even another channel of the target's process applies the put.
    const auto end = Clock::now() + 30ms;
    repeat_until([&] { return alice.poll(), other.poll(), flushed() || Clock::now() > end; });
    if (abilities().emulated) {
        EXPECT_TRUE(memory == Data(64));
    }
    poll_until(flushed);
    EXPECT_TRUE(flush->succeeded() && memory == data);
}

TEST_F(Windows, RegionsMayOverlapAndOutliveEachOther) {
    if (!has_one_sided()) {
        return;
    }
    Data& memory = keep(Data(300));
    const Endpoint peer = alice.connect(bob);
    std::unique_ptr<Region> whole(bob.channel().one_sided()->expose(memory));
    ASSERT_NE(whole, nullptr);
    const Route part{alice, peer, alice.reach(peer, bob.expose(Bytes(memory).subspan(101, 50)))};
    put_and_flush({alice, peer, alice.reach(peer, *whole)}, 101, pattern(50, 1));
    whole.reset();
    EXPECT_TRUE(get(part, 0, 50) == pattern(50, 1));
}

TEST_F(Windows, EachAtomicChangesItsIntegerAlone) {
    if (!has_atomics()) {
        return;
    }
    constexpr uint64_t old = 0xf0f0'1234'ff00'5678;
    constexpr uint64_t operand = 0x3c3c'4321'8ff0'8765;
    struct Case {
        Kind kind;
        uint64_t expected;
        uint64_t outcome;
    };
    Data& memory = keep(Data(24));
    const Route to_bob = route(alice, bob, memory);
    for (const uint8_t size : {4, 8}) {
        const auto holding = [&](uint64_t value) {
            Data data = pattern(memory.size(), 1);
            std::memcpy(&data[size], word_of(value, size).data(), size);
            return data;
        };
        const uint64_t top_bit = uint64_t{1} << (8 * size - 1);
        for (const auto& [kind, expected, outcome] :
             {Case{Kind::add, 0, old + operand}, Case{Kind::bit_and, 0, old & operand},
              Case{Kind::bit_or, 0, old | operand}, Case{Kind::bit_xor, 0, old ^ operand},
              Case{Kind::swap, 0, operand}, Case{Kind::compare_swap, old, operand},
              Case{Kind::compare_swap, old ^ top_bit, old}}) {
            SCOPED_TRACE(testing::Message() << "kind " << int(kind) << ", size " << int{size});
            std::ranges::copy(holding(old), memory.begin());
            Atomic& atomic = update(kind, size, operand, expected);
            complete([&] { return to_bob.try_atomic(size, atomic); });
            EXPECT_EQ(memory, holding(outcome));
            EXPECT_EQ(std::memcmp(atomic.previous.data(), word_of(old, size).data(), size), 0);
        }
    }
}

// A cache of registrations may give the put the key of the window.
TEST_F(Windows, ARegionThatIsTheSourceOfAPutStillTakesAtomics) {
    if (!has_atomics()) {
        return;
    }
    Data& memory = keep(Data(size_t{128} << 10));
    const Route to_bob = route(alice, bob, memory);
    const Route to_alice = route(bob, alice, keep(Data(memory.size())));
    complete([&] { return to_alice.try_put(0, memory); });
    Atomic& add = update(Kind::add, 8, 1);
    complete([&] { return to_bob.try_atomic(0, add); });
    EXPECT_TRUE(std::ranges::equal(Bytes(memory).first(8), word_of(1, 8)));
}

TEST_F(Windows, AddsFromSeveralOriginsAndTheTargetItselfAllCount) {
    if (!has_atomics()) {
        return;
    }
    Data& memory = keep(Data(8));
    const Region& counter = bob.expose(memory);
    std::vector<Route> routes;
    for (Station* origin : {&alice, &bob, &add_station()}) {
        const Endpoint peer = origin->connect(bob);
        routes.push_back({*origin, peer, origin->reach(peer, counter)});
    }
    std::vector<const Atomic*> adds;
    std::set<Atomic::Word> unseen;
    for (size_t turn = 0; turn < 900; ++turn) {
        Atomic& add = update(Kind::add, 8, 1);
        insist([&] { return routes[turn % routes.size()].try_atomic(0, add); });
        adds.push_back(&add);
        unseen.insert(word_of(turn, 8));
    }
    poll_until([&] {
        return std::ranges::all_of(routes, &Station::settled,
                                   [](auto& route) { return &route.origin; });
    });
    for (const Atomic* add : adds) {
        unseen.erase(add->previous);
    }
    EXPECT_EQ(unseen.size(), 0U);
    EXPECT_TRUE(std::ranges::equal(memory, word_of(adds.size(), 8)));
}

TEST_F(Windows, ATargetThatSleepsServesAnOriginThatSleeps) {
    if (!has_one_sided()) {
        return;
    }
    const Route to_bob = route(alice, bob, keep(Data(large())));
    const Data& data = keep(pattern(large(), 1));
    Data& copy = keep(Data(large()));
    const auto complete_alone = [&](const std::function<Transfer*()>& post) {
        std::this_thread::sleep_for(2ms);  // For the target to fall asleep.
        post_alone(alice, post);
        sleep_until(alice, [&] { return alice.settled(); });
    };
    std::jthread target(
        [&] { EXPECT_NO_THROW(sleep_until(bob, [&] { return !bob.frames.empty(); })); });
    for (const size_t size : {size_t{8}, large()}) {
        complete_alone([&] { return to_bob.try_put(0, ConstBytes(data).first(size)); });
        complete_alone([&] { return to_bob.try_flush(); });
        complete_alone([&] { return to_bob.try_get(0, Bytes(copy).first(size)); });
    }
    if (Atomic& add = update(Kind::add, 4, 1); abilities().atomics) {
        complete_alone([&] { return to_bob.try_atomic(0, add); });
    }
    complete_alone([&] { return alice.try_send(to_bob.peer, pattern(8, 1)); });
    target.join();
    EXPECT_EQ(alice.failures(), 0U);
    EXPECT_TRUE(copy == data);
}

TEST_F(Windows, OutliveATargetThatLeavesMidway) {
    if (!has_one_sided()) {
        return;
    }
    const Silence silence;
    const Route to_bob = route(alice, bob, keep(Data(large())));
    put_and_flush(to_bob, 0, Data(8));
    pester(to_bob);
    bob.poll();
    alice.poll();
    bob.close();
    poll_for(20ms);
    pester(to_bob);
    poll_for(20ms);
    poll_until([&] { return alice.settled() || alice.lost_peers.empty(); });
    // Later posts that need an answer may queue behind those that will get none, as in 1.17's shm.
    Station& carol = add_station();
    introduce(alice, carol);
    put_and_flush(route(carol, alice, keep(Data(8))), 0, pattern(8, 1));
}

TEST_F(Windows, CloseWithPostsPendingAndTheTargetLivesOn) {
    if (!has_one_sided()) {
        return;
    }
    const Silence silence;
    Data& memory = keep(Data(large()));
    const Route to_bob = route(alice, bob, memory);
    put_and_flush(to_bob, 0, Data(8));
    pester(to_bob);
    alice.close();
    poll_for(20ms);
    put_and_flush(route(add_station(), bob, memory), 0, pattern(8, 1));
}

}  // namespace
}  // namespace methane::netmod
