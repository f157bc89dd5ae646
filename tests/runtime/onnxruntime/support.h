// What the tests of libonnxruntime.so share. They reach it as any program on onnxruntime does.
#pragma once

#include <gmock/gmock.h>
#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

namespace tenon::ort {

// What a call gave: "ok", or a code and a message, as in "2 Run: no output is asked for".
inline std::string OutcomeOf(OrtStatus* given) {
  const Ort::Status status(given);
  if (status.IsOK()) return "ok";
  return std::to_string(status.GetErrorCode()) + " " + status.GetErrorMessage();
}

inline std::string OutcomeOf(const std::function<void()>& call) {
  try {
    call();
    return "ok";
  } catch (const Ort::Exception& error) {
    return std::to_string(error.GetOrtErrorCode()) + " " + error.what();
  }
}

inline testing::Matcher<std::string> Fails(OrtErrorCode code, const std::string& reason) {
  return testing::AllOf(testing::StartsWith(std::to_string(code) + " "),
                        testing::HasSubstr(reason));
}

inline testing::Matcher<std::string> IsInvalid(const std::string& reason) {
  return Fails(ORT_INVALID_ARGUMENT, reason);
}

inline std::string ModelText(std::string_view graph) {
  return R"(<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 1, "acme" : 1]>)" +
         std::string(graph);
}

// Takes the handle, since the setters of Ort::SessionOptions give only its base class.
inline Ort::Session Load(std::string_view graph, const OrtSessionOptions* options = nullptr,
                         const Ort::Env& env = Ort::Env(ORT_LOGGING_LEVEL_ERROR)) {
  const std::string text = ModelText(graph);
  OrtSession* session = nullptr;
  Ort::ThrowOnError(
      Ort::GetApi().CreateSessionFromArray(env, text.data(), text.size(), options, &session));
  return Ort::Session(session);
}

inline Ort::MemoryInfo Cpu() {
  return Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
}

template <class T>
Ort::Value TensorOf(const std::vector<int64_t>& shape, const std::vector<T>& values) {
  Ort::Value tensor =
      Ort::Value::CreateTensor<T>(Ort::AllocatorWithDefaultOptions(), shape.data(), shape.size());
  std::ranges::copy(values, tensor.GetTensorMutableData<T>());
  return tensor;
}

inline Ort::Value StringsOf(const std::vector<const char*>& texts) {
  const int64_t size = std::ssize(texts);
  Ort::Value tensor = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), &size, 1,
                                               ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING);
  tensor.FillStringTensor(texts.data(), texts.size());
  return tensor;
}

template <class T = float>
std::vector<T> Elements(const Ort::Value& tensor) {
  std::vector<T> elements(tensor.GetTensorTypeAndShapeInfo().GetElementCount());
  for (size_t i = 0; i < elements.size(); ++i) {
    if constexpr (std::is_same_v<T, std::string>) {
      elements[i] = tensor.GetStringTensorElement(i);
    } else {
      elements[i] = tensor.GetTensorData<T>()[i];
    }
  }
  return elements;
}

inline Ort::Value Item(const Ort::Value& container, int index) {
  return container.GetValue(index, Ort::AllocatorWithDefaultOptions());
}

inline constexpr const char* kX[] = {"x"};
inline constexpr const char* kY[] = {"y"};

// Runs a model from "x" to "y".
inline Ort::Value Apply(Ort::Session& session, const Ort::Value& x) {
  return std::move(session.Run({}, kX, &x, 1, kY, 1)[0]);
}

}  // namespace tenon::ort
