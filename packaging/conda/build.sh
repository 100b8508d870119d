#!/usr/bin/env bash
# The recipe's script, which rattler-build runs.
set -euo pipefail
outside=$SRC_DIR/outside
mkdir -p "$outside"/{lib,objects}
cd "$outside/objects"

# Of libiberty, the demanglers and what they call. They need no more of its configuration than this.
$CC $CFLAGS -w -c -I../libiberty/include -DHAVE_{ALLOCA_H,LIMITS_H,STDLIB_H,STRING_H,UNISTD_H} \
  ../libiberty/libiberty/{cp-demangle,cplus-dem,d-demangle,rust-demangle,safe-ctype,xexit,xmalloc,xstrdup}.c
$AR rc ../lib/libiberty.a ./*.o && rm ./*.o
cp -r ../libiberty/include ../include/libiberty

if [[ $target_platform == linux-64 ]]; then
  cp -r ../zydis/include/Zydis ../include
  $CC $CFLAGS -c -I../include -I../zydis/src ../zydis/src/{Decoder,DecoderData,SharedData,Register,String}.c
  $AR rc ../lib/libZydis.a ./*.o
fi

cd "$SRC_DIR"
cmake -S stackshot -B build -G Ninja $CMAKE_ARGS -DBUILD_TESTING=OFF -DCMAKE_INSTALL_PREFIX="$PREFIX" \
  -D{decoder,demangler,protozero}_INCLUDE_DIR="$outside/include" \
  -Ddecoder_LIBRARY="$outside/lib/libZydis.a" -Ddemangler_LIBRARY="$outside/lib/libiberty.a"
ninja -C build -j "$CPU_COUNT" -k 0
cmake --install build --strip
