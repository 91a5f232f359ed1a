// Memory that this rank allocates and the node's other ranks can map.
//
// All of a node's ranks take chunks of one nameless file, so none needs another descriptor. Small
// blocks are carved from shared chunks, and a large one has a chunk to itself.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "ch4/shm/posix/node.hpp"

namespace methane::shm {

// Any thread may use it.
class Heap {
public:
    // Where some bytes are, in terms that another rank can use. Zeroes name no place.
    struct Place {
        [[nodiscard]] bool exists() const { return chunk.size != 0; }

        Extent chunk;
        uint64_t offset;
    };

    explicit Heap(const Node& node) : node_(node) {}
    Heap(const Heap&) = delete;
    Heap& operator=(const Heap&) = delete;
    // Blocks that the program still holds stay mapped.
    ~Heap();

    // `alignment` is a power of two. The block's contents are undefined.
    Status allocate(size_t size, size_t alignment, std::byte*& block);
    // Returns false for an address that is not a block's.
    bool release(void* block);

    // Gives up a block that others use. It is released some time after `users` has fallen to zero.
    void lend(std::byte* block, const std::atomic<uint32_t>& users);
    size_t blocks_on_loan();

    [[nodiscard]] Place place_of(ConstBytes bytes) const;

    // Maps another rank's place, for as long as the pointer has an owner.
    Status map(const Place& place, std::shared_ptr<std::byte>& bytes);

private:
    struct Chunk {
        std::unique_ptr<Segment> segment;
        Extent extent;
    };

    void reclaim_loans();
    bool release_locked(void* block);
    Status add_chunk(size_t size, Bytes& chunk);
    void drop_chunk(std::byte* base);
    Status carve(size_t size, Bytes& room);
    void add_gap(Bytes gap);
    Bytes remove_gap(std::byte* start);

    const Node& node_;
    mutable std::mutex mutex_;
    std::map<const std::byte*, Chunk> chunks_;
    std::map<void*, Bytes> blocks_;                        // With the room that each takes.
    std::map<void*, const std::atomic<uint32_t>*> loans_;  // Blocks, with their users.
    std::map<std::byte*, size_t> gaps_;
    std::set<std::pair<size_t, std::byte*>> gaps_by_size_;
    std::multimap<uint64_t, uint64_t> spare_offsets_;  // Of dropped chunks, by their size.
    size_t next_chunk_size_ = size_t{128} << 10;
    std::map<uint64_t, std::weak_ptr<Segment>> mapped_;  // Other ranks' chunks, by their offset.
};

}  // namespace methane::shm
