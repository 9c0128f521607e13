find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind REQUIRED CONFIG)

set(package ${CMAKE_CURRENT_BINARY_DIR}/smalti)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS NOMINSIZE Extension.cpp
  Arguments.cpp Callable.cpp DeviceArray.cpp DLPack.cpp NumPy.cpp Profile.cpp
  Turns.cpp)
target_link_libraries(_native PRIVATE SmaltiCompiler)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})

# Links, so that an edit to the Python source needs no build.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/smalti
     smalti/*.py smalti/*.pyi smalti/*.typed)
foreach(source ${sources})
  cmake_path(GET source PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/smalti/${source}
       ${package}/${source} SYMBOLIC)
endforeach()
