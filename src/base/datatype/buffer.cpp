#include "base/datatype/buffer.hpp"

#include <algorithm>
#include <utility>

namespace methane {

void Cursor::read(const Buffer& buffer, Bytes piece) {
    const uint64_t offset = std::exchange(offset_, offset_ + piece.size());
    if (contiguous(buffer)) {
        copy_bytes(piece.data(), contents(buffer).subspan(offset, piece.size()));
    } else if (!piece.empty()) {
        buffer.packer->pack(&buffer, buffer.start + offset, piece.data(), piece.size());
    }
}

void Cursor::write(const Buffer& buffer, ConstBytes piece) {
    const uint64_t offset = std::exchange(offset_, offset_ + piece.size());
    if (offset >= buffer.size || piece.empty()) {
        return;
    }
    piece = piece.first(std::min<uint64_t>(piece.size(), buffer.size - offset));
    if (contiguous(buffer)) {
        copy_bytes(contents(buffer).data() + offset, piece);
    } else {
        buffer.packer->unpack(&buffer, buffer.start + offset, piece.data(), piece.size());
    }
}

}  // namespace methane
