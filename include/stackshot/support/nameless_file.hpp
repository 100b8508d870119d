#pragma once

#include "stackshot/support/descriptor.hpp"

namespace stackshot {

/// An empty file that goes when it is closed. On failure errno says why.
Descriptor nameless_file();

}  // namespace stackshot
