// Loads a model and runs it.
//
//   run_model examples/classifier.onnxtxt
#include <tenon/tenon.h>

#include <iostream>

static int Fail(const tenon::Status& status) {
  std::cerr << status.message() << '\n';
  return 1;
}

int main(int argc, char** argv) {
  if (argc != 2) return Fail(tenon::Status::Invalid("usage: run_model MODEL"));
  const auto session = tenon::Session::Create(argv[1], tenon::SessionOptions().SetThreads(1));
  if (!session.ok()) return Fail(session.status());
  for (const tenon::Port& input : session->inputs())
    std::cout << input.name << " is " << ToString(input.type) << '\n';

  const std::vector<float> image = {1, 2, 3, 4};
  const auto outputs = session->Run({{"image", tenon::Tensor::View({1, 2, 2}, image)}});
  if (!outputs.ok()) return Fail(outputs.status());

  std::cout.precision(3);
  std::cout << "scores:";
  for (const float score : outputs->front().tensor().values<float>()) std::cout << ' ' << score;
  std::cout << '\n';
}
