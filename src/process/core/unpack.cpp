#include "stackshot/process/core/unpack.hpp"

#include <elf.h>
#include <fmt/format.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <cerrno>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "stackshot/arch/registers.hpp"
#include "stackshot/support/error.hpp"
#include "stackshot/support/nameless_file.hpp"

namespace stackshot {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{1} << 20;

/// Takes some of the input and fills the start of the output. Gives that size, or nothing for damaged data.
using Decoder = std::function<std::optional<std::size_t>(std::string_view& input, std::span<char> output)>;

Decoder zstd_decoder() {
  const std::shared_ptr<ZSTD_DCtx> state(ZSTD_createDCtx(), ZSTD_freeDCtx);
  // As for `zstd --long`.
  ZSTD_DCtx_setParameter(state.get(), ZSTD_d_windowLogMax,
                         ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
  return [state](std::string_view& input, std::span<char> output) -> std::optional<std::size_t> {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    if (ZSTD_isError(ZSTD_decompressStream(state.get(), &to, &from)) != 0) return std::nullopt;
    input.remove_prefix(from.pos);
    return to.pos;
  };
}

Decoder lz4_decoder() {
  LZ4F_dctx* made = nullptr;
  if (LZ4F_isError(LZ4F_createDecompressionContext(&made, LZ4F_VERSION)) != 0) throw std::bad_alloc();
  const std::shared_ptr<LZ4F_dctx> state(made, LZ4F_freeDecompressionContext);
  return [state](std::string_view& input, std::span<char> output) -> std::optional<std::size_t> {
    std::size_t taken = input.size();
    std::size_t filled = output.size();
    if (LZ4F_isError(LZ4F_decompress(state.get(), output.data(), &filled, input.data(), &taken, nullptr)) !=
        0)
      return std::nullopt;
    input.remove_prefix(taken);
    return filled;
  };
}

/// liblzma and zlib have the same four fields. `step` is false for damaged data.
template <typename Stream, typename Step>
Decoder stream_decoder(const std::shared_ptr<Stream>& state, Step step) {
  return [state, step](std::string_view& input, std::span<char> output) -> std::optional<std::size_t> {
    state->next_in = reinterpret_cast<const unsigned char*>(input.data());
    state->avail_in = static_cast<unsigned>(input.size());
    state->next_out = reinterpret_cast<unsigned char*>(output.data());
    state->avail_out = static_cast<unsigned>(output.size());
    if (!step(*state)) return std::nullopt;
    input.remove_prefix(input.size() - state->avail_in);
    return output.size() - state->avail_out;
  };
}

template <typename Stream, typename End>
std::shared_ptr<Stream> new_stream(End end) {
  return {new Stream(), [end](Stream* stream) {
            end(stream);
            delete stream;
          }};
}

Decoder xz_decoder() {
  const auto state = new_stream<lzma_stream>(lzma_end);
  if (lzma_stream_decoder(state.get(), UINT64_MAX, LZMA_CONCATENATED) != LZMA_OK) throw std::bad_alloc();
  return stream_decoder(state, [](lzma_stream& stream) {
    const lzma_ret result = lzma_code(&stream, LZMA_RUN);
    return result == LZMA_OK || result == LZMA_BUF_ERROR;
  });
}

Decoder gzip_decoder() {
  constexpr int kWithGzipHeader = 16;
  const auto state = new_stream<z_stream>(inflateEnd);
  if (inflateInit2(state.get(), MAX_WBITS + kWithGzipHeader) != Z_OK) throw std::bad_alloc();
  return stream_decoder(state, [](z_stream& stream) {
    const int result = inflate(&stream, Z_NO_FLUSH);
    return result == Z_OK || result == Z_BUF_ERROR ||
           (result == Z_STREAM_END && inflateReset(&stream) == Z_OK);
  });
}

Decoder decoder_for(std::string_view start) {
  // pzstd starts with a frame that is to be skipped.
  if (start.starts_with("\x28\xb5\x2f\xfd") || start.starts_with("\x50\x2a\x4d\x18")) return zstd_decoder();
  if (start.starts_with("\x04\x22\x4d\x18")) return lz4_decoder();
  if (start.starts_with("\xfd\x37zXZ")) return xz_decoder();
  return start.starts_with("\x1f\x8b") ? gzip_decoder() : Decoder();
}

/// Writes each run of pages that are not all zeros.
bool write_sparsely(int file, std::string_view bytes, std::size_t offset) {
  static const std::string zeros(arch::kPageSize, '\0');
  const auto is_blank = [&](std::size_t at) { return bytes.substr(at, zeros.size()) == zeros; };
  for (std::size_t start = 0; start < bytes.size();) {
    std::size_t end = start;
    while (end < bytes.size() && !is_blank(end)) end = std::min(end + zeros.size(), bytes.size());
    while (start < end) {
      const ssize_t size = ::pwrite(file, &bytes[start], end - start, static_cast<off_t>(offset + start));
      if (size <= 0) return false;
      start += static_cast<std::size_t>(size);
    }
    start += zeros.size();
  }
  return true;
}

}  // namespace

Descriptor unpack_core(int file, const std::string& path) {
  std::string packed(kPieceBytes, '\0');
  std::size_t taken = 0;
  const auto next_input = [&](std::size_t most) {
    const ssize_t size = std::max<ssize_t>(::pread(file, packed.data(), most, static_cast<off_t>(taken)), 0);
    taken += static_cast<std::size_t>(size);
    return std::string_view(packed.data(), static_cast<std::size_t>(size));
  };
  std::string_view input = next_input(EI_NIDENT);
  const Decoder decode = decoder_for(input);
  if (!decode) return {};

  Descriptor unpacked = nameless_file_on_disk();
  const auto no_room = [&] {
    return Error(fmt::format("cannot unpack the core {}: {}", path, system_message(errno)),
                 "Set TMPDIR to a folder that has room for it.");
  };
  if (!unpacked) throw no_room();
  std::string piece(kPieceBytes, '\0');
  std::size_t size = 0;
  for (bool goes_on = true; goes_on;) {
    std::size_t filled = 0;
    while (goes_on && filled < piece.size()) {
      if (input.empty()) input = next_input(packed.size());
      const std::size_t offered = input.size();
      const auto more = decode(input, std::span(piece).subspan(filled));
      if (!more) {
        throw Error(fmt::format("cannot unpack the core {}: its compressed data is damaged", path),
                    "Copy it again from where it was written.");
      }
      filled += *more;
      goes_on = *more > 0 || input.size() < offered;
    }
    if (!write_sparsely(unpacked.get(), {piece.data(), filled}, size)) throw no_room();
    goes_on &= size > 0 || piece.starts_with(ELFMAG);
    size += filled;
  }
  if (::ftruncate(unpacked.get(), static_cast<off_t>(size)) != 0) throw no_room();
  return unpacked;
}

}  // namespace stackshot
