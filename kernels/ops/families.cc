#include "kernels/ops/families.h"

#include "graph/op_table.h"

namespace tenon {

const Kernel* FindKernel(std::string_view op_name, int opset) {
  static const auto& table = *new OpTable<Kernel>{
      // clang-format off
      ArithmeticKernels(),
      ConvKernels(),
      GatherKernels(),
      GeneratorKernels(),
      LayoutKernels(),
      LogicKernels(),
      MatMulKernels(),
      NormalizationKernels(),
      PadKernels(),
      PoolKernels(),
      RecurrentKernels(),
      ReduceKernels(),
      ReshapeKernels(),
      SequenceKernels(),
      SoftmaxKernels(),
      UnaryKernels(),
      // clang-format on
  };
  return table.Find(op_name, opset);
}

}  // namespace tenon
