// Lets the progress thread work on a messenger, without ever calling the host.
#include "ch4/p2p/messenger.hpp"

namespace methane {

Messenger::Unattended::~Unattended() {
    messenger_.unattended_ = false;
    messenger_.news_ |= messenger_.deferred_.empty() ? 0 : news::work;
}

// Any of them may add to the list, or take from it.
bool Messenger::Unattended::run_deferred() {
    bool any = false;
    for (auto next = messenger_.deferred_.begin(); next != messenger_.deferred_.end();) {
        if (Continuation& work = *next; work.hostless) {
            work.unlink();
            work.resume();
            any = true;
            next = messenger_.deferred_.begin();
        } else {
            ++next;
        }
    }
    return any;
}

void Messenger::move_to_background(Request& request) {
    request.in_background = request.step != Step::idle;
    background_ += request.in_background ? 1 : 0;
}

void Messenger::finish_later(Request& request) {
    leave_background(request);
    if (request.id != 0) {
        in_rendezvous_.remove(std::exchange(request.id, 0));
    }
    request.step = Step::ended;
    ended_.push_back(request);
    news_ |= news::work;
}

}  // namespace methane
