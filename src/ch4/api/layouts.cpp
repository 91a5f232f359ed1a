// The C functions for layouts.
#include "base/datatype/layout_builder.hpp"
#include "ch4/api/api.hpp"

using namespace methane;

methane_layout* methane_layout_create(const methane_level* level) {
    methane_layout* layout = nullptr;
    (void)guarded([&] { layout = new methane_layout{make_layout(*level)}; });
    return layout;
}

void methane_layout_free(methane_layout* layout) { delete layout; }

void methane_layout_describe(const methane_layout* layout, const void* base, uint64_t size,
                             methane_buffer* buffer) {
    *buffer = {const_cast<void*>(base), size, layout->shape.get(), 0};
    const std::span<const Stride> strides = layout->shape->strides();
    if (!strides.empty() && size <= strides.front().length) {
        *buffer =
            buffer_over({static_cast<std::byte*>(buffer->base) + strides.front().offset, size});
    }
}
