#include "runtime/operator_support.h"

#include <algorithm>

#include "graph/standard_functions.h"
#include "inference/rule.h"
#include "kernels/kernel.h"

namespace tenon::core {

// Generated with FindRule; see cmake/families.cc.in.
std::vector<std::string_view> OperatorsWithRules();

namespace {

// The loader, the inference engine and the executor handle these themselves.
constexpr std::string_view kBuiltIn[] = {"Constant", "If", "Loop", "Scan", "SequenceMap"};

}  // namespace

std::vector<OperatorSupport> ListOperators() {
  std::vector<StandardOperator> operators = ListStandardOperators();
  for (const std::string_view name : OperatorsWithRules()) {
    if (!name.starts_with(kOwnDomain) &&
        std::ranges::count(operators, name, &StandardOperator::name) == 0)
      operators.push_back({std::string(name), kLastOpset, false});
  }
  std::ranges::sort(operators, {}, &StandardOperator::name);
  std::vector<OperatorSupport> list;
  for (const auto& [name, opset, has_body] : operators) {
    const bool built_in = std::ranges::count(kBuiltIn, name) > 0;
    list.push_back({name, built_in || FindRule(name, opset) ? "rule" : "schema",
                    built_in || FindKernel(name, opset) ? "kernel"
                    : has_body                          ? "body"
                                                        : "no"});
  }
  return list;
}

}  // namespace tenon::core
