# Builds ONNX, protobuf, abseil, RE2, minizip and Highway as static libraries with hidden symbols, so
# that they are private to whatever links them. tools/scripts/provision.py unpacks their archives in
# SOURCES. Most come without their build files.
cmake_minimum_required(VERSION 3.26)
project(tenon_static LANGUAGES CXX)

set(CMAKE_BUILD_TYPE Release)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Most of this code runs once or never. What parses and writes models gets -O2 below.
set(CMAKE_CXX_FLAGS_RELEASE "-Oz -DNDEBUG -ffunction-sections -fdata-sections")
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
find_package(Threads REQUIRED)

# Installs the headers of `root`/`folder`, and makes a library of the remaining arguments.
function(static_library name root folder)
  add_library(${name} STATIC ${ARGN})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${root}> $<INSTALL_INTERFACE:include>)
  target_link_libraries(${name} PUBLIC Threads::Threads)
  install(DIRECTORY ${root}/${folder} DESTINATION include FILES_MATCHING REGEX "\\.(h|inc)$")
endfunction()

set(root ${SOURCES}/grpcio_tools/third_party/abseil-cpp)
file(GLOB_RECURSE sources RELATIVE ${root} ${root}/absl/*.cc)
list(FILTER sources EXCLUDE REGEX "absl/(flags|random)/|log/flags|print_hash_of|_win\\.cc")
list(FILTER sources EXCLUDE REGEX "test|benchmark|fuzz|mock|matchers")
list(TRANSFORM sources PREPEND ${root}/)
static_library(abseil ${root} absl ${sources})
list(FILTER sources INCLUDE REGEX "/absl/(container|hash|strings)/[^/]*$|/(container|hash)/internal/")
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O2)

set(protobuf_SOURCE_DIR ${SOURCES}/grpcio_tools/third_party/protobuf)
set(utf8_range ${protobuf_SOURCE_DIR}/third_party/utf8_range)
include(${protobuf_SOURCE_DIR}/src/file_lists.cmake)
# Of the well-known types and the utilities, tenon needs only a few.
list(FILTER libprotobuf_srcs EXCLUDE REGEX
  "/(api|duration|empty|field_mask|struct|timestamp|wrappers)\\.pb|/compiler/|/util/(delim|field_mask|time)")
set_source_files_properties(${utf8_range}/utf8_range.c PROPERTIES LANGUAGE CXX)
static_library(protobuf ${protobuf_SOURCE_DIR}/src google ${libprotobuf_srcs} ${utf8_range}/utf8_range.c)
list(FILTER libprotobuf_lite_srcs EXCLUDE REGEX "extension_set|/map\\.cc|stubs/")
set_source_files_properties(${libprotobuf_lite_srcs} ${utf8_range}/utf8_range.c
  PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
target_include_directories(protobuf PUBLIC $<BUILD_INTERFACE:${utf8_range}>)
target_link_libraries(protobuf PUBLIC abseil)
target_precompile_headers(protobuf PRIVATE <google/protobuf/message.h>)
install(FILES ${utf8_range}/utf8_range.h ${utf8_range}/utf8_validity.h DESTINATION include)
install(FILES ${utf8_range}/LICENSE DESTINATION licenses/utf8_range)
add_library(protobuf::libprotobuf ALIAS protobuf)

set(root ${SOURCES}/grpcio/third_party/re2)
file(GLOB sources ${root}/re2/*.cc)
static_library(re2 ${root} re2 ${sources} ${root}/util/rune.cc ${root}/util/strutil.cc)

set(root ${SOURCES}/grpcio/third_party/zlib)
set(sources adler32 crc32 inffast inflate inftrees zutil contrib/minizip/ioapi contrib/minizip/unzip)
list(TRANSFORM sources REPLACE ".+" "${root}/\\0.c")
set_source_files_properties(${sources} PROPERTIES LANGUAGE CXX)
static_library(minizip ${root}/contrib minizip ${sources})
target_include_directories(minizip PRIVATE ${root})
install(FILES ${root}/zlib.h ${root}/zconf.h DESTINATION include)

install(FILES ${SOURCES}/grpcio/third_party/xxhash/xxhash.h DESTINATION include)

set(root ${SOURCES}/numpy/numpy/_core/src/highway)
static_library(highway ${root} hwy ${root}/hwy/abort.cc ${root}/hwy/targets.cc)
target_compile_definitions(highway PUBLIC HWY_STATIC_DEFINE)
install(FILES ${root}/LICENSE DESTINATION licenses/highway)

if(CMAKE_CROSSCOMPILING)
  set(root ${SOURCES}/grpcio/third_party/boringssl-with-bazel/third_party/googletest)
  static_library(gmock ${root}/googlemock/include gmock
    ${root}/googlemock/src/gmock-all.cc ${root}/googletest/src/gtest-all.cc)
  target_include_directories(gmock PRIVATE ${root}/googlemock ${root}/googletest ${root}/googletest/include)
  install(DIRECTORY ${root}/googletest/include/gtest DESTINATION include)
  install(TARGETS gmock EXPORT GTest DESTINATION lib)
  install(EXPORT GTest NAMESPACE GTest:: FILE GTestConfig.cmake DESTINATION cmake)
endif()

set(ONNX_INSTALL OFF CACHE BOOL "")
add_subdirectory(${SOURCES}/onnx onnx)
target_compile_options(onnx_proto PRIVATE -O2)
target_compile_definitions(onnx PUBLIC __ONNX_NO_DOC_STRINGS)
target_precompile_headers(onnx PRIVATE <onnx/defs/schema.h>)
install(DIRECTORY ${SOURCES}/onnx/onnx ${PROJECT_BINARY_DIR}/onnx/onnx DESTINATION include
  FILES_MATCHING PATTERN *.h)
install(FILES ${SOURCES}/onnx/LICENSE DESTINATION licenses/onnx)

install(TARGETS abseil protobuf re2 minizip highway onnx onnx_proto EXPORT tenon_static DESTINATION lib)
install(EXPORT tenon_static NAMESPACE tenon_static:: FILE targets.cmake DESTINATION cmake)
