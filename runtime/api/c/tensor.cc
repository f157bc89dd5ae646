// The C API's errors and tensors.
#include "runtime/api/c/handles.h"

using tenon::DType;
using tenon::Result;
using tenon::Status;
using tenon::Tensor;

static_assert(TENON_INTERNAL == static_cast<int>(tenon::StatusCode::kInternal));
static_assert(TENON_UINT64 == static_cast<int>(DType::kUint64));
static_assert(TENON_BFLOAT16 == static_cast<int>(DType::kBfloat16));

namespace {

Result<TenonTensor> HandleOf(const Tensor& tensor) {
  if (!tensor) return tensor.status();
  return TenonTensor{tensor};
}

bool HoldsNumbers(const TenonTensor* tensor) {
  return tensor && tensor->tensor.dtype() != DType::kString;
}

}  // namespace

TenonError* tenon::OutOfMemoryError() noexcept {
  static TenonError error{{StatusCode::kOutOfMemory, "out of memory"}};
  return &error;
}

const char* tenon_version(void) { return tenon::Version(); }

TenonCode tenon_error_code(const TenonError* error) {
  return static_cast<TenonCode>(error ? error->status.code() : tenon::StatusCode::kOk);
}

const char* tenon_error_message(const TenonError* error) {
  return error ? error->status.message().c_str() : "";
}

void tenon_error_free(TenonError* error) {
  if (error != tenon::OutOfMemoryError()) delete error;
}

TenonError* tenon_tensor_view(TenonDType dtype, const int64_t* shape, size_t rank, const void* data,
                              size_t bytes, TenonTensor** out) {
  return tenon::CreateForC(out, [&]() -> Result<TenonTensor> {
    if (!shape && rank > 0) return Status::Invalid("the shape is null");
    if (dtype == TENON_STRING)
      return Status::Invalid("a tensor of strings must be made with tenon_tensor_of_strings");
    return HandleOf(Tensor::View(static_cast<DType>(dtype), {shape, shape + rank}, data, bytes));
  });
}

TenonError* tenon_tensor_of_strings(const int64_t* shape, size_t rank, const char* const* strings,
                                    const size_t* lengths, size_t count, TenonTensor** out) {
  return tenon::CreateForC(out, [&]() -> Result<TenonTensor> {
    if (!shape && rank > 0) return Status::Invalid("the shape is null");
    std::vector<std::string> values;
    for (size_t i = 0; i < count; ++i) {
      if (!strings || !strings[i]) return Status::Invalid("a string is null");
      values.push_back(lengths ? std::string(strings[i], lengths[i]) : std::string(strings[i]));
    }
    return HandleOf(Tensor::Copy({shape, shape + rank}, values));
  });
}

TenonError* tenon_tensor_with_keys(const TenonTensor* values, const TenonTensor* keys,
                                   TenonTensor** out) {
  return tenon::CreateForC(out, [&]() -> Result<TenonTensor> {
    if (!values || !keys) return Status::Invalid("the values or the keys are null");
    return TenonTensor{values->tensor, std::make_shared<TenonTensor>(TenonTensor{keys->tensor})};
  });
}

const TenonTensor* tenon_tensor_keys(const TenonTensor* tensor) {
  return tensor ? tensor->keys.get() : nullptr;
}

void tenon_tensor_free(TenonTensor* tensor) { delete tensor; }

TenonDType tenon_tensor_dtype(const TenonTensor* tensor) {
  return tensor ? static_cast<TenonDType>(tensor->tensor.dtype()) : 0;
}

size_t tenon_tensor_rank(const TenonTensor* tensor) {
  return tensor ? tensor->tensor.shape().size() : 0;
}

const int64_t* tenon_tensor_shape(const TenonTensor* tensor) {
  return tensor ? tensor->tensor.shape().data() : nullptr;
}

size_t tenon_tensor_size(const TenonTensor* tensor) { return tensor ? tensor->tensor.size() : 0; }

const void* tenon_tensor_data(const TenonTensor* tensor) {
  return HoldsNumbers(tensor) ? tensor->tensor.bytes().data() : nullptr;
}

size_t tenon_tensor_byte_size(const TenonTensor* tensor) {
  return HoldsNumbers(tensor) ? tensor->tensor.bytes().size() : 0;
}

const char* tenon_tensor_string(const TenonTensor* tensor, size_t i, size_t* length) {
  if (!length) return nullptr;
  *length = 0;
  if (!tensor || i >= tensor->tensor.values<std::string_view>().size()) return nullptr;
  const std::string_view text = tensor->tensor.values<std::string_view>()[i];
  *length = text.size();
  return text.empty() ? "" : text.data();  // NOLINT(bugprone-suspicious-stringview-data-usage)
}
