#include "coll/task/stream.hpp"

#include <algorithm>

#include "coll/task/operation.hpp"

namespace methane::coll {

const Place& Stream::place() const { return *operation_.plan_.place; }

int Stream::remote_size() const { return operation_.context_.remote_size(); }

bool Stream::has_failed() const { return operation_.errflags_ != 0; }

Stream& Stream::sibling(int index) {
    operation_.streams_used_ = std::max(operation_.streams_used_, index + 1);
    return operation_.streams_[index];
}

bool Stream::may_go_on() const {
    return pending_ <= allowed_ && operation_.state_ == Operation::State::running;
}

void Stream::send(int rank, const Buffer& data) { operation_.post(*this, rank, data, false); }

void Stream::receive(int rank, const Buffer& room) { operation_.post(*this, rank, room, true); }

void Stream::end_one() {
    if (--pending_ <= allowed_ && waiting_) {
        operation_.executor().wake(*this);
    } else if (operation_.state_ == Operation::State::abandoned) {
        operation_.executor().wake(sibling(0));
    }
}

void Stream::copy(const Buffer& to, const Buffer& from, int rank) {
    if (to.size == from.size) [[likely]] {
        return operation_.executor().copy(to, from);
    }
    operation_.check_size(rank, from.size, to.size);
    const uint64_t size = std::min(to.size, from.size);
    operation_.executor().copy(slice(to, 0, size), slice(from, 0, size));
}

const std::byte* Stream::packed(const Buffer& data) {
    std::byte* bytes = room_for(data);
    if (!contiguous(data)) {
        copy(buffer_at(bytes, data.size), data);
    }
    return bytes;
}

// After a failure the terms may be anything, which the program's own function must not be given.
Stream::Wait Stream::fold(std::byte* to, Terms terms, size_t size) {
    METHANE_ASSERT(pending_ == 0 && (terms.size() >= 2 || size == 0), "the terms have arrived");
    const Operator& reduction = operation_.call_.reduction;
    const Fold fold{to, terms, size};
    if (size != 0 && !has_failed() && reduction.by_host == nullptr) {
        fold.run([&](std::byte* sum, const std::byte* left, const std::byte* right) {
            operation_.executor().combine(reduction, sum, left, right, size);
        });
    } else if (size != 0 && !has_failed()) {
        fold_ = &(array<Fold>(1)[0] = fold);
        ++pending_;
        operation_.executor().needs_host(operation_);
    }
    return wait();
}

}  // namespace methane::coll
