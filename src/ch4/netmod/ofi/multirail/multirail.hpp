// The netmod of a rank that has several NICs: a fabric for each, and channels that span them.
#pragma once

#include "ch4/netmod/ofi/fabric.hpp"
#include "ch4/netmod/ofi/multirail/striped_channel.hpp"

namespace methane::netmod::ofi {

class Multirail final : public Netmod {
public:
    using Fabrics = std::vector<std::unique_ptr<Fabric>>;

    // There are 2 to `max_rails`, which all read their long messages.
    explicit Multirail(Fabrics fabrics) : fabrics_(std::move(fabrics)) {
        std::string others;
        for (const auto& fabric : std::span(fabrics_).subspan(1)) {
            others.append(others.empty() ? "" : ", ").append(fabric->nic());
        }
        description_ = text_of(first().description().data(), ", reading also over ", others);
    }

    [[nodiscard]] Limits limits() const noexcept override { return first().limits(); }
    [[nodiscard]] const Text& description() const noexcept override { return description_; }
    [[nodiscard]] const char* providers() const noexcept override { return first().providers(); }
    [[nodiscard]] const char* ip_interface() const noexcept override {
        return first().ip_interface();
    }

    // A window keeps to one NIC, since two do not see each other's atomics.
    [[nodiscard]] Channel* open_channel(Purpose purpose, Text& error) noexcept override {
        if (purpose == Purpose::windows) {
            return first().open_channel(purpose, error);
        }
        return guarded(error, description_.data(), [&] { return open_striped(error); });
    }

private:
    [[nodiscard]] Fabric& first() const { return *fabrics_.front(); }

    // Over the NICs up to the first that refuses.
    [[nodiscard]] Channel* open_striped(Text& error) const {
        StripedChannel::Rails rails;
        for (const auto& fabric : fabrics_) {
            std::unique_ptr<Channel> rail(fabric->open_channel(Purpose::messages, error));
            if (rail == nullptr) {
                log_line(log::Level::warn, "a channel goes without ", error.data());
                break;
            }
            rails.push_back(std::move(rail));
        }
        if (rails.size() > 1) {
            return new StripedChannel(std::move(rails), limits().frame);
        }
        return rails.empty() ? nullptr : rails.front().release();
    }

    Fabrics fabrics_;
    Text description_{};
};

}  // namespace methane::netmod::ofi
