#include "tools/cli/commands/commands.h"
#include "tools/cli/printing/progress.h"
#include "tools/cli/printing/reports.h"

namespace tenon::cli {

void Infer(const Arguments& arguments) {
  const Model model = Must(InferShapes(arguments.model, arguments.options));
  if (arguments.require_static) Must(model.RequireStatic());
  ShowProgress("writing the model");
  if (!arguments.output.empty()) Must(model.Save(arguments.output));

  const Rows outputs = OutputRows(model);
  int exact = 0;
  int ranked = 0;  // with a dim that the inputs' dims do not determine
  int unranked = 0;
  for (const TensorInfo& tensor : Must(model.Tensors()))
    ++(tensor.is_exact ? exact : tensor.type.shape ? ranked : unranked);
  const int total = exact + ranked + unranked;

  if (arguments.json) {
    return PrintJson({{"inputs", ToObject(InputRows(model))},
                      {"outputs", ToObject(outputs)},
                      {"tensors", total},
                      {"exact", exact},
                      {"ranked", ranked},
                      {"unranked", unranked},
                      {"requirements", model.requirements()},
                      {"assumptions", model.assumptions()}});
  }
  PrintSection("inputs", InputRows(model));
  PrintSection("outputs", outputs);
  PrintSection("requires", ConstraintRows(model, /*assumed=*/false));
  PrintSection("assumes", ConstraintRows(model, /*assumed=*/true));
  std::string summary = absl::StrCat(exact, " of ", Count(total, "tensor"), " exact");
  if (ranked > 0) absl::StrAppend(&summary, ", ", ranked, " with an unknown dim");
  if (unranked > 0) absl::StrAppend(&summary, ", ", unranked, " of unknown rank");
  if (exact < total) summary += "; `tenon explain` says why";
  PrintLine(summary);
  if (!arguments.output.empty()) PrintLine("wrote " + arguments.output);
}

}  // namespace tenon::cli
