find_package(GTest CONFIG REQUIRED)
find_package(Python COMPONENTS Interpreter REQUIRED)

# One binary, so that GoogleTest's headers are precompiled once and the libraries linked once.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/tests/fuzz/(main|dice|mutation|targets)\\.cc$")
list(FILTER sources EXCLUDE REGEX "/tests/packages/[^/]+$")
if(TARGET tenon_onnxruntime)
  # For the linter; packages/drop_in.sh builds it against stubs.
  add_library(tenon_onnxruntime_client OBJECT EXCLUDE_FROM_ALL packages/onnxruntime_client.cc)
  target_link_libraries(tenon_onnxruntime_client PRIVATE tenon_onnxruntime)
else()
  list(FILTER sources EXCLUDE REGEX "/tests/runtime/onnxruntime/")
endif()
add_executable(tenon_tests ${sources})
target_link_libraries(tenon_tests PRIVATE $<TARGET_NAME_IF_EXISTS:tenon_onnxruntime> ${CMAKE_DL_LIBS})
target_link_libraries(tenon_tests PRIVATE tenon_fuzzing GTest::gmock ${TENON_HIGHWAY})
target_precompile_headers(tenon_tests PRIVATE ${TENON_COMMON_HEADERS} <gmock/gmock.h> <gtest/gtest.h>)
# The code under test is optimized; optimizing the tests too would double their build time.
target_compile_options(tenon_tests PRIVATE -O0)
# For support/faults.cc.
target_link_options(tenon_tests PRIVATE
  LINKER:--wrap=writev,--wrap=link,--wrap=linkat,--wrap=rename,--wrap=unlink,--wrap=access,--wrap=fsync)

add_library(tenon_fuzzing STATIC
  fuzz/dice.cc fuzz/mutation.cc fuzz/targets.cc ${PROJECT_SOURCE_DIR}/tools/cli/option_values.cc)
target_link_libraries(tenon_fuzzing PUBLIC tenon_runtime PRIVATE tenon::tenon ${TENON_ONNX})
target_compile_options(tenon_fuzzing PRIVATE -O0)

# For ./dev fuzz and ./dev sanitize, which build with Clang.
if(CMAKE_BUILD_TYPE STREQUAL Sanitized)
  add_executable(tenon_fuzzer fuzz/main.cc)
  target_link_libraries(tenon_fuzzer PRIVATE tenon_fuzzing)
  target_link_options(tenon_fuzzer PRIVATE -fsanitize=fuzzer)

  add_executable(tenon_concurrency_tests runtime/concurrency_test.cc kernels/base/thread_pool_test.cc
    support/main.cc support/models.cc support/running.cc support/seeds.cc)
  target_link_libraries(tenon_concurrency_tests PRIVATE tenon_runtime GTest::gmock)
  target_precompile_headers(tenon_concurrency_tests PRIVATE ${TENON_COMMON_HEADERS} <gmock/gmock.h>)
endif()

# Starting a process costs more than most tests, so ctest gets each file's suites as one test.
file(GLOB_RECURSE test_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cc)
if(NOT TARGET tenon_onnxruntime)
  list(FILTER test_files EXCLUDE REGEX "^runtime/onnxruntime/")
endif()
foreach(file IN LISTS test_files)
  string(REGEX REPLACE "_test\\.cc$" "" name ${file})
  add_test(NAME ${name} COMMAND tenon_tests --gtest_brief=1 --file=tests/${file})
endforeach()

file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.py)
foreach(file IN LISTS scripts)
  string(REGEX REPLACE "_test\\.py$" "" name ${file})
  add_test(NAME ${name} COMMAND Python::Interpreter -m pytest -q -p no:cacheprovider tests/${file}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT TENON=$<TARGET_FILE:tenon> LABELS python)
endforeach()

# ONNX's Python package generates its node tests.
set(node_tests ${CMAKE_CURRENT_BINARY_DIR}/node_tests)
add_custom_command(OUTPUT ${node_tests}.stamp
  COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/runtime/write_node_tests.py ${node_tests}
  COMMAND ${CMAKE_COMMAND} -E touch ${node_tests}.stamp
  DEPENDS runtime/write_node_tests.py)
add_custom_target(tenon_node_tests DEPENDS ${node_tests}.stamp)
add_dependencies(tenon_tests tenon_node_tests)
set_tests_properties(runtime/conformance PROPERTIES ENVIRONMENT ONNX_NODE_TESTS=${node_tests})

# qemu itself aborts when a forked child starts a thread, and cannot run a program anew.
set_tests_properties(runtime/api/process PROPERTIES DISABLED ${CMAKE_CROSSCOMPILING})
