#include "win/transfer.hpp"

#include <algorithm>

namespace methane::win {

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

}  // namespace methane::win
