#include "win/path/messages.hpp"

#include <algorithm>

namespace methane::win {
namespace {

// What a target may have to keep for an origin whose lock or epoch has not come. A window with a
// counting fence has few origins.
size_t max_held_bytes(Kind behind) { return size_t{behind == Kind::fence ? 1024U : 16U} << 10; }
// Answers in flight: what a ring holds beside other packets, or what keeps a network busy.
constexpr size_t shm_credit = size_t{80} << 10;
constexpr size_t network_credit = size_t{512} << 10;

size_t cost_of(size_t answer_size) { return answer_size + 2 * sizeof(Header); }

bool may_hold_back(Kind kind) {
    return kind == Kind::lock || kind == Kind::complete || kind == Kind::fence;
}

Kind kind_of(methane_verb verb) {
    constexpr std::array kinds{Kind::put, Kind::get, Kind::update, Kind::fetch};
    return kinds[verb];
}

}  // namespace

// The part of a transfer's target that one packet names.
struct MessagePath::Piece {
    // The strides and the data together take at most `room` bytes.
    Piece(Transfer& transfer, size_t max_strides, size_t room, const Header& blank)
        : header(blank) {
        const size_t unit = transfer.reducer->size;
        max_strides = std::min(max_strides, strides.size());
        do {
            room -= sizeof(Stride);
            const Stride& blocks = strides[header.strides++] =
                transfer.next(transfer.left <= room ? transfer.left : room / unit * unit);
            header.size += blocks.size();
            room -= blocks.size();
        } while (transfer.left != 0 && header.strides < max_strides &&
                 room >= sizeof(Stride) + unit);
        if (header.strides == 1 && strides[0].count == 1) {
            header.strides = 0;
            header.offset = strides[0].offset;
        }
        header.op = transfer.op;
        header.element = transfer.element;
    }

    [[nodiscard]] ConstBytes list() const {
        return std::as_bytes(std::span(strides).first(header.strides));
    }

    Header header;
    std::array<Stride, 256> strides;
};

[[gnu::always_inline]] inline Stream& MessagePath::open(int rank) {
    Stream* stream = targets_[rank].stream.load(std::memory_order_acquire);
    return stream != nullptr ? *stream : create(rank);
}

Stream& MessagePath::create(int rank) {
    std::atomic<Stream*>& known = targets_[rank].stream;
    const am::Lane::Access access(targets_.lane);
    if (known.load() == nullptr) {
        const Route route = access->route_to(targets_.peer(rank));
        unflushed_.reserve(std::bit_ceil(streams_.size() + 1));
        Stream& stream = streams_.emplace_back();
        stream.rank = rank;
        stream.route = route;
        stream.piece = std::min(route.transport->limits().piece, max_piece);
        stream.credit = targets_.node.rank_of(targets_.peer(rank)) ? shm_credit : network_credit;
        any_.store(true);
        known.store(&stream);
    }
    return *known.load();
}

// `fill` writes the `size` bytes after the header.
[[gnu::always_inline]] inline bool MessagePath::try_send(Stream& stream, const Header& header,
                                                         size_t size,
                                                         const Stream::Expected& expected,
                                                         auto&& fill) {
    const bool question = is_question(header.kind);
    const size_t cost = question ? cost_of(expected.size) : 0;
    const am::Lane::Access access(targets_.lane);
    if (stream.credit < cost || targets_.failed()) {
        return false;
    }
    if (question) {
        stream.expected.push_back(expected);
    }
    if (!access->try_send(stream.route, sizeof header + size, [&](Bytes room) {
            fill(room.subspan(sizeof header));
            copy_bytes(room.data(), bytes_of(header));
        })) {
        if (question) {
            stream.expected.pop_back();
        }
        return false;
    }
    if (header.kind < Kind::answer) {
        const uint64_t asked = stream.asked.load(std::memory_order_relaxed);
        stream.asked.store(asked + (question ? 1 : 0), std::memory_order_relaxed);
        stream.credit -= cost;
        stream.unconfirmed.store(!question && header.kind != Kind::fence,
                                 std::memory_order_release);
        if (!std::exchange(stream.listed, true)) {
            unflushed_.push_back(&stream);
        }
        if (may_hold_back(header.kind)) {
            stream.held_until.store(asked + 1, std::memory_order_relaxed);
            stream.held_behind.store(header.kind, std::memory_order_relaxed);
            stream.held_bytes.store(0, std::memory_order_relaxed);
        }
    }
    return true;
}

void MessagePath::send(Stream& stream, const Header& header, size_t size,
                       const Stream::Expected& expected, auto&& fill) {
    targets_.wait([&] { return try_send(stream, header, size, expected, fill); },
                  {Awaited::answer, stream.rank});
}

void MessagePath::send_bare(Stream& stream, const Header& header,
                            const Stream::Expected& expected) {
    send(stream, header, 0, expected, [](Bytes /*room*/) {});
}

[[gnu::always_inline]] inline void MessagePath::limit_held_bytes(Stream& stream, size_t size) {
    size += sizeof(Header);
    if (stream.may_be_held() &&
        stream.held_bytes.fetch_add(size) + size > max_held_bytes(stream.held_behind.load())) {
        await_access(stream.rank);
    }
}

bool MessagePath::try_short(const Short& operation, int64_t offset) {
    constexpr uint64_t max_size = 256;
    if (operation.size - 1 >= max_size) {
        return false;
    }
    Stream& stream = open(operation.rank);
    Header header = targets_.header(kind_of(operation.verb), operation.rank);
    header.op = operation.op;
    header.element = operation.element;
    header.size = operation.size;
    header.offset = offset;
    const size_t size = operation.size * Reducer::operands(operation.op);
    limit_held_bytes(stream, size);
    return try_send(stream, header, size, {{operation.result, nullptr}, operation.size, nullptr},
                    [&](Bytes room) {
                        copy_bytes(room.data(), {operation.origin, size});
                    });
}

void MessagePath::transfer(Transfer& transfer) {
    Stream& stream = open(transfer.rank);
    const Header blank = targets_.header(kind_of(transfer.verb), transfer.rank);
    // Only the target knows what is attached, and it must refuse all of an operation or none.
    if (targets_.dynamic && transfer.op != METHANE_NO_OP &&
        (transfer.target_layout != nullptr || transfer.left + sizeof(Stride) > stream.piece)) {
        Transfer trial = transfer;
        if (Piece(trial, SIZE_MAX, stream.piece, blank).header.size != transfer.left) {
            check(transfer);
        }
    }
    while (transfer.left != 0) {
        const Piece piece(transfer, SIZE_MAX, stream.piece, blank);
        const ConstBytes list = piece.list();
        const size_t size = list.size() + transfer.operand_size(piece.header.size);
        limit_held_bytes(stream, size);
        Stream::Expected expected;
        if (transfer.reads()) {
            const Layout* layout = transfer.result.layout;
            expected = {transfer.result, piece.header.size,
                        layout == nullptr ? nullptr : layout->shared_from_this()};
            transfer.result.walk.skip(piece.header.size);
        }
        send(stream, piece.header, size, expected, [&](Bytes room) {
            copy_bytes(room.data(), list);
            transfer.origin.pack(room.subspan(list.size()));
        });
    }
}

void MessagePath::check(Transfer transfer) {
    constexpr size_t any_size = size_t{1} << 30;
    await_access(transfer.rank);
    Stream& stream = open(transfer.rank);
    while (transfer.left != 0) {
        const Piece piece(transfer, stream.piece / sizeof(Stride), any_size,
                          targets_.header(Kind::check, transfer.rank));
        send(stream, piece.header, piece.list().size(), {},
             [&](Bytes room) { copy_bytes(room.data(), piece.list()); });
    }
    flush(transfer.rank, true);
    throw_if_refused();
}

RegionKey MessagePath::locate(int rank, int64_t offset) {
    RegionKey key{};
    Header header = targets_.header(Kind::locate, rank);
    header.offset = offset;
    send_bare(open(rank), header, {{&key, nullptr}, sizeof key, nullptr});
    flush(rank, false);
    return key;
}

void MessagePath::notify(int rank, Kind kind, uint8_t detail) {
    Header header = targets_.header(kind, rank);
    header.detail = detail;
    send_bare(open(rank), header);
    if (kind != Kind::lock && kind != Kind::unlock) {
        am::Lane::Access(targets_.lane)->push();
    }
}

// Returns the answer to wait for.
uint64_t MessagePath::start_flush(Stream& stream, bool remote) {
    if (remote && stream.unconfirmed.load(std::memory_order_acquire)) {
        send_bare(stream, targets_.header(Kind::flush, stream.rank));
    }
    return stream.asked.load(std::memory_order_relaxed);
}

void MessagePath::await(const Stream& stream, uint64_t answer) {
    const auto answered = [&] { return stream.answered.load(std::memory_order_acquire) >= answer; };
    if (!answered()) {
        if (targets_[stream.rank].control == nullptr) {
            am::Lane::Access(targets_.lane)->push();
        }
        targets_.wait(answered, {Awaited::answer, stream.rank});
    }
}

void MessagePath::flush(int rank, bool remote) {
    if (Stream* stream = targets_[rank].stream.load(std::memory_order_acquire)) {
        await(*stream, start_flush(*stream, remote));
    }
}

void MessagePath::flush_all(bool remote) {
    std::vector<std::pair<Stream*, uint64_t>> due;
    {
        const am::Lane::Access access(targets_.lane);
        std::erase_if(unflushed_, [](Stream* stream) {
            stream->listed = stream->unconfirmed || !stream->expected.empty();
            return !stream->listed;
        });
        due.reserve(unflushed_.size());
        for (Stream* stream : unflushed_) {
            due.emplace_back(stream, 0);
        }
    }
    for (auto& [stream, answer] : due) {
        answer = start_flush(*stream, remote);
    }
    for (const auto& [stream, answer] : due) {
        await(*stream, answer);
    }
}

void MessagePath::await_access(int rank) {
    if (Stream* stream = targets_[rank].stream.load(std::memory_order_acquire);
        stream != nullptr && stream->may_be_held()) {
        if (stream->asked.load() < stream->held_until.load()) {
            send_bare(*stream, targets_.header(Kind::flush, rank));
        }
        flush(rank, true);
    }
}

bool MessagePath::take_answer(const Header& header, ConstBytes body) {
    Stream* stream = targets_[header.rank].stream.load(std::memory_order_relaxed);
    if (stream == nullptr || stream->expected.empty()) {
        return false;
    }
    Stream::Expected& expected = stream->expected.front();
    const bool refused = header.detail == METHANE_RMA_RANGE;
    if (body.size() != expected.size && !(refused && body.empty())) {
        return false;
    }
    // After a failure no call waits for the answer, and the buffer may be gone.
    if (targets_.failed()) {
        return true;
    }
    expected.result.unpack(body);
    if (refused) {
        refused_by_.store(header.rank);
    }
    stream->credit += cost_of(expected.size);
    stream->expected.pop_front();
    stream->answered.store(stream->answered.load(std::memory_order_relaxed) + 1,
                           std::memory_order_release);
    complete_requests(*stream);
    return true;
}

void MessagePath::add_request(int rank, Request& request) {
    Stream* stream = targets_[rank].stream.load(std::memory_order_relaxed);
    if (stream == nullptr || stream->expected.empty() || targets_.failed()) {
        return on_answered(request);
    }
    request.partner_id = stream->asked.load(std::memory_order_relaxed);
    stream->requests.push_back(request);
}

void MessagePath::complete_requests(Stream& stream) {
    for (Request& request : stream.requests) {
        if (request.partner_id > stream.answered.load(std::memory_order_relaxed) &&
            !targets_.failed()) {
            break;
        }
        List<Request>::remove(request);
        on_answered(request);
    }
}

void MessagePath::complete_requests() {
    for (Stream& stream : streams_) {
        complete_requests(stream);
    }
}

void MessagePath::throw_target_error() {
    if (const int rank = refused_by_.exchange(-1); rank >= 0) {
        throw_error(METHANE_RMA_RANGE,
                    "rank " + std::to_string(rank) +
                        " refused an access to memory that is not attached to the window");
    }
}

}  // namespace methane::win
