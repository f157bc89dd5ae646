cmake_minimum_required(VERSION 3.25)
project(tenon VERSION 0.1.0 LANGUAGES CXX)

option(TENON_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})

find_package(absl CONFIG REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
find_package(ONNX CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(Threads REQUIRED)

include(cmake/targets.cmake)

# Each folder may use only those above it; tools/check_layers.py enforces that.
add_subdirectory(graph)
add_subdirectory(inference)
add_subdirectory(kernels)
add_subdirectory(transformers)
add_subdirectory(runtime)
add_subdirectory(tools)

if(TENON_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
