#include "runtime/checking/compare_values.h"

#include <cmath>

#include "absl/algorithm/container.h"
#include "kernels/base/convert.h"

namespace tenon::core {
namespace {

// 64 units in the last place of a float, which covers long sums and approximated functions.
constexpr double kNoise = 0x1p-17;
// One run may by chance move an element less than rounding does.
constexpr double kNoiseMargin = 4;
constexpr int kMaxRounds = 12;
// A replacement may cancel terms that the original did not have, as 1 + erf(x) does for a Gelu. Its
// own noise explains that much, and no more, or an unstable formula would excuse itself.
constexpr double kMaxOwnError = 1e-5;
// Kernels may flush subnormal numbers to 0.
constexpr double kNegligible = 1e-36;
// Noise moves no continuous, well-conditioned function by this much of itself.
constexpr double kLeastJump = 1e-3;

// A double gets no less than a float, since attributes such as epsilon are floats.
double RoundingOf(DType dtype) {
  if (!IsFloat(dtype) || BitWidth(dtype) < 16) return 0;
  return dtype == DType::kFloat16 ? 0x1p-9 : dtype == DType::kBfloat16 ? 0x1p-6 : kNoise;
}

// A tensor's elements as numbers.
class Elements {
 public:
  explicit Elements(const Tensor& tensor) {
    const DType dtype = tensor.dtype();
    const DType wide = !IsFloat(dtype)        ? DType::kInt64
                       : BitWidth(dtype) > 32 ? dtype
                                              : DType::kFloat;
    if (dtype != DType::kString) tensor_ = Convert(tensor, wide).value_or(Tensor());
  }

  // False for strings and complex numbers.
  explicit operator bool() const { return static_cast<bool>(tensor_); }
  int64_t size() const { return tensor_.size(); }
  double operator[](int64_t i) const {
    if (tensor_.dtype() == DType::kFloat) return tensor_.data<float>()[i];
    return is_integer() ? static_cast<double>(Integer(i)) : tensor_.data<double>()[i];
  }
  bool IsEqualAt(int64_t i, const Elements& other) const {
    return is_integer() ? Integer(i) == other.Integer(i) : (*this)[i] == other[i];
  }
  std::string Spell(int64_t i) const {
    return is_integer() ? absl::StrCat(Integer(i)) : absl::StrFormat("%.8g", (*this)[i]);
  }
  bool is_integer() const { return tensor_.dtype() == DType::kInt64; }

 private:
  int64_t Integer(int64_t i) const { return tensor_.data<int64_t>()[i]; }

  Tensor tensor_;
};

// About the standard deviation, if the elements are normal. It is taken from the small ones, so
// that masks do not count.
double TypicalMagnitude(const Elements& elements) {
  constexpr int64_t kMaxSamples = 509;
  std::vector<double> magnitudes;
  for (int64_t i = 0; i < elements.size(); i += elements.size() / kMaxSamples + 1) {
    if (std::isfinite(elements[i]) && elements[i] != 0) magnitudes.push_back(std::abs(elements[i]));
  }
  if (magnitudes.empty()) return 0;
  absl::c_sort(magnitudes);
  return std::min(8 * magnitudes[magnitudes.size() / 10], magnitudes[(magnitudes.size() - 1) / 2]);
}

bool AnyFloat(const Tensor& tensor, bool (*test)(double)) {
  if (!IsFloat(tensor.dtype()) || !tensor.has_data()) return false;
  const Elements elements(tensor);
  for (int64_t i = 0; i < elements.size(); ++i) {
    if (test(elements[i])) return true;
  }
  return false;
}

// Empty if the two have one type and shape.
std::string CompareShapes(const Datum& actual, const Datum& expected) {
  const auto is = [](const auto& a, const auto& b) {
    return absl::StrCat("is ", ToString(a), ", not ", ToString(b));
  };
  const absl::Span<const Tensor> got = TensorsOf(actual);
  const absl::Span<const Tensor> want = TensorsOf(expected);
  if (actual.index() != expected.index() || got.size() != want.size()) return is(actual, expected);
  for (size_t i = 0; i < got.size(); ++i) {
    if (got[i].dtype() != want[i].dtype() || got[i].shape() != want[i].shape())
      return (std::holds_alternative<Tensor>(actual) ? "" : "has an item that ") +
             is(got[i], want[i]);
  }
  return "";
}

// The elements in which two tensors of one shape differ, until noise explains them.
class Differences {
 public:
  Differences(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance,
              absl::FunctionRef<Infinities()> find_infinities)
      : got_(actual), want_(expected) {
    if (!want_) {
      tested_ = expected.size();
      if (!(actual == expected)) open_.push_back(0);
      return;
    }
    const bool is_float = !want_.is_integer();
    relative_ =
        is_float && tolerance.allows_rounding
            ? std::max({RoundingOf(expected.dtype()), tolerance.relative, tolerance.declared})
            : 0;
    if (relative_ > 0) {
      const double typical = tolerance.relative > 0 ? TypicalMagnitude(want_) : 0;
      absolute_ = std::max({kNegligible, tolerance.declared, tolerance.relative * typical});
    }
    for (int64_t i = 0; i < want_.size(); ++i) {
      const double want = want_[i];
      if (std::isfinite(want)) {
        ++tested_;
        if (!got_.IsEqualAt(i, want_) && (relative_ == 0 || !(Gap(i) <= Allowance(i))))
          open_.push_back(i);
      } else if (got_[i] == want) {
        ++tested_;
      } else if (std::isinf(want) && !MayDiffer(i, find_infinities())) {
        open_.push_back(i);
      }
    }
    count_ = std::ssize(open_);
  }

  int64_t open() const { return std::ssize(open_); }
  bool tested() const { return tested_ > 0; }

  std::string Describe() const {
    if (!want_) return "has different elements";
    const int64_t i = open_.front();
    return absl::StrCat("has ", got_.Spell(i), " for ", want_.Spell(i), " at element ", i);
  }

  void ExplainByExpected(const Tensor& noisy, bool allows_chaos) {
    const Elements moved(noisy);
    if (!want_ || open_.empty()) return;
    std::erase_if(open_, [&](int64_t i) {
      if (moved.IsEqualAt(i, want_)) return false;
      // It is on the brink of overflow, or of a NaN.
      if (!std::isfinite(moved[i]) || !std::isfinite(want_[i])) return std::isfinite(want_[i]);
      return want_.is_integer() ||
             Gap(i) <= Allowance(i) + kNoiseMargin * std::abs(moved[i] - want_[i]);
    });
    if (allows_chaos && !open_.empty()) ExplainByJumps(moved);
  }

  void ExplainByActual(const Tensor& noisy) {
    const Elements moved(noisy);
    std::erase_if(open_, [&](int64_t i) {
      return MayBeOwnError(i) && Gap(i) <= kNoiseMargin * std::abs(moved[i] - got_[i]);
    });
  }

  bool MayBeOwnErrors() const {
    return absl::c_all_of(open_, [&](int64_t i) { return MayBeOwnError(i); });
  }

 private:
  double Gap(int64_t i) const { return std::abs(got_[i] - want_[i]); }
  double Allowance(int64_t i) const { return std::max(absolute_, relative_ * std::abs(want_[i])); }
  bool MayBeOwnError(int64_t i) const { return relative_ > 0 && Gap(i) <= kMaxOwnError; }

  // Where the expected element is infinite.
  bool MayDiffer(int64_t i, Infinities source) const {
    return source == Infinities::kOverflow ||
           (source == Infinities::kInputs && std::isnan(got_[i]));
  }

  void ExplainByJumps(const Elements& moved) {
    int64_t jumps = 0;
    double farthest = 0;
    for (int64_t i = 0; i < want_.size(); ++i) {
      const double move = std::abs(moved[i] - want_[i]);
      if (!(move > std::max(Allowance(i), kLeastJump * std::abs(want_[i])))) continue;
      ++jumps;
      farthest = std::max(farthest, move);
    }
    if (count_ <= 2 * jumps) std::erase_if(open_, [&](int64_t i) { return Gap(i) <= farthest; });
  }

  Elements got_;
  Elements want_;
  double relative_ = 0;
  double absolute_ = 0;
  std::vector<int64_t> open_;
  int64_t count_ = 0;  // that differed before any was explained
  int64_t tested_ = 0;
};

// How one result differs.
struct Output {
  int64_t open() const {
    int64_t count = shape_problem.empty() ? 0 : 1;
    for (const Differences& item : items) count += item.open();
    return count;
  }

  std::string shape_problem;
  std::vector<Differences> items;
};

int64_t CountOpen(const std::vector<Output>& outputs) {
  int64_t count = 0;
  for (const Output& output : outputs) count += output.open();
  return count;
}

void ExplainByExpected(const Computation& expected, const Tolerance& tolerance,
                       std::vector<Output>& outputs) {
  // A few elements may each need their own luck. Many that stay are a fault.
  constexpr int64_t kFew = 16;
  int64_t open_before = INT64_MAX;
  for (int round = 0; round < kMaxRounds; ++round) {
    const int64_t open = CountOpen(outputs);
    if (open == 0) return;
    if (round % 4 == 0 && std::exchange(open_before, open) == open && open > kFew) return;
    RoundingNoise noise(round, std::max(kNoise, tolerance.declared / 2));
    const StatusOr<DatumList> noisy = expected.rerun(noise);
    for (size_t i = 0; noisy.ok() && i < outputs.size(); ++i) {
      if (outputs[i].open() == 0) continue;
      if (!CompareShapes((*noisy)[i], (*expected.results)[i]).empty()) outputs[i] = {};
      for (size_t k = 0; k < outputs[i].items.size(); ++k)
        outputs[i].items[k].ExplainByExpected(TensorsOf((*noisy)[i])[k], tolerance.allows_chaos);
    }
  }
}

void ExplainByActual(const Computation& actual, std::vector<Output>& outputs) {
  const auto may_be_explained = [](const Output& output) {
    return output.shape_problem.empty() &&
           absl::c_all_of(output.items, std::mem_fn(&Differences::MayBeOwnErrors));
  };
  if (!absl::c_all_of(outputs, may_be_explained)) return;
  for (int round = 0; round < kMaxRounds && CountOpen(outputs) > 0; ++round) {
    RoundingNoise noise(round, kNoise);
    const StatusOr<DatumList> noisy = actual.rerun(noise);
    for (size_t i = 0; noisy.ok() && i < outputs.size(); ++i) {
      if (!CompareShapes((*noisy)[i], (*actual.results)[i]).empty()) continue;
      for (size_t k = 0; k < outputs[i].items.size(); ++k)
        outputs[i].items[k].ExplainByActual(TensorsOf((*noisy)[i])[k]);
    }
  }
}

}  // namespace

Comparison Compare(const Computation& expected, const Computation& actual,
                   const Tolerance& tolerance, absl::FunctionRef<Infinities()> find_infinities) {
  if (!actual.results.ok())
    return {0, absl::StrCat("cannot be computed: ", actual.results.status().message())};
  std::optional<Infinities> infinities;
  const auto find_once = [&] {
    return infinities ? *infinities : *(infinities = find_infinities());
  };
  std::vector<Output> outputs(expected.results->size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Datum& got = (*actual.results)[i];
    const Datum& want = (*expected.results)[i];
    outputs[i].shape_problem = CompareShapes(got, want);
    for (size_t k = 0; outputs[i].shape_problem.empty() && k < TensorsOf(want).size(); ++k)
      outputs[i].items.emplace_back(TensorsOf(got)[k], TensorsOf(want)[k], tolerance, find_once);
  }
  if (tolerance.allows_rounding) {
    ExplainByExpected(expected, tolerance, outputs);
    ExplainByActual(actual, outputs);
  }
  Comparison comparison;
  for (int i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].shape_problem.empty()) return {i, outputs[i].shape_problem};
    for (const Differences& item : outputs[i].items) {
      if (item.open() > 0) return {i, item.Describe()};
      comparison.tested |= item.tested();
    }
  }
  return comparison;
}

Comparison CompareOnce(const Datum& expected, const Datum& actual, const Tolerance& tolerance) {
  const StatusOr<DatumList> wanted = DatumList{expected};
  const StatusOr<DatumList> found = DatumList{actual};
  const auto no_rerun = [](RoundingNoise&) -> StatusOr<DatumList> { return Invalid("no"); };
  return Compare({wanted, no_rerun}, {found, no_rerun}, tolerance,
                 [] { return Infinities::kInputs; });
}

bool HoldsInfinity(const Datum& datum) {
  return absl::c_any_of(TensorsOf(datum), [](const Tensor& tensor) {
    return AnyFloat(tensor, [](double x) { return std::isinf(x); });
  });
}

bool HoldsFiniteElement(const Datum& datum) {
  return absl::c_any_of(TensorsOf(datum), [](const Tensor& tensor) {
    return IsFloat(tensor.dtype()) ? AnyFloat(tensor, [](double x) { return std::isfinite(x); })
                                   : tensor.size() > 0;
  });
}

}  // namespace tenon::core
