// Networks that share their process's first channel: by themselves, and then in whole devices.
#include <latch>

#include "ch4/net/sharing/addressing.hpp"
#include "unit/ch4/net/parts.hpp"
#include "unit/support/threads.hpp"
#include "unit/support/window.hpp"

namespace methane::test {
namespace {

using netmod::FakeChannel;
using netmod::FakeFabric;

// One of two processes, which has a first network.
struct Sharer {
    Sharer(PeerId rank, std::unique_ptr<netmod::Channel> channel, const Sharer* const& other)
        : directory(NetParts::job, rank, 2,
                    [&other](PeerId) { return other->first.business_card(); }),
          first(std::move(channel), directory, detector, setup(0, Purpose::messages)) {}

    net::Setup setup(VciIndex vci, Purpose purpose) {
        return {.name = "test",
                .description = "by a test",
                .limits = NetParts::limits,
                .connect_limit = {},
                .call_progress_thread = [this, purpose] { calls += purpose == Purpose::windows; },
                .purpose = purpose,
                .wake_sleepers = [this] { ++wakeups; },
                .vci = vci,
                .first = vci == 0 ? nullptr : &first};
    }
    // It shares the first channel unless it is given another.
    Network& add(VciIndex vci, Purpose purpose, std::unique_ptr<netmod::Channel> own = {}) {
        const net::Setup plan = setup(vci, purpose);
        return later.emplace_back(own ? std::move(own) : first.share_channel(plan), directory,
                                  detector, plan);
    }

    int calls = 0;  // Of the progress thread, for windows.
    int wakeups = 0;
    Directory directory;
    failure::Detector detector{directory, nullptr, [] {}};
    Network first;
    std::deque<Network> later;
};

void send_text(Network& network, Address to, std::string_view text) {
    copy_bytes(network.reserve(to, text.size()), bytes_in(text));
    network.commit(to);
    network.push();
}

struct SharedWindows : testing::Test {
    SharedWindows() {
        to_bob = from.address_of(1, [&] { return to.business_card(); });
        send_text(from, to_bob, "hello");
        settle();
    }
    void settle() {
        while (to.poll(sink) || bob.first.poll(sink)) {
        }
        sink.notes.clear();
        bob.calls = bob.wakeups = 0;
    }

    FakeFabric fabric{
        {.retry_percent = 0, .pending_percent = 0, .timed_percent = 0, .max_delay = 0}};
    std::array<const Sharer*, 2> both{&alice, &bob};
    Sharer alice{0, std::make_unique<FakeChannel>(fabric), both[1]};
    Sharer bob{1, std::make_unique<FakeChannel>(fabric), both[0]};
    Network& from = alice.add(0, Purpose::windows);
    Network& to = bob.add(0, Purpose::windows);
    Address to_bob = 0;
    NotingSink sink;
};

TEST_F(SharedWindows, AFrameThatAnotherHasTakenInWakesItsSleeper) {
    ASSERT_EQ(to.arm().wait, Wait::armed);
    send_text(from, to_bob, "put");
    bob.first.poll(sink);
    EXPECT_EQ(sink.notes, Notes());
    EXPECT_EQ(bob.calls, 1);
    EXPECT_EQ(bob.wakeups, 1);
    EXPECT_EQ(to.arm().wait, Wait::busy);
    to.poll(sink);
    EXPECT_EQ(sink.notes, Notes{"packet:put"});
}

TEST_F(SharedWindows, TheFirstNetworksFrameWakesItsSleepers) {
    send_text(alice.first, alice.first.address_of(1), "send");
    to.poll(sink);
    EXPECT_EQ(sink.notes, Notes());
    EXPECT_EQ(bob.wakeups, 1);
    EXPECT_EQ(bob.first.arm().wait, Wait::busy);
    bob.first.poll(sink);
    EXPECT_EQ(sink.notes, Notes{"packet:send"});
}

TEST_F(SharedWindows, OthersTrafficWakesASleeperOnceAndNobodyElse) {
    ASSERT_EQ(to.arm().wait, Wait::armed);
    send_text(alice.first, alice.first.address_of(1), "send");
    EXPECT_EQ(bob.first.arm().wait, Wait::busy);
    EXPECT_EQ(bob.calls, 1);
    for (int turn = 0; turn < 5; ++turn) {
        send_text(alice.first, alice.first.address_of(1), "send");
        bob.first.poll(sink);
    }
    EXPECT_EQ(bob.calls, 1);
}

TEST_F(SharedWindows, APeersEndReachesAllThatUseItsConnection) {
    send_text(to, to.address_of(0, [&] { return from.business_card(); }), "answer");
    fabric.vanish(alice.first.business_card().address);
    bob.first.poll(sink);
    to.poll(sink);
    EXPECT_EQ(sink.notes, (Notes{"lost:0", "lost:0"}));
}

TEST(SharedChannel, KeepsEachNetworksPrepostedSendsApartAndUsesOneConnection) {
    std::array<const Sharer*, 2> both{};
    auto sending = std::make_unique<ScriptedChannel>();
    auto receiving = std::make_unique<ScriptedChannel>();
    const ScriptedChannel& sent = *sending;
    ScriptedChannel& received = *receiving;
    Sharer alice(0, std::make_unique<ScriptedChannel>(), both[1]);
    Sharer bob(1, std::move(receiving), both[0]);
    both = {&alice, &bob};
    Network& from = alice.add(3, Purpose::messages, std::move(sending));
    Network& to = bob.add(3, Purpose::messages);

    const ByteVector payload = pattern(200);
    const Address to_bob = from.address_of(1);
    from.answer_address_request(to.business_card());
    const BulkSource source = from.bulk_prepare(to_bob, payload, 9);
    from.bulk_announced(9);
    const uint64_t tag = sent.sends.back().tag.value_or(0);
    EXPECT_GE(tag, netmod::prepost_tags);

    ByteVector room(200);
    to.bulk_pull(to.address_of(0), source, room, 1);
    EXPECT_EQ(received.receives.back().tag, tag);
    to.bulk_decline(to.address_of(0), source);
    EXPECT_EQ(received.declined, std::vector{tag});
    bob.first.bulk_pull(bob.first.address_of(0), source, room, 1);
    EXPECT_NE(received.receives.back().tag, tag);

    to.answer_address_request(alice.add(2, Purpose::messages).business_card());
    EXPECT_EQ(received.connections, 1);
}

// Opens a rank's channels, but for those whose bit is set in `refusals`. The first has bit 0.
class ScarceNetmod final : public netmod::Netmod {
public:
    explicit ScarceNetmod(FakeFabric& fabric) : fake_(fabric) { own = this; }

    [[nodiscard]] netmod::Limits limits() const noexcept override { return fake_.limits(); }
    [[nodiscard]] const netmod::Text& description() const noexcept override {
        return fake_.description();
    }
    [[nodiscard]] const char* ip_interface() const noexcept override { return "lo"; }
    netmod::Channel* open_channel(Purpose purpose, netmod::Text& error) noexcept override {
        error = {"no context is left"};
        return (refusals >> tries_++ & 1) != 0 ? nullptr : fake_.open_channel(purpose, error);
    }

    static inline thread_local ScarceNetmod* own = nullptr;
    std::atomic<uint64_t> refusals = 0;

private:
    netmod::FakeNetmod fake_;
    unsigned tries_ = 0;
};

// Three ranks, each a node of its own.
void with_refusals(FakeFabric& fabric, std::array<uint64_t, 3> refusals, Settings settings,
                   const std::function<void(Rank&)>& program, bool threaded = true) {
    settings.spin_us = 0;
    const auto make_netmod = [&] { return std::make_unique<ScarceNetmod>(fabric); };
    run_job({.ranks = 3, .threaded = threaded, .settings = settings, .make_netmod = make_netmod},
            [&](Rank& rank) {
                ScarceNetmod::own->refusals = refusals[rank.self];
                barrier(rank);
                program(rank);
            });
}

void exchange_with_all(Rank& rank, const Communicator& on, unsigned lane) {
    for (const size_t size : {8, 20000, 0, 3000}) {
        for (const int step : {1, 2}) {
            const int left = (rank.self + rank.size - step) % rank.size;
            Data out(pattern(size, mix(rank.self, lane)));
            Request send;
            rank.start_send(on, send, out, (rank.self + step) % rank.size);
            EXPECT_TRUE(rank.receive(on, size, left) == pattern(size, mix(left, lane)));
            EXPECT_EQ(rank.wait(send).error, METHANE_OK);
        }
    }
}

TEST(SharedChannel, CarriesThreadsMessagesWhicheverRanksAndVcisAreRefused) {
    constexpr std::array<std::array<uint64_t, 3>, 4> cases{
        {{0b1110, 0b1110, 0b1110}, {0b1110, 0, 0}, {0b0010, 0b0110, 0b1100}, {0, 0b1000, 0b0010}}};
    for (uint64_t seed = 0; seed < 2 * cases.size(); ++seed) {
        FakeFabric fabric({.seed = seed, .refusal_percent = 10, .remote_reads = seed % 2 != 0});
        const auto& refusals = cases[seed / 2];
        with_refusals(fabric, refusals, {}, [&](Rank& rank) {
            std::vector<Communicator> communicators{rank.world};
            for (uint32_t lane = 1; lane < 4; ++lane) {
                communicators.push_back(rank.duplicate_world(2 * lane, lane));
                EXPECT_EQ(shares_channel(communicators[lane].in.vci->network()->business_card()),
                          (refusals[rank.self] >> lane & 1) != 0);
            }
            in_threads(4, [&](unsigned on) { exchange_with_all(rank, communicators[on], on); });
        });
        EXPECT_EQ(fabric.reads != 0, seed % 2 != 0);
        EXPECT_EQ(fabric.payloads, 0U);
    }
}

// Each rank in turn is the target, and makes no call meanwhile.
TEST(SharedChannel, CarriesWindowsWhicheverRanksAreRefused) {
    for (uint64_t refused = 1; refused < 8; ++refused) {
        FakeFabric fabric(
            {.seed = refused, .abilities = {.max_size = 4096, .atomics = true, .emulated = false}});
        std::array<std::latch, 3> visited{std::latch(2), std::latch(2), std::latch(2)};
        const auto program = [&](Rank& rank) {
            constexpr size_t part = 2000;
            std::vector<uint64_t> cells(3 * part);
            const auto window = make_window(rank, cells);
            const int natives = (refused >> rank.self & 1) != 0 ? 0 : 2 - std::popcount(refused);
            EXPECT_TRUE(window->count_paths().ends_with("native=" + std::to_string(natives)));
            for (int target = 0; target < 3; ++target) {
                barrier(rank);
                if (target == rank.self) {
                    while (!rank.device.progress().network()->drained()) {
                        rank.device.progress().test();
                    }
                    visited[target].wait();
                    continue;
                }
                std::vector<uint64_t> written(part, mix(rank.self, target));
                std::vector<uint64_t> read(part);
                window->locks.lock(target, true, true);
                move_cells(*window, METHANE_PUT, target, rank.self * int64_t{part}, written);
                window->flush(target, true);
                move_cells(*window, METHANE_GET, target, rank.self * int64_t{part}, read);
                window->locks.unlock(target);
                EXPECT_TRUE(read == written);
                visited[target].count_down();
            }
            barrier(rank);
        };
        with_refusals(fabric, {refused << 1 & 2, refused & 2, refused >> 1 & 2}, {}, program,
                      refused % 2 != 0);
    }
}

TEST(SharedChannel, IsAnErrorOnAllRanksIfASettingDemandsOneSidedOperations) {
    const auto expect_refusal = [](const Settings& settings, const std::string& setting) {
        FakeFabric fabric;
        with_refusals(fabric, {0, 0b10, 0}, settings, [&](Rank& rank) {
            std::array<uint64_t, 1> cell{};
            EXPECT_EQ(error_of([&] { make_window(rank, cell); }).what(),
                      "rank 1 cannot make the window: " + setting +
                          " needs a channel for windows: no context is left");
            // The next attempt is not refused.
            const auto window = make_window(rank, cell);
            EXPECT_NE(rank.device.lane().network()->one_sided(), nullptr);
            barrier(rank);
        });
    };
    expect_refusal({.rma_atomicity = static_cast<uint64_t>(Atomicity::network)},
                   "METHANE_RMA_ATOMICITY=network");
    expect_refusal({.rma_path = static_cast<uint64_t>(RmaPath::native)}, "METHANE_RMA_PATH=native");
}

}  // namespace
}  // namespace methane::test
