#pragma once

#include <sys/user.h>

#include <string_view>

namespace stackshot::arch {

/// In the layout of NT_PRFPREG.
struct KernelVectorRegisters {
  user_fpregs_struct raw{};

  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(raw.xmm_space), sizeof raw.xmm_space};
  }
};

}  // namespace stackshot::arch
