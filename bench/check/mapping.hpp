// Memory for payloads, straight from the system.
#pragma once

#include <sys/mman.h>

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace methane::tools::check {

class Mapping {
public:
    explicit Mapping(size_t size) : bytes_(map(nullptr, size)) {}
    Mapping(const Mapping&) = delete;
    Mapping& operator=(const Mapping&) = delete;
    ~Mapping() { munmap(bytes_.data(), bytes_.size()); }

    [[nodiscard]] Bytes bytes() const { return bytes_; }
    [[nodiscard]] Bytes slot(size_t index, size_t size) const {
        return bytes_.subspan(index * size, size);
    }

    void make_read_only() {
        if (mprotect(bytes_.data(), bytes_.size(), PROT_READ) != 0) {
            throw_errno("make a buffer read-only", "mprotect");
        }
    }

    // Gets new pages at the old address, which a cache of registrations has to notice.
    void replace_pages() {
        const Bytes old = std::exchange(bytes_, {});
        munmap(old.data(), old.size());
        bytes_ = map(old.data(), old.size());
    }

private:
    static Bytes map(void* hint, size_t size) {
        void* start = mmap(hint, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (start == MAP_FAILED) {
            throw_errno("get " + std::to_string(size) + " bytes of memory", "mmap");
        }
        return {static_cast<std::byte*>(start), size};
    }

    Bytes bytes_;
};

}  // namespace methane::tools::check
