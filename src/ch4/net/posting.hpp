// What is kept about a frame or a transfer until the channel is done with it.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "base/bytes.hpp"
#include "base/list.hpp"

namespace methane::net {

struct PeerLink;

// Its address is the channel's token for it. It is linked while it is queued or pending.
struct Posting : Link<> {
    enum class Kind { frame, bulk_send, bulk_receive, read, preposted_send, one_sided };

    Kind kind = Kind::frame;
    PeerLink* link = nullptr;
    Bytes bytes;
    std::unique_ptr<std::byte[]> frame;  // Holds a frame's bytes, and stays for the next use.
    uint64_t tag = 0;                    // Of a bulk transfer. Of a read, its payload's address.
    uint64_t token = 0;                  // The sink's name for a transfer.
    Posting* follower = nullptr;         // Of a pre-posted send: the bulk send that ends with it.

    // Of a read.
    std::vector<std::byte> key;
    size_t offset = 0;  // It goes in parts, if it is longer than the netmod's limit.
    bool cannot_register = false;
};

class PostingPool {
public:
    explicit PostingPool(size_t frame_size) : frame_size_(frame_size) {}

    // Only a frame gets a buffer, since any number of other postings may wait for long.
    Posting& take(Posting::Kind kind, PeerLink& link, uint64_t token = 0) {
        const bool spare = kind == Posting::Kind::frame && spare_frames_ != 0;
        if (!spare && bare_.empty()) {
            bare_.push_back(postings_.emplace_back());
        }
        Posting& posting = spare ? spare_.front() : bare_.front();
        if (spare) {
            --spare_frames_;
        } else if (kind == Posting::Kind::frame) {
            posting.frame.reset(new std::byte[frame_size_]);
        }
        posting.unlink();
        posting.kind = kind;
        posting.link = &link;
        posting.token = token;
        posting.cannot_register = false;
        return posting;
    }

    // The most recently used frame is the next one taken, since its memory is warm.
    void recycle(Posting& posting) {
        constexpr unsigned max_spare_frames = 16;
        if (posting.frame && spare_frames_ < max_spare_frames) {
            ++spare_frames_;
            spare_.push_front(posting);
        } else {
            posting.frame.reset();
            bare_.push_front(posting);
        }
    }

private:
    const size_t frame_size_;
    std::deque<Posting> postings_;
    List<Posting> spare_;  // Free, and with a frame's buffer.
    List<Posting> bare_;   // Free, and without.
    unsigned spare_frames_ = 0;
};

}  // namespace methane::net
