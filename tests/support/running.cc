#include "tests/support/running.h"

#include <cmath>

#include "kernels/base/convert.h"

namespace tenon::core::test {
namespace {

Status CompareTensors(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual == expected) return OkStatus();
  if (!IsFloat(expected.dtype())) return Invalid("has different elements");
  ASSIGN_OR_RETURN(const Tensor got, Convert(actual, DType::kDouble));
  ASSIGN_OR_RETURN(const Tensor want, Convert(expected, DType::kDouble));
  double scale = 0;
  for (const double value : want.values<double>())
    scale = std::isfinite(value) ? std::max(scale, std::abs(value)) : scale;
  for (int64_t i = 0; i < want.size(); ++i) {
    const double a = got.data<double>()[i];
    const double b = want.data<double>()[i];
    if (a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= tolerance * scale)
      continue;
    return Invalid("has ", a, " for ", b, " at element ", i);
  }
  return OkStatus();
}

Status CompareData(const Datum& actual, const Datum& expected, double tolerance) {
  if (ToString(actual) != ToString(expected))
    return Invalid("is ", ToString(actual), ", not ", ToString(expected));
  if (const auto* tensor = std::get_if<Tensor>(&actual))
    return CompareTensors(*tensor, std::get<Tensor>(expected), tolerance);
  if (const auto* sequence = std::get_if<Sequence>(&actual)) {
    for (size_t i = 0; i < sequence->items.size(); ++i) {
      RETURN_IF_ERROR(
          CompareData(sequence->items[i], std::get<Sequence>(expected).items[i], tolerance));
    }
  }
  return OkStatus();
}

}  // namespace

Tensor RandomTensor(DType dtype, const Shape& shape, Random& random) {
  Tensor values = Must(Tensor::Allocate(DType::kDouble, shape));
  std::uniform_real_distribution<double> uniform(-1, 1);
  std::generate_n(values.mutable_data<double>(), values.size(), [&] {
    return IsFloat(dtype) ? uniform(random) : static_cast<double>(random() % 2);
  });
  return Must(Convert(values, dtype));
}

std::optional<std::vector<NamedDatum>> RandomInputs(const Inference& inference, Random& random) {
  const Requirements requirements(inference);
  const DataHints none;
  const auto seed = static_cast<uint32_t>(random());
  const StatusOr<std::vector<NamedDatum>> inputs =
      InputSearch(inference, requirements, none, {})
          .Draw({{DataKind::kPlain, DataKind::kTies, seed},
                 {.size = 0, .spread = 7, .least = 0, .seed = seed}});
  return inputs.ok() ? std::optional(*inputs) : std::nullopt;
}

SessionOptions CheckedOptions(Level level, bool check_shapes) {
  return {.pipeline = {.level = level, .fail_on_violation = true},
          .threads = 1,
          .evaluate_shapes = !check_shapes,
          .check_shapes = check_shapes};
}

StatusOr<Agreement> CompareSessions(const Session& reference,
                                    absl::Span<const Session* const> others,
                                    const ComparisonOptions& options) {
  std::vector<Runnable> runnables;
  for (const Session* other : others) runnables.push_back(other->AsRunnable());
  return CompareModels(reference.AsRunnable(), runnables, options);
}

testing::AssertionResult IsClose(const Datum& actual, const Datum& expected, double tolerance) {
  const Status same = CompareData(actual, expected, tolerance);
  return same.ok() ? testing::AssertionSuccess()
                   : testing::AssertionFailure() << "it " << same.message();
}

}  // namespace tenon::core::test
