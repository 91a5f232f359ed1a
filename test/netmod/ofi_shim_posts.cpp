// The shim's data path: each post goes to the ledger, and then to the provider underneath.
#include <rdma/fi_atomic.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include <thread>

#include "ofi_shim_ledger.hpp"
#include "ofi_shim_patch.hpp"

namespace methane::ofi_shim {
namespace {

// Sends what a full socket has left of injected messages, as a NIC does with no further call.
class Nic {
public:
    static Nic& get() {
        static Nic* const only = new Nic;
        return *only;
    }

    void serve(const fid_domain* domain, fid_cq* queue) {
        const std::lock_guard guard(mutex_);
        queues_[domain] = queue;
    }
    void leave(const fid_domain* domain) {
        const std::lock_guard guard(mutex_);
        queues_.erase(domain);
    }

private:
    Nic() {
        std::thread([this] { run(); }).detach();
    }

    [[noreturn]] void run() {
        inside_provider = true;
        for (;; std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
            const std::lock_guard guard(mutex_);
            for (const auto& [domain, queue] : queues_) {
                if (ledger().has_posts(domain, Use::Kind::inject_silently)) {
                    original(queue->ops).read(queue, nullptr, 0);
                }
            }
        }
    }

    std::mutex mutex_;
    std::map<const fid_domain*, fid_cq*> queues_;
};

template <class... Arguments>
ssize_t unchecked(Arguments... /*unused*/) {
    violation("the shim has yet to learn this call");
}

const fid_domain* domain_of(const fid_ep* endpoint) { return patch_of(endpoint->fid.ops).domain; }

// `call` gets the use as the ledger has left it.
template <class Call>
ssize_t post(Use use, Call call) {
    if (const int refusal = ledger().begin(use); refusal != 0) {
        return refusal;
    }
    const ssize_t result = pass_on([&] { return call(use); });
    ledger().settle(use, result == 0);
    return result;
}

ssize_t send(fid_ep* endpoint, const Use& wanted) {
    return post(wanted, [&](const Use& use) {
        return original(endpoint->msg)
            .send(endpoint, use.start, use.size, nullptr, use.peer, use.context);
    });
}

void patch_messages(fi_ops_msg& table) {
    table.send = [](fid_ep* endpoint, const void* buffer, size_t size, void* descriptor,
                    fi_addr_t peer, void* context) {
        return send(endpoint,
                    {domain_of(endpoint), buffer, size, descriptor, FI_SEND, context, peer});
    };
    table.inject = [](fid_ep* endpoint, const void* buffer, size_t size, fi_addr_t peer) {
        return send(endpoint, {domain_of(endpoint), buffer, size, nullptr, FI_SEND, nullptr, peer,
                               Use::Kind::inject_silently});
    };
    table.sendmsg = [](fid_ep* endpoint, const fi_msg* message, uint64_t flags) {
        if (message->iov_count != 1 || (flags & FI_INJECT) == 0) {
            return unchecked();
        }
        return send(endpoint,
                    {domain_of(endpoint), message->msg_iov->iov_base, message->msg_iov->iov_len,
                     *message->desc, FI_SEND, message->context, message->addr, Use::Kind::inject});
    };
    table.recv = [](fid_ep* endpoint, void* buffer, size_t size, void* descriptor, fi_addr_t peer,
                    void* context) {
        return post({domain_of(endpoint), buffer, size, descriptor, FI_RECV, context}, [&](auto&) {
            return original(endpoint->msg).recv(endpoint, buffer, size, nullptr, peer, context);
        });
    };
    table.sendv = unchecked;
    table.senddata = unchecked;
    table.recvv = unchecked;
    table.recvmsg = unchecked;
}

void patch_tagged(fi_ops_tagged& table) {
    table.send = [](fid_ep* endpoint, const void* buffer, size_t size, void* descriptor,
                    fi_addr_t peer, uint64_t tag, void* context) {
        return post({domain_of(endpoint), buffer, size, descriptor, FI_SEND, context, peer},
                    [&](auto&) {
                        return original(endpoint->tagged)
                            .send(endpoint, buffer, size, nullptr, peer, tag, context);
                    });
    };
    table.recv = [](fid_ep* endpoint, void* buffer, size_t size, void* descriptor, fi_addr_t peer,
                    uint64_t tag, uint64_t ignore, void* context) {
        return post({domain_of(endpoint), buffer, size, descriptor, FI_RECV, context}, [&](auto&) {
            return original(endpoint->tagged)
                .recv(endpoint, buffer, size, nullptr, peer, tag, ignore, context);
        });
    };
    table.sendv = unchecked;
    table.sendmsg = unchecked;
    table.senddata = unchecked;
    table.recvv = unchecked;
    table.recvmsg = unchecked;
}

void patch_rma(fi_ops_rma& table) {
    table.read = [](fid_ep* endpoint, void* buffer, size_t size, void* descriptor, fi_addr_t peer,
                    uint64_t address, uint64_t key, void* context) {
        const uint64_t offset = ledger().offset_of(key, address, size, FI_REMOTE_READ);
        const Use use{domain_of(endpoint), buffer, size, descriptor, FI_READ, context, peer,
                      Use::Kind::read};
        const size_t nic = ledger().nic_of(use.domain);
        // The provider underneath fails a read with a wrong key.
        key = nic == number_or("OFI_SHIM_FAULTY", SIZE_MAX) ? ~key : key;
        return post(use, [&](auto&) -> ssize_t {
            if (nic == number_or("OFI_SHIM_UNPLUGGED", SIZE_MAX)) {
                return -FI_EAGAIN;
            }
            return original(endpoint->rma)
                .read(endpoint, buffer, size, nullptr, peer, offset, key, context);
        });
    };
    table.writemsg = [](fid_ep* endpoint, const fi_msg_rma* message, uint64_t flags) {
        if (message->iov_count != 1 || message->rma_iov_count != 1) {
            return unchecked();
        }
        fi_rma_iov target = *message->rma_iov;
        target.addr = ledger().offset_of(target.key, target.addr, target.len, FI_REMOTE_WRITE);
        fi_msg_rma plain = *message;
        plain.desc = nullptr;
        plain.rma_iov = &target;
        const Use use{domain_of(endpoint),
                      plain.msg_iov->iov_base,
                      plain.msg_iov->iov_len,
                      *message->desc,
                      FI_WRITE,
                      plain.context,
                      plain.addr};
        return post(
            use, [&](auto&) { return original(endpoint->rma).writemsg(endpoint, &plain, flags); });
    };
    table.readv = unchecked;
    table.readmsg = unchecked;
    table.write = unchecked;
    table.writev = unchecked;
    table.writedata = unchecked;
    table.inject = unchecked;
}

// Checks what an atomic takes from its caller, and returns its size.
size_t check_operand(fid_ep* endpoint, const void* buffer, size_t count, fi_datatype datatype,
                     void* descriptor) {
    const size_t size = count * (datatype == FI_UINT32 ? 4 : 8);
    ledger().check({domain_of(endpoint), buffer, size, descriptor, FI_WRITE, nullptr});
    return size;
}

void patch_atomics(fi_ops_atomic& table) {
    table.readwrite = [](fid_ep* endpoint, const void* operand, size_t count, void* descriptor,
                         void* result, void* result_descriptor, fi_addr_t peer, uint64_t address,
                         uint64_t key, fi_datatype datatype, fi_op operation, void* context) {
        const size_t size = check_operand(endpoint, operand, count, datatype, descriptor);
        const uint64_t offset = ledger().offset_of(key, address, size, remote_access);
        const Use use{domain_of(endpoint), result, size, result_descriptor, FI_READ, context, peer};
        return post(use, [&](auto&) {
            return original(endpoint->atomic)
                .readwrite(endpoint, operand, count, nullptr, result, nullptr, peer, offset, key,
                           datatype, operation, context);
        });
    };
    table.compwrite = [](fid_ep* endpoint, const void* operand, size_t count, void* descriptor,
                         const void* expected, void* expected_descriptor, void* result,
                         void* result_descriptor, fi_addr_t peer, uint64_t address, uint64_t key,
                         fi_datatype datatype, fi_op operation, void* context) {
        check_operand(endpoint, expected, count, datatype, expected_descriptor);
        const size_t size = check_operand(endpoint, operand, count, datatype, descriptor);
        const uint64_t offset = ledger().offset_of(key, address, size, remote_access);
        const Use use{domain_of(endpoint), result, size, result_descriptor, FI_READ, context, peer};
        return post(use, [&](auto&) {
            return original(endpoint->atomic)
                .compwrite(endpoint, operand, count, nullptr, expected, nullptr, result, nullptr,
                           peer, offset, key, datatype, operation, context);
        });
    };
    table.write = unchecked;
    table.writemsg = unchecked;
    table.inject = unchecked;
    table.readwritemsg = unchecked;
    table.compwritemsg = unchecked;
}

ssize_t read_completions(fid_cq* queue, void* buffer, size_t max) {
    auto* entries = static_cast<fi_cq_msg_entry*>(buffer);
    const ssize_t count = pass_on([&] { return original(queue->ops).read(queue, entries, max); });
    if (count <= 0) {
        return count;
    }
    auto* end = std::remove_if(entries, entries + count,
                               [](const auto& entry) { return !ledger().end(entry.op_context); });
    if (!profile().ordered) {
        std::reverse(entries, end);
    }
    return end == entries ? read_completions(queue, buffer, max) : end - entries;
}

}  // namespace

void patch_endpoint(const fid_domain* domain, uint64_t capabilities, fid_ep& endpoint) {
    patch_messages(Patch<fi_ops_msg>::apply(endpoint.msg));
    patch_tagged(Patch<fi_ops_tagged>::apply(endpoint.tagged));
    if ((capabilities & FI_RMA) != 0) {
        patch_rma(Patch<fi_ops_rma>::apply(endpoint.rma));
    } else {
        Patch<fi_ops_rma>::apply(endpoint.rma).read = [](auto...) -> ssize_t {
            violation("an endpoint reads although it has not asked for FI_RMA");
        };
    }
    if ((capabilities & FI_ATOMIC) != 0) {
        patch_atomics(Patch<fi_ops_atomic>::apply(endpoint.atomic));
    }
    Patch<fi_ops>::apply(endpoint.fid.ops, domain).close = [](fid* closing) {
        const fid_domain* owner = patch_of(closing->ops).domain;
        if (profile().is_rxm()) {
            Nic::get().leave(owner);
        }
        // 1.17's TCP frees a read twice if it closes midway. Unpolled, it touches no buffer.
        const bool stays = ledger().has_posts(owner, Use::Kind::read) && FI_MAJOR(fi_version()) < 2;
        ledger().close_endpoint(owner);
        return stays ? 0 : pass_on([&] { return original(closing->ops).close(closing); });
    };
}

void patch_completions(const fid_domain* domain, fid_cq& queue) {
    fi_ops_cq& table = Patch<fi_ops_cq>::apply(queue.ops);
    table.read = read_completions;
    table.readerr = [](fid_cq* from, fi_cq_err_entry* entry, uint64_t flags) {
        const ssize_t count = original(from->ops).readerr(from, entry, flags);
        if (count == 1) {
            ledger().connection_broke(entry->op_context);
            entry->op_context = ledger().end(entry->op_context) ? entry->op_context : nullptr;
        }
        return count;
    };
    if (profile().is_rxm()) {
        Nic::get().serve(domain, &queue);
        Patch<fi_ops>::apply(queue.fid.ops, domain).close = [](fid* closing) {
            Nic::get().leave(patch_of(closing->ops).domain);
            return original(closing->ops).close(closing);
        };
    }
}

}  // namespace methane::ofi_shim
