find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cc)
add_executable(tenon ${cli_sources})
target_link_libraries(tenon PRIVATE
  tenon_runtime tenon_older_libstdcxx CLI11::CLI11 nlohmann_json::nlohmann_json)
# The loader searches the libraries in this order for each of ten thousand symbols, so those that
# define most of them go before abseil's sixty. That saves a third of the time to start.
target_link_options(tenon PRIVATE -lstdc++ $<TARGET_FILE:protobuf::libprotobuf> $<TARGET_FILE:ONNX::onnx>
  $<TARGET_FILE:ONNX::onnx_proto> LINKER:-lc)
target_precompile_headers(tenon PRIVATE ${TENON_COMMON_HEADERS} <nlohmann/json.hpp>)
# The command only parses and prints, and its two header libraries are slow to optimize.
target_compile_options(tenon PRIVATE -O1)
target_compile_definitions(tenon PRIVATE TENON_VERSION="${PROJECT_VERSION}")

if(TENON_BUILD_TESTS)
  find_package(benchmark CONFIG REQUIRED)
  file(GLOB benchmark_sources CONFIGURE_DEPENDS benchmarks/*.cc)
  add_executable(tenon_benchmarks ${benchmark_sources})
  target_link_libraries(tenon_benchmarks PRIVATE tenon_runtime benchmark::benchmark_main)
endif()
