#include "graph/file.h"
#include "inference/explain/dim_history.h"
#include "inference/explain/dot.h"
#include "tools/cli/analysis.h"
#include "tools/cli/causes.h"

namespace tenon::core::cli {
namespace {

Json ToJson(const std::vector<const RootCause*>& causes) {
  Json list = Json::array();
  for (const RootCause* cause : causes) {
    list.push_back({{"path", cause->path},
                    {"reason", cause->reason},
                    {"remedy", cause->remedy},
                    {"tensors", cause->cost}});
  }
  return list;
}

// The unknown operators whose shapes rest on what the file declares.
std::vector<std::string> DeclaredSources(const Inference& inference) {
  std::vector<std::string> paths;
  ForEachNode(inference.model().graph(), [&](const Node& node) {
    const auto is_ranked = [&](const Value* output) {
      return inference.fact(output).shape.has_value();
    };
    if (IsUnknownOperator(node) && !inference.SignatureOf(node) &&
        std::ranges::any_of(node.outputs(), is_ranked)) {
      paths.push_back(Path(node));
    }
  });
  return paths;
}

void ExplainModel(const Inference& inference, const RootCauses& causes, bool json) {
  const std::vector<std::string> declared = DeclaredSources(inference);
  if (json) {
    PrintJson({{"inexact", causes.num_inexact()},
               {"causes", ToJson(causes.All())},
               {"declared", declared}});
    return;
  }
  PrintLine(DescribeAllCauses(causes));
  Rows rows;
  for (const std::string& path : declared) rows.push_back({path});
  PrintSection("shapes that are taken as the file declares them, for want of a rule:", rows);
}

void ExplainTensor(const Value& value, const Inference& inference, const RootCauses& causes,
                   bool json) {
  const Fact& fact = inference.fact(&value);
  std::string text = absl::StrCat("'", value.name(), "' is ", ToString(fact));
  if (value.producer()) absl::StrAppend(&text, ", from ", Path(*value.producer()));
  Json dims = Json::array();
  for (int axis = 0; axis < fact.rank(); ++axis) {
    absl::StrAppend(&text, "\ndim ", axis, " is ", (*fact.shape)[axis]);
    Json steps = Json::array();
    for (const auto& [where, what] : TraceDim(inference, value, axis)) {
      absl::StrAppend(&text, "\n  ", where, " ", what);
      steps.push_back({{"where", where}, {"what", what}});
    }
    dims.push_back({{"size", ToString((*fact.shape)[axis])}, {"steps", steps}});
  }
  const std::vector<const RootCause*> own = causes.Of(value);
  if (json) {
    PrintJson({{"tensor", value.name()},
               {"type", ToString(fact)},
               {"dims", dims},
               {"causes", ToJson(own)}});
  } else {
    PrintLine(own.empty() ? text
                          : absl::StrCat(text, "\nit is not exact, because of",
                                         DescribeCauses(own, false)));
  }
}

}  // namespace

Status Explain(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const Analysis analysis, Analyze(arguments, {.require_weights = false}));
  const Inference& inference = *analysis.inference;
  ASSIGN_OR_RETURN(const Value* tensor, arguments.tensor.empty()
                                            ? StatusOr<const Value*>(nullptr)
                                            : FindTensor(*analysis.model, arguments.tensor));
  const RootCauses causes(inference);
  if (!arguments.dot_file.empty())
    RETURN_IF_ERROR(WriteFile(arguments.dot_file, ToDot(inference, causes, tensor)));
  if (tensor) {
    ExplainTensor(*tensor, inference, causes, arguments.json);
  } else {
    ExplainModel(inference, causes, arguments.json);
  }
  return OkStatus();
}

}  // namespace tenon::core::cli
