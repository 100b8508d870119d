#pragma once

#include <sys/types.h>

#include <vector>

namespace stackshot {

/// Whether each thread has a `children` file, which needs CONFIG_PROC_CHILDREN.
bool kernel_lists_children();

/// The way round that file: the children of all of a process's threads, from each process's own `stat`.
std::vector<pid_t> search_for_children(pid_t parent);

}  // namespace stackshot
