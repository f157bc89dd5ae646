#include "tests/support/transformer_fixture.h"

#include <cstdlib>

#include "absl/strings/match.h"
#include "runtime/testing/fault_search.h"

namespace tenon::core::test {
namespace {

TransformerCheck CheckOf(const std::vector<std::string>& names, int opset, bool runs) {
  return {.parse = [opset](std::string_view text) { return TryParse(text, opset); },
          .options = {.pipeline = {.only = names}},
          .runs = runs};
}

}  // namespace

void ExpectNoFaultInVariants(const TransformerCheck& check, std::string_view example) {
  const auto setting = [](const char* name) {
    return std::getenv(name) ? std::stoi(std::getenv(name)) : 0;
  };
  const FaultSearchOptions options{setting("TENON_VARIANTS"),
                                   static_cast<uint32_t>(setting("TENON_VARIANT_SEED")),
                                   {7, 10, 11, 12, 13, 14, 17, 18, 19, 21, 23}};
  if (options.variants == 0) return;
  const StatusOr<FaultSearchResult> result = SearchForFault(check, example, options);
  // Saving an example puts an Identity wherever a subgraph passes on an outer value.
  if (absl::StrContains(result.status().message(), "nothing to vary")) return;
  ASSERT_THAT(result, IsOk());
  EXPECT_TRUE(result->model.empty()) << result->report << "\n" << result->model;
}

int ExpectRollbacksRestore(Model& model, Inference& inference, const Transformer& transformer) {
  return Must(CheckRollbacks(model, inference, transformer));
}

void TransformerTest::ExpectRewrite(std::string_view before, std::string_view after,
                                    int opset) const {
  const TransformerCheck check = CheckOf(names_, opset, runs_);
  const Status status = check.Rewrites(before, after);
  ASSERT_TRUE(status.ok()) << status.message() << "\nfor " << before;
  ExpectNoFaultInVariants(check, before);
}

void TransformerTest::ExpectUnchanged(std::string_view text, int opset) const {
  const Status status = CheckOf(names_, opset, runs_).Keeps(text);
  EXPECT_TRUE(status.ok()) << status.message() << "\nfor " << text;
}

}  // namespace tenon::core::test
