# cmake -S examples -B out -DCMAKE_PREFIX_PATH=<where tenon is installed or unpacked>
cmake_minimum_required(VERSION 3.25)
project(tenon_examples LANGUAGES C CXX)

if(NOT TARGET tenon::tenon)
  find_package(tenon 0.1 REQUIRED)
endif()

foreach(source run_model.cc run_model_in_c.c custom_transformer.cc custom_operator.cc)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE tenon::tenon)
endforeach()

add_library(swish_plugin MODULE swish_plugin.cc)
target_link_libraries(swish_plugin PRIVATE tenon::tenon)
set_target_properties(swish_plugin PROPERTIES PREFIX "")
