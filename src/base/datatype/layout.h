/* Layouts, as the C adapter makes and uses them. No function here throws. */
#pragma once

#include "base/types.h"

__BEGIN_DECLS

typedef struct methane_layout methane_layout;

/* One step in the making of a datatype: `count` blocks, each of some instances of the last step's
 * layout. That may be freed afterwards. */
typedef struct methane_level {
    const methane_layout* inner; /* Or else the instances are `unit` contiguous bytes. */
    uint64_t unit;
    uint64_t count;
    const int64_t* offsets; /* Of the blocks. Without these, each is `step` after the last. */
    int64_t step;
    const int64_t* lengths; /* In instances. Without these, each has `length`. */
    int64_t length;
    int64_t extent;
    uint32_t element; /* As in `methane_packer`. */
} methane_level;

/* Time and memory grow with the arrays, and not with the counts. Null without memory. */
methane_layout* methane_layout_create(const methane_level* level);
void methane_layout_free(methane_layout* layout);

/* Describes `size` packed bytes of instances that begin at `base`. */
void methane_layout_describe(const methane_layout* layout, const void* base, uint64_t size,
                             methane_buffer* buffer);

__END_DECLS
