#pragma once

// The libraries of linear algebra, and how to tell a slow one.

#include <cstdint>
#include <string_view>

namespace stackshot {

enum class BlasCode : std::uint8_t {
  none,
  routine,         // One of the standard's that a tuned library makes several times as fast.
  kernel,          // What a tuned library has behind those.
  generic_kernel,  // OpenBLAS's for a processor that it does not know, or for a very old one.
};

BlasCode blas_code_of(std::string_view plain_name);
bool is_tuned_blas(std::string_view module_path);

/// The value of OPENBLAS_CORETYPE for a Window::vector_unit. Empty where the generic kernels are right.
std::string_view openblas_core_for(std::string_view vector_unit);

}  // namespace stackshot
