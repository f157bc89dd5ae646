#include "transformers/conversion/decompositions.h"

#include "graph/operators/axes.h"
#include "graph/operators/channels.h"
#include "graph/operators/quantization.h"
#include "graph/operators/traits.h"
#include "transformers/conversion/attention_builder.h"
#include "transformers/matching/constants.h"

namespace tenon::core {
namespace {

DType AtLeastFloat(DType dtype) { return dtype == DType::kDouble ? dtype : DType::kFloat; }

// A scale or a zero point as floats that broadcast to the data.
StatusOr<const Value*> Spread(const Draft& d, int i, Builder& b) {
  const Value* parameter = b.Cast(d.inputs[i], DType::kFloat);
  if (HasOneElement(parameter, b.rewriter())) return b.Reshape(parameter, {});
  ASSIGN_OR_RETURN(const int rank, b.RankOf(d.inputs[0]));
  ASSIGN_OR_RETURN(const int axis, ResolveAxis(d.op.Int("axis", 1), rank));
  if (const int64_t block = d.op.Int("block_size", 0); block > 0) {
    const Value* blocks = b("Div", {b.Iota(b.Size(d.inputs[0], axis)), b.Int(block)});
    return b("Gather", {parameter, blocks}, "axis", axis);
  }
  Ints shape(rank - axis, 1);
  shape[0] = -1;
  return b.Reshape(parameter, shape);
}

StatusOr<ValueList> SpellDequantization(const Draft& d, Builder& b) {
  const Value* real = b.Cast(d.inputs[0], DType::kFloat);
  if (d.input(2)) {
    ASSIGN_OR_RETURN(const Value* zero, Spread(d, 2, b));
    real = b("Sub", {real, zero});
  }
  ASSIGN_OR_RETURN(const Value* scale, Spread(d, 1, b));
  ASSIGN_OR_RETURN(const DType dtype, OutputTypeOr(d.op, b.dtype(d.inputs[1])));
  return ValueList{b.Cast(b("Mul", {real, scale}), dtype)};
}

StatusOr<ValueList> SpellQuantization(const Draft& d, Builder& b) {
  const DType dtype = d.input(2) ? b.dtype(d.inputs[2]) : DType::kUint8;
  if (!IsInteger(dtype) || BitWidth(dtype) < 8)
    return Unsupported("opset ", b.rewriter().opset(), " cannot quantize to ", dtype, " that way");
  ASSIGN_OR_RETURN(const Value* scale, Spread(d, 1, b));
  const Value* steps = b("Round", {b("Div", {b.Cast(d.inputs[0], DType::kFloat), scale})});
  if (d.input(2)) {
    ASSIGN_OR_RETURN(const Value* zero, Spread(d, 2, b));
    steps = b("Add", {steps, zero});
  }
  const double count = std::ldexp(1, BitWidth(dtype));
  const double lowest = IsSignedInteger(dtype) ? -count / 2 : 0;
  return ValueList{
      b.Cast(b("Clip", {steps, b.Like(lowest, steps), b.Like(lowest + count - 1, steps)}), dtype)};
}

// Weights of 4 bits become bytes.
Status WidenCodes(Draft& d, Builder& b) {
  for (const int i : {0, 2}) {
    const DType dtype = d.input(i) ? b.dtype(d.inputs[i]) : DType::kInt8;
    if (!IsInteger(dtype) || BitWidth(dtype) >= 8) continue;
    const DType wide = IsSignedInteger(dtype) ? DType::kInt8 : DType::kUint8;
    const Op cast("", "Cast", kLastOpset, {{"to", static_cast<int64_t>(wide)}});
    const Tensor codes = b.Known(d.inputs[i]);
    if (!codes) return Unsupported("opset ", b.rewriter().opset(), " has no ", dtype);
    ASSIGN_OR_RETURN(const std::vector<Tensor> bytes,
                     b.rewriter().evaluator().Evaluate(cast, {codes}, 1));
    d.inputs[i] = b.Constant(bytes[0]);
  }
  return OkStatus();
}

// Of an Attention, with those of its past.
StatusOr<const Value*> CountKeys(const Draft& d, Builder& b) {
  ASSIGN_OR_RETURN(const int rank, b.RankOf(d.inputs[1]));
  return b.Plus(b.Size(d.inputs[1], rank - 2), d.input(4) ? b.Size(d.inputs[4], 2) : nullptr);
}

// The larger or the smaller, without Max or Min.
const Value* Select(const Value* x, std::string_view comparison, const Value* y, Builder& b) {
  return y ? b("Where", {b(comparison, {y, x}), y, x}) : x;
}

}  // namespace

StatusOr<ValueList> SpellLayerNormalization(const Draft& d, Builder& b) {
  const bool is_centred = d.op.type() == "LayerNormalization";
  const Value* input = d.inputs[0];
  Ints axes = {-1};
  if (d.op.Int("axis", -1) != -1) {
    ASSIGN_OR_RETURN(const int rank, b.RankOf(input));
    ASSIGN_OR_RETURN(const int first, ResolveAxis(d.op.Int("axis", -1), rank));
    axes.clear();
    for (int axis = first; axis < rank; ++axis) axes.push_back(axis - rank);
  }
  const Value* x = b.Cast(input, AtLeastFloat(b.dtype(input)));
  const Value* mean = is_centred ? b("ReduceMean", {x, b.List(axes)}) : nullptr;
  if (mean) x = b("Sub", {x, mean});
  const Value* variance = b("ReduceMean", {b("Pow", {x, b.Like(2, x)}), b.List(axes)});
  const Value* deviation =
      b("Sqrt", {b("Add", {variance, b.Like(d.op.Float("epsilon", 1e-5F), x)})});
  const Value* normal = b.Cast(b("Div", {x, deviation}), b.dtype(d.inputs[1]));
  ValueList outputs = {b.Plus(b("Mul", {normal, d.inputs[1]}), d.input(2))};
  if (d.num_outputs == 1) return outputs;
  if (mean) outputs.push_back(b.Cast(mean, StashType(d.op)));
  outputs.push_back(b.Cast(b("Reciprocal", {deviation}), StashType(d.op)));
  return outputs;
}

// Before opset 21, the scale and the bias are for each group and not for each channel.
StatusOr<ValueList> SpellGroupNormalization(const Draft& d, Builder& b) {
  const Value* x = d.inputs[0];
  const int64_t groups = d.op.Int("num_groups", 1);
  const bool is_per_channel = d.op.opset() >= 21;
  ASSIGN_OR_RETURN(const int rank, b.RankOf(x));
  if (rank < 2) return Invalid("its input has no channels");
  const auto parameter = [&](int i, double neutral) {
    return is_per_channel ? b("Expand", {b.Like(neutral, x), b.List({groups})}) : d.inputs[i];
  };
  const Value* normal =
      b("InstanceNormalization", {b.Reshape(x, {0, groups, -1}), parameter(1, 1), parameter(2, 0)},
        {{"epsilon", d.op.Float("epsilon", 1e-5F)}});
  const Value* y = b("Reshape", {normal, b("Shape", {x})});
  if (!is_per_channel) return ValueList{y};
  Ints column(rank - 1, 1);
  column[0] = -1;
  return ValueList{
      b.Plus(b("Mul", {y, b.Reshape(d.inputs[1], column)}), b.Reshape(d.inputs[2], column))};
}

StatusOr<ValueList> SpellRotaryEmbedding(const Draft& d, Builder& b) {
  ASSIGN_OR_RETURN(const int rank, b.RankOf(d.inputs[0]));
  const Value* x = rank == 4 ? d.inputs[0] : SplitTokens(d.inputs[0], d.op.Int("num_heads", 0), b);
  ASSIGN_OR_RETURN(const int64_t size, b.DimOf(x, 3));
  const int64_t listed = d.op.Int("rotary_embedding_dim", 0);
  const int64_t pairs = (listed > 0 ? listed : size) / 2;
  const bool is_interleaved = d.op.Flag("interleaved");
  // Each element turns with its partner: the one in the other half, or its neighbour.
  Ints partners;
  Ints angles;
  std::vector<float> signs;
  for (int64_t i = 0; i < 2 * pairs; ++i) {
    partners.push_back(is_interleaved ? i ^ 1 : (i + pairs) % (2 * pairs));
    angles.push_back(is_interleaved ? i / 2 : i % pairs);
    signs.push_back(partners.back() > i ? -1 : 1);
  }
  const auto table = [&](int i) {
    const Value* rows = d.input(3) ? b("Gather", {d.inputs[i], d.inputs[3]}) : d.inputs[i];
    return b.Unsqueeze(b("Gather", {rows, b.List(angles)}, "axis", -1), {rank == 4 ? -3 : -2});
  };
  const ValueList parts =
      2 * pairs == size ? ValueList{x} : b.Split(x, 3, {2 * pairs, size - 2 * pairs});
  const Value* turned = nullptr;
  if (is_interleaved) {
    turned = b("Mul", {b("Gather", {parts[0], b.List(partners)}, "axis", 3),
                       b.Cast(b.Constant(Tensor::Vector<float>(signs)), b.dtype(x))});
  } else {
    const ValueList halves = b.Split(parts[0], 3, {pairs, pairs});
    turned = b.Concat({b("Neg", {halves[1]}), halves[0]}, 3);
  }
  const Value* y = b("Add", {b("Mul", {parts[0], table(1)}), b("Mul", {turned, table(2)})});
  if (parts.size() > 1) y = b.Concat({y, parts[1]}, 3);
  return ValueList{rank == 4 ? y : MergeTokens(y, b)};
}

StatusOr<ValueList> SpellAttention(const Draft& d, Builder& b) {
  if (d.IsWanted(3)) return Unsupported("it gives its scores");
  ASSIGN_OR_RETURN(const int rank, b.RankOf(d.inputs[0]));
  const auto heads = [&](int i, std::string_view count) {
    return rank == 4 ? d.inputs[i] : SplitHeads(d.inputs[i], d.op.Int(count, 0), b);
  };
  const auto present = [&](int i) {
    const Value* fresh = heads(i, "kv_num_heads");
    return d.input(i + 3) ? b.Concat({d.inputs[i + 3], fresh}, 2) : fresh;
  };
  AttentionFormula formula{.q = heads(0, "q_num_heads"),
                           .k = present(1),
                           .v = present(2),
                           .scale = d.op.Float("scale", 0),
                           .cap = d.op.Float("softcap", 0),
                           .may_hide_all = d.input(3) != nullptr};
  if (const Value* mask = d.input(3)) {
    const bool is_flags = b.dtype(mask) == DType::kBool;
    (is_flags ? formula.visible : formula.bias) =
        is_flags ? mask : b.Cast(mask, b.dtype(formula.q));
  }
  if (d.op.Flag("is_causal")) {
    const Value* causal = CausalMask(formula, d.input(4) ? b.Size(d.inputs[4], 2) : nullptr, b);
    formula.visible = formula.visible ? b("And", {formula.visible, causal}) : causal;
  }
  ASSIGN_OR_RETURN(const Value* y, formula.Make(b));
  return ValueList{rank == 4 ? y : MergeHeads(y, b), formula.k, formula.v};
}

StatusOr<ValueList> DropAttentionWindows(Draft& d, Builder& /*b*/) {
  for (const char* name : {"left_window_size", "right_window_size"}) {
    if (d.op.Int(name, -1) != -1) return Unsupported("before opset 25 it has no windows");
    d.Drop(name);
  }
  return ValueList();
}

StatusOr<ValueList> PadAttentionMask(Draft& d, Builder& b) {
  if (d.input(6)) return Unsupported("before opset 24 it has no nonpad_kv_seqlen");
  const Value* mask = d.input(3);
  if (!mask) return ValueList();
  ASSIGN_OR_RETURN(const int rank, b.RankOf(mask));
  ASSIGN_OR_RETURN(const Value* keys, CountKeys(d, b));
  if (rank == 0) return ValueList();
  const Value* missing = b("Sub", {b.Unsqueeze(keys, {0}), b.Size(mask, -1)});
  if (b.fact(missing).Scalar() == 0) return ValueList();
  const bool is_flags = b.dtype(mask) == DType::kBool;
  const Value* hidden = b.Like(is_flags ? 0 : -std::numeric_limits<double>::infinity(), mask);
  const Value* sizes = b.Concat({b.Slice(b("Shape", {mask}), 0, 0, -1), missing}, 0);
  d.inputs[3] = b.Concat({mask, b("Expand", {hidden, sizes})}, rank - 1);
  return ValueList();
}

StatusOr<ValueList> StretchAttentionMask(Draft& d, Builder& b) {
  const Value* mask = d.input(3);
  if (!mask || b.fact(mask).rank() == 0 || !b.fact(b.Size(mask, -1)).Scalar().MayBe(1))
    return ValueList();
  ASSIGN_OR_RETURN(const Value* keys, CountKeys(d, b));
  d.inputs[3] = b("Expand", {mask, b.Unsqueeze(keys, {0})});
  return ValueList();
}

StatusOr<ValueList> SpellTrilu(const Draft& d, Builder& b) {
  const Value* x = d.inputs[0];
  const Value* row = b.Plus(b.Unsqueeze(b.Iota(b.Size(x, -2)), {1}), d.input(1));
  const Value* is_cleared =
      b(d.op.Flag("upper", true) ? "Less" : "Greater", {b.Iota(b.Size(x, -1)), row});
  if (b.dtype(x) == DType::kBool) return ValueList{b("And", {x, b("Not", {is_cleared})})};
  return ValueList{b("Where", {is_cleared, b.Like(0, x), x})};
}

StatusOr<ValueList> SimplifyQuantization(Draft& d, Builder& b) {
  const bool quantizes = d.op.type() == "QuantizeLinear";
  const int opset = d.op.opset();
  if (opset == 21 && quantizes && d.op.Int("output_dtype", 0) != 0) {
    ASSIGN_OR_RETURN(const DType dtype, OutputTypeOr(d.op, DType::kUint8));
    if (!d.input(2)) d.SetInput(2, b("Expand", {b.Number(0, dtype), b("Shape", {d.inputs[1]})}));
    d.Drop("output_dtype");
  }
  if (opset == 21 && !quantizes) RETURN_IF_ERROR(WidenCodes(d, b));
  const DType real = b.dtype(d.inputs[1]);
  const Value* codes = d.input(quantizes ? 2 : 0);
  bool is_new = false;
  if (opset == 23) {
    is_new =
        quantizes ? b.dtype(d.inputs[0]) != real : OutputTypeOr(d.op, real).value_or(real) != real;
    if (!quantizes && !is_new) d.Drop("output_dtype");
  } else if (opset == 21) {
    is_new = d.op.Int("block_size", 0) > 0 || (codes && BitWidth(b.dtype(codes)) == 16);
  } else if (opset == 19) {
    is_new = real != DType::kFloat;
  } else {
    is_new = !HasOneElement(d.inputs[1], b.rewriter());
    if (!is_new) d.Drop("axis");
  }
  if (!is_new) return ValueList();
  return quantizes ? SpellQuantization(d, b) : SpellDequantization(d, b);
}

const Value* Clamp(const Value* x, const Value* low, const Value* high, Builder& b) {
  if (low) x = b("Max", {x, low});
  return high ? b("Min", {x, high}) : x;
}

ValueList WithOtherTypes(const Draft& d, Builder& b) {
  const std::string_view type = d.op.type();
  const Value* x = d.input(0);
  const DType dtype = x ? b.dtype(x) : DType::kUnknown;
  if (type == "Pow" && IsFloat(dtype) && b.dtype(d.inputs[1]) != dtype)
    return {b("Pow", {x, b.Cast(d.inputs[1], dtype)})};
  if (!IsInteger(dtype) && dtype != DType::kBool) return {};
  if (BitWidth(dtype) <= 16 && d.num_outputs == 1 &&
      IsAmong(type, "Add Clip Max MaxPool Min Mul Pad ReduceMax ReduceMin Relu Sub")) {
    // Arithmetic wraps around on the way back from int32, and the others only select.
    const DType wide = IsAmong(type, "Add Mul Sub") ? DType::kInt32 : DType::kFloat;
    Draft widened = d;
    for (const Value*& input : widened.inputs)
      input = input && b.dtype(input) == dtype ? b.Cast(input, wide) : input;
    return {b.Cast(b.Make(widened)[0], dtype)};
  }
  if (type == "Relu") return {Select(x, "Greater", b.Like(0, x), b)};
  if (type == "Clip") return {Select(Select(x, "Greater", d.input(1), b), "Less", d.input(2), b)};
  if (type != "Max" && type != "Min") return {};
  for (size_t i = 1; i < d.inputs.size(); ++i)
    x = Select(x, type == "Max" ? "Greater" : "Less", d.inputs[i], b);
  return {x};
}

}  // namespace tenon::core
