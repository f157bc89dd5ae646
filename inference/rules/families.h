// The table of each file in this folder.
#pragma once

#include "inference/rule.h"

namespace tenon {

absl::Span<const Rule> ArithmeticRules();
absl::Span<const Rule> GatherRules();
absl::Span<const Rule> GeneratorRules();
absl::Span<const Rule> LayoutRules();
absl::Span<const Rule> LogicRules();
absl::Span<const Rule> MatMulRules();
absl::Span<const Rule> NormalizationRules();
absl::Span<const Rule> RecurrentRules();
absl::Span<const Rule> ReduceRules();
absl::Span<const Rule> ReshapeRules();
absl::Span<const Rule> SequenceRules();
absl::Span<const Rule> SliceRules();
absl::Span<const Rule> UnaryRules();
absl::Span<const Rule> WindowRules();

}  // namespace tenon
