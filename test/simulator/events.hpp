// The things that have yet to happen in a simulation, in the order of their times.
#pragma once

#include <cstdint>
#include <queue>
#include <vector>

namespace methane::simulator {

class Events {
public:
    // Calls `(owner.*step)(subject)` at that time. Events of one time keep their order.
    template <auto step, class Owner, class Subject>
    void at(double time, Owner& owner, Subject& subject) {
        queue_.push({time, ++count_, &owner, &subject, [](void* who, void* what) {
                         (static_cast<Owner*>(who)->*step)(*static_cast<Subject*>(what));
                     }});
    }

    void run() {
        while (!queue_.empty()) {
            const Event event = queue_.top();
            queue_.pop();
            now_ = event.time;
            event.happen(event.owner, event.subject);
        }
    }

    [[nodiscard]] double now() const { return now_; }

private:
    struct Event {
        bool operator<(const Event& other) const {
            return time != other.time ? time > other.time : number > other.number;
        }

        double time;
        uint64_t number;
        void* owner;
        void* subject;
        void (*happen)(void* owner, void* subject);
    };

    std::priority_queue<Event> queue_;
    uint64_t count_ = 0;
    double now_ = 0;
};

}  // namespace methane::simulator
