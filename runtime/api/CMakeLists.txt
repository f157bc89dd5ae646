# libtenon: the whole core, behind the headers in include/.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
file(GLOB headers CONFIGURE_DEPENDS include/tenon/*.h)
add_library(tenon_api SHARED ${sources})
add_library(tenon::tenon ALIAS tenon_api)
target_sources(tenon_api PUBLIC FILE_SET HEADERS BASE_DIRS include FILES ${headers})
target_compile_features(tenon_api PUBLIC cxx_std_20)
target_link_libraries(tenon_api PRIVATE tenon_runtime nlohmann_json::nlohmann_json)
target_precompile_headers(tenon_api PRIVATE ${TENON_COMMON_HEADERS})
# It only converts arguments and forwards them.
target_compile_options(tenon_api PRIVATE $<$<CONFIG:Release>:-Os> -ffunction-sections)
set_source_files_properties(status.cc PROPERTIES COMPILE_DEFINITIONS TENON_VERSION="${PROJECT_VERSION}")

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(tenon_api PRIVATE LINKER:--version-script=${exports} LINKER:--gc-sections)
target_link_options(tenon_api PRIVATE LINKER:--wrap=__cxa_atexit LINKER:-z,nodelete)  # see exit.cc
set_target_properties(tenon_api PROPERTIES
  OUTPUT_NAME tenon EXPORT_NAME tenon SOVERSION 1 LINK_DEPENDS ${exports})
