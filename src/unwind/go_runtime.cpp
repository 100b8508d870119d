#include "stackshot/unwind/go_runtime.hpp"

namespace stackshot {

GoRuntime::Call GoRuntime::call_at(Address address) const {
  constexpr std::string_view kPackage = "runtime.";
  const Symbol* symbol = symbols_.find(address);
  if (symbol == nullptr || !symbol->name.starts_with(kPackage)) return Call::plain;
  std::string_view name = symbol->name.substr(kPackage.size());
  name = name.substr(0, name.find(".abi0"));
  if (name == "mstart" || name == "mcall" || name == "morestack") return Call::starts_stack;
  return name == "systemstack" || name == "asmcgocall" || name == "cgocallback" ? Call::switches_stack
                                                                                : Call::plain;
}

}  // namespace stackshot
