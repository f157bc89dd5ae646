// The table of each file in this folder.
#pragma once

#include "kernels/kernel.h"

namespace tenon {

absl::Span<const Kernel> ArithmeticKernels();
absl::Span<const Kernel> ConvKernels();
absl::Span<const Kernel> GatherKernels();
absl::Span<const Kernel> GeneratorKernels();
absl::Span<const Kernel> LayoutKernels();
absl::Span<const Kernel> LogicKernels();
absl::Span<const Kernel> MatMulKernels();
absl::Span<const Kernel> NormalizationKernels();
absl::Span<const Kernel> PadKernels();
absl::Span<const Kernel> PoolKernels();
absl::Span<const Kernel> RecurrentKernels();
absl::Span<const Kernel> ReduceKernels();
absl::Span<const Kernel> ReshapeKernels();
absl::Span<const Kernel> SequenceKernels();
absl::Span<const Kernel> SoftmaxKernels();
absl::Span<const Kernel> UnaryKernels();

}  // namespace tenon
