// The parts of a network, without the `Network`, over a channel that does as a test tells it.
#pragma once

#include <gtest/gtest.h>

#include "ch4/net/bulk/receives.hpp"
#include "ch4/net/frame_receiver.hpp"
#include "unit/support/data.hpp"

namespace methane::test {

using namespace net;
using netmod::Endpoint;
using netmod::Token;

struct ScriptedChannel final : netmod::Channel, netmod::RemoteReads {
    struct Call {
        ByteVector bytes;
        std::optional<uint64_t> tag;  // Nothing for a frame, and the offset of a read.
        Token token;
    };
    struct Exposed final : netmod::Region {
        explicit Exposed(int& count) : regions(++count) {}
        ~Exposed() override { --regions; }
        [[nodiscard]] ConstBytes key() const noexcept override { return bytes_of(regions); }

        int& regions;
    };

    [[nodiscard]] ConstBytes address() const noexcept override { return bytes_of(name); }
    bool connect(ConstBytes, Endpoint&) noexcept override {
        ++connections;
        return connects;
    }
    Post send(Endpoint, ConstBytes frame, Token token) noexcept override {
        return post(sends, {{frame.begin(), frame.end()}, std::nullopt, token});
    }
    Post bulk_send(Endpoint, ConstBytes from, uint64_t tag, Token token) noexcept override {
        return post(sends, {{from.begin(), from.end()}, tag, token});
    }
    Post bulk_receive(Bytes, uint64_t tag, Token token) noexcept override {
        return post(receives, {{}, tag, token});
    }
    RemoteReads* remote_reads() noexcept override { return has_reads ? this : nullptr; }
    netmod::Region* expose_payload(ConstBytes) noexcept override {
        return answer == Post::cannot_register ? nullptr : new (std::nothrow) Exposed(regions);
    }
    Post read(Endpoint, ConstBytes key, uint64_t offset, Bytes, Token token) noexcept override {
        return post(receives, {{key.begin(), key.end()}, offset, token});
    }
    void decline(uint64_t tag) noexcept override { declined.push_back(tag); }
    void cancel_receive(Token token) noexcept override { cancelled.push_back(token); }
    bool poll(netmod::Events&) noexcept override { return false; }
    Wait arm() noexcept override { return Wait::timed; }
    [[nodiscard]] int descriptor() const noexcept override { return -1; }
    [[nodiscard]] const netmod::Text& last_error() const noexcept override { return error; }

    Post post(std::vector<Call>& accepted, Call call) const {
        if (answer == Post::done || answer == Post::pending) {
            accepted.push_back(std::move(call));
        }
        return answer;
    }

    Post answer = Post::done;
    bool has_reads = false;
    int regions = 0;
    bool connects = true;
    int connections = 0;
    std::vector<Call> sends;
    std::vector<Call> receives;
    std::vector<uint64_t> declined;
    std::vector<Token> cancelled;
    uint64_t name = 1;
    netmod::Text error{"the script says no"};
};

// Notes each call as a word: "packet:TEXT", "bulk:TOKEN", "failed:TOKEN", "lost:PEER" or
// "left:PEER".
struct NotingSink final : TransportSink {
    bool deliver(PeerId, ConstBytes packet) override {
        if (std::exchange(throws, false)) {
            throw std::bad_alloc();
        }
        notes.push_back("packet:" +
                        std::string(reinterpret_cast<const char*>(packet.data()), packet.size()));
        return true;
    }
    bool deliver_quietly(PeerId sender, ConstBytes packet) noexcept override {
        return packet.size() <= max_quiet && deliver(sender, packet);
    }
    void bulk_finished(uint64_t token, bool succeeded) override {
        note(succeeded ? "bulk:" : "failed:", token);
    }
    void lose(PeerId peer) override { note("lost:", peer); }
    void peer_finalized(PeerId peer) override { note("left:", peer); }
    void note(const char* word, uint64_t number) { notes.push_back(word + std::to_string(number)); }

    std::vector<std::string> notes;
    bool throws = false;
    size_t max_quiet = 0;
};

using Notes = std::vector<std::string>;

inline ConstBytes bytes_in(std::string_view text) { return std::as_bytes(std::span(text)); }

inline ByteVector records_of(std::initializer_list<ConstBytes> contents) {
    ByteVector storage(1024);
    Bytes records(storage.data(), 0);
    for (const ConstBytes content : contents) {
        copy_bytes(add_record(records, content.size()), content);
    }
    return {records.begin(), records.end()};
}

// Rank 0 of 3, with a link to rank 1.
struct NetParts : testing::Test {
    static constexpr Directory::Job job{.world = 7, .key = 42};
    static constexpr netmod::Limits limits{.frame = 1024, .eager = 64, .bulk = 500, .prepost = 100};

    explicit NetParts(Purpose purpose = Purpose::messages) : purpose(purpose) {
        link.business_card = card_of(1);
    }

    static BusinessCard card_of(uint32_t rank, uint64_t world = job.world) {
        return {{world, rank}, job.key, "scripted", {std::byte{1}}};
    }
    void complete(Token token, bool succeeded = true) {
        static_cast<Posting*>(token)->unlink();
        queue.finish(*static_cast<Posting*>(token), succeeded);
    }
    Notes delivered() {
        links.review([](PeerLink&) {});
        deliveries.collect();
        deliveries.deliver(sink);
        return std::exchange(sink.notes, {});
    }

    const Purpose purpose;
    int progress_calls = 0;
    std::vector<PeerId> addresses_requested;
    ScriptedChannel channel;
    NotingSink sink;
    Directory directory{job, 0, 3, [](PeerId) { return std::nullopt; }};
    failure::Detector detector{directory, nullptr, [] {}};
    Context context{channel,
                    directory,
                    detector,
                    {.name = "scripted",
                     .description = "by a test",
                     .limits = limits,
                     .connect_limit = std::chrono::milliseconds(500),
                     .call_progress_thread = [this] { ++progress_calls; },
                     .purpose = purpose,
                     .max_batched = 64,
                     .frames_per_link = 4}};
    DeliveryQueue deliveries{context};
    LinkTable links{context, deliveries};
    RetryQueue queue{context, links, deliveries};
    Batcher batcher{context, links, queue,
                    [this](PeerId peer) { addresses_requested.push_back(peer); }};
    PrepostedSends preposted{context, queue};
    BulkWatch watch{context, queue};
    BulkSends sends{context, queue, preposted, watch};
    PeerLink& link = links.to(1);
};

}  // namespace methane::test
