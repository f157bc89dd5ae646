#include "runtime/checking/runnable_inputs.h"

#include "absl/algorithm/container.h"
#include "runtime/checking/compare_values.h"
#include "runtime/checking/input_search.h"

namespace tenon::core {
namespace {

// So many runs with nothing to show are enough.
constexpr int kMaxDullRuns = 4;
// Exporters give a `while` loop a trip count of at least this.
constexpr int64_t kEndlessCount = INT32_MAX;

}  // namespace

StatusOr<std::vector<NamedDatum>> FindRunnableInputs(const Runnable& model,
                                                     std::vector<NamedDatum> given) {
  if (GivesEveryInput(given, model.inference.model().graph())) return given;
  const Requirements requirements(model.inference);
  DataHints hints;
  hints.AddModel(model.inference);
  InputSearch search(model.inference, requirements, hints,
                     {.given = std::move(given), .size = 1, .extreme = false, .max_runs = 1});
  std::vector<NamedDatum> found;
  int dull_runs = 0;
  Status ran = search.Run([&](const std::vector<NamedDatum>& inputs, std::string_view) -> Status {
    RunOptions options = search.Limits();
    bool is_only_long = false;
    options.on_trip = [&, limit = options.on_trip](int64_t count) {
      Status status = limit(count);
      is_only_long = !status.ok() && count < kEndlessCount;
      return status;
    };
    const StatusOr<DatumList> outputs = model.run(inputs, options);
    if (!outputs.ok() && !is_only_long) return outputs.status();
    const bool shows_something = is_only_long || absl::c_any_of(*outputs, HoldsFiniteElement);
    if (shows_something || dull_runs++ == 0) found = inputs;
    if (dull_runs == kMaxDullRuns) search.Stop();
    return shows_something ? OkStatus() : Invalid("every output is empty, NaN or infinite");
  });
  if (!ran.ok() && dull_runs == 0) return ran;
  return found;
}

}  // namespace tenon::core
