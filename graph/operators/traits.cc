#include "graph/operators/traits.h"

#include <limits>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

namespace tenon::core {
namespace {

constexpr std::pair<Trait, std::string_view> kTraits[] = {
    {Trait::kElementwise,
     "Abs Acos Acosh Add And Asin Asinh Atan Atanh BitShift BitwiseAnd BitwiseNot BitwiseOr "
     "BitwiseXor Cast Ceil Celu Clip Cos Cosh Div Elu Equal Erf Exp Expm1 Floor Gelu Greater "
     "GreaterOrEqual HardSigmoid HardSwish IsInf IsNaN LeakyRelu Less LessOrEqual Log Log1p Max "
     "Mean Min Mish Mod Mul Neg Not Or Pow PRelu Reciprocal Relu Round Selu Shrink Sigmoid Sign "
     "Sin Sinh Softplus Softsign Sqrt Sub Sum Swish Tan Tanh ThresholdedRelu Where Xor"},
    {Trait::kCommutative, "Add And Equal Mul Or Xor"},
    {Trait::kRandom,
     "Bernoulli Dropout Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike"},
    {Trait::kProduct, "Conv ConvTranspose Gemm MatMul tenon.Conv tenon.Linear"},
    {Trait::kComparison,
     "ArgMax ArgMin Equal Greater GreaterOrEqual Hardmax Less LessOrEqual NonZero Sign"},
    {Trait::kDiscontinuous,
     "BitCast Ceil Floor GridSample Mod NonMaxSuppression OneHot QuantizeLinear Range Round Shrink "
     "ThresholdedRelu TopK Unique ai.onnx.ml.Binarizer ai.onnx.ml.TreeEnsemble "
     "ai.onnx.ml.TreeEnsembleClassifier ai.onnx.ml.TreeEnsembleRegressor"},
    {Trait::kDataDependent,
     "Compress ImageDecoder NonMaxSuppression NonZero StringNormalizer StringSplit Unique "
     "ai.onnx.ml.CastMap com.microsoft.Tokenizer"},
    {Trait::kTakesSizes,
     "AffineGrid CenterCropPad Col2Im DFT Expand MaxUnpool Pad Reshape STFT SequenceAt "
     "SequenceErase SequenceInsert Slice Split SplitToSequence Squeeze Tile TopK Unpack Unsqueeze"},
    {Trait::kView, "Flatten Identity Reshape Squeeze Unsqueeze"},
    {Trait::kExact,
     "Abs BitCast Cast CastLike Ceil Clip Dropout Floor GlobalMaxPool IsInf IsNaN Max MaxPool Min "
     "Mod Neg NonMaxSuppression OneHot Pad Range ReduceMax ReduceMin Relu Round Shape Size "
     "ThresholdedRelu TopK Trilu Unique Where tenon.MaxPool"},
    {Trait::kBuiltIn, "Constant If Loop Scan SequenceMap"},
};

constexpr float kInfinity = std::numeric_limits<float>::infinity();

struct ActivationRow {
  std::string_view name;
  Activation defaults;
  int parameters = 0;  // how many of alpha and beta may be given
};

// The first row of a function has its name in tenon's own operators.
constexpr ActivationRow kActivations[] = {
    {"", {Activation::kNone}},
    {"Affine", {Activation::kAffine, 1, 0}, 2},
    {"Celu", {Activation::kCelu, 1}, 1},
    {"Clip", {Activation::kClip, -kInfinity, kInfinity}, 2},
    {"Elu", {Activation::kElu, 1}, 1},
    {"Gelu", {Activation::kGelu}},
    {"HardSigmoid", {Activation::kHardSigmoid, 0.2F, 0.5F}, 2},
    {"HardSwish", {Activation::kHardSwish, 1.0F / 6, 0.5F}},
    {"LeakyRelu", {Activation::kLeakyRelu, 0.01F}, 1},
    {"ParametricSoftplus", {Activation::kSoftplus, 1, 1}, 2},
    {"Relu", {Activation::kClip, 0, kInfinity}},
    {"ScaledTanh", {Activation::kScaledTanh, 1, 1}, 2},
    {"Selu", {Activation::kSelu, 1.67326319F, 1.05070102F}, 2},
    {"Sigmoid", {Activation::kSigmoid}},
    {"Softplus", {Activation::kSoftplus, 1, 1}},
    {"Softsign", {Activation::kSoftsign}},
    {"Swish", {Activation::kSwish}},
    {"Tanh", {Activation::kTanh}},
    {"TanhGelu", {Activation::kTanhGelu}},
    {"ThresholdedRelu", {Activation::kThresholdedRelu, 1}, 1},
};

const ActivationRow* FindActivation(std::string_view name) {
  const auto* row = std::ranges::find_if(
      kActivations, [&](const ActivationRow& r) { return absl::EqualsIgnoreCase(name, r.name); });
  return row == std::end(kActivations) ? nullptr : row;
}

void TakeFirst(absl::Span<const float>& list, float& parameter) {
  if (list.empty()) return;
  parameter = list.front();
  list.remove_prefix(1);
}

}  // namespace

bool HasTrait(std::string_view op_name, Trait trait) {
  static const auto& masks = *[] {
    auto* by_name = new absl::flat_hash_map<std::string_view, int>;
    for (const auto& [listed, names] : kTraits) {
      for (const std::string_view name : absl::StrSplit(names, ' '))
        (*by_name)[name] |= 1 << static_cast<int>(listed);
    }
    return by_name;
  }();
  const auto found = masks.find(op_name);
  return found != masks.end() && (found->second >> static_cast<int>(trait) & 1) != 0;
}

std::optional<Activation> Activation::OfOperator(const Op& op) {
  const ActivationRow* row = FindActivation(op.name());
  // The bounds of a Clip are inputs, and Swish has a parameter that kSwish lacks.
  if (!row || op.name() == "Clip" || (op.name() == "Swish" && op.Float("alpha", 1) != 1))
    return std::nullopt;
  if (const std::string_view form = op.String("approximate", "none"); form != "none")
    return form == "tanh" ? std::optional(Activation{kTanhGelu}) : std::nullopt;
  const auto [function, alpha, beta] = row->defaults;
  return Activation{function, op.Float("alpha", alpha),
                    op.Float(function == kSelu ? "gamma" : "beta", beta)};
}

StatusOr<Activation> Activation::Named(std::string_view name, absl::Span<const float>& alphas,
                                       absl::Span<const float>& betas) {
  const ActivationRow* row = FindActivation(name);
  if (!row) return Unsupported("the activation '", name, "' is not supported");
  Activation activation = row->defaults;
  if (row->parameters > 0) TakeFirst(alphas, activation.alpha);
  if (row->parameters > 1) TakeFirst(betas, activation.beta);
  return activation;
}

StatusOr<Activation> Activation::OfFusedGemm(const Op& op) {
  const auto parameter = [&](std::string_view name) {
    const auto* given = op.Find<float>(name);
    return absl::MakeConstSpan(given, given ? 1 : 0);
  };
  const std::string_view name = op.String("activation", "");
  absl::Span<const float> alpha = parameter("activation_alpha");
  absl::Span<const float> beta = parameter(name == "Selu" ? "activation_gamma" : "activation_beta");
  return Named(name, alpha, beta);
}

StatusOr<Activation> Activation::OfAttributes(const Op& op, const std::string& prefix) {
  const std::string_view name = op.String(prefix + "activation", "");
  const ActivationRow* row = FindActivation(name);
  if (!row || !row->defaults.is_vectorized())
    return Unsupported("the activation '", name, "' is not supported");
  return Activation{row->defaults.function, op.Float(prefix + "alpha", 0),
                    op.Float(prefix + "beta", 0)};
}

void Activation::AddTo(Attributes& attributes, const std::string& prefix) const {
  const ActivationRow* row = std::ranges::find(
      kActivations, function, [](const ActivationRow& r) { return r.defaults.function; });
  attributes.push_back({prefix + "activation", std::string(row->name)});
  if (alpha != 0) attributes.push_back({prefix + "alpha", alpha});
  if (beta != 0) attributes.push_back({prefix + "beta", beta});
}

}  // namespace tenon::core
