#include "tests/fuzz/dice.h"

#include <cmath>
#include <cstring>

#include "absl/strings/str_split.h"
#include "kernels/base/convert.h"

namespace tenon::core::test {
namespace {

constexpr int64_t kMaxBytes = 4096;

// Those between these and the small ones would only make for slow runs.
constexpr int64_t kExtremes[] = {
    INT32_MAX,        INT32_MIN,        int64_t{1} << 31, int64_t{1} << 32, (int64_t{1} << 32) + 1,
    int64_t{1} << 50, int64_t{1} << 62, INT64_MAX - 1,    INT64_MAX,        INT64_MIN,
    INT64_MIN + 1};
constexpr int64_t kSizes[] = {0, 0, 1, 1, 1, 2, 2, 3, 4, 5, 8, 16, 17, 33, 65};
constexpr float kReals[] = {0,    -0.0F, 0.5F,   -0.5F, 1,        1.5F,      1e-30F, 1e-9F,
                            3e9F, 1e19F, -1e19F, 3e38F, INFINITY, -INFINITY, NAN};

// What string attributes hold.
constexpr std::string_view kWords =
    "NOTSET VALID SAME_UPPER SAME_LOWER CRD DCR LEFT RIGHT LOWER UPPER NONE TF IDF TFIDF add mul "
    "max min none "
    "sum mean avg constant edge reflect wrap nearest linear cubic bilinear bicubic zeros border "
    "reflection "
    "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric "
    "tf_crop_and_resize "
    "output_half_pixel floor ceil round_prefer_ceil stretch not_larger not_smaller forward reverse "
    "bidirectional Relu Tanh Affine tanh up down circular standard nesterov ij,jk->ik ii->i "
    "...i,...i "
    "i...j->j... ij-> a,b,ab->ba -> (a|b)*c+ [^a-z]{2,}\\d (a*)*b \xff \xc3\xa9 1e999 -1 NaN 0x";

}  // namespace

int64_t Dice::Integer() {
  if (OneIn(5)) return Pick(kExtremes);
  return OneIn(6) ? Below(81) - 40 : Below(9) - 3;
}

float Dice::Real() { return OneIn(3) ? static_cast<float>(Integer()) : Pick(kReals); }

int64_t Dice::Size() { return OneIn(16) ? Pick(kExtremes) : Pick(kSizes); }

std::string Dice::Word() {
  static const auto& words = *new std::vector<std::string>(absl::StrSplit(kWords, ' '));
  std::string word = Pick(words);
  if (OneIn(4)) word.replace(Below(word.size()), Below(3), Pick(words), Below(2), Below(4));
  return word;
}

DType Dice::ElementType() {
  constexpr DType kCommon[] = {DType::kFloat, DType::kInt64, DType::kInt32, DType::kFloat16,
                               DType::kDouble};
  return OneIn(2) ? Pick(kCommon) : DTypeFromCode(1 + Below(static_cast<int>(DType::kFloat6E3M2)));
}

Tensor Dice::Constant() {
  Ints values(OneIn(2) ? 1 : Below(9));
  for (int64_t& value : values) value = Integer();
  Tensor tensor =
      values.size() == 1 && OneIn(2) ? Tensor::Scalar(values[0]) : Tensor::Vector<int64_t>(values);
  return OneIn(3) ? Convert(tensor, DType::kFloat).value() : tensor;
}

Tensor Dice::Resized(const Tensor& tensor, const Shape& shape) {
  if (ByteSize(tensor.dtype(), shape).value_or(INT64_MAX) > kMaxBytes) return tensor;
  Tensor resized = Tensor::Allocate(tensor.dtype(), shape).value();
  for (int64_t i = 0; i < resized.byte_size(); ++i)
    resized.mutable_data()[i] =
        tensor.size() == 0 ? std::byte{0} : tensor.data()[i % tensor.byte_size()];
  return resized.Clone().value();
}

Tensor Dice::Changed(const Tensor& tensor) {
  if (tensor.size() == 0 || OneIn(2)) {
    Shape shape = tensor.shape();
    ChangeList(shape, [&] { return Size(); });
    return Resized(tensor, shape);
  }
  const std::string word = Word();
  const Tensor element = tensor.dtype() == DType::kString ? Tensor::Scalar<std::string_view>(word)
                         : IsFloat(tensor.dtype())        ? Tensor::Scalar(Real())
                                                          : Tensor::Scalar(Integer());
  const StatusOr<Tensor> converted = Convert(element, tensor.dtype());
  if (!converted.ok()) return tensor;
  if (OneIn(6)) return Resized(*converted, tensor.shape());
  Tensor changed = tensor.Clone().value();
  const int64_t width = converted->byte_size();
  std::memcpy(changed.mutable_data() + Below(changed.byte_size() / width) * width,
              converted->data(), width);
  return changed.Clone().value();
}

}  // namespace tenon::core::test
