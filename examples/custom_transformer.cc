// A transformer with a bug that the checker catches, its fix, and a regression test for the fix.
#include <tenon/tenon.h>
#include <tenon/testing.h>

#include <iostream>

namespace {

// The bug: in ONNX, as in Python, x[0:-1] leaves out the last element.
tenon::Outcome DropSliceCarelessly(tenon::Node slice, tenon::Rewriter& rewriter) {
  const auto starts = slice.input(1).fact().ints();
  const auto ends = slice.input(2).fact().ints();
  if (starts != std::vector<int64_t>{0}) return tenon::Decline("it does not start at 0");
  if (ends != std::vector<int64_t>{-1}) return tenon::Decline("it does not go to the end");
  return rewriter.Replace(slice.output(0), slice.input(0));
}

// The fix: ask inference whether every axis is kept whole.
tenon::Outcome DropSlice(tenon::Node slice, tenon::Rewriter& rewriter) {
  const tenon::Fact before = slice.input(0).fact();
  const tenon::Fact after = slice.output(0).fact();
  if (slice.input(4)) return tenon::Decline("its steps may reverse an axis");
  if (before.rank() < 0) return tenon::Decline("the rank is not known");
  for (int axis = 0; axis < before.rank(); ++axis) {
    if (!SurelyEqual(before.dim(axis), after.dim(axis)))
      return tenon::Decline("it may drop elements");
  }
  return rewriter.Replace(slice.output(0), slice.input(0));
}

std::string SliceUpTo(const std::string& end) {
  return "g (float[N, 4] x) => (float[?, 4] y) <int64[1] start = {0}, int64[1] end = {" + end +
         "}> { part = Slice (x, start, end)  y = Relu (part) }";
}

}  // namespace

int main() {
  // The violation is undone, and the model is optimized without that transformer.
  const std::string text = "<ir_version: 10, opset_import: [\"\" : 18]>" + SliceUpTo("-1");
  tenon::SessionOptions careless;
  careless.AddTransformer("DropSliceCarelessly", {"Slice"}, DropSliceCarelessly);
  careless.SetLogger([](tenon::Severity, std::string_view line) { std::cout << line << '\n'; });
  const auto model = tenon::Optimize(tenon::Source::Text(text), careless);
  if (!model.ok() || model->violations().empty()) return 1;

  // One graph where the fixed transformer must fire, and a twin where it must not.
  tenon::SessionOptions fixed;
  fixed.AddTransformer("DropSlice", {"Slice"}, DropSlice);
  for (const tenon::Status& status :
       {tenon::CheckRewrite(fixed, SliceUpTo("9223372036854775807"),
                            "g (float[N, 4] x) => (float[N, 4] y) { y = Relu (x) }"),
        tenon::CheckUnchanged(fixed, SliceUpTo("-1"))}) {
    if (status.ok()) continue;
    std::cerr << status.message() << '\n';
    return 1;
  }
  std::cout << "DropSlice passes its tests\n";
}
