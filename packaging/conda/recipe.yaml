# Built by `./dev conda`. conda-forge has no libiberty, protozero or Zydis, so that command takes them from Debian
# and names their folder in STACKSHOT_OUTSIDE. They are linked into the program.

package:
  name: stackshot
  version: ${{ env.get("STACKSHOT_VERSION") }}

source:
  - path: ../..
    target_directory: stackshot
  - path: ${{ env.get("STACKSHOT_OUTSIDE") }}
    target_directory: outside
    use_gitignore: false

build:
  number: 0
  script:
    file: build.sh
    env:
      CMAKE_CXX_COMPILER_LAUNCHER: ${{ env.get("CMAKE_CXX_COMPILER_LAUNCHER", default="") }}

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - cmake >=3.22
    - ninja
    - pkg-config
  host:
    - elfutils
    - fmt
    - libboost-devel
    - liblzma-devel
    - libunwind
    - libutf8proc
    - lz4-c
    - nlohmann_json
    - re2
    - simdjson
    - zlib
    - zstd

tests:
  - script:
      - stackshot record -o sleep.shot -- sleep 1
      - stackshot report sleep.shot | grep nanosleep

about:
  summary: Profiler that pauses a program a few times and ranks the call sites on its stacks
  license: MIT AND BSD-2-Clause AND LGPL-2.1-or-later
  license_file:
    - stackshot/LICENSE
    - outside/licences/
