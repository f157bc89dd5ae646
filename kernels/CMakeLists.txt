tenon_library(tenon_kernels)
tenon_operator_table(tenon_kernels Kernel kernels/base/kernel.h ops)
target_link_libraries(tenon_kernels
  PUBLIC tenon_graph
  PRIVATE Eigen3::Eigen ${TENON_HIGHWAY} ${TENON_RE2} tenon_utf8proc Threads::Threads)
# Plain loops are vectorized for the baseline CPU; ONNX's integers wrap around on overflow.
target_compile_options(tenon_kernels PRIVATE
  -fwrapv -fno-math-errno -fno-trapping-math -ftree-vectorize)
