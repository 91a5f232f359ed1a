#include "unit/support/fake_job.hpp"

namespace methane::test {
namespace {

void note_completion(methane_request* request, const Outcome* /*outcome*/) {
    auto& operation = static_cast<Operation&>(Request::stored_in(request));
    ++operation.completions;
    if (operation.sending) {
        std::ranges::fill(operation.data.bytes, std::byte{0xdd});
    }
}

}  // namespace

Operation::Operation(ByteVector bytes, size_t element, bool is_send)
    : Request(note_completion), data(std::move(bytes), element), sending(is_send) {
    buffer = data.buffer();
}

testing::AssertionResult Operation::ended(ErrorCode error) const {
    return testing::AssertionResult(completions == 1 && outcome.error == error &&
                                    !outcome.cancelled)
           << completions << " completions, error " << outcome.error << ", cancelled "
           << outcome.cancelled;
}

testing::AssertionResult Operation::cancelled() const {
    return testing::AssertionResult(completions == 1 && outcome.cancelled) << ended().message();
}

testing::AssertionResult Operation::received(size_t size, uint64_t seed) const {
    const size_t room = data.bytes.size();
    if (auto result = ended(size > room ? METHANE_TRUNCATED : METHANE_OK); !result) {
        return result;
    }
    ByteVector expected = pattern(std::min(size, room), seed);
    expected.resize(room);
    if (outcome.size == size && data.bytes == expected) {
        return testing::AssertionSuccess();
    }
    const size_t right = std::ranges::mismatch(data.bytes, expected).in2 - expected.begin();
    return testing::AssertionFailure()
           << "a message of " << outcome.size << " bytes; the buffer's first " << right << " of "
           << room << " are right";
}

FakeJob::FakeJob(std::array<uint64_t, ranks> connections) {
    for (PeerId rank = 0; rank < ranks; ++rank) {
        messengers_.emplace_back(
            transports_.emplace_back(network, rank),
            connections[rank] == 0
                ? CreditBudget::fixed(unexpected_limit, max_lent)
                : CreditBudget::shared(unexpected_limit, max_lent, connections[rank]));
    }
}

Operation& FakeJob::make_send(PeerId from, PeerId to, size_t size, const Options& options) {
    Operation& send = operations_.emplace_back(pattern(size, options.seed), options.element, true);
    send.envelope = {options.context, static_cast<int32_t>(from), options.tag};
    send.peer = to;
    return send;
}

Operation& FakeJob::make_receive(int32_t source, size_t size, const Options& options) {
    Operation& receive = operations_.emplace_back(ByteVector(size), options.element, false);
    receive.envelope = {options.context, source, options.tag};
    receive.peer = source == METHANE_ANY ? no_peer : source;
    receive.senders = source == METHANE_ANY ? &everyone_ : nullptr;
    return receive;
}

Operation& FakeJob::send(PeerId from, PeerId to, size_t size, const Options& options) {
    Operation& send = make_send(from, to, size, options);
    messenger(from).send(send, options.synchronous);
    return send;
}

Operation& FakeJob::receive(PeerId at, int32_t source, size_t size, const Options& options) {
    Operation& receive = make_receive(source, size, options);
    messenger(at).receive(receive);
    return receive;
}

bool FakeJob::try_send(PeerId from, PeerId to, size_t size, const Options& options) {
    return messenger(from).try_send(transport(from), to,
                                    {options.context, static_cast<int32_t>(from), options.tag},
                                    pattern(size, options.seed));
}

Message* FakeJob::probe(PeerId at, int32_t source, const Options& options) {
    return messenger(at).probe({options.context, source, options.tag});
}

void FakeJob::deliver(PeerId from, PeerId to) {
    std::deque<ByteVector>& wire = network.wire(from, to);
    ASSERT_FALSE(wire.empty());
    messenger(to).deliver(from, wire.front());
    wire.pop_front();
}

bool FakeJob::poll(PeerId rank) {
    const bool moved = transport(rank).poll(messenger(rank));
    return messenger(rank).flush() || moved;
}

// A refusal or a delay would pass for the end, so there are none meanwhile.
void FakeJob::settle() {
    const FakeNetwork::Faults faults = network.faults;
    network.faults.refuse = network.faults.delay = 0;
    for (bool moved = true; std::exchange(moved, false);) {
        for (PeerId rank = 0; rank < ranks; ++rank) {
            moved |= poll(rank);
        }
    }
    network.faults = faults;
}

uint64_t FakeJob::dropped_packets() {
    uint64_t dropped = 0;
    for (const Messenger& each : messengers_) {
        dropped += each.dropped_packets();
    }
    return dropped;
}

}  // namespace methane::test
