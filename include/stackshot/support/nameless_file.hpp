#pragma once

#include "stackshot/support/descriptor.hpp"

namespace stackshot {

/// An empty file that goes when it is closed. On failure errno says why.
Descriptor nameless_file();
/// The same for what may not fit in memory: under $TMPDIR, or else /var/tmp.
Descriptor nameless_file_on_disk();

}  // namespace stackshot
