/* Runs examples/classifier.onnxtxt, as a program that was built for onnxruntime 1.17 would. */
#include <onnxruntime_c_api.h>
#include <stdio.h>

int main(int argc, char** argv) {
  const OrtApi* api = OrtGetApiBase()->GetApi(17);
  float pixels[] = {1, 2, 3, 4};
  const int64_t shape[] = {1, 2, 2};
  const char* names[] = {"image", "scores"};
  OrtEnv* env = NULL;
  OrtSession* session = NULL;
  OrtMemoryInfo* cpu = NULL;
  OrtValue* image = NULL;
  OrtValue* scores = NULL;
  void* data = NULL;
  if (argc != 2) return 1;

  OrtStatus* status = api->CreateEnv(ORT_LOGGING_LEVEL_WARNING, "client", &env);
  if (!status) status = api->CreateSession(env, argv[1], NULL, &session);
  if (!status) status = api->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &cpu);
  if (!status) {
    status = api->CreateTensorWithDataAsOrtValue(cpu, pixels, sizeof pixels, shape, 3,
                                                 ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &image);
  }
  const OrtValue* input = image;
  if (!status) status = api->Run(session, NULL, &names[0], &input, 1, &names[1], 1, &scores);
  if (!status) status = api->GetTensorMutableData(scores, &data);
  if (status) {
    fprintf(stderr, "%s\n", api->GetErrorMessage(status));
    return 1;
  }
  const float* values = data;
  printf("scores: %.3g %.3g %.3g\n", values[0], values[1], values[2]);
  return 0;
}
