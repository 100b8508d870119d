#include "stackshot/support/gzip.hpp"

#include <zlib.h>

#include <new>

#include "stackshot/support/error.hpp"

namespace stackshot {

std::string gzip(std::string_view bytes) {
  if (bytes.size() > (std::size_t{1} << 31))
    throw Error("more than 2 GiB to compress", "Export fewer samples.");
  constexpr int kWithGzipHeader = MAX_WBITS + 16;
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kWithGzipHeader, MAX_MEM_LEVEL,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, Z_FINISH);  // Cannot fail with the room that deflateBound asks for.
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

}  // namespace stackshot
