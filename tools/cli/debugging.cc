#include "tools/cli/debugging.h"

#include "absl/algorithm/container.h"
#include "graph/spelling.h"
#include "inference/annotation.h"
#include "tools/cli/output.h"
#include "transformers/checker/reproducer.h"
#include "transformers/passes/passes.h"

namespace tenon::core::cli {
namespace {

namespace fs = std::filesystem;

void SaveReproducer(const Violation& violation, const fs::path& folder) {
  const Status written = violation.reproducer ? WriteReproducer(*violation.reproducer, folder)
                                              : Unsupported("no inputs could be made up for it");
  PrintWarning(written.ok() ? "a reproducer is in " + folder.string()
                            : absl::StrCat("there is no reproducer for ", violation.transformer,
                                           ": ", written.message()));
}

}  // namespace

StatusOr<PipelineOptions> WithDebugging(const Arguments& arguments) {
  PipelineOptions options = arguments.session.pipeline;
  if (!arguments.repro_folder.empty()) {
    options.on_violation = [folder = fs::path(arguments.repro_folder),
                            count = 0](const Violation& violation) mutable {
      SaveReproducer(violation, folder / absl::StrCat(++count, "-", violation.transformer));
    };
  }
  if (arguments.dump_after.empty()) return options;
  std::vector<std::string> names;
  for (const Pass& pass : BuiltinPasses()) names.push_back(pass.transformer.name);
  if (!absl::c_linear_search(names, arguments.dump_after))
    return NoSuchName("transformer", arguments.dump_after, names);
  options.after_turn = [name = arguments.dump_after,
                        folder = fs::path(arguments.output).parent_path(), count = 0](
                           const Transformer& transformer, const Inference& inference) mutable {
    if (transformer.name != name) return;
    const fs::path path = folder / absl::StrCat(name, ".", ++count, ".onnxtxt");
    const Status written = WriteModel(inference.model(), path, Annotated(inference));
    if (!written.ok()) PrintWarning(written.message());
  };
  return options;
}

}  // namespace tenon::core::cli
