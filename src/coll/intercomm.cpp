#include "coll/intercomm.hpp"

#include "coll/pattern/block_run.hpp"
#include "coll/pattern/pairwise.hpp"
#include "coll/pattern/tree.hpp"
#include "coll/selection.hpp"

namespace methane::coll {
namespace {

// A group's first rank holds this much of its sum at a time.
constexpr uint64_t max_part = uint64_t{2} << 20;

int remote(const Stream& stream, int rank) { return stream.place().size() + rank; }

// With the group's first rank as the root, if the call has one.
Task within_group(Stream& stream, Kind kind, const Call& outer, Buffer in, Buffer out) {
    Call call{};
    call.kind = kind;
    call.in.whole = in;
    call.out.whole = out;
    call.reduction = outer.reduction;
    const Shape shape{kind, agreed_size(call, 0),
                      kind == METHANE_REDUCE && call.reduction.by_host != nullptr,
                      stream.place().topology()};
    co_await Selection().choose(shape).run(stream, call);
}

Task barrier(Stream& stream) {
    const Place& place = stream.place();
    Tree tree(stream);
    tree.add_node(place, 0, 0, true).add_network(place.across_nodes(0), 0);
    const std::byte* nothing = nullptr;
    co_await reduce_up(stream, tree, nothing, nullptr, 0);
    if (tree.is_top()) {
        stream.send(remote(stream, 0), {});
        stream.receive(remote(stream, 0), {});
        co_await stream.wait();
    }
    co_await bcast_down(stream, tree, {});
}

Task bcast(Stream& stream, const Call& call) {
    if (call.root == METHANE_THIS_RANK) {
        stream.send(remote(stream, 0), call.out.whole);
    } else if (stream.place().rank() == 0) {
        stream.receive(remote(stream, call.root), call.out.whole);
    }
    co_await stream.wait();
    if (call.root != METHANE_THIS_RANK) {
        co_await within_group(stream, METHANE_BCAST, call, {}, call.out.whole);
    }
}

// The first rank hands out the other group's sums of a part of the blocks.
Task scatter_part(Stream& stream, const Call& call, const BlockRun& run, Range part,
                  const std::byte* sums) {
    const Range own = run.range(stream.place().rank());
    if (stream.place().rank() == 0) {
        run.each_block_in(part, [&](int rank, Range bytes) {
            const Buffer result = buffer_at(sums, bytes.within(part));
            rank != 0 ? stream.send(rank, result)
                      : stream.copy(slice(call.out.whole, bytes), result);
        });
    } else if (const Range bytes = part & own; bytes.size != 0) {
        stream.receive(0, slice(call.out.whole, bytes.within(own)));
    }
    co_await stream.wait();
}

Task reduce(Stream& stream, const Call& call) {
    const bool is_root = call.kind == METHANE_REDUCE && call.root == METHANE_THIS_RANK;
    const bool scattering = among(call.kind, reduce_scatters);
    const uint64_t size = is_root ? call.out.whole.size : call.in.whole.size;
    if (size == 0) {
        co_return;
    }
    const bool first = stream.place().rank() == 0 && !is_root;
    const uint64_t step =
        std::max<uint64_t>(max_part / call.reduction.unit, 1) * call.reduction.unit;
    std::byte* ours = stream.scratch(first ? std::min(step, size) : 0);
    std::byte* theirs = stream.scratch(first && scattering ? std::min(step, size) : 0);
    const BlockRun run(stream, call.in, nullptr);
    for (uint64_t done = 0; done < size; done += step) {
        const Range part{done, std::min(step, size - done)};
        const Buffer sum = buffer_at(ours, first ? part.size : 0);
        if (!is_root) {
            co_await within_group(stream, METHANE_REDUCE, call, slice(call.in.whole, part), sum);
        }
        if (first) {
            stream.send(remote(stream, call.kind == METHANE_REDUCE ? call.root : 0), sum);
        }
        if (is_root || (first && call.kind != METHANE_REDUCE)) {
            stream.receive(remote(stream, 0),
                           scattering ? buffer_at(theirs, part.size) : slice(call.out.whole, part));
        }
        co_await stream.wait();
        if (scattering) {
            co_await scatter_part(stream, call, run, part, theirs);
        }
    }
    if (call.kind == METHANE_ALLREDUCE) {
        co_await within_group(stream, METHANE_BCAST, call, {}, call.out.whole);
    }
}

// Moves each block in a message of its own, and waits for any others that are pending too.
Task move_blocks(Stream& stream, const Blocks& blocks, bool receiving) {
    for (int rank = 0; rank < stream.remote_size(); ++rank) {
        if (const Buffer data = block(blocks, rank); data.size != 0) {
            receiving ? stream.receive(remote(stream, rank), data)
                      : stream.send(remote(stream, rank), data);
        }
    }
    co_await stream.wait();
}

Task gather(Stream& stream, const Call& call) {
    const bool gathering = among(call.kind, gathers);
    if (call.root == METHANE_THIS_RANK) {
        co_await move_blocks(stream, gathering ? call.out : call.in, gathering);
    } else if (const Buffer& own = (gathering ? call.in : call.out).whole; own.size != 0) {
        gathering ? stream.send(remote(stream, call.root), own)
                  : stream.receive(remote(stream, call.root), own);
        co_await stream.wait();
    }
}

Task allgather(Stream& stream, const Call& call) {
    if (call.in.whole.size != 0) {
        stream.send(remote(stream, 0), call.in.whole);
    }
    if (stream.place().rank() == 0) {
        co_await move_blocks(stream, call.out, true);
    }
    co_await stream.wait();
    const BlockRun run(stream, call.out, nullptr);
    co_await within_group(stream, METHANE_BCAST, call, {}, run[run.all()]);
}

// In each step, the ranks whose numbers add up to it are partners.
Task alltoall(Stream& stream, const Call& call) {
    const int steps = std::max(stream.place().size(), stream.remote_size());
    for (int step = 0; step < steps; ++step) {
        const int partner = (step + steps - stream.place().rank()) % steps;
        if (partner < stream.remote_size()) {
            if (const Buffer data = block(call.in, partner); data.size != 0) {
                stream.send(remote(stream, partner), data);
            }
            if (const Buffer room = block(call.out, partner); room.size != 0) {
                stream.receive(remote(stream, partner), room);
            }
        }
        co_await stream.wait(max_pending_messages);
    }
    co_await stream.wait();
}

}  // namespace

Task across_groups(Stream& stream, const Call& call) {
    if (among(call.kind, rooted) && call.root == METHANE_NO_RANK) {
        return {};
    }
    if (call.kind == METHANE_BARRIER) {
        return barrier(stream);
    }
    Run* run = call.kind == METHANE_BCAST     ? bcast
               : among(call.kind, reductions) ? reduce
               : among(call.kind, allgathers) ? allgather
               : among(call.kind, alltoalls)  ? alltoall
                                              : gather;
    return run(stream, call);
}

}  // namespace methane::coll
