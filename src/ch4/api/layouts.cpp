// The C functions for layouts.
#include "base/datatype/layout.h"
#include "base/datatype/layout.hpp"
#include "ch4/api/api.hpp"

using namespace methane;

methane_layout* methane_layout_create(int64_t extent) {
    methane_layout* layout = nullptr;
    (void)guarded([&] { layout = new methane_layout{std::make_shared<Layout>(extent)}; });
    return layout;
}

bool methane_layout_add(methane_layout* layout, int64_t offset, uint64_t length) {
    return guarded([&] { layout->shape->add(offset, length); }) == METHANE_OK;
}

void methane_layout_free(methane_layout* layout) { delete layout; }

void methane_layout_describe(const methane_layout* layout, const void* base, uint64_t size,
                             methane_buffer* buffer) {
    *buffer = {const_cast<void*>(base), size, layout->shape.get(), 0, 0, 0};
    if (const Stride& first = layout->shape->strides().front(); size <= first.length) {
        *buffer = buffer_over({static_cast<std::byte*>(buffer->base) + first.offset, size});
    }
}
