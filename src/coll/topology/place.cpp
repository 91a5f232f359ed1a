#include "coll/topology/place.hpp"

namespace methane::coll {

Place::Place(std::shared_ptr<const Topology> topology, int rank,
             std::span<const int> domain_numbers)
    : topology_(std::move(topology)), rank_(rank), node_(topology_->node_of(rank)) {
    const int start = topology_->start_of(node_);
    on_node_ = Members{.order = topology_->order(),
                       .offset = start,
                       .size = topology_->size_of(node_),
                       .self = topology_->position_of(rank) - start}
                   .led_by_first();
    if (std::ssize(domain_numbers) > max_fan_in && domains_.emplace(domain_numbers).nodes() > 1) {
        for (int position = 0; position < on_node_.size; ++position) {
            by_domain_.push_back(on_node_[domains_->rank_at(position)]);
        }
    } else {
        domains_.reset();
    }
}

int Place::index_on_node(int rank) const {
    const int index = rank < 0 ? -1 : topology_->position_of(rank) - on_node_.offset;
    return index < on_node_.size ? index : -1;
}

Members Place::on_node(int root) const {
    const int index = index_on_node(root);
    return index < 0 ? on_node_ : on_node_.led_by(index, root);
}

Members Place::across_nodes(int index, int root) const {
    const Members all{.order = topology_->order(),
                      .starts = topology_->starts(),
                      .offset = index,
                      .size = topology_->nodes(),
                      .self = node_};
    return root < 0 ? all.led_by_first() : all.led_by(topology_->node_of(root), root);
}

Members Place::in_domain(int root) const {
    const int domain = domains_->node_of(on_node_.self);
    const int start = domains_->start_of(domain);
    const Members all{.order = by_domain_.data(),
                      .offset = start,
                      .size = domains_->size_of(domain),
                      .self = domains_->position_of(on_node_.self) - start};
    const int index = index_on_node(root);
    return index >= 0 && domains_->node_of(index) == domain
               ? all.led_by(domains_->position_of(index) - start, root)
               : all.led_by_first();
}

Members Place::across_domains(int root) const {
    const Members all{.order = by_domain_.data(),
                      .starts = domains_->starts(),
                      .size = domains_->nodes(),
                      .self = domains_->node_of(on_node_.self)};
    const int index = index_on_node(root);
    return index < 0 ? all.led_by_first() : all.led_by(domains_->node_of(index), root);
}

}  // namespace methane::coll
