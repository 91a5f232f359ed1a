// The path to memory that this process has mapped: loads and stores.
#pragma once

#include "win/control.hpp"
#include "win/transfer.hpp"

namespace methane::win {

void transfer_directly(Transfer& transfer, std::byte* base, Control& control,
                       const shm::Node& node);

// Calls `step(operands, results, size)` for one piece of an update after the other, with both
// packed. A piece has at most `most` elements.
void in_packed_pieces(Transfer& transfer, uint64_t most,
                      const std::function<void(const std::byte*, std::byte*, uint64_t)>& step);

}  // namespace methane::win
