#include "inference/rules/families.h"

#include "graph/op_table.h"

namespace tenon {

const Rule* FindRule(std::string_view op_name, int opset) {
  static const auto& table = *new OpTable<Rule>{
      // clang-format off
      ArithmeticRules(),
      GatherRules(),
      GeneratorRules(),
      LayoutRules(),
      LogicRules(),
      MatMulRules(),
      NormalizationRules(),
      RecurrentRules(),
      ReduceRules(),
      ReshapeRules(),
      SequenceRules(),
      SliceRules(),
      UnaryRules(),
      WindowRules(),
      // clang-format on
  };
  return table.Find(op_name, opset);
}

}  // namespace tenon
