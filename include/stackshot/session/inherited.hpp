#pragma once

// A pipe's reader sees its end, and a lock is let go, only once every process has closed its copy. So ours
// must not outlast those of a command that we launch, or of the shell that started a daemon.

#include <initializer_list>
#include <string>

namespace stackshot {

/// Closes all that we were started with beside the standard streams, but for the file at this path, which
/// may be named as /dev/fd/N.
void release_inherited_descriptors(const std::string& kept = {});

/// Turns these standard streams to /dev/null.
void release_streams(std::initializer_list<int> streams);

bool is_same_file(int descriptor, const std::string& path);

}  // namespace stackshot
