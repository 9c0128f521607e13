# Defaults for Debian's LLVM 22, for `cmake -C`. A -D option overrides any.
set(MLIR_ROOT /usr/lib/llvm-22 CACHE PATH "")
set(CMAKE_C_COMPILER ${MLIR_ROOT}/bin/clang CACHE FILEPATH "")
set(CMAKE_CXX_COMPILER ${MLIR_ROOT}/bin/clang++ CACHE FILEPATH "")
set(CMAKE_LINKER_TYPE LLD CACHE STRING "")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "")
