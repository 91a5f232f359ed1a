// The module's entry point. It opens the best provider that works.
#include <cstdio>

#include "ch4/netmod/ofi/discovery/choice.hpp"
#include "ch4/netmod/ofi/multirail/multirail.hpp"

namespace methane::netmod::ofi {
namespace {

// Those of the last `open`, for the survey. The lock of `EnvironmentDefaults` guards them.
OpenErrors& open_errors() {
    static OpenErrors all;
    return all;
}

// Empty if none is left.
Offers next_offers(const Options& options) try {
    return choose_offers(options, open_errors());
} catch (const Error&) {
    return {};
}

// Only the first NIC is needed.
Netmod* open_nics(const Offers& offers, const Fabric::Setup& setup) {
    Multirail::Fabrics fabrics;
    for (const Handle<fi_info>& offer : offers) {
        try {
            auto fabric = std::make_unique<Fabric>(offer_for_messages(*offer), setup);
            if (fabrics.empty() || (fabrics.front()->reads() && fabric->reads())) {
                fabrics.push_back(std::move(fabric));
            }
        } catch (const Error& error) {
            if (fabrics.empty()) {
                throw;
            }
            log_line(log::Level::warn, "going without ", offer->domain_attr->name, ": ",
                     error.what());
        }
    }
    if (fabrics.size() == 1) {
        return fabrics.front().release();
    }
    return new Multirail(std::move(fabrics));
}

Netmod* open_best(const Options& options, Fabric::Setup setup) {
    open_errors().clear();
    Offers offers = choose_offers(options, open_errors());
    for (;;) {
        const Provider provider(*offers.front());
        try {
            return open_nics(offers, setup);
        } catch (const Error& error) {
            if (provider.grade() != Provider::Grade::fabric) {
                throw;
            }
            const std::string reason = "provider " + std::string(provider.name()) + " on " +
                                       offers.front()->domain_attr->name + ": " + error.what();
            open_errors().emplace(provider.core(), error.what());
            // A job had better stop than crawl for want of a limit that its user can raise.
            offers = error.code() == METHANE_NO_MEMORY ? Offers() : next_offers(options);
            if (offers.empty()) {
                throw module_error(reason + "; FI_PROVIDER chooses another provider");
            }
            log_line(log::Level::warn, "passing over ", reason);
            setup.remark += " (in place of " + reason + ")";
        }
    }
}

Netmod* open(const Options& options) try {
    const size_t limit = lock_limit();
    const Fabric::Setup setup{options.job_size, limit, default_settings(options.job_size, limit)};
    const EnvironmentDefaults defaults(setup.defaults);
    Netmod* netmod = open_best(options, setup);
    log_line(log::Level::info, "chose ", netmod->description().data());
    // Nothing else would tell the user why the job is slow.
    if (!open_errors().empty() && options.node_rank == 0) {
        (void)std::fprintf(stderr, "Methane: warning: using %s\n", netmod->description().data());
    }
    return netmod;
} catch (const Error& error) {
    throw module_error(std::string("libfabric: ") + error.what());
}

void survey(const Options& options, Survey& listener) {
    const EnvironmentDefaults defaults(default_settings(options.job_size, lock_limit()));
    explain_choice(options, open_errors(), listener);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const Module methane_netmod = module_of<open, survey>;

}  // namespace methane::netmod::ofi
