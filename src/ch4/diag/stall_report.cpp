#include "ch4/diag/stall_report.hpp"

#include "base/text.hpp"

namespace methane {
namespace {

using Step = Request::Step;

// inquiry/shape.cpp finds the ranks, tags and collectives in these sentences by their wording.

// A report should fit a screen, and one write to a pipe.
constexpr size_t max_awaited = 6;
constexpr size_t max_near_misses = 3;
constexpr size_t max_background = 3;
constexpr size_t max_notes = 8;

// Only these have ranks and tags that the program chose.
bool point_to_point(const Envelope& envelope) {
    return space_of(envelope.context) == Space::host && envelope.context % 2 == 0;
}

std::string tag_of(const Envelope& envelope) {
    return envelope.tag == METHANE_ANY ? "any tag"
                                       : "tag " + std::to_string(envelope.tag & Envelope::tag_mask);
}

std::string operation_of(const Envelope& envelope, const std::string& communicator) {
    if (space_of(envelope.context) == Space::device) {
        return "a step of connecting or finalizing";
    }
    return (space_of(envelope.context) == Space::partitioned ? "a partitioned transfer on "
                                                             : "a collective on ") +
           communicator;
}

std::string line(const std::string& sentence) { return "  " + sentence + ".\n"; }

}  // namespace

std::string StallReport::member(int rank, PeerId peer) const {
    const bool same = peer == static_cast<PeerId>(rank) && !directory_.foreign(peer);
    return "rank " + std::to_string(rank) + (same ? "" : " (" + process(peer) + ")");
}

bool StallReport::has_room() {
    const bool room = awaited_ < max_awaited;
    awaited_ += room ? 0 : 1;
    return room;
}

void StallReport::waits_for(const std::string& what) {
    if (awaited_++ < max_awaited) {
        text_ += line("It waits for " + what);
    }
}

void StallReport::note(const std::string& sentence) {
    if (noted_++ < max_notes) {
        notes_ += line(sentence);
    }
}

void StallReport::waits_for(Vci& vci, const Request& request) {
    const Pending pending = [&] {
        const Vci::Access access(vci);
        return Pending(request);
    }();
    if (pending.step != Step::idle && has_room()) {
        add(pending);
    }
}

void StallReport::add(const Pending& pending) {
    if (pending.step == Step::posted) {
        waits_for_message(pending.envelope, pending.peer);
    } else if (pending.step == Step::receiving) {
        waits_for(process(pending.peer) + " to send the rest of a message that has matched");
    } else {
        add_send(pending);
    }
}

void StallReport::waits_for_message(const Envelope& envelope, PeerId sender) {
    const std::string communicator = name_of(envelope.context);
    if (!point_to_point(envelope)) {
        waits_for((sender == no_peer ? "another process" : process(sender)) + " to send, in " +
                  operation_of(envelope, communicator));
        return;
    }
    waits_for("a message from " +
              (sender == no_peer ? "any rank" : member(envelope.source, sender)) + " with " +
              tag_of(envelope) + " on " + communicator);
    add_near_misses(envelope, sender);
}

void StallReport::add_send(const Pending& send) {
    const auto [communicator, group] = names_.find(send.envelope.context, send.peer);
    const bool plain = point_to_point(send.envelope);
    const std::string receiver =
        plain && group ? member(group->rank_of(send.peer), send.peer) : process(send.peer);
    const std::string message = count_of(send.size, "byte") +
                                (plain ? " with " + tag_of(send.envelope) + " on " + communicator
                                       : ", in " + operation_of(send.envelope, communicator));
    waits_for(receiver + (send.step == Step::awaiting_cts ? " to receive " : " to make room for ") +
              message);
}

// A near miss would match if its tag, its sender or its communicator alone were different.
void StallReport::add_near_misses(const Envelope& wanted, PeerId sender) {
    std::vector<std::string> misses;
    each_unreceived([&](const Message& message) {
        const Envelope& sent = message.envelope;
        const bool right_place = sent.context == wanted.context;
        const bool right_sender = sender == no_peer || sender == message.sender;
        const bool right_tag = wanted.tag == METHANE_ANY || wanted.tag == sent.tag;
        if (misses.size() == max_near_misses || right_place + right_sender + right_tag != 2) {
            return;
        }
        const std::string miss = member(sent.source, message.sender) + " sent " + tag_of(sent) +
                                 (right_place ? "" : " on " + name_of(sent.context)) +
                                 "; this receive wants " +
                                 (!right_tag      ? tag_of(wanted)
                                  : !right_sender ? "it from rank " + std::to_string(wanted.source)
                                                  : "it on " + name_of(wanted.context));
        if (std::ranges::count(misses, miss) == 0) {
            misses.push_back(miss);
        }
    });
    for (const std::string& miss : misses) {
        text_ += line("Near miss: " + miss);
        near_missed_ = true;
    }
}

void StallReport::add_unreceived() {
    size_t count = 0;
    std::string first;
    each_unreceived([&](const Message& message) {
        const Envelope& sent = message.envelope;
        if (count++ == 0) {
            first = "from " + member(sent.source, message.sender) + " with " + tag_of(sent) +
                    " on " + name_of(sent.context);
        }
    });
    if (count > (near_missed_ ? 1 : 0)) {
        text_ += line("It has not received " + count_of(count, "message") +
                      (count == 1 ? " " : ", of which one is ") + first);
    }
}

void StallReport::note_background() {
    std::vector<std::pair<std::string, uint32_t>> some;
    for (const auto& vci : progress_.vcis()) {
        if (const Vci::Access access(*vci); access.client()) {
            access.client()->each_pending([&](const std::string& what, uint32_t context) {
                if (some.size() < max_background) {
                    some.emplace_back(what, context);
                }
            });
        }
    }
    for (const auto& [what, context] : some) {
        note("It has started " + what + " on " + name_of(context));
    }
}

void StallReport::each_unreceived(const std::function<void(const Message&)>& visit) {
    for (const auto& vci : progress_.vcis()) {
        const Vci::Access access(*vci);
        for (const Message& message : access->unexpected().messages()) {
            if (point_to_point(message.envelope)) {
                visit(message);
            }
        }
    }
}

std::string StallReport::finish() {
    if (awaited_ == 0) {
        std::vector<Pending> all;
        for (const auto& vci : progress_.vcis()) {
            Vci::Access(*vci)->each_pending([&](const Request& one) { all.emplace_back(one); });
        }
        note_background();
        if (all.size() > 1) {
            text_ += line("Any of its pending operations may be the cause");
        }
        for (const Pending& pending : all) {
            if (has_room()) {
                add(pending);
            }
        }
    }
    if (awaited_ > max_awaited) {
        text_ += line("It waits for " + std::to_string(awaited_ - max_awaited) + " more");
    }
    add_unreceived();
    if (noted_ > max_notes) {
        notes_ += line("There is more to say of its windows than fits here");
    }
    return text_ + notes_;
}

}  // namespace methane
