#include "tests/support/running.h"

#include "kernels/convert.h"

namespace tenon::test {
namespace {

std::optional<Ints> RandomSizes(const Constraints& constraints, Random& random) {
  for (int attempt = 0; attempt < 1000; ++attempt) {
    Ints own;
    for (const Constraints::InputDim& dim : constraints.dims()) {
      const auto extra = static_cast<int64_t>(random() % (8 + attempt / 20));
      own.push_back(std::min(dim.lower + extra * dim.multiple_of, dim.upper) / dim.multiple_of *
                    dim.multiple_of);
    }
    Ints sizes;
    for (int i = 0; i < own.size(); ++i) {
      sizes.push_back(Evaluate(constraints.Simplified(i), [&](const Symbol& s) {
                        return own[s.input];
                      }).value_or(-1));
    }
    const auto holds = [&](const Constraint& constraint) {
      return Holds(constraint.condition, [&](const Symbol& s) { return sizes[s.input]; })
          .value_or(false);
    };
    if (std::ranges::all_of(constraints.list(), holds)) return sizes;
  }
  return std::nullopt;
}

testing::AssertionResult IsClose(const Tensor& actual, const Tensor& expected, double tolerance) {
  const auto mismatch = [&] {
    return testing::AssertionFailure()
           << "got " << Spell(actual).substr(0, 500) << "\nwant " << Spell(expected).substr(0, 500);
  };
  if (actual == expected) return testing::AssertionSuccess();
  if (ToString(actual) != ToString(expected) || !IsFloat(expected.dtype())) return mismatch();
  const std::vector<double> got = Must(Convert(actual, DType::kDouble)).ToDoubles();
  const std::vector<double> want = Must(Convert(expected, DType::kDouble)).ToDoubles();
  double scale = 0;
  for (const double value : want)
    scale = std::isfinite(value) ? std::max(scale, std::abs(value)) : scale;
  for (size_t i = 0; i < want.size(); ++i) {
    const bool same = got[i] == want[i] || (std::isnan(got[i]) && std::isnan(want[i]));
    if (!same && !(std::abs(got[i] - want[i]) <= tolerance * scale))
      return mismatch() << "\nat " << i;
  }
  return testing::AssertionSuccess();
}

}  // namespace

Tensor RandomTensor(DType dtype, const Shape& shape, Random& random) {
  Tensor values = Must(Tensor::Allocate(DType::kDouble, shape));
  std::uniform_real_distribution<double> uniform(-1, 1);
  std::generate_n(values.mutable_data<double>(), values.size(), [&] {
    return IsFloat(dtype) ? uniform(random)
                          : static_cast<double>(random() % (dtype == DType::kBool ? 2 : 3));
  });
  return Must(Convert(values, dtype));
}

std::optional<std::vector<NamedDatum>> RandomInputs(const Inference& inference, Random& random) {
  const std::optional<Ints> sizes = RandomSizes(inference.constraints(), random);
  if (!sizes) return std::nullopt;
  std::vector<NamedDatum> inputs;
  for (const Value* input : inference.model().graph().inputs()) {
    if (input->tensor()) continue;
    const Type& type = input->declaration()->type;
    Shape shape;
    for (const TypeDim& dim : type.shape.value_or(std::vector<TypeDim>(random() % 3, {2}))) {
      const int symbol =
          dim.size < 0 ? inference.constraints().SymbolAt(*input, static_cast<int>(shape.size()))
                       : -1;
      shape.push_back(dim.size >= 0 ? dim.size : symbol >= 0 ? (*sizes)[symbol] : 2);
    }
    const auto make = [&] { return RandomTensor(type.dtype, shape, random); };
    inputs.push_back({input->name(), type.kind == Kind::kSequence
                                         ? Datum(Sequence{type.dtype, {make(), make()}})
                                         : make()});
  }
  return inputs;
}

SessionOptions CheckedOptions(Level level) {
  return {
      .pipeline = {.level = level, .fail_on_violation = true}, .threads = 1, .check_shapes = true};
}

testing::AssertionResult IsClose(const Datum& actual, const Datum& expected, double tolerance) {
  if (actual.index() != expected.index()) {
    return testing::AssertionFailure()
           << "got " << ToString(actual) << ", want " << ToString(expected);
  }
  if (const auto* tensor = std::get_if<Tensor>(&actual))
    return IsClose(*tensor, std::get<Tensor>(expected), tolerance);
  if (const auto* sequence = std::get_if<Sequence>(&actual)) {
    const std::vector<Tensor>& items = std::get<Sequence>(expected).items;
    if (sequence->items.size() != items.size())
      return testing::AssertionFailure() << "the lengths differ";
    for (size_t i = 0; i < items.size(); ++i) {
      if (testing::AssertionResult close = IsClose(sequence->items[i], items[i], tolerance); !close)
        return close;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace tenon::test
