#include "simulator/network.hpp"

#include "base/hash.hpp"

namespace methane::simulator {
namespace {

using coll::Label;
using coll::Transfer;

bool matches(Label receive, Label send) {
    return receive.lane == send.lane &&
           (receive.tag == METHANE_ANY || ((receive.tag ^ send.tag) & Envelope::tag_mask) == 0);
}

// Removes the first entry that is wanted, and returns its item, or null.
template <class Entry>
auto take_first(std::vector<Entry>& entries, const auto& wanted) -> decltype(Entry::item) {
    for (Entry& entry : entries) {
        if (wanted(entry)) {
            auto* item = entry.item;
            entries.erase(entries.begin() + (&entry - entries.data()));
            return item;
        }
    }
    return nullptr;
}

}  // namespace

Network::Network(const Machine& machine, const Model& model, Events& events, Trace* trace)
    : machine_(machine),
      model_(model),
      events_(events),
      trace_(trace),
      ports_(machine.size()),
      nics_(std::ranges::max(machine.nodes) + 1) {}

void Network::spend(int rank, double time) {
    core(rank).clock = std::max(core(rank).clock, events_.now()) + time;
}

double Network::latency_of(const Message& message) {
    const double latency = crosses(message) ? model_.latency : model_.node_latency;
    if (seed_ == 0) {
        return latency;
    }
    seed_ = mix(seed_, 0) | 1;
    const double share = static_cast<double>(seed_ >> 54) / 1024;
    return latency + share * model_.latency * ((seed_ & 14) == 0 ? 200 : 10);
}

bool Network::connects(int source, int target) const {
    return ports_[source].connected && ports_[target].connected;
}

uint64_t Network::unmatched() const {
    uint64_t count = 0;
    for (const Port& port : ports_) {
        count += port.sends.size() + port.receives.size();
    }
    return count;
}

bool Network::send_eagerly(int source, int target, Label label, const Buffer& data) {
    if (static_cast<int64_t>(data.size) > model_.eager_limit || !connects(source, target)) {
        return false;
    }
    post(source, target, label, data, nullptr);
    return true;
}

// A transfer's `id` is the rank that it belongs to.
void Network::send(int source, int target, Label label, Transfer& transfer) {
    transfer.id = source;
    if (send_eagerly(source, target, label, transfer.buffer)) {
        transfer.complete();
    } else if (connects(source, target)) {
        post(source, target, label, transfer.buffer, &transfer);
    } else {
        fail(source, transfer, target);
    }
}

void Network::post(int source, int target, Label label, const Buffer& data, Transfer* transfer) {
    if (spare_.empty()) {
        spare_.push_back(&messages_.emplace_back());
    }
    Message& message = *spare_.back();
    spare_.pop_back();
    message = {source, target, label.tag, data.size, transfer, nullptr, false, {}, {}};
    Traffic& traffic = crosses(message) ? between_nodes_ : on_nodes_;
    ++traffic.messages;
    traffic.bytes += data.size;
    ++core(source).messages;
    const bool eager = transfer == nullptr;
    spend(source, model_.overhead + (eager || !contiguous(data) ? copy_time(data.size) : 0));
    if (eager) {
        take_data(message, data);
    }
    message.receive = take_first(ports_[target].receives, [&](const Waiting<Transfer>& receive) {
        return receive.source == source && matches(receive.label, label);
    });
    if (message.receive == nullptr) {
        ports_[target].sends.push_back({source, label, &message});
    }
    if (eager && crosses(message)) {
        events_.at<&Network::leave_node>(core(source).clock, *this, message);
    } else {
        events_.at<&Network::announce>(core(source).clock + latency_of(message), *this, message);
    }
}

void Network::receive(int source, int target, Label label, Transfer& transfer) {
    transfer.id = target;
    if (!connects(source, target)) {
        return fail(target, transfer, source);
    }
    Message* message = take_first(ports_[target].sends, [&](const Waiting<Message>& send) {
        return send.source == source && matches(label, send.label);
    });
    if (message == nullptr) {
        ports_[target].receives.push_back({source, label, &transfer});
        return;
    }
    message->receive = &transfer;
    if (message->announced) {
        accept(*message);
    }
}

// One that has been matched runs its course.
void Network::cancel(int source, int target, Transfer& transfer) {
    Port& port = ports_[target];
    if (take_first(port.receives, [&](const auto& one) { return one.item == &transfer; }) ||
        take_first(port.sends, [&](const auto& one) {
            return one.source == source && one.item->send == &transfer;
        })) {
        transfer.outcome.cancelled = true;
        transfer.complete();
    }
}

void Network::disconnect(int rank) {
    ports_[rank].connected = false;
    for (int target = 0; target < machine_.size(); ++target) {
        const auto cut = [&](const auto& one) { return !connects(one.source, target); };
        while (Transfer* receive = take_first(ports_[target].receives, cut)) {
            fail(target, *receive, rank);
        }
        while (const Message* message = take_first(ports_[target].sends, cut)) {
            if (message->send != nullptr) {
                fail(message->source, *message->send, rank);
            }
        }
    }
}

void Network::fail(int rank, Transfer& transfer, int lost) {
    transfer.outcome.error = METHANE_PEER_LOST;
    transfer.outcome.lost_peer = lost;
    events_.at<&Network::complete>(std::max(core(rank).clock, events_.now()), *this, transfer);
}

// A NIC passes one message at a time in each direction. The receiving one can begin as soon as the
// first byte reaches it.
void Network::leave_node(Message& message) {
    double& free = nics_[machine_.nodes[message.source]].out_free;
    const double start = std::max(free, events_.now());
    free = start + static_cast<double>(message.size) / model_.nic_bandwidth;
    events_.at<&Network::enter_node>(start + latency_of(message), *this, message);
}

void Network::enter_node(Message& message) {
    double& free = nics_[machine_.nodes[message.target]].in_free;
    free = std::max(free, events_.now()) + static_cast<double>(message.size) / model_.nic_bandwidth;
    message.send == nullptr ? events_.at<&Network::announce>(free, *this, message)
                            : events_.at<&Network::deliver>(free, *this, message);
}

void Network::announce(Message& message) {
    message.announced = true;
    if (message.receive != nullptr) {
        accept(message);
    }
}

void Network::accept(Message& message) {
    if (message.send == nullptr || !crosses(message)) {
        return deliver(message);
    }
    spend(message.target, model_.overhead);
    events_.at<&Network::leave_node>(core(message.target).clock + latency_of(message), *this,
                                     message);
}

void Network::take_data(Message& message, const Buffer& data) {
    if (trace_ != nullptr) {
        message.samples = trace_->read(message.source, data);
    } else {
        message.bytes.resize(data.size);
        coll::copy(buffer_over(message.bytes), data);
    }
}

// A rendezvous reads the sender's buffer only now, so it shows if that has been reused too soon.
void Network::deliver(Message& message) {
    Transfer& receive = *message.receive;
    const int target = message.target;
    const Buffer room = slice(receive.buffer, 0, std::min(message.size, receive.buffer.size));
    const bool by_nic = message.send != nullptr && crosses(message) && contiguous(room);
    spend(target, model_.overhead + (by_nic ? 0 : copy_time(room.size)));
    ++core(target).messages;
    if (trace_ != nullptr) {
        if (message.send != nullptr) {
            take_data(message, message.send->buffer);
        }
        trace_->write(target, room, message.samples);
    } else {
        const Buffer data =
            message.send != nullptr ? message.send->buffer : buffer_over(message.bytes);
        coll::copy(room, slice(data, 0, room.size));
    }
    if (message.send != nullptr) {
        events_.at<&Network::complete>(core(target).clock + latency_of(message), *this,
                                       *message.send);
    }
    receive.outcome.size = message.size;
    receive.outcome.tag = message.tag;
    receive.outcome.error = room.size < message.size ? METHANE_TRUNCATED : METHANE_OK;
    spare_.push_back(&message);
    receive.complete();
    core(target).executor->run();
}

void Network::complete(Transfer& transfer) {
    const auto rank = static_cast<int>(transfer.id);
    spend(rank, model_.overhead);
    transfer.complete();
    core(rank).executor->run();
}

}  // namespace methane::simulator
