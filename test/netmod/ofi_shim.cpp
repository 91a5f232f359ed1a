// An LD_PRELOAD library that makes a TCP provider demand what providers for real fabrics do, and
// aborts when its caller does not comply. This file gets between the two; the ledger has the rules.
//
// OFI_SHIM_MODES lists what to demand, with commas: local, allocated, virt_addr, prov_key,
// endpoint, context, context2. The default is all but context, which context2 includes.
#include <dlfcn.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <string>
#include <utility>

#include "ofi_shim_ledger.hpp"

namespace methane::ofi_shim {
namespace {

struct Demands {
    int mr_mode = 0;
    uint64_t mode = 0;
};

Demands read_demands() {
    const std::map<std::string, Demands> known{
        {"local", {FI_MR_LOCAL, 0}},         {"allocated", {FI_MR_ALLOCATED, 0}},
        {"virt_addr", {FI_MR_VIRT_ADDR, 0}}, {"prov_key", {FI_MR_PROV_KEY, 0}},
        {"endpoint", {FI_MR_ENDPOINT, 0}},   {"context", {0, FI_CONTEXT}},
        {"context2", {0, FI_CONTEXT2}}};
    const char* setting = std::getenv("OFI_SHIM_MODES");
    std::istringstream names(
        setting != nullptr ? setting : "local,allocated,virt_addr,prov_key,endpoint,context2");
    Demands all;
    for (std::string name; std::getline(names, name, ',');) {
        if (!known.contains(name)) {
            violation("OFI_SHIM_MODES has an unknown name");
        }
        all.mr_mode |= known.at(name).mr_mode;
        all.mode |= known.at(name).mode;
    }
    return all;
}

const Demands demands = read_demands();
Ledger ledger(demands.mr_mode, demands.mode);

// A module is loaded with its own scope, where RTLD_NEXT does not look.
template <class Function>
Function* real_function(const char* name) {
    void* library = dlopen("libfabric.so.1", RTLD_NOW);
    void* function = library == nullptr ? nullptr : dlsym(library, name);
    if (function == nullptr) {
        violation("libfabric cannot be loaded");
    }
    return reinterpret_cast<Function*>(function);
}

// A layered provider opens its core through the same entry points, and is left alone.
thread_local bool inside_provider = false;

template <class Call>
auto pass_on(Call call) {
    const bool before = std::exchange(inside_provider, true);
    const auto result = call();
    inside_provider = before;
    return result;
}

// A copy of an object's table of operations, which takes the original's place.
template <class Table>
struct Patch {
    Table table{};  // First, so that the object's pointer leads here.
    Table* original = nullptr;
    const fid_domain* domain = nullptr;

    // The patch is never freed: a test opens few objects.
    static Table& apply(Table*& slot, const fid_domain* domain = nullptr) {
        auto* patch = new Patch{.original = slot, .domain = domain};
        std::memcpy(&patch->table, slot, std::min(slot->size, sizeof(Table)));
        slot = &patch->table;
        return *slot;
    }
};

template <class Table>
const Patch<Table>& patch_of(const Table* table) {
    return *reinterpret_cast<const Patch<Table>*>(table);
}

template <class Table>
const Table& original(const Table* table) {
    return *patch_of(table).original;
}

template <class... Arguments>
ssize_t unchecked(Arguments... /*unused*/) {
    violation("the shim has yet to learn this call");
}

template <class Call>
ssize_t post(fid_ep* endpoint, const void* buffer, size_t size, void* descriptor, uint64_t access,
             void* context, Call call) {
    ledger.begin(
        {patch_of(endpoint->fid.ops).domain, endpoint, buffer, size, descriptor, access, context});
    const ssize_t result = pass_on(call);
    if (result != 0) {
        ledger.end(context);
    }
    return result;
}

void patch_messages(fi_ops_msg& table) {
    table.send = [](fid_ep* endpoint, const void* buffer, size_t size, void* descriptor,
                    fi_addr_t peer, void* context) {
        return post(endpoint, buffer, size, descriptor, FI_SEND, context, [&] {
            return original(endpoint->msg).send(endpoint, buffer, size, nullptr, peer, context);
        });
    };
    table.recv = [](fid_ep* endpoint, void* buffer, size_t size, void* descriptor, fi_addr_t peer,
                    void* context) {
        return post(endpoint, buffer, size, descriptor, FI_RECV, context, [&] {
            return original(endpoint->msg).recv(endpoint, buffer, size, nullptr, peer, context);
        });
    };
    table.sendv = unchecked;
    table.sendmsg = unchecked;
    table.senddata = unchecked;
    table.recvv = unchecked;
    table.recvmsg = unchecked;
}

void patch_tagged(fi_ops_tagged& table) {
    table.send = [](fid_ep* endpoint, const void* buffer, size_t size, void* descriptor,
                    fi_addr_t peer, uint64_t tag, void* context) {
        return post(endpoint, buffer, size, descriptor, FI_SEND, context, [&] {
            return original(endpoint->tagged)
                .send(endpoint, buffer, size, nullptr, peer, tag, context);
        });
    };
    table.recv = [](fid_ep* endpoint, void* buffer, size_t size, void* descriptor, fi_addr_t peer,
                    uint64_t tag, uint64_t ignore, void* context) {
        return post(endpoint, buffer, size, descriptor, FI_RECV, context, [&] {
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
        const uint64_t offset = ledger.offset_of(key, address, size, FI_REMOTE_READ);
        return post(endpoint, buffer, size, descriptor, FI_READ, context, [&] {
            return original(endpoint->rma)
                .read(endpoint, buffer, size, nullptr, peer, offset, key, context);
        });
    };
    table.writemsg = [](fid_ep* endpoint, const fi_msg_rma* message, uint64_t flags) {
        if (message->iov_count != 1 || message->rma_iov_count != 1) {
            return unchecked();
        }
        fi_rma_iov target = *message->rma_iov;
        target.addr = ledger.offset_of(target.key, target.addr, target.len, FI_REMOTE_WRITE);
        fi_msg_rma plain = *message;
        plain.desc = nullptr;
        plain.rma_iov = &target;
        return post(endpoint, plain.msg_iov->iov_base, plain.msg_iov->iov_len, *message->desc,
                    FI_WRITE, plain.context,
                    [&] { return original(endpoint->rma).writemsg(endpoint, &plain, flags); });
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
    ledger.check({patch_of(endpoint->fid.ops).domain, endpoint, buffer, size, descriptor, FI_WRITE,
                  nullptr});
    return size;
}

void patch_atomics(fi_ops_atomic& table) {
    table.readwrite = [](fid_ep* endpoint, const void* operand, size_t count, void* descriptor,
                         void* result, void* result_descriptor, fi_addr_t peer, uint64_t address,
                         uint64_t key, fi_datatype datatype, fi_op operation, void* context) {
        const size_t size = check_operand(endpoint, operand, count, datatype, descriptor);
        const uint64_t offset = ledger.offset_of(key, address, size, remote_access);
        return post(endpoint, result, size, result_descriptor, FI_READ, context, [&] {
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
        const uint64_t offset = ledger.offset_of(key, address, size, remote_access);
        return post(endpoint, result, size, result_descriptor, FI_READ, context, [&] {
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

int open_endpoint(fid_domain* domain, fi_info* info, fid_ep** opened, void* context) {
    const int result =
        pass_on([&] { return original(domain->ops).endpoint(domain, info, opened, context); });
    if (result != 0 || inside_provider) {
        return result;
    }
    patch_messages(Patch<fi_ops_msg>::apply((*opened)->msg));
    patch_tagged(Patch<fi_ops_tagged>::apply((*opened)->tagged));
    if ((info->caps & FI_RMA) != 0) {
        patch_rma(Patch<fi_ops_rma>::apply((*opened)->rma));
    }
    if ((info->caps & FI_ATOMIC) != 0) {
        patch_atomics(Patch<fi_ops_atomic>::apply((*opened)->atomic));
    }
    Patch<fi_ops>::apply((*opened)->fid.ops, domain).close = [](fid* endpoint) {
        ledger.endpoint_closed(reinterpret_cast<fid_ep*>(endpoint));
        return pass_on([&] { return original(endpoint->ops).close(endpoint); });
    };
    return 0;
}

int open_queue(fid_domain* domain, fi_cq_attr* attributes, fid_cq** opened, void* context) {
    const int result =
        pass_on([&] { return original(domain->ops).cq_open(domain, attributes, opened, context); });
    if (result != 0 || inside_provider) {
        return result;
    }
    if (attributes->format != FI_CQ_FORMAT_MSG) {
        violation("the shim has yet to learn this format of completion");
    }
    fi_ops_cq& table = Patch<fi_ops_cq>::apply((*opened)->ops);
    table.read = [](fid_cq* queue, void* entries, size_t most) {
        const ssize_t count =
            pass_on([&] { return original(queue->ops).read(queue, entries, most); });
        for (ssize_t index = 0; index < count; ++index) {
            ledger.end(static_cast<fi_cq_msg_entry*>(entries)[index].op_context);
        }
        return count;
    };
    table.readerr = [](fid_cq* queue, fi_cq_err_entry* entry, uint64_t flags) {
        const ssize_t count = original(queue->ops).readerr(queue, entry, flags);
        if (count == 1) {
            ledger.connection_broke(entry->op_context);
            ledger.end(entry->op_context);
        }
        return count;
    };
    return 0;
}

int open_region(fid* domain, const void* start, size_t size, uint64_t access, uint64_t offset,
                uint64_t key, uint64_t flags, fid_mr** opened, void* context) {
    const auto* owner = reinterpret_cast<fid_domain*>(domain);
    if (inside_provider) {
        return original(owner->mr).reg(domain, start, size, access, offset, key, flags, opened,
                                       context);
    }
    static fi_ops operations = [] {
        fi_ops table{};
        table.size = sizeof table;
        table.close = [](fid* region) {
            fid_mr* real = reinterpret_cast<Region*>(region)->real;
            const int result = ledger.close_region(region);
            return real == nullptr ? result : pass_on([&] { return fi_close(&real->fid); });
        };
        table.bind = [](fid* region, fid* to, uint64_t) { return ledger.bind_region(region, to); };
        table.control = [](fid* region, int command, void*) {
            return command == FI_ENABLE ? ledger.enable_region(region) : -FI_ENOSYS;
        };
        return table;
    }();
    const int result = ledger.open_region({.domain = owner,
                                           .start = static_cast<const std::byte*>(start),
                                           .size = size,
                                           .access = access,
                                           .key = key},
                                          &operations, opened);
    if (result != 0 || (access & remote_access) == 0) {
        return result;
    }
    auto& region = *reinterpret_cast<Region*>(*opened);
    return pass_on([&] {
        return original(owner->mr).reg(domain, start, size, access, offset, region.key, flags,
                                       &region.real, context);
    });
}

// The provider gets the attributes that it offered, without the shim's demands.
template <class Call>
int without_demands(const fi_info* info, Call call) {
    const std::unique_ptr<fi_info, void (*)(fi_info*)> plain(
        real_function<decltype(fi_dupinfo)>("fi_dupinfo")(info),
        real_function<decltype(fi_freeinfo)>("fi_freeinfo"));
    if (!inside_provider) {
        plain->domain_attr->mr_mode &= ~demands.mr_mode;
        plain->mode &= ~demands.mode;
    }
    return call(plain.get());
}

int open_domain(fid_fabric* fabric, fi_info* info, fid_domain** opened, void* context) {
    const int result = without_demands(info, [&](fi_info* plain) {
        return pass_on(
            [&] { return original(fabric->ops).domain(fabric, plain, opened, context); });
    });
    if (result != 0) {
        return result;
    }
    fi_ops_domain& table = Patch<fi_ops_domain>::apply((*opened)->ops);
    table.cq_open = open_queue;
    table.endpoint = [](fid_domain* domain, fi_info* info, fid_ep** opened, void* context) {
        return without_demands(
            info, [&](fi_info* plain) { return open_endpoint(domain, plain, opened, context); });
    };
    Patch<fi_ops_mr>::apply((*opened)->mr).reg = open_region;
    Patch<fi_ops>::apply((*opened)->fid.ops).close = [](fid* domain) {
        ledger.domain_closing(reinterpret_cast<fid_domain*>(domain));
        return original(domain->ops).close(domain);
    };
    return 0;
}

}  // namespace
}  // namespace methane::ofi_shim

using namespace methane::ofi_shim;

[[gnu::visibility("default")]] int fi_getinfo(uint32_t version, const char* node,
                                              const char* service, uint64_t flags,
                                              const fi_info* hints, fi_info** offers) {
    static auto* const real = real_function<decltype(fi_getinfo)>("fi_getinfo");
    const bool demanding = !inside_provider && hints != nullptr;
    if (demanding && ((demands.mr_mode & ~hints->domain_attr->mr_mode) != 0 ||
                      (demands.mode & ~hints->mode) != 0)) {
        return -FI_ENODATA;
    }
    const int result = pass_on([&] { return real(version, node, service, flags, hints, offers); });
    if (result == 0 && demanding) {
        for (fi_info* offer = *offers; offer != nullptr; offer = offer->next) {
            offer->domain_attr->mr_mode |= demands.mr_mode;
            offer->mode |= demands.mode;
        }
    }
    return result;
}

[[gnu::visibility("default")]] int fi_fabric(fi_fabric_attr* attributes, fid_fabric** opened,
                                             void* context) {
    static auto* const real = real_function<decltype(fi_fabric)>("fi_fabric");
    const int result = pass_on([&] { return real(attributes, opened, context); });
    if (result == 0 && !inside_provider) {
        Patch<fi_ops_fabric>::apply((*opened)->ops).domain = open_domain;
    }
    return result;
}
