// A plugin with a rule, and the operator that it makes:
//
//   tenon optimize swish.onnxtxt --plugin swish_plugin.so
#include <tenon/tenon.h>

namespace {

tenon::Status InferSwish(tenon::RuleContext& c) {
  c.SetOutput(0, c.input(0).dtype(), c.input(0).shape());
  return tenon::Status::Ok();
}

}  // namespace

TENON_PLUGIN(options) {
  using tenon::Call;
  const tenon::Pattern x;
  const auto is_float = [=](const tenon::Match& match) {
    return match[x].fact().dtype() == tenon::DType::kFloat;
  };
  options.AddRule("FuseSwish", x * Call("Sigmoid", {x}), Call("acme.Swish", {x}), is_float,
                  {.summary = "Uses the instruction for Swish"});
  // With no kernel, tenon checks the shapes of a fusion, but not its values.
  options.AddOperator("acme", "Swish", InferSwish, nullptr);
}
