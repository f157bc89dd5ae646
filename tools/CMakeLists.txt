find_package(CLI11 CONFIG REQUIRED)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.cc)
list(FILTER cli_sources EXCLUDE REGEX "/main\\.cc$")
add_library(tenon_cli STATIC ${cli_sources})
target_link_libraries(tenon_cli PRIVATE
  tenon::tenon tenon_base tenon_utf8proc CLI11::CLI11 nlohmann_json::nlohmann_json)
target_precompile_headers(tenon_cli PRIVATE ${TENON_COMMON_HEADERS} <nlohmann/json.hpp>)
# The command only parses and prints, and its two header libraries are slow to optimize.
target_compile_options(tenon_cli PRIVATE -O1)

if(TENON_BUILD_COMMAND)
  add_executable(tenon cli/main.cc)
  target_link_libraries(tenon PRIVATE tenon_cli tenon::tenon tenon_base)
  # A sanitizer's runtime must stay visible to libtenon.
  target_link_options(tenon PRIVATE LINKER:--gc-sections $<$<NOT:$<CONFIG:Sanitized>>:LINKER:--exclude-libs,ALL>)
endif()

if(TENON_BUILD_TESTS)
  find_package(benchmark CONFIG REQUIRED)
  file(GLOB benchmark_sources CONFIGURE_DEPENDS benchmarks/*.cc)
  add_executable(tenon_benchmarks ${benchmark_sources})
  target_link_libraries(tenon_benchmarks PRIVATE tenon_runtime benchmark::benchmark_main)
endif()
