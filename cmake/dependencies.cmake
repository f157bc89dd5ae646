# Finds the libraries. Sets TENON_ABSEIL, TENON_HIGHWAY, TENON_MINIZIP, TENON_ONNX and TENON_RE2 to
# their targets, and TENON_PROVISIONED to the folder that tools/scripts/provision.sh filled, if they
# come from one. TENON_ONNXRUNTIME_HEADERS is the folder of onnxruntime_c_api.h, if there is one.

set(TENON_PROVISIONED "" CACHE PATH "What tools/scripts/provision.sh has filled")

if(TENON_FETCH_DEPENDENCIES AND NOT TENON_PROVISIONED)
  set(TENON_PROVISIONED ${PROJECT_BINARY_DIR}/dependencies)
  set(pins ${PROJECT_SOURCE_DIR}/dependencies.yml)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pins})
  file(SHA256 ${pins} stamp)
  if(NOT EXISTS ${TENON_PROVISIONED}/${stamp})
    message(STATUS "tenon: installing and building its libraries in ${TENON_PROVISIONED}")
    file(REMOVE_RECURSE ${TENON_PROVISIONED})
    execute_process(COMMAND ${PROJECT_SOURCE_DIR}/tools/scripts/provision.sh ${TENON_PROVISIONED}
      -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}
      -DCMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER} COMMAND_ERROR_IS_FATAL ANY)
    file(TOUCH ${TENON_PROVISIONED}/${stamp})
  endif()
endif()

set(THREADS_PREFER_PTHREAD_FLAG ON)  # or the flags would depend on which other packages are found
find_package(Threads REQUIRED)
if(TENON_PROVISIONED)
  include(${TENON_PROVISIONED}/static/cmake/targets.cmake)
  set(TENON_ABSEIL tenon_static::abseil)
  set(TENON_HIGHWAY tenon_static::highway)
  set(TENON_MINIZIP tenon_static::minizip)
  set(TENON_ONNX tenon_static::onnx)
  set(TENON_RE2 tenon_static::re2)
  # Plain variables leave the cache, and with it a parent project's searches, alone.
  foreach(package Eigen3 CLI11 nlohmann_json)
    string(TOLOWER ${package} lower)
    file(GLOB config ${TENON_PROVISIONED}/*/*/*/${package}Config.cmake
      ${TENON_PROVISIONED}/*/*/*/${lower}-config.cmake)
    cmake_path(GET config PARENT_PATH ${package}_DIR)
  endforeach()
else()
  foreach(package absl hwy Protobuf re2)
    find_package(${package} CONFIG REQUIRED)
  endforeach()
  find_package(ONNX 1.24 CONFIG REQUIRED)
  set(TENON_ABSEIL absl::check absl::flat_hash_map absl::flat_hash_set absl::status_macros
    absl::statusor absl::strings)
  set(TENON_HIGHWAY hwy::hwy)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(minizip REQUIRED IMPORTED_TARGET minizip)
  pkg_check_modules(xxhash REQUIRED libxxhash)  # only its header is used
  set(TENON_MINIZIP PkgConfig::minizip)
  set(TENON_ONNX ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
  set(TENON_RE2 re2::re2)
endif()

foreach(package Eigen3 nlohmann_json)
  find_package(${package} CONFIG REQUIRED)
endforeach()
find_library(TENON_UTF8PROC utf8proc HINTS ${TENON_PROVISIONED}/lib REQUIRED)
find_path(TENON_UTF8PROC_HEADERS utf8proc.h HINTS ${TENON_PROVISIONED}/include REQUIRED)
add_library(tenon_utf8proc INTERFACE)
target_link_libraries(tenon_utf8proc INTERFACE ${TENON_UTF8PROC})
target_include_directories(tenon_utf8proc SYSTEM INTERFACE ${TENON_UTF8PROC_HEADERS})
find_path(TENON_ONNXRUNTIME_HEADERS onnxruntime_c_api.h HINTS ${TENON_PROVISIONED}/static/include
  PATH_SUFFIXES onnxruntime)
