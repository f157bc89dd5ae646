#include "graph/onnx/standard_functions.h"
#include "graph/operators/traits.h"
#include "inference/facts/rule.h"
#include "kernels/base/kernel.h"
#include "runtime/api/settings.h"
#include "transformers/pipeline/passes.h"

namespace tenon {

namespace core {
// Generated with FindRule; see cmake/families.cc.in.
std::vector<std::string_view> OperatorsWithRules();
}  // namespace core

Result<std::vector<TransformerInfo>> ListTransformers(const SessionOptions& options) {
  return Guard([&]() -> core::StatusOr<std::vector<TransformerInfo>> {
    constexpr const char* kLevels[] = {"disabled", "basic", "extended", "all"};
    ASSIGN_OR_RETURN(const Settings* settings, SettingsOf(options));
    std::vector<TransformerInfo> list;
    const auto list_added = [&](Stage stage) {
      for (const auto& added : settings->transformers) {
        if (added.how.stage == stage) list.push_back({added.name, "basic", added.how.summary});
      }
    };
    const auto list_built_in = [&](bool lowerings) {
      for (const auto& [level, transformer] : core::BuiltinPasses()) {
        if ((level == Level::kAll) == lowerings)
          list.push_back({transformer.name, kLevels[static_cast<int>(level)], transformer.summary});
      }
    };
    list_added(Stage::kFirst);
    list_built_in(/*lowerings=*/false);
    list_added(Stage::kLast);
    list_built_in(/*lowerings=*/true);
    return list;
  });
}

Result<std::vector<OperatorInfo>> ListOperators(const SessionOptions& options) {
  return Guard([&]() -> core::StatusOr<std::vector<OperatorInfo>> {
    ASSIGN_OR_RETURN(const Settings* settings, SettingsOf(options));
    std::vector<core::StandardOperator> operators = core::ListStandardOperators();
    for (const std::string_view name : core::OperatorsWithRules()) {
      if (!name.starts_with(core::kOwnDomain) &&
          std::ranges::count(operators, name, &core::StandardOperator::name) == 0)
        operators.push_back({std::string(name), core::kLastOpset, false});
    }
    std::ranges::sort(operators, {}, &core::StandardOperator::name);
    std::vector<OperatorInfo> list;
    for (const auto& [name, opset, has_body] : operators) {
      const bool built_in = core::HasTrait(name, core::Trait::kBuiltIn);
      const char* without_kernel = has_body ? "body" : "no";
      list.push_back({name, built_in || core::FindRule(name, opset) ? "rule" : "schema",
                      built_in || core::FindKernel(name, opset) ? "kernel" : without_kernel});
    }
    for (OperatorInfo& added : settings->operators.List()) {
      const auto at = std::ranges::lower_bound(list, added.name, {}, &OperatorInfo::name);
      if (at == list.end() || at->name != added.name) {
        list.insert(at, std::move(added));
      } else if (added.runs == "kernel") {
        at->runs = added.runs;
      }
    }
    return list;
  });
}

}  // namespace tenon
