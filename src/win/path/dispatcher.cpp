#include "win/path/dispatcher.hpp"

#include <algorithm>

#include "win/path/direct.hpp"
#include "win/path/select_path.hpp"

namespace methane::win {
namespace {

bool all_aligned(Transfer transfer, uint64_t address) {
    uint64_t bits = 0;
    while (transfer.left != 0) {
        const Stride blocks = transfer.next(transfer.left);
        bits |= (address + blocks.offset) | (blocks.count > 1 ? blocks.step : 0);
    }
    return bits % transfer.reducer->size == 0;
}

}  // namespace

// A request waits first for the answers to packets, and then for the netmod's posts.
Dispatcher::Dispatcher(TargetTable& targets, const Hints& hints, const Exposure& exposure)
    : messages(targets), targets_(targets), hints_(hints), exposure_(exposure) {
    messages.on_answered = [this](Request& request) {
        native != nullptr ? native->add_request(request) : targets_.complete(request);
    };
    targets.on_failure = [this] {
        messages.complete_requests();
        if (native != nullptr) {
            native->complete_requests();
        }
    };
}

void Dispatcher::operate(const methane_operation& operation) {
    const Target& target = targets_[operation.rank];
    Transfer transfer = make_transfer(operation, targets_.reducers, target.unit,
                                      targets_.dynamic ? std::nullopt : std::optional(target.size));
    if (transfer.left == 0) {
        return;
    }
    if (is_plain(transfer.verb)) {
        return move(transfer);
    }
    // In the network domain, whether the netmod or a processor updates an element depends only on
    // its type and place, so none sees both. An operation that the netmod lacks can be left to
    // processors if no other ever meets it. The one that the program named counts, even where it
    // only fetches.
    const Reducer& reducer = *transfer.reducer;
    const bool by_netmod =
        hints_.atomicity == Atomicity::network && (reducer.size == 4 || reducer.size == 8) &&
        (!hints_.operations_apart || NativePath::has_operation(operation.op, reducer));
    const auto update = by_netmod ? &Dispatcher::update_by_netmod : &Dispatcher::update_by_cpu;
    // What lies beyond the origin's data is only fetched.
    const uint64_t only_fetched =
        transfer.op == METHANE_NO_OP
            ? 0
            : transfer.left - std::min(transfer.left, operation.origin.size);
    transfer.left -= only_fetched;
    (this->*update)(transfer);
    if (only_fetched != 0) {
        transfer.left = only_fetched;
        transfer.op = METHANE_NO_OP;
        (this->*update)(transfer);
    }
}

void Dispatcher::transfer_directly(Transfer& transfer) {
    if (targets_.dynamic) {
        METHANE_ASSERT(transfer.rank == targets_.self, "no other dynamic part is mapped");
        const am::Lane::Access access(targets_.lane);
        for (Transfer trial = transfer; trial.left != 0;) {
            if (!exposure_.covers(trial.next(trial.left), trial.reducer->hole)) {
                throw_error(METHANE_RMA_RANGE, "the memory is not attached to the window");
            }
        }
    }
    win::transfer_directly(transfer, targets_[transfer.rank], targets_.node);
}

void Dispatcher::move(Transfer& transfer) {
    const Path path = targets_[transfer.rank].path;
    if (path == Path::direct) {
        return transfer_directly(transfer);
    }
    if (transfer.buffer().layout == nullptr) {
        const Layout* layout = transfer.target_layout;
        const uint64_t block =
            layout == nullptr ? transfer.left : layout->size() / layout->blocks();
        const Method method = select_method(path, targets_.flavor, transfer.left, block);
        if (method != Method::packets) {
            messages.await_access(transfer.rank);
            method == Method::native ? native->move(transfer) : single_copy(transfer);
        }
    }
    // This also takes what the netmod or the kernel has refused. MPI orders no put or get against
    // another, and every flush and request waits for both ways.
    if (transfer.left != 0) {
        messages.transfer(transfer);
    }
}

// Leaves in the transfer whatever the kernel refuses.
void Dispatcher::single_copy(Transfer& transfer) {
    const Target& target = targets_[transfer.rank];
    while (transfer.left != 0) {
        Transfer rest = transfer;
        const Stride blocks = rest.next(rest.left);
        for (uint64_t block = 0; block < blocks.count; ++block) {
            if (!targets_.lane.copy(target.node_rank,
                                    {rest.buffer().take(blocks.length), blocks.length},
                                    target.address + blocks.block(block), rest.reads())) {
                return;
            }
            targets_.process.count(METHANE_RMA_SINGLE_COPIES);
        }
        transfer = rest;
    }
}

// Emulated atomics run under the lock of the target's lane, as packets do, so a long update can
// safely go the faster way.
void Dispatcher::update_by_netmod(Transfer& transfer) {
    const size_t size = transfer.reducer->size;
    if (native->emulated() && transfer.left > NativePath::batch_size * size) {
        messages.transfer(transfer);
    } else if (all_aligned(transfer, targets_[transfer.rank].address)) {
        hints_.ordered ? messages.flush(transfer.rank, true) : messages.await_access(transfer.rank);
        native->update(transfer);
    } else if (transfer.left > size) {
        update_each_element(transfer);
    } else {
        update_by_cpu(transfer);
    }
}

void Dispatcher::update_by_cpu(Transfer& transfer) {
    if (targets_[transfer.rank].path != Path::direct) {
        return messages.transfer(transfer);
    }
    if (native != nullptr && hints_.ordered) {
        messages.flush(transfer.rank, true);
    }
    transfer_directly(transfer);
}

void Dispatcher::update_each_element(Transfer& transfer) {
    const size_t size = transfer.reducer->size;
    if (targets_.dynamic) {
        messages.check(transfer);
    }
    while (transfer.left != 0) {
        Transfer one = transfer;
        const int64_t offset = transfer.next(size).offset;
        one.left = size;
        one.bounds = {offset, offset + static_cast<int64_t>(size)};
        update_by_netmod(one);
        transfer.origin.walk.skip(transfer.operand_size(size));
        transfer.result.walk.skip(transfer.reads() ? size : 0);
    }
}

void Dispatcher::flush(int rank, bool remote) {
    flush_native(rank, remote);
    messages.flush(rank, remote);
}

void Dispatcher::flush_all(bool remote) {
    if (messages.any()) {
        flush_native(std::nullopt, remote);
        messages.flush_all(remote);
    }
}

bool Dispatcher::buffers_free(int rank) {
    sync_memory(false);
    const Stream* stream = targets_[rank].stream.load(std::memory_order_acquire);
    return stream == nullptr || (stream->answered.load() == stream->asked.load() &&
                                 (native == nullptr || native->idle()));
}

void Dispatcher::add_request(int rank, Request& request) {
    const am::Lane::Access access(targets_.lane);
    access->expect_request();
    messages.add_request(rank, request);
    access->push();
    access->note_traffic();
}

}  // namespace methane::win
