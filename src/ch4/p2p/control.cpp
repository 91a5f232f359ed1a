// Control messages, by which processes recover from failures. They keep their order, and get
// through however many of the program's messages wait.
#include <algorithm>

#include "ch4/p2p/messenger.hpp"

namespace methane {

void Messenger::send_control(PeerId peer, ConstBytes message) {
    Connection& to = connection(peer);
    do {
        const size_t size = std::min(message.size(), to.route.transport->limits().piece);
        packet::Control packet;
        packet.header.with_data = size < message.size() ? 1 : 0;
        notify_bytes(to, bytes_of(packet), message.first(size));
        message = message.subspan(size);
    } while (!message.empty());
}

bool Messenger::handle(Connection& from, const packet::Control& packet, ConstBytes piece) {
    if (!on_control_ || from.control.size() + piece.size() > max_eager_size) {
        from.control = {};
        return false;
    }
    if (control_.size() == control_.capacity()) {
        control_.reserve(2 * control_.size() + 1);
    }
    append(from.control, piece);
    if (packet.header.with_data == 0) {
        control_.push_back({from.peer, std::exchange(from.control, {})});
        on_control_();
    }
    return true;
}

}  // namespace methane
