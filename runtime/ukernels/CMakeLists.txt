# Each ukernel is built twice: to bitcode, which the compiler links into
# modules, and natively, for its tests.

find_program(SMALTI_CLANG clang++ PATHS ${LLVM_TOOLS_BINARY_DIR}
             NO_DEFAULT_PATH REQUIRED)

set(Portable_flags)
set(Avx2_flags -mavx2 -mfma -mf16c)
set(Avx512_flags ${Avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
set(Avx512Vnni_flags ${Avx512_flags} -mavx512vnni)

add_library(SmaltiUkernels STATIC EXCLUDE_FROM_ALL)
foreach(isa Portable Avx2 Avx512 Avx512Vnni)
  target_sources(SmaltiUkernels PRIVATE ${isa}.cpp)
  set_source_files_properties(${isa}.cpp PROPERTIES
                              COMPILE_OPTIONS "${${isa}_flags}")
  add_custom_command(
    OUTPUT ${isa}.bc
    COMMAND ${SMALTI_CLANG} -std=c++20 -O2 -fPIC -ffp-contract=off
            -fno-exceptions -fno-stack-protector ${${isa}_flags} -emit-llvm -c
            -MD -MF ${isa}.d ${CMAKE_CURRENT_SOURCE_DIR}/${isa}.cpp -o ${isa}.bc
    DEPENDS ${isa}.cpp
    DEPFILE ${isa}.d)
  list(APPEND bitcode_files ${isa}.bc)
endforeach()

set(bitcode ${CMAKE_CURRENT_BINARY_DIR}/ukernels.bc)
add_custom_command(
  OUTPUT ${bitcode}
  COMMAND llvm-link ${bitcode_files} -o ${bitcode}
  DEPENDS ${bitcode_files})

add_library(SmaltiUkernelBitcode OBJECT Bitcode.cpp)
set_source_files_properties(Bitcode.cpp PROPERTIES
  OBJECT_DEPENDS ${bitcode}
  COMPILE_DEFINITIONS SMALTI_UKERNEL_BITCODE="${bitcode}")
