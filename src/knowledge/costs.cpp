#include "stackshot/knowledge/costs.hpp"

namespace stackshot {

const std::vector<CostKind>& known_costs() {
  static const std::vector<CostKind> table = {
      {"allocation",
       {R"(^(_*(GI_+)?(libc_|je_|tc_|mi_)?(malloc|calloc|realloc|c?free|(posix_)?memalign|aligned_alloc))"
        R"(|operator (new|delete)(\[\])?|__r(ust|dl)_(de|re)?alloc\w*)$)",
        ""}},
      {"copying",
       {R"(^(_*(mem(cpy|move|pcpy)|st[rp]n?cpy)(_\w+)?|_gfortran_internal_(un)?pack)$)"
        R"(|^std::(__)?(uninitialized_)?copy(_n|_move\w*|_backward)?$|::_M_(assign|construct)$)",
        ""}},
      {"locks",
       {R"(^_*(GI_+)?(pthread_(mutex|rwlock|spin)_\w*lock\w*|lll_lock_\w+|GOMP_critical\w+|kmpc_critical)$)"
        R"(|^std::\w*mutex::\w*lock\w*$)",
        ""}},
      {"formatted I/O",
       {R"(^_*(isoc\d\d_)?v?(f|s|sn|as|d)?(printf|scanf)(_chk|_internal)?$|^_*strto(d|f|l|ul|ll)(_l)?$)"
        R"(|^std::(\w+::)?(\w*[io]stream::(operator(<<|>>)|_M_(insert|extract))|__ostream_insert|num_(put|get)|to_string))"
        R"(|^std::operator(<<|>>)|^(fmt|core::fmt)::|^_gfortran_(st_(read|write)|transfer_))",
        ""}},
      {"exceptions",
       {R"(^(__cxa_(re)?throw|__cxa_allocate_exception|_Unwind_\w+|__gxx_personality_v0)$)", ""}},
  };
  return table;
}

}  // namespace stackshot
