#include "stackshot/unwind/machine_code.hpp"

namespace stackshot {

std::string_view LiveCode::from(Address address) {
  const Address offset = address % arch::kPageSize;
  const auto [page, is_new] = pages_.try_emplace(address - offset);
  if (std::string& bytes = page->second; is_new) {
    bytes = process_->memory(page->first, arch::kPageSize + 2 * arch::kLongestInstruction);
    if (bytes.empty()) bytes = process_->memory(page->first, arch::kPageSize);
  }
  return slice(page->second, offset);
}

std::optional<arch::Call> MachineCode::call_ending_at(Address address) const {
  for (Address size = arch::kLongestCall; size > 0; --size) {
    const std::string_view code = from(address - size);
    if (code.size() >= size) return arch::call_ending_at(code.substr(0, size), address);
  }
  return std::nullopt;
}

}  // namespace stackshot
