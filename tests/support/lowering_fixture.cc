#include "tests/support/lowering_fixture.h"

#include "tests/support/running.h"
#include "tests/support/transformer_fixture.h"

namespace tenon::core::test {

std::unique_ptr<Model> ParseLowered(std::string_view text, int opset) {
  return Parse(WithHeader(text, opset, {"com.microsoft", "tenon"}));
}

void LoweringTest::ExpectRewrite(std::string_view before, std::string_view after, int opset) const {
  ASSERT_NE(CanonicalText(*ParseLowered(before, opset)),
            CanonicalText(*ParseLowered(after, opset)));
  ExpectBecomes(before, after, opset);
  TransformerCheck check{.parse = [=](std::string_view text) { return ParseLowered(text, opset); },
                         .options = {.pipeline = {.only = names_}}};
  check.options.pipeline.only.emplace_back("DeadCodeElimination");
  ExpectNoFaultInVariants(check, before);
}

void LoweringTest::ExpectBecomes(std::string_view before, std::string_view after, int opset) const {
  SCOPED_TRACE(before);
  SessionOptions options = CheckedOptions(Level::kAll);
  options.pipeline.only = names_;
  options.pipeline.only.emplace_back("DeadCodeElimination");
  options.pipeline.after_rewrite = [](const Inference& inference) {
    const std::optional<Violation> violation = CheckFromScratch(inference);
    EXPECT_EQ(violation ? ToString(*violation, false) : "", "");
  };
  const auto lowered = Must(Session::Create(ParseLowered(before, opset), options));
  EXPECT_EQ(CanonicalText(lowered->inference().model()),
            CanonicalText(*ParseLowered(after, opset)));
  options.check_shapes = false;
  options.evaluate_shapes = true;
  const auto unchecked = Must(Session::Create(ParseLowered(before, opset), options));
  const auto original =
      Must(Session::Create(ParseLowered(before, opset), CheckedOptions(Level::kDisabled)));
  EXPECT_EQ(Must(CompareSessions(*original, {lowered.get(), unchecked.get()})).mismatch, "");
}

}  // namespace tenon::core::test
