// Broadcast, whole: down a k-nomial tree over the nodes, and down one within each.
#include "coll/pattern/tree.hpp"

namespace methane::coll {

Task bcast_tree(Stream& stream, const Call& call) {
    const Place& place = stream.place();
    const Buffer& data = call.out.whole;
    Tree tree(stream);
    tree.add_node(place, call.root, data.size, true)
        .add_network(place.across_nodes(0, call.root), data.size);
    return bcast_down(stream, tree, data);
}

}  // namespace methane::coll
