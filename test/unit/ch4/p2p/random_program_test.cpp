// Seeded random programs on a faulty network and short of memory, held against MPI's rules for
// matching.
#include <list>

#include "unit/support/fake_job.hpp"

namespace methane::test {
namespace {

constexpr uint32_t contexts = 2;

class RandomProgram : public FakeJob {
public:
    // Each sender starts with all its credit, with that for a few messages, or with hardly any.
    static uint64_t connections(uint64_t digit) { return std::array{0, 16, 1 << 20}[digit % 3]; }

    explicit RandomProgram(uint64_t seed)
        : FakeJob({connections(seed), connections(seed / 3), connections(seed / 9)}),
          random_(seed) {
        network.random = Random(~seed);
        network.faults = {random_.below(80), random_.below(80), 30, 30};
    }

    void step() {
        const PeerId rank = random_.below(ranks);
        const uint32_t choice = random_.below(100);
        if (choice < 30) {
            start_send(rank);
        } else if (choice < 50) {
            start_receive(rank);
        } else if (choice < 55) {
            claim(rank);
        } else if (choice < 60) {
            receive_claimed(rank);
        } else if (choice < 65) {
            cancel(rank);
        } else if (choice < 66) {
            messenger(rank).give_back_unused(now_ += std::chrono::seconds(1));
        } else if (choice < 75) {
            poll_unattended(rank);
        } else {
            short_of_memory([&] { poll(rank); });
        }
    }

    // Receives what is left of the messages, and cancels what is left of the receives.
    void finish() {
        settle();
        for (PeerId rank = 0; rank < ranks; ++rank) {
            while (!claims_[rank].empty()) {
                receive_claimed(rank);
            }
            for (const Operation* in : receives_[rank]) {
                ASSERT_FALSE(in->step == Request::Step::posted &&
                             messenger(rank).probe(in->envelope) != nullptr);
            }
            for (uint32_t context = 0; context < contexts; ++context) {
                const Options any{.tag = METHANE_ANY, .context = context};
                while (probe(rank, METHANE_ANY, any) != nullptr) {
                    receives_[rank].push_back(&receive(rank, METHANE_ANY, long_size, any));
                }
            }
            for (Operation* in : receives_[rank]) {
                messenger(rank).cancel(*in);
            }
        }
        settle();
    }

    // The model. Timing picks a wildcard's sender, but nothing else: in the order of their posting,
    // receives take that sender's oldest message that matches and is left.
    void check(PeerId rank) {
        std::list<Sent>& left = sent_to_[rank];
        left.remove_if([](const Sent& sent) { return sent.send && sent.send->cancelled(); });
        for (const Operation* in : receives_[rank]) {
            if (in->cancelled()) {
                continue;
            }
            const auto sent = std::ranges::find_if(left, [&](const Sent& each) {
                return each.envelope.source == in->outcome.source &&
                       in->envelope.matches(each.envelope);
            });
            ASSERT_TRUE(sent != left.end());
            ASSERT_TRUE(in->received(sent->size, sent->seed));
            ASSERT_EQ(in->outcome.tag, sent->envelope.tag);
            ASSERT_TRUE(sent->send == nullptr || sent->send->ended());
            left.erase(sent);
        }
        EXPECT_EQ(left.size(), 0U);
        EXPECT_FALSE(messenger(rank).has_backlog());
    }

    int allocations_failed = 0;
    int unattended_moves = 0;

private:
    struct Sent {
        Envelope envelope;
        size_t size;
        uint64_t seed;
        const Operation* send;  // Null if it took the short path.
    };

    // A call that runs out of memory has changed nothing, so it is made again.
    void short_of_memory(const auto& call) {
        try {
            const AllocationFailure failure(random_.below(3));
            call();
        } catch (const std::bad_alloc&) {
            ++allocations_failed;
            call();
        }
    }

    // As the progress thread does. It may not complete a request.
    void poll_unattended(PeerId rank) {
        const auto work_for_host = [&] {
            uint64_t sum = 0;
            for (const auto* operations : {&started_[rank], &receives_[rank]}) {
                for (const Operation* one : *operations) {
                    sum += one->completions;
                }
            }
            return sum;
        };
        const uint64_t before = work_for_host();
        Messenger::Unattended sink(messenger(rank));
        messenger(rank).flush();
        unattended_moves += transport(rank).poll(sink) ? 1 : 0;
        EXPECT_EQ(work_for_host(), before);
    }

    size_t any_size() {
        constexpr std::array limits{FakeTransport::whole, FakeTransport::eager, long_size};
        return random_.below(limits[random_.below(limits.size())] / 12 + 1) * 12;
    }

    Options any_options() {
        return {.tag = static_cast<int32_t>(random_.below(4)),
                .context = random_.below(contexts),
                .element = random_.percent(30) ? 12U : 0U,
                .synchronous = random_.percent(20),
                .seed = random_.below(UINT32_MAX)};
    }

    void start_send(PeerId from) {
        const PeerId to = random_.below(ranks);
        const size_t size = any_size();
        const Options options = any_options();
        Operation* out = nullptr;
        if (random_.percent(50) || !try_send(from, to, size, options)) {
            out = started_[from].emplace_back(&make_send(from, to, size, options));
            short_of_memory([&] { messenger(from).send(*out, options.synchronous); });
        }
        const Envelope envelope{options.context, static_cast<int32_t>(from), options.tag};
        sent_to_[to].push_back({envelope, size, options.seed, out});
    }

    Operation& any_receive() {
        Options options = any_options();
        options.tag = random_.percent(30) ? METHANE_ANY : options.tag;
        const int32_t source = static_cast<int32_t>(random_.below(ranks + 1)) + METHANE_ANY;
        return make_receive(source, random_.percent(20) ? any_size() : long_size, options);
    }

    void start_receive(PeerId rank) {
        Operation& in = *started_[rank].emplace_back(&any_receive());
        receives_[rank].push_back(&in);
        short_of_memory([&] { messenger(rank).receive(in); });
    }

    void claim(PeerId rank) {
        Operation& in = any_receive();
        if (Message* message = messenger(rank).probe(in.envelope)) {
            messenger(rank).claim(*message);
            receives_[rank].push_back(&in);
            claims_[rank].emplace_back(&in, message);
        }
    }

    void receive_claimed(PeerId rank) {
        if (!claims_[rank].empty()) {
            messenger(rank).receive(*claims_[rank].back().first, *claims_[rank].back().second);
            claims_[rank].pop_back();
        }
    }

    // A recent operation is the likeliest to be in the middle of its protocol.
    void cancel(PeerId rank) {
        const std::vector<Operation*>& started = started_[rank];
        if (const size_t age = random_.below(8); age < started.size()) {
            short_of_memory([&] { messenger(rank).cancel(*started[started.size() - 1 - age]); });
        }
    }

    Random random_;
    Clock::time_point now_;
    std::array<std::list<Sent>, ranks> sent_to_;
    std::array<std::vector<Operation*>, ranks> receives_;
    std::array<std::vector<Operation*>, ranks> started_;
    std::array<std::vector<std::pair<Operation*, Message*>>, ranks> claims_;
};

TEST(RandomPrograms, DeliverEveryMessageOnceAndInOrder) {
    for (uint64_t seed = 0; seed < 60 && !HasFailure(); ++seed) {
        SCOPED_TRACE(testing::Message() << "seed " << seed);
        RandomProgram program(seed);
        for (int step = 0; step < 2000; ++step) {
            program.step();
        }
        program.finish();
        for (PeerId rank = 0; rank < FakeJob::ranks; ++rank) {
            program.check(rank);
        }
        EXPECT_EQ(program.dropped_packets(), 0U);
        EXPECT_GT(program.allocations_failed, 0);
        EXPECT_GT(program.unattended_moves, 0);
    }
}

}  // namespace
}  // namespace methane::test
