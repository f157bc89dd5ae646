cmake_minimum_required(VERSION 3.25)
project(tenon VERSION 0.1.0 LANGUAGES CXX)

include(CMakeDependentOption)

option(TENON_FETCH_DEPENDENCIES "Install and build the libraries that dependencies.yml pins" ON)
include(cmake/dependencies.cmake)

option(TENON_BUILD_TESTS "Build the tests and benchmarks" OFF)
# A sanitizer's runtime cannot be loaded into an ordinary Python.
cmake_dependent_option(TENON_BUILD_PYTHON "Build the Python package" ${TENON_BUILD_TESTS}
  [[NOT CMAKE_BUILD_TYPE STREQUAL "Sanitized"]] OFF)
option(TENON_BUILD_COMMAND "Build the command" ${PROJECT_IS_TOP_LEVEL})
option(TENON_STATIC_LIBSTDCXX "Link libstdc++ statically, for systems that have an older one" OFF)
option(TENON_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})

include(cmake/targets.cmake)

# Each folder may use only those above it; tools/scripts/check_layers.py enforces that.
add_subdirectory(graph)
add_subdirectory(inference)
add_subdirectory(kernels)
add_subdirectory(transformers)
add_subdirectory(runtime)
if(TENON_BUILD_COMMAND OR TENON_BUILD_PYTHON)
  add_subdirectory(tools)
endif()

if(TENON_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  target_link_libraries(tenon_tests PRIVATE tenon::tenon)
  add_subdirectory(examples EXCLUDE_FROM_ALL)  # for the linter; they run against the package
  add_dependencies(tenon_tests swish_plugin)  # which the command's tests load
endif()
if(TENON_INSTALL)
  include(cmake/install.cmake)
endif()
