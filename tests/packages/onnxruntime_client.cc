// Runs examples/classifier.onnxtxt, as a program that knows only onnxruntime would.
#include <onnxruntime_cxx_api.h>

#include <cstdio>

int main(int argc, char** argv) try {
  if (argc != 2) return 1;
  const Ort::Env env;
  Ort::Session session(env, argv[1], Ort::SessionOptions());

  float pixels[] = {1, 2, 3, 4};
  const int64_t shape[] = {1, 2, 2};
  const Ort::Value image = Ort::Value::CreateTensor(
      Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault), pixels, 4, shape, 3);
  const char* input = "image";
  const char* output = "scores";
  const std::vector<Ort::Value> outputs = session.Run({}, &input, &image, 1, &output, 1);
  const float* scores = outputs[0].GetTensorData<float>();
  std::printf("scores: %.3g %.3g %.3g\n", scores[0], scores[1], scores[2]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
