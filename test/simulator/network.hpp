// Carries the messages of all simulated ranks, on nodes and between them, at the model's costs.
#pragma once

#include <deque>

#include "coll/task/executor.hpp"
#include "simulator/events.hpp"
#include "simulator/model.hpp"
#include "simulator/trace.hpp"

namespace methane::simulator {

struct Traffic {
    uint64_t messages = 0;
    uint64_t bytes = 0;
};

// Messages are matched as they are posted, so they may travel in any order.
class Network {
public:
    // A rank's core. It does one thing at a time, so its clock may be ahead of the events'.
    struct Core {
        coll::Executor* executor = nullptr;  // Runs after each completion.
        double clock = 0;
        uint64_t messages = 0;  // That it has sent or received.
    };

    // Without a trace, real data moves.
    Network(const Machine& machine, const Model& model, Events& events, Trace* trace);

    [[nodiscard]] Core& core(int rank) { return ports_[rank].core; }
    // Keeps the rank's core busy for that long, from when it is free.
    void spend(int rank, double time);
    // From now on each message takes a random time longer, a few of them far longer.
    void delay_randomly(uint64_t seed) { seed_ = seed | 1; }
    // Fails all messages from or to the rank that have not been matched, and all later ones.
    void disconnect(int rank);

    [[nodiscard]] bool send_eagerly(int source, int target, coll::Label label, const Buffer& data);
    void send(int source, int target, coll::Label label, coll::Transfer& transfer);
    void receive(int source, int target, coll::Label label, coll::Transfer& transfer);
    void cancel(int source, int target, coll::Transfer& transfer);

    [[nodiscard]] const Traffic& on_nodes() const { return on_nodes_; }
    [[nodiscard]] const Traffic& between_nodes() const { return between_nodes_; }
    // The sends and receives that have found no partner.
    [[nodiscard]] uint64_t unmatched() const;

private:
    struct Message {
        int source;
        int target;
        int tag;
        uint64_t size;
        coll::Transfer* send;  // Null if the message is eager, and has the data itself.
        coll::Transfer* receive;
        bool announced;  // The data, or else the request to send, has reached the target.
        std::vector<std::byte> bytes;
        Trace::Samples samples;
    };
    template <class Item>
    struct Waiting {
        int source;
        coll::Label label;
        Item* item;
    };
    struct Port {
        Core core;
        bool connected = true;
        std::vector<Waiting<Message>> sends;  // To this rank.
        std::vector<Waiting<coll::Transfer>> receives;
    };
    struct Nic {
        double out_free = 0;
        double in_free = 0;
    };

    [[nodiscard]] bool crosses(const Message& message) const {
        return machine_.nodes[message.source] != machine_.nodes[message.target];
    }
    [[nodiscard]] double copy_time(uint64_t size) const {
        return static_cast<double>(size) / model_.copy_bandwidth;
    }
    [[nodiscard]] double latency_of(const Message& message);
    [[nodiscard]] bool connects(int source, int target) const;
    void post(int source, int target, coll::Label label, const Buffer& data,
              coll::Transfer* transfer);
    void take_data(Message& message, const Buffer& data);
    void fail(int rank, coll::Transfer& transfer, int lost);

    // The steps of a message.
    void leave_node(Message& message);
    void enter_node(Message& message);
    void announce(Message& message);
    void accept(Message& message);
    void deliver(Message& message);
    void complete(coll::Transfer& transfer);

    const Machine& machine_;
    const Model& model_;
    Events& events_;
    Trace* trace_;
    uint64_t seed_ = 0;
    std::vector<Port> ports_;
    std::vector<Nic> nics_;
    std::deque<Message> messages_;
    std::vector<Message*> spare_;
    Traffic on_nodes_;
    Traffic between_nodes_;
};

}  // namespace methane::simulator
