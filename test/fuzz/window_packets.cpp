// Any packets into a window, created or dynamic. One for a wrong window or from a wrong rank is
// dropped and counted, and no byte around the window's memory is read or written.
#include <sanitizer/asan_interface.h>

#include "input.hpp"
#include "win/window/builder.hpp"

namespace methane::fuzz {
namespace {

using namespace win;

constexpr size_t part_size = 96;

// A job of one rank, which sends itself the packets.
struct Job {
    Job() {
        static constexpr int node = 0;
        methane_host host{};
        host.size = 1;
        host.node_of = &node;
        host.share = [](void*, int, bool) { return METHANE_OK; };
        device.start(host, {});
        const auto self = std::make_shared<const Group>(1);
        world = device.make_communicator(self, self, 0, {}, {});
        // A dynamic window gets two parts with a gap between them, and the other kind the first.
        ASAN_POISON_MEMORY_REGION(arena.data(), arena.size());
        ASAN_UNPOISON_MEMORY_REGION(part(0), part_size);
    }

    std::byte* part(size_t index) { return &arena[arena.size() / 2 + index * (part_size + 16)]; }

    std::unique_ptr<methane_win> open_window(bool dynamic) {
        methane_win_plan plan{};
        plan.flavor = dynamic ? METHANE_DYNAMIC : METHANE_CREATED;
        plan.part = {dynamic ? nullptr : part(0), dynamic ? 0 : part_size, 1};
        plan.hints.get = [](void*, const char*) -> const char* { return nullptr; };
        plan.allgather = [](void*, const void* mine, void* all, int size) {
            std::memcpy(all, mine, size);
            return METHANE_OK;
        };
        auto window = Builder(device, world, plan).build();
        ASAN_POISON_MEMORY_REGION(part(1), part_size);
        if (dynamic) {
            ASAN_UNPOISON_MEMORY_REGION(part(1), part_size);
            window->attach(part(0), part_size);
            window->attach(part(1), part_size);
        }
        return window;
    }

    Device device;
    Communicator world;
    std::vector<std::byte> arena = std::vector<std::byte>(size_t{1} << 20);
};

// Its size and its operands agree with its strides, unless `flaws` says otherwise.
std::vector<std::byte> body_for(Header& header, uint64_t origin, uint8_t flaws, Input& input) {
    const auto offset = [&] { return static_cast<int64_t>(origin + input.number()); };
    const auto number = [&] { return static_cast<uint64_t>(input.number()); };
    std::vector<std::byte> body;
    header.offset = offset();
    header.strides = input.byte() % 3;
    header.size = header.strides == 0 ? number() : 0;
    for (uint32_t index = 0; index < header.strides; ++index) {
        const Stride blocks{offset(), number(), number(), input.number()};
        append(body, bytes_of(blocks));
        header.size += blocks.size();
    }
    const size_t operands = header.op == METHANE_NO_OP || header.kind == Kind::check ? 0
                            : header.op == METHANE_COMPARE_SWAP                      ? 2
                                                                                     : 1;
    body.resize(flaws == 1 ? input.byte() : body.size() + operands * (header.size % 4096),
                std::byte{1});
    header.size += flaws == 2 ? number() : 0;
    header.strides += flaws == 3 ? number() : 0;
    return body;
}

void feed(Input input) {
    static Job job;
    const bool dynamic = input.byte() % 2 != 0;
    const auto window = job.open_window(dynamic);
    am::Lane& lane = job.device.lane();
    while (!input.empty()) {
        const uint8_t flaws = input.byte();
        Header header{window->targets[0].window,
                      static_cast<Kind>(input.byte() % 16),
                      static_cast<uint8_t>(input.byte() % (METHANE_OPS + 1)),
                      static_cast<uint8_t>(input.byte() % (METHANE_ELEMENTS + 1)),
                      input.byte(),
                      flaws == 4 ? static_cast<int32_t>(input.number()) : 0};
        header.window += flaws == 5 ? input.number() : 0;
        const std::vector<std::byte> body =
            body_for(header, dynamic ? reinterpret_cast<uint64_t>(job.part(0)) : 0, flaws, input);
        const uint64_t dropped = lane.packets_dropped();
        am::Lane::Access(lane)->send(lane.route_to(0), sizeof header + body.size(),
                                     [&](Bytes room) {
                                         copy_bytes(room.data(), bytes_of(header));
                                         copy_bytes(room.data() + sizeof header, body);
                                     });
        while (lane.poll(true)) {
        }
        if (header.rank != 0 || header.window != window->targets[0].window) {
            insist(lane.packets_dropped() == dropped + 1,
                   "a packet with a wrong rank or window is dropped and counted");
        }
    }
}

}  // namespace
}  // namespace methane::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    methane::fuzz::feed({data, size});
    return 0;
}
