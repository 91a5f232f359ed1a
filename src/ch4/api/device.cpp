// The C functions for the device's life and for communicators.
#include "base/log.hpp"
#include "base/text.hpp"
#include "ch4/api/api.hpp"

namespace methane {

Device* device = nullptr;

namespace {

struct Failure {
    ErrorCode code;
    std::array<char, 400> message;
};
thread_local Failure last_failure;

ErrorCode keep(ErrorCode code, std::string_view message) {
    last_failure = {code, {}};
    message.copy(last_failure.message.data(), last_failure.message.size() - 1);
    return code;
}

std::shared_ptr<const Group> group_of(const methane_members& members) {
    if (members.like != nullptr) {
        return members.like_remote ? members.like->remote : members.like->local;
    }
    if (members.peers == nullptr) {
        return std::make_shared<const Group>(members.size);
    }
    return std::make_shared<const Group>(std::vector(members.peers, members.peers + members.size));
}

}  // namespace

ErrorCode code_of_current_exception() {
    try {
        throw;
    } catch (const Error& error) {
        return keep(error.code(), error.what());
    } catch (const std::bad_alloc&) {
        return keep(METHANE_NO_MEMORY, "");
    } catch (const std::exception& failure) {
        return keep(METHANE_SYSTEM, failure.what());
    }
}

}  // namespace methane

using namespace methane;

const char* methane_explain(methane_error error) {
    if (std::exchange(last_failure.code, METHANE_OK) == error && last_failure.message[0] != '\0') {
        return last_failure.message.data();
    }
    return error == METHANE_NO_MEMORY ? "out of memory for messages and their bookkeeping"
           : error == METHANE_REVOKED ? "the communicator has been revoked"
                                      : "the operation failed";
}

methane_error methane_start(const methane_host* host) {
    return guarded([&] {
        // One that fails stays as it is until the job ends. Were its socket to close, the node's
        // other ranks might end the job first, and for a wrong reason.
        static Device* starting;
        starting = new Device();
        Configuration configuration = final_configuration();
        log::start(log::parse(configuration.settings.log).value(), host->rank);
        starting->start(*host, std::move(configuration));
        device = starting;
    });
}

methane_error methane_finish(bool only_warn) {
    return guarded([&] {
        device->finish(only_warn);
        delete std::exchange(device, nullptr);
    });
}

methane_error methane_finish_sends(bool (*wanted)(methane_request* send)) {
    const auto is_wanted = [wanted](const Request& send) {
        return space_of(send.envelope.context) == Space::host && send.on_complete != nullptr &&
               wanted(reinterpret_cast<methane_request*>(const_cast<Request*>(&send)));
    };
    return guarded([&] { device->finalizer().finish_sends(is_wanted); });
}

methane_error methane_comm_create(const methane_comm_plan* plan, methane_comm** comm) {
    return guarded([&] {
        const auto local = group_of(plan->local);
        *comm = new methane_comm{device->make_communicator(
            local, plan->inter ? group_of(plan->remote) : local, plan->rank,
            {plan->send_id, plan->send_vci_hint}, {plan->receive_id, plan->receive_vci_hint})};
        device->names().add(**comm, {plan->name, plan->receive_vci_hint, plan->parent});
    });
}

void methane_comm_free(methane_comm* comm) {
    // Without memory to answer them, leftovers stay; their generation keeps them from matching.
    if (comm != nullptr && device != nullptr) {
        (void)guarded([&] { CommFactory::retire(*comm); });
        device->names().remove(*comm);
    }
    delete comm;
}

void methane_comm_give_to_window(const methane_comm* comm, const char* name) {
    device->names().give_to_window(*comm, name);
}

void methane_read_hint(const char* key, const char* text, int* flag) {
    (void)guarded([&] {
        if (const auto value = parse_setting(Setting::Kind::boolean, text)) {
            *flag = static_cast<int>(*value);
        } else {
            METHANE_LOG(comm, warn, "the hint %s is ignored: it is %s, but must be true or false",
                        key, in_quotes(text).c_str());
        }
    });
}

uint32_t methane_comm_peer(const methane_comm* comm, int rank, bool remote) {
    return (*(remote ? comm->remote : comm->local))[rank];
}

int methane_node_of(uint32_t peer) { return device->job().node(peer); }

int methane_comm_vci(const methane_comm* comm, bool sending) {
    return static_cast<int>(comm->vci(sending).index());
}
