// A process's VCIs, each made when first needed, and the networks that they send over.
#pragma once

#include <array>
#include <memory>
#include <mutex>

#include "ch4/comm/vci.hpp"
#include "ch4/net/networks.hpp"

namespace methane {

// Any thread may use it. VCIs and networks stay until the table goes.
class VciTable {
public:
    explicit VciTable(Vci::Setup setup) : setup_(std::move(setup)) {}

    // The VCI that any `number` falls to.
    Vci& operator[](uint32_t number);
    // Those that have been made so far, in that order.
    [[nodiscard]] auto begin() const { return vcis_.begin(); }
    [[nodiscard]] auto end() const { return begin() + count_.load(std::memory_order_acquire); }

    // The first VCI gets a network before any other does.
    void attach(Vci& vci, std::unique_ptr<net::Network> network);
    [[nodiscard]] const net::Networks& networks() const { return networks_; }

    // As a VCI's own functions, over all of them.
    void throttle_networks() const;
    void expect_networks() const;
    [[nodiscard]] bool need_service() const;
    [[nodiscard]] ServiceResult serve() const;
    [[nodiscard]] ServiceResult serve_networks() const;

private:
    const Vci::Setup setup_;
    std::atomic<uint32_t> count_{0};
    std::array<std::unique_ptr<Vci>, max_vcis> vcis_;
    net::Networks networks_;
    std::mutex making_;
    std::array<Vci*, max_vcis> by_index_{};
};

}  // namespace methane
