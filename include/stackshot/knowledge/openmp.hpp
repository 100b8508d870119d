#pragma once

// What is known of OpenMP's runtimes. They are usually stripped, so this goes by their modules and the few
// names that they export.

#include <cstdint>

#include "stackshot/recording/recording.hpp"

namespace stackshot {

enum class OpenMpRole : std::uint8_t { program, system, runtime_unnamed, runtime_named, fork, barrier };

inline bool is_runtime(OpenMpRole role) { return role != OpenMpRole::program && role != OpenMpRole::system; }

OpenMpRole openmp_role(const Recording& recording, const Function& function);
bool is_openmp_runtime(const Recording& recording, const Function& function);

}  // namespace stackshot
