# The settings that every target of the project shares.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# A project that names no build type should not get unoptimized kernels.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  string(PREPEND CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS_RELEASE} ")
endif()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(TENON_STATIC_LIBSTDCXX)
  add_link_options(-static-libstdc++)
endif()

add_library(tenon_base INTERFACE)
target_include_directories(tenon_base INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/runtime/api/include)
target_compile_options(tenon_base INTERFACE
  -Wall -Wextra -Wno-sign-compare -Wno-missing-field-initializers
  # GCC reports these inside abseil's macros and inlined containers.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-dangling-else -Wno-uninitialized -Wno-maybe-uninitialized -Wno-array-bounds -Wno-stringop-overflow
    -Wno-stringop-overread -Wno-dangling-reference>)
target_link_libraries(tenon_base INTERFACE ${TENON_ABSEIL})
target_compile_definitions(tenon_base INTERFACE ABSL_DEFINE_UNQUALIFIED_STATUS_MACROS)

# Parsing these is most of the cost of compiling a small file.
set(TENON_COMMON_HEADERS
  <algorithm> <cmath> <deque> <filesystem> <functional> <memory> <mutex> <numeric> <optional>
  <string> <variant> <vector>
  <absl/algorithm/container.h> <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h>
  <absl/container/inlined_vector.h> <absl/functional/function_ref.h> <absl/log/check.h>
  <absl/status/status_macros.h> <absl/strings/str_cat.h> <absl/strings/str_format.h>
  <absl/strings/str_join.h>)

# Makes a static library of every source file in the current folder and below it, but for those in
# the folders after EXCEPT. The folders and files after SMALL have no hot loop, and are optimized for
# size, which takes two fifths off their code.
function(tenon_library name)
  cmake_parse_arguments(PARSE_ARGV 1 the "" "" "EXCEPT;SMALL")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc)
  foreach(folder IN LISTS the_SMALL)
    file(GLOB_RECURSE more CONFIGURE_DEPENDS ${folder}/*.cc ${folder}.cc)
    list(APPEND small_sources ${more})
  endforeach()
  foreach(folder IN LISTS the_EXCEPT the_SMALL)
    list(FILTER sources EXCLUDE REGEX "^${folder}[/.]")
  endforeach()

  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC tenon_base)
  target_precompile_headers(${name} PRIVATE ${TENON_COMMON_HEADERS})
  # Most code is no hot loop. These spare it padding, and let the linker drop and merge functions.
  target_compile_options(${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-ffunction-sections
    -fno-reorder-blocks-and-partition -falign-functions=1 -falign-jumps=1>)
  if(small_sources)
    # A precompiled header serves only one level of optimization.
    add_library(${name}_small OBJECT ${small_sources})
    target_link_libraries(${name}_small PRIVATE tenon_base)
    target_compile_options(${name}_small PRIVATE $<$<CONFIG:Release>:-Os> -ffunction-sections)
    target_precompile_headers(${name}_small PRIVATE ${TENON_COMMON_HEADERS})
    target_sources(${name} PRIVATE $<TARGET_OBJECTS:${name}_small>)
  endif()
endfunction()

# Defines Find<entry> over the tables under `folder`, where foo/bar.cc must define FooBar<entry>s().
function(tenon_operator_table target entry header folder)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/${folder} ${folder}/*.cc)
  list(FILTER files EXCLUDE REGEX "^support/")
  foreach(file IN LISTS files)
    cmake_path(REMOVE_EXTENSION file)
    string(REGEX REPLACE "[_/]" ";" words ${file})
    set(family "")
    foreach(word IN LISTS words)
      string(SUBSTRING ${word} 0 1 initial)
      string(SUBSTRING ${word} 1 -1 rest)
      string(TOUPPER ${initial} initial)
      string(APPEND family ${initial}${rest})
    endforeach()
    string(APPEND declarations "absl::Span<const ${entry}> ${family}${entry}s();\n")
    string(APPEND calls "${family}${entry}s(), ")
  endforeach()
  configure_file(${PROJECT_SOURCE_DIR}/cmake/families.cc.in families.cc @ONLY)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/families.cc)
endfunction()
