// An operator of the application's own, with a shape rule, a kernel, and a transformer that fuses
// standard operators into it.
#include <tenon/tenon.h>

#include <cmath>
#include <iostream>

namespace {

tenon::Status InferSwish(tenon::RuleContext& c) {
  c.SetOutput(0, c.input(0).dtype(), c.input(0).shape());
  return tenon::Status::Ok();
}

tenon::Status RunSwish(tenon::KernelContext& c) {
  const tenon::Tensor x = c.input(0);
  if (x.dtype() != tenon::DType::kFloat) return tenon::Status::Invalid("it takes only floats");
  const auto y = c.Output<float>(0, x.shape());
  if (!y.ok()) return y.status();
  const std::span<const float> values = x.values<float>();
  for (size_t i = 0; i < values.size(); ++i) (*y)[i] = values[i] / (1 + std::exp(-values[i]));
  return tenon::Status::Ok();
}

// x * Sigmoid(x) -> Swish(x)
tenon::Outcome FuseSwish(tenon::Node product, tenon::Rewriter& rewriter) {
  const tenon::Value x = product.input(0);
  const tenon::Node gate = product.input(1).producer();
  if (!gate.Is("Sigmoid") || gate.input(0) != x) return tenon::Decline("it is another product");
  if (x.fact().dtype() != tenon::DType::kFloat) return tenon::Decline("it is not of floats");
  return rewriter.Replace(product.output(0), rewriter.Make("com.example.Swish", {x}));
}

constexpr std::string_view kModel = R"(
  <ir_version: 10, opset_import: ["" : 18]>
  g (float[N] x) => (float[N] y) { gate = Sigmoid (x)  y = Mul (x, gate) })";

int Fail(const tenon::Status& status) {
  std::cerr << status.message() << '\n';
  return 1;
}

}  // namespace

int main() {
  tenon::SessionOptions options;
  options.AddOperator("com.example", "Swish", InferSwish, RunSwish)
      .AddTransformer("SwishFusion", {"Mul"}, FuseSwish)
      .FailOnViolation();

  const auto model = tenon::Optimize(tenon::Source::Text(kModel), options);
  if (!model.ok()) return Fail(model.status());
  std::cout << *model->ToText();

  const auto session = tenon::Session::Create(tenon::Source::Text(kModel), options);
  if (!session.ok()) return Fail(session.status());
  const auto outputs = session->Run({{"x", tenon::Tensor::Copy({3}, {-1.0F, 0.0F, 2.0F})}});
  if (!outputs.ok()) return Fail(outputs.status());
  std::cout.precision(3);
  std::cout << "y:";
  for (const float value : outputs->front().tensor().values<float>()) std::cout << ' ' << value;
  std::cout << '\n';
}
