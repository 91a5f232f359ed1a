// A remote read fills exactly its buffer, from the payload that its key names.
#include <sys/mman.h>

#include <algorithm>

#include "conformance.hpp"

namespace methane::netmod {
namespace {

struct Reads : Conformance {
    void SetUp() override {
        ASSERT_NE(alice.channel().remote_reads(), nullptr);
        introduce(alice, bob);  // As the RTS does.
        to_alice = bob.connect(alice);
    }

    ConstBytes offer(ConstBytes payload) {
        const Region* region = alice.expose_payload(payload);
        if (region == nullptr) {
            throw std::runtime_error(alice.channel().last_error().data());
        }
        return region->key();
    }
    bool pull(ConstBytes key, uint64_t offset, Bytes to) {
        const Transfer& transfer = read(bob, to_alice, key, offset, to);
        poll_until([&] { return transfer.finished(); });
        return transfer.succeeded();
    }

    Endpoint to_alice = 0;
};

// Pages of its own, at an address that may be asked for.
struct Mapping {
    explicit Mapping(const Data& content, void* at = nullptr)
        : bytes(
              static_cast<std::byte*>(mmap(
                  at, content.size(), PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | (at != nullptr ? MAP_FIXED_NOREPLACE : 0), -1, 0)),
              content.size()) {
        if (bytes.data() == MAP_FAILED) {
            throw std::runtime_error("cannot map memory");
        }
        copy_bytes(bytes.data(), content);
    }
    Mapping(const Mapping&) = delete;
    Mapping& operator=(const Mapping&) = delete;
    ~Mapping() { munmap(bytes.data(), bytes.size()); }

    Bytes bytes;
};

TEST_F(Reads, MoveAnySizeAtAnyAlignmentAndNothingMore) {
    std::vector<size_t> sizes{1, 2, 3, limits.frame, limits.eager, limits.eager + 1};
    for (size_t power = 8; power <= size_t{4} << 20; power *= 8) {
        sizes.insert(sizes.end(), {power - 1, power, power + 1});
    }
    Data& source = keep({});
    Data& target = keep({});
    for (size_t turn = 0; turn < sizes.size(); ++turn) {
        const size_t size = std::min(sizes[turn], limits.bulk);
        source = pattern(size + 32, turn);
        target.assign(size + 32, std::byte{0x5a});
        const ConstBytes payload = ConstBytes(source).subspan(turn % 16);
        const size_t skipped = turn % 3;
        const size_t offset = 1 + turn * 7 % 16;
        Data expected = target;
        copy_bytes(&expected[offset], payload.subspan(skipped, size));

        ASSERT_TRUE(pull(offer(payload), skipped, Bytes(target).subspan(offset, size))) << size;
        alice.withdraw_regions();
        ASSERT_TRUE(target == expected) << size << " bytes";
    }
    expect_delivery(bob, {});
}

TEST_F(Reads, ManyAtOnceOfOverlappingPayloadsMixWithFrames) {
    constexpr size_t count = 300;
    const Data& source = keep(pattern(200'000, 1));
    const auto payload = [&](size_t index) {
        return ConstBytes(source).subspan(index * 100, 1 + index * index * 37 % 50'000);
    };
    std::vector<Data*> targets;
    std::multiset<Data> frames;
    for (size_t index = 0; index < count; ++index) {
        targets.push_back(&keep(Data(payload(index).size())));
        read(bob, to_alice, offer(payload(index)), 0, *targets.back());
        send(alice, alice.connect(bob), *frames.insert(pattern(52, index)));
    }
    expect_delivery(bob, frames);
    for (size_t index = 0; index < count; ++index) {
        ASSERT_TRUE(std::ranges::equal(*targets[index], payload(index))) << index;
    }
}

// Over several NICs these are cut into stripes.
TEST_F(Reads, ManyLongOnesAtOnce) {
    const Data& source = keep(pattern(200'000, 1));
    const ConstBytes key = offer(source);
    std::vector<Data*> targets;
    for (size_t offset = 0; offset < 150; ++offset) {
        targets.push_back(&keep(Data(source.size() - offset)));
        read(bob, to_alice, key, offset, *targets.back());
    }
    expect_delivery(bob, {});
    for (const Data* target : targets) {
        ASSERT_TRUE(std::ranges::equal(*target, ConstBytes(source).last(target->size())));
    }
}

TEST_F(Reads, AReadOnlyPayloadIsReadOrRefusedAndHarmsNothing) {
    const Data content = pattern(size_t{256} << 10, 1);
    const Mapping constant(content);
    ASSERT_EQ(mprotect(constant.bytes.data(), content.size(), PROT_READ), 0);
    Data& target = keep(Data(content.size()));
    if (const Region* region = alice.expose_payload(constant.bytes)) {
        EXPECT_TRUE(pull(region->key(), 0, target) && target == content);
    }
    alice.withdraw_regions();
    EXPECT_TRUE(pull(offer(keep(pattern(content.size(), 2))), 0, target));
    EXPECT_TRUE(target == pattern(content.size(), 2));
    EXPECT_TRUE(alice.lost_peers.empty() && bob.lost_peers.empty());
}

// A cache that kept the old pages would move the old bytes, or fill pages that are gone.
TEST_F(Reads, NewMemoryAtAnOldAddressIsRegisteredAnew) {
    constexpr size_t size = size_t{256} << 10;
    std::optional<Mapping> source(std::in_place, Data(size));
    std::optional<Mapping> target(std::in_place, Data(size));
    for (uint64_t turn = 0; turn < 4; ++turn) {
        const Data content = pattern(size, turn);
        const Data blank(size);
        source.emplace(content, source->bytes.data());
        target.emplace(blank, target->bytes.data());
        const bool succeeded = pull(offer(source->bytes), 0, target->bytes);
        alice.withdraw_regions();
        ASSERT_TRUE(succeeded && std::ranges::equal(target->bytes, content)) << "turn " << turn;
    }
}

TEST_F(Reads, AKeyThatIsCutShortFails) {
    const ConstBytes key = offer(keep(pattern(100'000, 1)));
    EXPECT_FALSE(pull(key.first(3), 0, keep(Data(100'000))));
}

}  // namespace
}  // namespace methane::netmod
