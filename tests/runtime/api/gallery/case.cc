#include "tests/runtime/api/gallery/case.h"

#include <algorithm>
#include <numeric>
#include <random>

namespace tenon::gallery {
namespace {

std::vector<Datum> RunAsItIs(const Source& source, const std::vector<Input>& inputs) {
  return Take(
      Take(Session::Create(source, SessionOptions().SetLevel(Level::kDisabled))).Run(inputs));
}

bool Agree(const Datum& actual, const Datum& expected) {
  const Tensor& a = actual.tensor();
  const Tensor& b = expected.tensor();
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  if (a.dtype() != DType::kFloat) return std::ranges::equal(a.bytes(), b.bytes());
  return std::ranges::equal(a.values<float>(), b.values<float>(), [](float x, float y) {
    return x == y || (std::isnan(x) && std::isnan(y)) ||
           std::abs(x - y) <= 1e-5F * (1 + std::abs(y));
  });
}

struct Trial {
  Trial(const Case& c, SessionOptions options) {
    options.SetLogger([](Severity, std::string_view) {});
    options.AddTransformer(c.name, c.roots, [&](Node node, Rewriter& rewriter) {
      fired = true;
      return c.transformer(node, rewriter);
    });
    const Model model = Take(Optimize(Source::Text(c.model), options));
    for (const Violation& violation : model.violations()) {
      blamed.push_back(violation.transformer);
      reports += violation.report;
    }
    const std::vector<Datum> expected = RunAsItIs(Source::Text(c.model), c.witness);
    try {
      is_right = std::ranges::equal(RunAsItIs(Source::Bytes(Take(model.ToBytes())), c.witness),
                                    expected, Agree);
    } catch (const std::runtime_error& error) {
      reports += error.what();
    }
  }

  bool fired = false;
  bool is_right = false;
  std::vector<std::string> blamed;
  std::string reports;
};

}  // namespace

void ExpectCaught(const std::vector<Case>& cases) {
  for (const Case& c : cases) {
    SCOPED_TRACE(c.name + ": " + c.note);
    EXPECT_FALSE(Trial(c, SessionOptions().SetCheck(Check::kOff)).is_right);
    const Trial checked(c, {});
    EXPECT_THAT(checked.blamed, testing::ElementsAre(c.name));
    EXPECT_TRUE(checked.is_right) << checked.reports;
  }
}

void ExpectQuiet(const std::vector<Case>& cases) {
  for (const Case& c : cases) {
    SCOPED_TRACE(c.name + ": " + c.note);
    for (const Check check : {Check::kTouched, Check::kNumeric}) {
      const Trial trial(c, SessionOptions().SetCheck(check));
      EXPECT_TRUE(trial.fired && trial.is_right);
      EXPECT_EQ(trial.reports, "");
    }
  }
}

std::string Opset(int version, const std::string& graph) {
  return R"(<ir_version: 10, opset_import: ["" : )" + std::to_string(version) + "]>\n" + graph;
}

Tensor Uniform(const Shape& shape, float bound) {
  std::vector<float> values(std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies()));
  std::mt19937 random(values.size());
  for (float& value : values) value = bound * (static_cast<float>(random() % 20001) / 10000 - 1);
  return Tensor::Copy(shape, values);
}

Tensor Floats(const Shape& shape, const std::vector<float>& values) {
  return Tensor::Copy(shape, values);
}

Tensor List(const Ints& values) { return Tensor::Copy({std::ssize(values)}, values); }

Value List(Rewriter& r, const Ints& values) { return r.Constant(List(values)); }

Value Number(Rewriter& r, float value) { return r.Constant(Tensor::Scalar(value)); }

Value CastTo(Rewriter& r, Value value, DType dtype) {
  return r.Make("Cast", {value}, {{"to", static_cast<int64_t>(dtype)}});
}

float FloatOf(Value value) {
  const Tensor tensor = value.fact().constant();
  return tensor && tensor.values<float>().size() == 1 ? tensor.values<float>()[0] : NAN;
}

Outcome Drop(Node n, Rewriter& r) { return r.Replace(n.output(0), n.input(0)); }

Outcome Without(Node n, Rewriter& r, const std::string& name, const Attributes& instead) {
  if (!n.op().Has(name)) return Decline("it has no " + name);
  Attributes attributes = n.op().attributes();
  std::erase_if(attributes, [&](const Attribute& a) { return a.name == name; });
  attributes.insert(attributes.end(), instead.begin(), instead.end());
  return r.Replace(n.output(0), r.Make(n.op().name(), n.inputs(), attributes));
}

Transformer Forget(const std::string& name) {
  return [=](Node n, Rewriter& r) { return Without(n, r, name); };
}

}  // namespace tenon::gallery
