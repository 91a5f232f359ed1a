#include "win/direct.hpp"

#include <algorithm>

#include "win/updater.hpp"

namespace methane::win {
namespace {

// Small enough for the first-level cache.
using Staging = std::array<std::byte, 8192>;

void copy(Side& to, Side& from, uint64_t size) {
    if (to.layout == nullptr) {
        from.pack({to.take(size), size});
    } else if (from.layout == nullptr) {
        to.unpack({from.take(size), size});
    } else {
        Staging staging;
        for (; size != 0; size -= std::min(size, staging.size())) {
            const Bytes piece = std::span(staging).first(std::min(size, staging.size()));
            from.pack(piece);
            to.unpack(piece);
        }
    }
}

}  // namespace

void in_packed_pieces(Transfer& transfer, uint64_t most,
                      const std::function<void(const std::byte*, std::byte*, uint64_t)>& step) {
    const bool packs = transfer.origin.layout != nullptr && transfer.op != METHANE_NO_OP;
    const bool unpacks = transfer.result.layout != nullptr && transfer.reads();
    if (packs || unpacks) {
        most = std::min(most, sizeof(Staging) / transfer.reducer->size);
    }
    Staging operands;
    Staging results;
    while (transfer.left != 0) {
        const uint64_t size = std::min(transfer.left, most * transfer.reducer->size);
        if (packs) {
            transfer.origin.pack({operands.data(), size});
        }
        const std::byte* operand =
            packs || transfer.op == METHANE_NO_OP ? operands.data() : transfer.origin.take(size);
        std::byte* result = unpacks            ? results.data()
                            : transfer.reads() ? transfer.result.take(size)
                                               : nullptr;
        step(operand, result, size);
        if (unpacks) {
            transfer.result.unpack({results.data(), size});
        }
    }
}

void transfer_directly(Transfer& transfer, std::byte* base, Control& control,
                       const shm::Node& node) {
    if (transfer.verb == METHANE_PUT || transfer.verb == METHANE_GET) {
        Side target(base, transfer.target_layout);
        target.walk = transfer.target;
        transfer.reads() ? copy(transfer.result, target, transfer.left)
                         : copy(target, transfer.origin, transfer.left);
        return;
    }
    const auto update = [&](const std::byte* operand, std::byte* result, uint64_t size) {
        Updater updater(control, node, base, *transfer.reducer, transfer.op);
        for (const uint64_t end = transfer.left - size; transfer.left != end;) {
            updater.apply(transfer.next(transfer.left - end), operand, result);
        }
    };
    in_packed_pieces(transfer, UINT32_MAX, std::ref(update));
}

}  // namespace methane::win
