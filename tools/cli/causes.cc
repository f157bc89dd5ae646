#include "tools/cli/causes.h"

#include <set>

#include "tools/cli/output.h"

namespace tenon::core::cli {

std::string DescribeCauses(const std::vector<const RootCause*>& causes, bool with_costs) {
  std::string text;
  for (const RootCause* cause : causes) {
    absl::StrAppend(&text, "\n  ", cause->path, ": ", cause->reason);
    if (with_costs) absl::StrAppend(&text, " (", Count(cause->cost, "tensor"), ")");
    if (!cause->remedy.empty()) absl::StrAppend(&text, "\n    to settle it: ", cause->remedy);
  }
  return text;
}

std::string DescribeAllCauses(const RootCauses& causes) {
  const int count = causes.num_inexact();
  if (count == 0) return "every tensor's shape is exact";
  const std::vector<const RootCause*> all = causes.All();
  return absl::StrCat(Count(count, "tensor"), count == 1 ? " has" : " have",
                      " an unknown dim, from ", Count(std::ssize(all), "cause"), ":",
                      DescribeCauses(all, all.size() > 1));
}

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
