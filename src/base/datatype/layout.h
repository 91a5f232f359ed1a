/* Layouts, as the C adapter makes and uses them. No function here throws. */
#pragma once

#include "base/types.h"

__BEGIN_DECLS

typedef struct methane_layout methane_layout;

/* Blocks are added in the order of the packed bytes. Without memory, these give null and false. */
methane_layout* methane_layout_create(int64_t extent);
bool methane_layout_add(methane_layout* layout, int64_t offset, uint64_t length);
void methane_layout_free(methane_layout* layout);

/* Describes `size` packed bytes of instances that begin at `base`. Its packer, if it needs one,
 * moves any range of them, in any thread. */
void methane_layout_describe(const methane_layout* layout, const void* base, uint64_t size,
                             methane_buffer* buffer);

__END_DECLS
