#include "stackshot/support/zstd.hpp"

#include <zstd.h>
#include <zstd_errors.h>

#include <cstdint>
#include <cstring>
#include <memory>
#include <new>

namespace stackshot {
namespace {

using Unpacker = std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)>;

Unpacker new_unpacker() {
  Unpacker unpacker(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!unpacker) throw std::bad_alloc();
  return unpacker;
}

std::size_t checked(std::size_t result) {
  if (ZSTD_isError(result) == 0) return result;
  const ZSTD_ErrorCode code = ZSTD_getErrorCode(result);
  if (code == ZSTD_error_memory_allocation) throw std::bad_alloc();
  throw ZstdFault(code == ZSTD_error_srcSize_wrong ? ZstdFault::Kind::cut_short : ZstdFault::Kind::damaged,
                  ZSTD_getErrorName(result));
}

/// Of one whole frame, or a size past the limit. What was compressed from a pipe does not state its size, and
/// is measured by unpacking it into one small buffer.
std::size_t unpacked_size(std::string_view frame, std::size_t limit) {
  const auto stated = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (stated != ZSTD_CONTENTSIZE_UNKNOWN) return stated;
  const Unpacker unpacker = new_unpacker();
  std::string block(ZSTD_DStreamOutSize(), '\0');
  ZSTD_inBuffer in{frame.data(), frame.size(), 0};
  std::size_t size = 0;
  for (bool has_more = true; has_more && size <= limit;) {
    ZSTD_outBuffer out{block.data(), block.size(), 0};
    has_more =
        checked(ZSTD_decompressStream(unpacker.get(), &out, &in)) != 0 && (out.pos > 0 || in.pos < in.size);
    size += out.pos;
  }
  return size;
}

}  // namespace

bool is_zstd(std::string_view bytes) {
  std::uint32_t magic = 0;
  if (bytes.size() >= sizeof magic) std::memcpy(&magic, bytes.data(), sizeof magic);
  return magic == ZSTD_MAGICNUMBER || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

std::string zstd_pack(std::string_view bytes) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> packer(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!packer) throw std::bad_alloc();
  // A recording is then an eighth smaller than at the default level, and unpacks a fifth faster.
  constexpr int kLevel = 6;
  ZSTD_CCtx_setParameter(packer.get(), ZSTD_c_compressionLevel, kLevel);
  ZSTD_CCtx_setParameter(packer.get(), ZSTD_c_checksumFlag, 1);
  // Not a string, which would touch all the room that the worst case needs.
  const std::size_t room = ZSTD_compressBound(bytes.size());
  const auto packed = std::make_unique_for_overwrite<char[]>(room);
  return {packed.get(),
          checked(ZSTD_compress2(packer.get(), packed.get(), room, bytes.data(), bytes.size()))};
}

void zstd_unpack(std::string_view packed, std::size_t limit, std::string& bytes) {
  std::size_t size = 0;
  for (std::string_view rest = packed; !rest.empty();) {
    const std::size_t length = checked(ZSTD_findFrameCompressedSize(rest.data(), rest.size()));
    const std::size_t more = unpacked_size(rest.substr(0, length), limit - size);
    if (more > limit - size) throw ZstdFault(ZstdFault::Kind::too_large, "past the limit");
    size += more;
    rest.remove_prefix(length);
  }
  bytes.resize(size);
  checked(ZSTD_decompressDCtx(new_unpacker().get(), bytes.data(), size, packed.data(), packed.size()));
}

std::string zstd_peek(std::string_view packed, std::size_t size) {
  std::string start(size, '\0');
  const Unpacker unpacker = new_unpacker();
  ZSTD_inBuffer in{packed.data(), packed.size(), 0};
  ZSTD_outBuffer out{start.data(), start.size(), 0};
  // Each call stops at the end of a frame.
  while (out.pos < out.size && in.pos < in.size) {
    if (ZSTD_isError(ZSTD_decompressStream(unpacker.get(), &out, &in)) != 0) break;
  }
  start.resize(out.pos);
  return start;
}

}  // namespace stackshot
