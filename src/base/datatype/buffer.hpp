// Reads or fills a program's buffer piece by piece, whatever its datatype.
#pragma once

#include <cstdint>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace methane {

using Buffer = methane_buffer;

inline bool contiguous(const Buffer& buffer) { return buffer.packer == nullptr; }

inline Bytes contents(const Buffer& buffer) {
    return {static_cast<std::byte*>(buffer.base), buffer.size};
}

inline Buffer buffer_over(Bytes bytes) { return {bytes.data(), bytes.size(), nullptr, 0}; }

// The part of `whole` that holds `size` packed bytes from `offset` on.
inline Buffer slice(const Buffer& whole, uint64_t offset, uint64_t size) {
    if (contiguous(whole)) {
        return buffer_over(contents(whole).subspan(offset, size));
    }
    return {whole.base, size, whole.packer, whole.start + offset};
}

// A place among a buffer's packed bytes.
class Cursor {
public:
    [[nodiscard]] uint64_t offset() const { return offset_; }

    void read(const Buffer& buffer, Bytes piece);
    // Whatever lies past the buffer's end is only counted.
    void write(const Buffer& buffer, ConstBytes piece);

    // Whether what has been written stops short of the buffer's end, and inside an element.
    [[nodiscard]] bool inside_element(const Buffer& buffer) const {
        return !contiguous(buffer) && offset_ < buffer.size &&
               (buffer.start + offset_) % buffer.packer->element != 0;
    }

private:
    uint64_t offset_ = 0;
};

}  // namespace methane
