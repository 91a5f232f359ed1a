// When the memory of unexpected messages goes back to the system.
#include "ch4/match/message_store.hpp"

#include <gtest/gtest.h>

namespace methane::test {
namespace {

TEST(MessageStore, KeepsItsMemoryWhileFloodsRecur) {
    MessageStore store;
    for (int round = 0; round < 4; ++round) {
        store.destroy(store.make(2 * MessageStore::min_flood));
        EXPECT_FALSE(store.trim());
    }
}

TEST(MessageStore, TrimsOnceAfterAFloodAlthoughAMessageWaits) {
    MessageStore store;
    Message& waiting = store.make(0);
    std::vector<Message*> flood(16 * size_t{MessageStore::max_pooled});
    std::ranges::generate(flood, [&] { return &store.make(8); });
    EXPECT_FALSE(store.trim());
    for (Message* message : flood) {
        store.destroy(*message);
    }
    EXPECT_FALSE(store.trim());
    EXPECT_TRUE(store.trim());
    EXPECT_FALSE(store.trim());
    store.destroy(waiting);
}

}  // namespace
}  // namespace methane::test
