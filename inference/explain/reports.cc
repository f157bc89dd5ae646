#include "inference/explain/reports.h"

#include <set>

#include "graph/ir/contrib_attributes.h"
#include "inference/engine/annotation.h"
#include "inference/explain/dim_history.h"
#include "inference/explain/suggestions.h"

namespace tenon::core {
namespace {

// Indented lines for each cause.
std::string DescribeCauses(const std::vector<const RootCause*>& causes, bool with_costs,
                           const RemedyFormat& format) {
  std::string text;
  for (const RootCause* cause : causes) {
    absl::StrAppend(&text, "\n  ", cause->path, ": ", cause->reason);
    if (with_costs) absl::StrAppend(&text, " (", Count(cause->cost, "tensor"), ")");
    if (!cause->remedies.empty())
      absl::StrAppend(&text, "\n    to fix it: ", format(cause->remedies));
  }
  return text;
}

std::string DescribeAllCauses(const RootCauses& causes, const RemedyFormat& format) {
  const int count = causes.num_inexact();
  if (count == 0) return "every tensor's shape is exact";
  const std::vector<const RootCause*> all = causes.All();
  return absl::StrCat(Count(count, "tensor"), count == 1 ? " has" : " have",
                      " an unknown dim, from ", Count(std::ssize(all), "cause"), ":",
                      DescribeCauses(all, all.size() > 1, format));
}

}  // namespace

std::string Count(int64_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string DescribeModel(const Inference& inference, const RootCauses& causes,
                          const RemedyFormat& format) {
  std::string text = DescribeAllCauses(causes, format);
  const std::vector<Suggestion> suggestions = SuggestAssumptions(inference);
  if (!suggestions.empty()) text += "\nassumptions that would let more be simplified:";
  for (const auto& [remedy, path] : suggestions)
    absl::StrAppend(&text, "\n  ", format({remedy}), " for ", path);
  return text;
}

std::string DescribeTensor(const Value& value, const Inference& inference, const RootCauses& causes,
                           const RemedyFormat& format) {
  const Fact& fact = inference.fact(&value);
  std::string text = absl::StrCat("'", value.name(), "' is ", ToString(fact));
  if (value.producer()) absl::StrAppend(&text, ", from ", Path(*value.producer()));
  for (int axis = 0; axis < fact.rank(); ++axis) {
    absl::StrAppend(&text, "\ndim ", axis, " is ", (*fact.shape)[axis]);
    for (const auto& [where, what] : TraceDim(inference, value, axis))
      absl::StrAppend(&text, "\n  ", where, " ", what);
  }
  if (const std::vector<const RootCause*> own = causes.Of(value); !own.empty())
    absl::StrAppend(&text, "\nit is not exact, because of", DescribeCauses(own, false, format));
  return text;
}

Status RequireStatic(const Inference& inference, const RemedyFormat& format) {
  const std::vector<Remedy> open = SettingOpenDims(inference);
  const RootCauses causes(inference);
  if (open.empty() && causes.num_inexact() == 0) return OkStatus();
  std::string text = "not every dim is a number";
  if (!open.empty())
    absl::StrAppend(&text, "\nthe inputs leave ", Count(std::ssize(open), "dim"),
                    " open\n    to fix it: ", format(open));
  if (causes.num_inexact() > 0) absl::StrAppend(&text, "\n", DescribeAllCauses(causes, format));
  return Invalid(text);
}

std::vector<std::string> NewerModelWarnings(const Model& model) {
  std::set<std::string> warnings;
  for (const auto& [domain, opset] : model.notes().opsets) {
    if (opset <= LastOpset(domain)) continue;
    warnings.insert(absl::StrCat("the model uses opset ", opset, domain.empty() ? "" : " of ",
                                 domain, ", and tenon knows opsets up to ", LastOpset(domain),
                                 ": it infers shapes as in that one, and leaves alone every "
                                 "operator that may have changed"));
  }
  ForEachNode(model.graph(), [&](const Node& node) {
    if (const auto unknown = DescribeUnknownAttribute(node.op()); unknown && !node.callee()) {
      warnings.insert(absl::StrCat("tenon does not know ", node.op().name(), " with ", *unknown,
                                   ", so it takes such a node for an unknown operator"));
    }
  });
  return {warnings.begin(), warnings.end()};
}

std::optional<std::string> StaleDeclarationsWarning(const Inference& inference) {
  const std::vector<std::string> stale = FindStaleDeclarations(inference);
  if (stale.empty()) return std::nullopt;
  if (stale.size() == 1) return stale[0];
  return absl::StrCat(stale[0], " (and ", Count(std::ssize(stale) - 1, "more stale declaration"),
                      ")");
}

std::optional<std::string> OverridableWeightsWarning(const Graph& graph,
                                                     const RemedyFormat& format) {
  const auto count = std::ranges::count_if(
      graph.inputs(), [](const Value* input) { return input->tensor() != nullptr; });
  if (count == 0) return std::nullopt;
  return absl::StrCat("the model lists ", Count(count, "initializer"),
                      " among its inputs, where a caller may override them, so nothing that "
                      "reads them was folded\n    to fix it: ",
                      format({{Remedy::Kind::kFreezeInitializers}}));
}

}  // namespace tenon::core
