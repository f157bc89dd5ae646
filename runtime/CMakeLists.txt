tenon_library(tenon_runtime EXCEPT api python SMALL checking conversion execution/half_precision
  execution/legalization execution/program execution/shape_check execution/weight_packing input_values
  optimize testing)
target_link_libraries(tenon_runtime PUBLIC tenon_kernels tenon_transformers)

add_subdirectory(api)
if(TENON_BUILD_PYTHON)
  add_subdirectory(python)
endif()
