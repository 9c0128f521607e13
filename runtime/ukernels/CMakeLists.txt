# Each ukernel is built to bitcode, which the compiler links into modules. Those
# of x86-64 are built natively too, for their tests.

find_program(SMALTI_CLANG clang++ PATHS ${LLVM_TOOLS_BINARY_DIR}
             NO_DEFAULT_PATH REQUIRED)

set(x86_64_sets Portable Avx2 AvxVnni Avx512 Avx512Vnni Avx512Bf16)
set(Portable_flags)
set(Avx2_flags -mavx2 -mfma -mf16c)
set(AvxVnni_flags ${Avx2_flags} -mavxvnni)
set(Avx512_flags ${Avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
set(Avx512Vnni_flags ${Avx512_flags} -mavx512vnni)
set(Avx512Bf16_flags ${Avx512_flags} -mavx512bf16)

set(aarch64_sets Neon DotProd I8mm)
set(Neon_flags -march=armv8-a)
set(DotProd_flags -march=armv8.2-a+dotprod)
set(I8mm_flags -march=armv8.2-a+i8mm)

foreach(architecture x86_64 aarch64)
  set(parts)
  foreach(isa ${${architecture}_sets})
    add_custom_command(
      OUTPUT ${isa}.bc
      COMMAND ${SMALTI_CLANG} --target=${architecture}-linux-gnu -std=c++20 -O2 -fPIC
              -ffreestanding -ffp-contract=off -fno-exceptions -fno-stack-protector
              ${${isa}_flags} -emit-llvm -c -MD -MF ${isa}.d
              ${CMAKE_CURRENT_SOURCE_DIR}/${isa}.cpp -o ${isa}.bc
      DEPENDS ${isa}.cpp
      DEPFILE ${isa}.d)
    list(APPEND parts ${isa}.bc)
  endforeach()
  add_custom_command(
    OUTPUT ${architecture}.bc
    COMMAND llvm-link ${parts} -o ${architecture}.bc
    DEPENDS ${parts})
  list(APPEND bitcode ${CMAKE_CURRENT_BINARY_DIR}/${architecture}.bc)
endforeach()

add_library(SmaltiUkernelBitcode OBJECT Bitcode.cpp)
set_source_files_properties(Bitcode.cpp PROPERTIES
  OBJECT_DEPENDS "${bitcode}"
  COMPILE_DEFINITIONS SMALTI_BITCODE_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")

add_library(SmaltiUkernels STATIC EXCLUDE_FROM_ALL)
foreach(isa ${x86_64_sets})
  target_sources(SmaltiUkernels PRIVATE ${isa}.cpp)
  set_source_files_properties(${isa}.cpp PROPERTIES COMPILE_OPTIONS "${${isa}_flags}")
endforeach()

# Never built: it gives clang-tidy the flags of these files.
add_library(SmaltiArmUkernels OBJECT EXCLUDE_FROM_ALL)
foreach(isa ${aarch64_sets})
  target_sources(SmaltiArmUkernels PRIVATE ${isa}.cpp)
  set_source_files_properties(${isa}.cpp PROPERTIES COMPILE_OPTIONS
                              "--target=aarch64-linux-gnu;-ffreestanding;${${isa}_flags}")
endforeach()
