tenon_library(tenon_kernels)
tenon_operator_table(tenon_kernels Kernel kernels/kernel.h ops)
target_link_libraries(tenon_kernels
  PUBLIC tenon_graph
  PRIVATE Eigen3::Eigen hwy::hwy Threads::Threads)
# Plain loops are vectorized for the baseline CPU; ONNX's integers wrap around on overflow.
target_compile_options(tenon_kernels PRIVATE
  -fwrapv -fno-math-errno -ftree-vectorize)
# Each instruction set is one more compilation of kernels/simd/, so only the common ones are kept.
target_compile_definitions(tenon_kernels PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2|HWY_ALL_SVE)")
