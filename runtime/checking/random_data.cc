#include "runtime/checking/random_data.h"

#include <cmath>

#include "graph/operators/axes.h"
#include "kernels/base/convert.h"

namespace tenon::core {
namespace {

using enum DataKind;

// Beyond this, a constant is a mask or stands for infinity, and arithmetic near it overflows.
constexpr double kGreatestConstant = 1e10;
// One element in so many is NaN or infinite, and no more than a few in a large tensor.
constexpr int64_t kSpecialEvery = 16;
constexpr int64_t kMaxSpecials = 4;

template <class T>
StatusOr<Tensor> Generate(DType dtype, const Shape& shape, absl::FunctionRef<T()> next) {
  ASSIGN_OR_RETURN(Tensor tensor, Tensor::Allocate(kDTypeOf<T>, shape));
  std::generate_n(tensor.mutable_data<T>(), tensor.size(), next);
  return Convert(tensor, dtype);
}

}  // namespace

std::string_view Describe(DataKind kind) {
  constexpr std::string_view kNames[] = {"values from -1 to 1",
                                         "positive values",
                                         "values from -8 to 8",
                                         "tied values",
                                         "values near its constants",
                                         "small values",
                                         "negative values",
                                         "multiples of 0.5",
                                         "zeros",
                                         "tiny values",
                                         "assorted values",
                                         "large values",
                                         "huge values",
                                         "values far from 0",
                                         "values with NaNs",
                                         "values with infinities",
                                         "values of mixed scales"};
  static_assert(std::size(kNames) == kNumDataKinds);
  return kNames[static_cast<int>(kind)];
}

RandomData::RandomData(const DataHints& hints, DataStyle style, const Sample& sizes,
                       int64_t any_size, const Shrinking& shrinking)
    : hints_(hints),
      style_(style),
      sizes_(sizes),
      any_size_(any_size),
      shrinking_(shrinking),
      random_(style.seed) {}

StatusOr<Datum> RandomData::Draw(const Value& value, const Fact& fact) {
  if (value.is_constant() || HasKnownElements(fact)) return Known(value, fact);
  if (fact.presence == Presence::kAbsent ||
      (fact.presence == Presence::kMaybe && style_.integers == kZeros))
    return Datum();
  if (fact.dtype == DType::kUnknown || (fact.kind != Kind::kTensor && fact.kind != Kind::kSequence))
    return Unsupported("'", value.name(), "' is not known to be made of tensors of some type");
  if (fact.kind == Kind::kTensor) return DrawTensor(value, fact.dtype, fact.shape);
  constexpr int64_t kMaxItems = 1024;
  const int64_t length = Evaluate(fact.length, sizes_).value_or(std::min<int64_t>(any_size_, 3));
  if (length > kMaxItems) return Unsupported("'", value.name(), "' is too long");
  Sequence sequence{fact.dtype};
  for (int64_t i = 0; i < length; ++i) {
    ASSIGN_OR_RETURN(
        sequence.items.emplace_back(),
        DrawTensor(value, fact.dtype, i < fact.items.size() ? fact.items[i] : fact.shape));
  }
  return sequence;
}

StatusOr<Tensor> RandomData::Known(const Value& value, const Fact& fact) const {
  Tensor tensor = value.is_constant() ? *value.tensor() : fact.AsTensor();
  if (!tensor || shrinking_.HoldsSizes(&value)) {
    Fact settled = fact;
    for (Dim& element : settled.contents) {
      const std::optional<int64_t> number = Evaluate(element, sizes_);
      if (!number) return Invalid("'", value.name(), "' has no value at these sizes");
      element = shrinking_.HoldsSizes(&value) ? shrinking_(*number) : *number;
    }
    tensor = settled.AsTensor();
  }
  if (!tensor || !tensor.has_data()) return Unsupported("'", value.name(), "' has no elements");
  const Shape shape = shrinking_(tensor.shape());
  // If a kernel has to align the elements, its copy then goes with the test.
  return Tensor::Stored(tensor.dtype(), shape, tensor.bytes().data(),
                        std::make_shared<Tensor>(tensor));
}

StatusOr<Tensor> RandomData::DrawTensor(const Value& value, DType dtype,
                                        const std::optional<Dims>& dims) {
  constexpr int kRanks[] = {2, 1, 3, 4, 0};
  const Shape any(kRanks[style_.seed % std::size(kRanks)], std::min<int64_t>(any_size_, 4));
  const Shape shape = shrinking_(ShapeAt(dims, sizes_, any_size_).value_or(any));
  DataKind kind = IsFloat(dtype) ? style_.floats : style_.integers;
  if (kind == kMixed) kind = static_cast<DataKind>(random_.Below(static_cast<int>(kOffset)));
  return IsFloat(dtype) ? DrawFloats(dtype, shape, kind) : DrawIntegers(value, dtype, shape, kind);
}

StatusOr<Tensor> RandomData::DrawFloats(DType dtype, const Shape& shape, DataKind kind) {
  // Narrow floats would be infinite, or all equal.
  if (BitWidth(dtype) < 32 && (kind == kHuge || kind == kOffset)) kind = kLarge;
  if (dtype == DType::kDouble && kind != kNaN && kind != kInfinite)
    return Generate<double>(dtype, shape, [&] { return NextFloat(kind); });
  ASSIGN_OR_RETURN(Tensor floats, Generate<float>(DType::kFloat, shape, [&] {
                     return static_cast<float>(NextFloat(kind));
                   }));
  if (kind == kNaN || kind == kInfinite) {
    // Where every tensor had one, a sum of them would have nothing else.
    const int64_t count = std::min(floats.size() / kSpecialEvery + random_.Below(2), kMaxSpecials);
    for (int64_t i = 0; i < std::min(count, floats.size()); ++i) {
      floats.mutable_data<float>()[random_.Below(floats.size())] = kind == kNaN       ? NAN
                                                                   : random_.Below(2) ? INFINITY
                                                                                      : -INFINITY;
    }
  }
  return Convert(floats, dtype);
}

double RandomData::NextFloat(DataKind kind) {
  if (kind == kAssorted) kind = static_cast<DataKind>(random_.Below(static_cast<int>(kAssorted)));
  const double x = random_.Signed();
  switch (kind) {
    case kPositive:
      return 0.525 + 0.475 * x;
    case kWide:
      return 8 * x;
    case kTies:
      return x < 0 ? 0 : 1;
    case kSmall:
      return 1e-3 * x;
    case kNegative:
      return -4.05 + 4 * x;
    case kHalves:
      return std::round(7 * x) / 2;
    case kZeros:
      return 0;
    case kTiny:
      return 1e-7 * x;
    case kLarge:
      return 200 * x;
    case kHuge:
      return x * (random_.Below(2) ? 1e4 : 1e6);
    case kOffset:
      return 1e4 + x;
    case kNearConstants: {
      const std::vector<double>& constants = hints_.constants();
      const double c = constants.empty() ? 0 : constants[random_.Below(std::ssize(constants))];
      constexpr double kFactors[] = {1, 1, -1, 1 + 0x1p-10, 1 - 0x1p-10, 2, 0.5, -2};
      return std::abs(c) > kGreatestConstant ? x : c * kFactors[random_.Below(std::size(kFactors))];
    }
    default:
      return x;
  }
}

StatusOr<Tensor> RandomData::DrawIntegers(const Value& value, DType dtype, const Shape& shape,
                                          DataKind kind) {
  const DataHints::Usage usage = hints_.UsageOf(&value);
  const int64_t table = shrinking_(Evaluate(usage.table, sizes_).value_or(0));
  const bool is_switch = Product(shape) == 1;
  const auto next = [&]() -> int64_t {
    if (dtype == DType::kBool) {
      if (kind == kZeros || (kind == kPositive && is_switch)) return 0;
      return kind == kPlain ? 1 : random_.Below(2);
    }
    if (table > 0 && kind != kZeros) {
      const bool may_be_negative = IsSignedInteger(dtype) && (kind == kWide || kind == kNegative);
      return random_.Below(kind == kTies ? std::min<int64_t>(table, 2) : table) -
             (may_be_negative ? table * random_.Below(2) : 0);
    }
    if (!usage.compared.empty() && ((kind == kPlain && is_switch) || kind == kNearConstants)) {
      const auto constant =
          static_cast<uint64_t>(usage.compared[random_.Below(std::ssize(usage.compared))]);
      return static_cast<int64_t>(constant + (kind == kPlain ? 0 : random_.Below(3) - 1));
    }
    // Bytes are pixels or quantized values, more often than counts or masks.
    const bool is_byte = BitWidth(dtype) <= 8 && !is_switch;
    return NextInteger(
        is_byte && (kind == kPlain || kind == kWide || kind == kAssorted) ? kHuge : kind, dtype);
  };
  return Generate<int64_t>(dtype, shape, next);
}

int64_t RandomData::NextInteger(DataKind kind, DType dtype) {
  if (kind == kAssorted) kind = static_cast<DataKind>(random_.Below(static_cast<int>(kAssorted)));
  const int bits = std::clamp(BitWidth(dtype), 2, 64);
  switch (kind) {
    case kPlain:
      return 1;
    case kWide:
      return random_.Below(17) - 8;
    case kSmall:
      return 2 + random_.Below(2);
    case kNegative:
      return -1 - random_.Below(8);
    case kHalves:
      return random_.Below(9);
    case kZeros:
      return 0;
    case kTiny:
      return random_.Below(3);
    case kLarge:
      return random_.Below(2001) - 1000;
    case kHuge: {
      const uint64_t all = random_.Next();
      return IsSignedInteger(dtype) ? static_cast<int64_t>(all) >> (64 - bits)
                                    : static_cast<int64_t>(all >> (64 - bits));
    }
    case kOffset: {
      const int64_t power = int64_t{1} << random_.Below(bits - 1);
      return (random_.Below(4) == 0 ? -power : power) + random_.Below(3) - 1;
    }
    case kNearConstants: {
      const double near = NextFloat(kind);
      return std::llround(near) + random_.Below(3) - 1;
    }
    default:
      return random_.Below(2);
  }
}

}  // namespace tenon::core
