#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

namespace stackshot {

/// Why compressed bytes cannot be unpacked.
class ZstdFault : public std::runtime_error {
 public:
  enum class Kind { cut_short, damaged, too_large };

  ZstdFault(Kind kind, const char* reason) : std::runtime_error(reason), kind_(kind) {}
  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

/// Whether they start as a .zst file does.
bool is_zstd(std::string_view bytes);

/// The bytes as a .zst file holds them, with their size and checksum.
std::string zstd_pack(std::string_view bytes);

/// Replaces `bytes` with what all the frames hold. More than `limit` is refused before memory is spent on it.
/// Throws ZstdFault.
void zstd_unpack(std::string_view packed, std::size_t limit, std::string& bytes);

/// At most so many bytes from the start of what is packed, which may itself be only a start.
std::string zstd_peek(std::string_view packed, std::size_t size);

}  // namespace stackshot
