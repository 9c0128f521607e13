foreach(tool smalti-opt smalti-compile smalti-run)
  add_executable(${tool} ${tool}.cpp)
  target_link_libraries(${tool} PRIVATE SmaltiCompiler)
endforeach()
