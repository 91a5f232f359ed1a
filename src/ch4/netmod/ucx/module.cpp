// The UCX netmod's entry point. Exceptions from set-up end here, as texts.
#include <cstdio>
#include <exception>

#include "ch4/netmod/netmod.hpp"
#include "ch4/netmod/ucx/channel.hpp"
#include "ch4/netmod/ucx/context.hpp"

namespace methane::netmod::ucx {
namespace {

void write(Text& text, const char* words) { std::snprintf(text.data(), text.size(), "%s", words); }

template <class Made>
Made* make_or_explain(auto& argument, Text& error) noexcept {
    try {
        return new Made(argument);
    } catch (const std::exception& failure) {
        write(error, failure.what());
        return nullptr;
    }
}

class UcxNetmod final : public Netmod {
public:
    explicit UcxNetmod(const Options& options) : context_(options) {
        write(description_, context_.description().c_str());
    }

    [[nodiscard]] Limits limits() const noexcept override { return context_.limits(); }
    [[nodiscard]] const Text& description() const noexcept override { return description_; }

    Channel* open_channel(Purpose /*purpose*/, Text& error) noexcept override {
        return make_or_explain<WorkerChannel>(context_, error);
    }

private:
    Context context_;
    Text description_{};
};

Netmod* open(const Options& options, Text& error) noexcept {
    return make_or_explain<UcxNetmod>(options, error);
}

}  // namespace
}  // namespace methane::netmod::ucx

extern "C" [[gnu::visibility("default")]] const methane::netmod::Module methane_netmod{
    methane::netmod::interface_version, methane::netmod::ucx::open};
