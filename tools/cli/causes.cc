#include "tools/cli/causes.h"

#include <set>

#include "tools/cli/output.h"

namespace tenon::core::cli {

Status RequireStatic(const Inference& inference) {
  std::set<int> open;
  for (const Value* input : inference.model().graph().inputs()) {
    ForEachDim(inference.fact(input), [&](const Dim& dim) {
      ForEachSymbol(dim, [&](const Symbol& symbol) { open.insert(symbol.input); });
    });
  }
  open.erase(-1);
  const RootCauses causes(inference);
  if (open.empty() && causes.num_inexact() == 0) return OkStatus();
  std::string text = "not every dim is a number";
  if (!open.empty()) {
    absl::StrAppend(&text, "\nthe inputs leave ", Count(std::ssize(open), "dim"),
                    " open\n    to settle it: ",
                    PinningOptions(inference, std::vector(open.begin(), open.end())));
  }
  if (causes.num_inexact() > 0) absl::StrAppend(&text, "\n", DescribeAllCauses(causes));
  return Invalid(text);
}

}  // namespace tenon::core::cli
