#include "stackshot/arch/frame_rules.hpp"

namespace stackshot::arch {

// The psABI adds no instruction to DWARF's.
std::string portable_frame_rules(std::string_view /*rules*/) { return {}; }

}  // namespace stackshot::arch
