#include "runtime/conversion/conversion.h"

#include "transformers/conversion/opset_conversion.h"

namespace tenon::core {

StatusOr<TargetReport> TransformFor(const Target& target, Analysis& analysis,
                                    PipelineOptions options, bool optimizes, Warn warn) {
  TargetReport report;
  const auto add = [&](const StatusOr<PipelineReport>& part) {
    if (part.ok()) report.pipeline.Append(*part);
    return part.status();
  };
  const auto optimize = [&](const PipelineOptions& how) -> Status {
    if (!optimizes) return OkStatus();
    ASSIGN_OR_RETURN(const PipelineReport part, Transform(analysis, how));
    options.stop_after -= part.validated + part.not_validated;
    return add(part);
  };
  const auto convert_to = [&](DType precision) -> Status {
    RETURN_IF_ERROR(add(InlineFunctions(analysis, options)));
    ASSIGN_OR_RETURN(report.precision, ConvertPrecision(precision, analysis, options, warn));
    return OkStatus();
  };

  OperatorTarget operators = target.operators;
  // New nodes can be made only in the opsets that tenon knows.
  if (target.precision != DType::kUnknown && operators.opset == 0 &&
      IsBeforeFirstOpset(*analysis.model))
    operators.opset = kFirstOpset;
  const auto [opset, standard_only] = operators;
  // What is folded away need not be expressed in an older opset.
  if (opset != 0 && opset < analysis.model->opset() && options.only.empty()) {
    PipelineOptions basic = options;
    basic.level = std::min(options.level, Level::kBasic);
    for (const Transformer& own : options.extra) basic.disabled.push_back(own.name);
    RETURN_IF_ERROR(optimize(basic));
  }
  if (opset != 0 || standard_only)
    RETURN_IF_ERROR(add(ConvertOperators(operators, analysis, options, warn)));
  // Weights are folded in the wider type. Nodes that are float16 already may be ones that overflow.
  if (target.precision != DType::kUnknown) RETURN_IF_ERROR(convert_to(DType::kFloat));
  RETURN_IF_ERROR(optimize(options));
  if (target.precision == DType::kFloat16) RETURN_IF_ERROR(convert_to(DType::kFloat16));
  return report;
}

}  // namespace tenon::core
