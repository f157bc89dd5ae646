# libonnxruntime.so: onnxruntime's C API, over tenon's public one.

# Programs that were built for releases up to 1.<newest> can load it.
set(newest 40)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
include(generate.cmake)
tenon_write_onnxruntime_lists(${TENON_ONNXRUNTIME_HEADERS} ${newest} ${generated})

# The folder may have other headers, and its endian.h would hide the system's.
file(GLOB api_headers ${TENON_ONNXRUNTIME_HEADERS}/onnxruntime_*.h)
file(COPY ${api_headers} DESTINATION ${CMAKE_CURRENT_BINARY_DIR}/include)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(tenon_onnxruntime SHARED ${sources})
target_link_libraries(tenon_onnxruntime PRIVATE tenon::tenon Threads::Threads)
target_include_directories(tenon_onnxruntime PRIVATE ${PROJECT_SOURCE_DIR} ${generated})
target_include_directories(tenon_onnxruntime SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/include)
target_precompile_headers(tenon_onnxruntime PRIVATE <onnxruntime_c_api.h> <tenon/tenon.h> <mutex>)
# It only converts arguments and forwards them.
target_compile_options(tenon_onnxruntime PRIVATE $<$<CONFIG:Release>:-Os>
  -Wall -Wextra -Wno-sign-compare -Wno-missing-field-initializers
  $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)  # which it reports inside std::stop_source
set_source_files_properties(api.cc PROPERTIES COMPILE_DEFINITIONS TENON_VERSION="${PROJECT_VERSION}")

# A thread of RunAsync may still be on its way out when a binding calls dlclose.
target_link_options(tenon_onnxruntime PRIVATE
  LINKER:--version-script=${generated}/exports.map LINKER:-z,nodelete)
set_target_properties(tenon_onnxruntime PROPERTIES
  OUTPUT_NAME onnxruntime SOVERSION 1 LINK_DEPENDS ${generated}/exports.map)
