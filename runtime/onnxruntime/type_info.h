// Types, as onnxruntime describes them.
#pragma once

#include "runtime/onnxruntime/boundary.h"
#include "tenon/type.h"

namespace tenon::ort {

// Throws for a number that is no element type.
DType ToDType(ONNXTensorElementDataType type);
// Undefined for a type that onnxruntime lacks.
ONNXTensorElementDataType FromDType(DType dtype);

// Throws if it overflows, or a dim is negative.
size_t CountElements(std::span<const int64_t> shape);

ONNXType OnnxTypeOf(const Type& type);

// For the caller to release.
OrtTypeInfo* NewTypeInfo(const Type& type);
OrtTensorTypeAndShapeInfo* NewTensorInfo(const Type& type);

}  // namespace tenon::ort
