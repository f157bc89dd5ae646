tenon_library(tenon_runtime EXCEPT api onnxruntime python SMALL checking conversion
  execution/half_precision execution/legalization execution/program execution/shape_check
  execution/weight_packing input_values optimize testing)
target_link_libraries(tenon_runtime PUBLIC tenon_kernels tenon_transformers)

add_subdirectory(api)
if(TENON_ONNXRUNTIME_HEADERS AND PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  add_subdirectory(onnxruntime)
endif()
if(TENON_BUILD_PYTHON)
  add_subdirectory(python)
endif()
