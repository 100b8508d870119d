#include "stackshot/knowledge/blas.hpp"

#include "stackshot/support/pattern.hpp"

namespace stackshot {

BlasCode blas_code_of(std::string_view plain_name) {
  static const Pattern any(R"(^([sdcz](gemm|gemv|symm|hemm|syr2?k|her2?k|tr[sm]m)|bli_|mkl_blas|ATL_))");
  static const Pattern routine(R"(^[a-z0-9]+_?$)");
  static const Pattern generic(
      R"(_(KATMAI|PRESCOTT|CORE2|PENRYN|DUNNINGTON|NEHALEM|OPTERON\w*|BARCELONA|ARMV8)$)");
  if (!any.matches(plain_name)) return BlasCode::none;
  // The standard's names have at most six letters.
  if (routine.matches(plain_name) && plain_name.size() <= 7) return BlasCode::routine;
  return generic.matches(plain_name) ? BlasCode::generic_kernel : BlasCode::kernel;
}

bool is_tuned_blas(std::string_view module_path) {
  static const Pattern tuned("(?i)openblas|mkl|blis|atlas|armpl|libsci|essl|nvpl|flexiblas");
  return tuned.matches(module_path);
}

std::string_view openblas_core_for(std::string_view vector_unit) {
  if (vector_unit == "avx512") return "SkylakeX";
  if (vector_unit == "avx2") return "Haswell";
  if (vector_unit == "avx") return "Sandybridge";
  return vector_unit == "sve" ? "NeoverseV1" : "";
}

}  // namespace stackshot
