// The operators of ai.onnx.ml that look up categories, or take or give maps.
#include <cmath>
#include <numeric>

#include "absl/strings/str_format.h"
#include "graph/operators/classical_ml.h"
#include "kernels/base/convert.h"
#include "kernels/base/input_checks.h"
#include "kernels/base/prepared_kernel.h"
#include "kernels/base/scratch.h"
#include "kernels/loops/indexing.h"
#include "kernels/math/lookup.h"
#include "kernels/math/scores.h"

namespace tenon::core {
namespace {

StatusOr<Tensor> DefaultValue(const Op& op, DType dtype) {
  if (const auto* given = op.Find<Tensor>("default_tensor")) {
    if (given->size() == 1 && given->dtype() == dtype) return *given;
    return Invalid("its default_tensor must be one ", dtype, ", not ", ToString(*given));
  }
  if (dtype == DType::kString) return Tensor::Scalar(op.String("default_string", "_Unused"));
  return Convert(IsFloat(dtype) ? Tensor::Scalar(op.Float("default_float", -0.0F))
                                : Tensor::Scalar(op.Int("default_int64", -1)),
                 dtype);
}

class Dictionary {
 public:
  Status Fill(const Op& op, const Tensor& keys, const Tensor& values, KeyIndex::Winner winner) {
    if (keys.size() != values.size())
      return Invalid("it has ", keys.size(), " keys and ", values.size(), " values");
    index_ = KeyIndex(keys, winner);
    values_ = values;
    ASSIGN_OR_RETURN(fallback_, DefaultValue(op, values.dtype()));
    return OkStatus();
  }

  Status Translate(KernelContext& c, bool finds_nan) const {
    const Tensor& x = c.input(0);
    ASSIGN_OR_RETURN(Ints positions, index_.Find(x));
    for (int64_t i = 0; !finds_nan && x.dtype() == DType::kFloat && i < x.size(); ++i) {
      if (std::isnan(x.data<float>()[i])) positions[i] = KeyIndex::kAbsent;
    }
    return OutputValuesAt(c, 0, x.shape(), values_, positions, fallback_);
  }

 private:
  KeyIndex index_;
  Tensor values_;
  Tensor fallback_;
};

// As in onnxruntime, the first of equal keys counts, and no NaN is found before opset 4.
struct LabelEncoder {
  Status Read(const Op& op) {
    ASSIGN_OR_RETURN(const Tensor keys, EncoderColumn(op, "keys"));
    ASSIGN_OR_RETURN(const Tensor values, EncoderColumn(op, "values"));
    return dictionary.Fill(op, keys, values, KeyIndex::kFirst);
  }
  Status Run(KernelContext& c) const { return dictionary.Translate(c, c.op().opset() >= 4); }

  Dictionary dictionary;
};

// From strings to integers, or back. In the first LabelEncoder, the integers are positions.
struct CategoryMapper {
  Status Read(const Op& op) {
    const bool is_encoder = op.type() == "LabelEncoder";
    const auto listed = op.List<std::string>(is_encoder ? "classes_strings" : "cats_strings");
    const Tensor words = Tensor::OfStrings({std::ssize(listed)}, listed);
    Ints numbers = op.IntList("cats_int64s", Ints(is_encoder ? listed.size() : 0));
    if (is_encoder) std::iota(numbers.begin(), numbers.end(), 0);
    RETURN_IF_ERROR(encoder.Fill(op, words, Tensor::Vector<int64_t>(numbers), KeyIndex::kLast));
    return decoder.Fill(op, Tensor::Vector<int64_t>(numbers), words, KeyIndex::kLast);
  }
  Status Run(KernelContext& c) const {
    return (c.input(0).dtype() == DType::kString ? encoder : decoder).Translate(c, true);
  }

  Dictionary encoder;
  Dictionary decoder;
};

struct OneHotEncoder {
  Status Read(const Op& op) {
    categories = KeyIndex(Labels(op, "cats_strings", "cats_int64s"), KeyIndex::kLast);
    return OkStatus();
  }

  Status Run(KernelContext& c) const {
    const Tensor& x = c.input(0);
    ASSIGN_OR_RETURN(const Tensor whole, IsFloat(x.dtype()) ? Convert(x, DType::kInt64) : x);
    ASSIGN_OR_RETURN(const Ints positions, categories.Find(whole));
    Shape shape = x.shape();
    shape.push_back(categories.keys().size());
    ASSIGN_OR_RETURN(Tensor y, c.Output(0, DType::kFloat, shape));
    std::fill_n(y.mutable_data<float>(), y.size(), 0);
    const bool allows_unknown = c.op().Flag("zeros", true);
    for (int64_t i = 0; i < x.size(); ++i) {
      if (positions[i] != KeyIndex::kAbsent) {
        y.mutable_data<float>()[i * shape.back() + positions[i]] = 1;
      } else if (!allows_unknown) {
        return Invalid("its element ", i, " is of no category, and zeros is 0");
      }
    }
    return OkStatus();
  }

  KeyIndex categories;
};

StatusOr<KeyedValues> MapInput(const KernelContext& c) {
  const auto* map = std::get_if<KeyedValues>(&c.datum(0));
  if (map && !map->is_sequence()) return *map;
  return Invalid("its input must be a map, not ", ToString(c.datum(0)));
}

StatusOr<Tensor> ZeroOf(DType dtype, std::string_view text) {
  return dtype == DType::kString ? Tensor::Scalar(text) : Convert(Tensor::Scalar(0), dtype);
}

struct DictVectorizer {
  Status Read(const Op& op) {
    vocabulary = KeyIndex(Labels(op, "string_vocabulary", "int64_vocabulary"), KeyIndex::kFirst);
    ASSIGN_OR_RETURN(firsts, vocabulary.Find(vocabulary.keys()));
    return OkStatus();
  }

  Status Run(KernelContext& c) const {
    ASSIGN_OR_RETURN(const KeyedValues map, MapInput(c));
    ASSIGN_OR_RETURN(const Ints columns, vocabulary.Find(map.keys()));
    Ints positions(firsts.size(), KeyIndex::kAbsent);
    for (int64_t i = 0; i < std::ssize(columns); ++i) {
      if (columns[i] != KeyIndex::kAbsent) positions[columns[i]] = i;
    }
    for (size_t i = 0; i < positions.size(); ++i) positions[i] = positions[firsts[i]];
    ASSIGN_OR_RETURN(const Tensor zero, ZeroOf(map.values().dtype(), ""));
    return OutputValuesAt(c, 0, {1, std::ssize(positions)}, map.values(), positions, zero);
  }

  KeyIndex vocabulary;
  Ints firsts;  // where each word first stands
};

// The positions of `keys`, in the order of the keys.
Ints SortedOrder(const Tensor& keys) {
  Ints order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](int64_t a, int64_t b) {
    return keys.dtype() == DType::kString
               ? keys.data<std::string_view>()[a] < keys.data<std::string_view>()[b]
               : keys.data<int64_t>()[a] < keys.data<int64_t>()[b];
  });
  return order;
}

// As in onnxruntime, a float is spelled with six decimals.
StatusOr<Tensor> CastValues(const Tensor& values, DType dtype) {
  if (dtype != DType::kString || !IsFloat(values.dtype())) return Convert(values, dtype);
  std::vector<std::string> texts;
  for (const double value : values.ToDoubles()) texts.push_back(absl::StrFormat("%f", value));
  return Tensor::OfStrings(values.shape(), texts);
}

StatusOr<int> ReadMapForm(const Op& op) {
  return Choice(op, "map_form", "DENSE", {"DENSE", "SPARSE"});
}

Status CastMap(KernelContext& c) {
  ASSIGN_OR_RETURN(const KeyedValues map, MapInput(c));
  ASSIGN_OR_RETURN(const DType dtype, CastMapType(c.op()));
  ASSIGN_OR_RETURN(const int is_sparse, ReadMapForm(c.op()));
  if (map.keys().dtype() != DType::kInt64) return Invalid("the keys of its map must be int64");
  ASSIGN_OR_RETURN(const Tensor values, CastValues(map.values(), dtype));
  if (!is_sparse) return OutputValuesAt(c, 0, {1, values.size()}, values, SortedOrder(map.keys()));
  ASSIGN_OR_RETURN(Tensor positions, Temporary(DType::kInt64, {1, c.op().Int("max_map", 1)}));
  std::fill_n(positions.mutable_data<int64_t>(), positions.size(), KeyIndex::kAbsent);
  for (int64_t i = 0; i < values.size(); ++i) {
    const int64_t key = map.keys().data<int64_t>()[i];
    if (key < 0) return Invalid("its map has the negative key ", key);
    if (key < positions.size()) positions.mutable_data<int64_t>()[key] = i;
  }
  ASSIGN_OR_RETURN(const Tensor zero, ZeroOf(dtype, "0.f"));
  return OutputValuesAt(c, 0, positions.shape(), values, positions.values<int64_t>(), zero);
}

// The keys are in ascending order, as in onnxruntime.
struct ZipMap {
  Status Read(const Op& op) {
    const Tensor labels = ClassLabels(op);
    order = SortedOrder(labels);
    ASSIGN_OR_RETURN(keys, Tensor::Allocate(labels.dtype(), labels.shape()));
    ThreadPool caller_only(1);
    CopySlices(labels, 0, order, keys, caller_only);
    ASSIGN_OR_RETURN(keys, keys.Clone());
    return OkStatus();
  }

  Status Run(KernelContext& c) const {
    ASSIGN_OR_RETURN(const Tensor x, FeatureRows(c, DType::kFloat));
    if (x.dim(1) != keys.size())
      return Invalid("it has ", keys.size(), " labels for ", x.dim(1), " scores");
    ASSIGN_OR_RETURN(Tensor values, Tensor::Allocate(DType::kFloat, x.shape()));
    CopySlices(x, 1, order, values, c.pool());
    return c.SetOutput(0, KeyedValues{{keys, std::move(values)}});
  }

  Ints order;
  Tensor keys;
};

constexpr Kernel kKernels[] = {
    Kernel{"ai.onnx.ml.CastMap", 1, CastMap}.Checking(CheckAttributes<ReadMapForm>),
    PreparedKernel<CategoryMapper>("ai.onnx.ml.CategoryMapper ai.onnx.ml.LabelEncoder"),
    PreparedKernel<DictVectorizer>("ai.onnx.ml.DictVectorizer"),
    PreparedKernel<LabelEncoder>("ai.onnx.ml.LabelEncoder", 2),
    PreparedKernel<OneHotEncoder>("ai.onnx.ml.OneHotEncoder"),
    PreparedKernel<ZipMap>("ai.onnx.ml.ZipMap"),
};

}  // namespace

absl::Span<const Kernel> MlEncodingKernels() { return kKernels; }

}  // namespace tenon::core
