// Any packets from one peer into a messenger, between sends, receives and cancels. They touch no
// memory but those requests' buffers, every request completes once, and another peer's are spared.
#include <deque>

#include "ch4/p2p/messenger.hpp"
#include "input.hpp"
#include "unit/support/data.hpp"

namespace methane::fuzz {
namespace {

constexpr PeerId suspect = 1;
constexpr PeerId bystander = 2;

// Takes every packet, and delivers none.
class Void final : public Transport, public Router {
public:
    Void() : Transport({.whole = 16, .piece = 32, .eager = 96}) {}

    Route route_to(PeerId peer) override { return {this, peer}; }
    std::byte* reserve(Address /*peer*/, size_t size) override {
        packet_ = test::ByteVector(size);
        return full ? nullptr : packet_.data();
    }
    void commit(Address /*peer*/) override {}
    bool poll(TransportSink& /*sink*/) override { return false; }
    void wake_on_room(Address /*peer*/) override {}
    std::optional<BulkTicket> bulk_receive(Address /*peer*/, uint64_t /*from*/, Bytes to,
                                           uint64_t /*token*/) override {
        std::ranges::fill(to, std::byte{1});
        return BulkTicket{};
    }
    void bulk_send(Address /*peer*/, const BulkTicket& /*ticket*/, ConstBytes from,
                   uint64_t /*token*/) override {
        insist(!from.empty(), "a bulk transfer has a payload");
        packet_.assign(from.begin(), from.end());
    }
    void abandon(Address /*peer*/) override {}

    bool full = false;

private:
    test::ByteVector packet_;
};

struct Operation : Request {
    Operation(PeerId with, int32_t tag, size_t size, size_t element)
        : Request([](methane_request* request, const Outcome* /*outcome*/) {
              ++static_cast<Operation&>(stored_in(request)).completions;
          }),
          data(test::ByteVector(size), element) {
        envelope = {with == suspect ? 0U : 1U << 20, 0, tag};
        peer = with;
        buffer = data.buffer();
    }

    test::Data data;
    int completions = 0;
};

// The fields come from the input one by one, so that ids and sizes are often near real ones.
test::ByteVector any_packet(Input& input) {
    using namespace packet;
    const auto number = [&] { return static_cast<uint64_t>(input.number()); };
    const auto id = [&] { return (uint64_t{1} << 32) + number(); };
    const uint8_t kind = input.byte();
    const uint8_t flags = input.byte();
    const Header header{static_cast<Kind>(kind % 16),
                        static_cast<uint8_t>(kind % 32 < 16 ? 0 : flags / 4 % 8),
                        static_cast<uint8_t>(flags & 1), static_cast<uint8_t>(flags & 2)};
    const Envelope envelope{0, 0, static_cast<int32_t>(number())};
    test::ByteVector bytes;
    switch (header.kind) {
        case Kind::short_message:
        case Kind::eager:
        case Kind::cancel:
            append(bytes, bytes_of(Eager{header, envelope, flags % 8 < 4 ? number() : id()}));
            break;
        case Kind::rts:
            append(bytes, bytes_of(Rts{header, envelope, number(), id(), number()}));
            break;
        case Kind::cts:
            append(bytes,
                   bytes_of(Cts{header, static_cast<Delivery>(number()), id(), id(), number()}));
            break;
        default:
            append(bytes, bytes_of(Data{header, 0, id()}));
    }
    append(bytes, input.bytes(input.byte() % 64));
    const size_t size = kind < 224 ? bytes.size() : input.byte() % bytes.size();
    return {bytes.begin(), bytes.begin() + static_cast<ptrdiff_t>(size)};
}

void feed(Input input) {
    Void transport;
    std::deque<Operation> operations;
    Operation spared_send(bystander, 0, 200, 0);
    Operation spared_receive(bystander, METHANE_ANY, 200, 0);
    Messenger messenger(transport, CreditBudget::shared(4096, 4096, 16));
    messenger.send(spared_send, false);
    messenger.receive(spared_receive);
    while (!input.empty()) {
        const uint8_t choice = input.byte();
        if (choice % 8 < 2) {
            Operation& operation = operations.emplace_back(
                suspect, choice / 64, input.byte() / 4 * 4, choice & 8 ? 4 : 0);
            if (choice % 8 == 0) {
                messenger.receive(operation);
            } else {
                messenger.send(operation, choice & 16);
            }
        } else if (choice % 8 == 2 && !operations.empty()) {
            messenger.cancel(operations[choice / 8 % operations.size()]);
        } else if (choice % 8 == 3) {
            transport.full = !transport.full;
            messenger.flush();
        } else {
            messenger.deliver(suspect, any_packet(input));
        }
    }
    messenger.lose(suspect);
    for (const Operation& operation : operations) {
        insist(operation.completions == 1, "a request completes once");
        insist(operation.data.bad_calls == 0, "a packer stays within its datatype");
    }
    insist(spared_send.completions + spared_receive.completions == 0 &&
               spared_receive.data.bytes == test::ByteVector(200),
           "another peer's requests are left alone");
}

}  // namespace
}  // namespace methane::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    methane::fuzz::feed({data, size});
    return 0;
}
