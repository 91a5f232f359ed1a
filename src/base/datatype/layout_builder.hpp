// Makes a datatype's layout from the steps that have made the datatype.
#pragma once

#include "base/datatype/layout.h"
#include "base/datatype/layout.hpp"

namespace methane {

std::shared_ptr<Layout> make_layout(const methane_level& level);

}  // namespace methane
