// The slots and tags of sends that are posted before their receive.
#include "ch4/net/bulk/preposted_sends.hpp"

#include "unit/ch4/net/parts.hpp"

namespace methane::test {
namespace {

struct PrepostedSendsTest : NetParts {
    const ByteVector payload = pattern(limits.prepost);
};

TEST_F(PrepostedSendsTest, OnlyLongSendsWithinTheWorldQualify) {
    EXPECT_TRUE(preposted.key_for(link, limits.prepost));
    EXPECT_FALSE(preposted.key_for(link, limits.prepost - 1));
    EXPECT_FALSE(preposted.key_for(link, limits.bulk + 1));
    EXPECT_FALSE(preposted.key_for(links.to(directory.add(card_of(0, 8))), limits.prepost));
}

TEST_F(PrepostedSendsTest, ASlotIsFreeOnlyAfterBothTheCompletionAndTheAnswer) {
    channel.answer = Post::pending;
    std::vector<uint64_t> slots;
    while (const auto key = preposted.key_for(link, payload.size())) {
        preposted.post(link, *key, payload, slots.size());
        slots.push_back(key->slot);
    }
    ASSERT_EQ(channel.sends.size(), 8U);
    complete(channel.sends[2].token);
    EXPECT_NE(preposted.answered(link, 5), nullptr);
    EXPECT_EQ(preposted.answered(link, 5), nullptr);
    EXPECT_FALSE(preposted.key_for(link, payload.size()));
    complete(channel.sends[5].token);
    EXPECT_EQ(preposted.key_for(link, payload.size()).value().slot, slots[5]);
    EXPECT_EQ(delivered(), Notes{});
}

TEST_F(PrepostedSendsTest, TheReceiverFindsTheSendersTagAndDeclinesAnotherSize) {
    const PrepostedSends::Key key = preposted.key_for(link, payload.size()).value();
    preposted.post(link, key, payload, 1);
    const uint64_t tag = channel.sends.at(0).tag.value();
    const PeerLink& sender = links.to(0);
    EXPECT_EQ(preposted.accept(sender, bytes_of(key), payload.size()), tag);
    EXPECT_FALSE(preposted.accept(sender, {}, payload.size()));
    EXPECT_TRUE(channel.declined.empty());
    EXPECT_FALSE(preposted.accept(sender, bytes_of(key), payload.size() - 1));
    EXPECT_EQ(channel.declined, std::vector{tag});
}

}  // namespace
}  // namespace methane::test
