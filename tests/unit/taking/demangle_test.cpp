#include "stackshot/debuginfo/demangle.hpp"

#include "harness/catch.hpp"

namespace stackshot {

TEST_CASE("only mangled names are demangled", "[symbols]") {
  CHECK(demangle("_ZN4mesh6refineEi") == "mesh::refine(int)");
  CHECK(demangle("__solver_MOD_factor") == "solver::factor");
  CHECK(demangle("_ZN5chain4spin17h0123456789abcdefE") == "chain::spin");
  CHECK(demangle("_RNvCs1234_5chain4spin") == "chain::spin");
  // As a type's code, this would be "signed char".
  CHECK_FALSE(demangle("a"));
}

TEST_CASE("the names of flang and Intel Fortran read as gfortran's do", "[symbols]") {
  CHECK(demangle("_QMplatePrelax") == "plate::relax");
  CHECK(demangle("_QPsolve_2d") == "solve_2d");
  CHECK(demangle("_QMplateSedgesFrelaxPinner") == "plate::edges::relax::inner");
  CHECK(demangle("_QFPcontained") == "contained");
  CHECK(demangle("_QMplatePrelax..omp_par") == "plate::relax..omp_par");
  CHECK(demangle("plate_mp_relax_") == "plate::relax");
  for (const char* other :
       {"_QMplateEtable", "_QMplate", "_QP", "_QQmain", "_QMplatePrelaxEx", "gmp_mp_add", "dgemm_"})
    CHECK_FALSE(demangle(other));
}

TEST_CASE("a long symbol is demangled and a boundless one is left alone", "[symbols]") {
  CHECK(demangle("_Z6000" + std::string(6000, 'f') + "i") == std::string(6000, 'f') + "(int)");
  CHECK_FALSE(demangle("_Z1f" + std::string(500'000, 'P') + "i"));
}

}  // namespace stackshot
