#include "tests/fuzz/targets.h"

#include <condition_variable>
#include <random>
#include <thread>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "graph/files/npy.h"
#include "graph/onnx/data_set.h"
#include "graph/onnx/model_stats.h"
#include "graph/tensor/tensor_limit.h"
#include "inference/engine/annotation.h"
#include "inference/explain/dim_history.h"
#include "inference/explain/dot.h"
#include "runtime/checking/checked_pipeline.h"
#include "runtime/checking/input_search.h"
#include "runtime/execution/kernel_evaluator.h"
#include "runtime/session.h"
#include "tools/cli/failure.h"
#include "tools/cli/option_values.h"

namespace tenon::core::test {
namespace {

using Random = std::mt19937;

// A model may rightly run for ever, or on huge tensors. These keep each try short.
constexpr int64_t kMaxRunTensorBytes = 1 << 18;
constexpr int kMaxRunNodes = 500;
constexpr std::chrono::milliseconds kMaxLoopTime(100);

constexpr std::string_view kModelForArguments = R"(
  <ir_version: 10, opset_import: ["" : 18, "acme" : 1]>
  g (float[batch, 1, H, W] x, int64[batch, seq] ids, float[] any) => (y, z, q)
  <float[1, 1, 2, 2] w = {1, 2, 3, 4}, int64[2] flat = {0, -1}, int64[1] from = {1}, int64[1] to = {8}> {
    c = Conv <strides = [2, 2]> (x, w)
    r = Reshape (c, flat)
    s = Slice (ids, from, to, from)
    f = Cast <to = 1> (s)
    y = Concat <axis = 1> (r, f)
    p, q = acme.Pool (c, ids)
    z = Add (p, any)
  })";

// Options that depend on the input alone, so that a finding can be replayed.
Random RandomFor(std::string_view bytes) { return Random(std::hash<std::string_view>()(bytes)); }

Status OnlyInternal(const Status& status) { return absl::IsInternal(status) ? status : OkStatus(); }

void Explain(const Inference& inference) {
  FindStaleDeclarations(inference);
  ToDot(inference, RootCauses(inference), nullptr);
  for (const Value* output : inference.model().graph().return_node().inputs()) {
    for (int axis = 0; axis < inference.fact(output).rank(); ++axis)
      TraceDim(inference, *output, axis);
  }
}

Status Optimize(Model& model, const InputOverrides& overrides, const Assumptions& assumptions) {
  RETURN_IF_ERROR(ApplyOverrides(overrides, model));
  ASSIGN_OR_RETURN(const auto inference, InferShapes(model, KernelEvaluator(), assumptions));
  Explain(*inference);
  RETURN_IF_ERROR(RunCheckedPipeline(model, *inference, {}).status());
  RecordAssumptions(inference->constraints(), model);
  ASSIGN_OR_RETURN(const std::string saved, ModelToBytes(model, Annotated(*inference)));
  const Status read = ParseModelBytes(saved).status();
  return read.ok() ? read
                   : absl::InternalError(
                         absl::StrCat("the saved model cannot be read: ", read.message()));
}

// The body of a loop may have no node to count.
std::jthread StopLater(const std::stop_source& run) {
  return std::jthread([run = run](const std::stop_token& done) mutable {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, done, kMaxLoopTime, [] { return false; });
    run.request_stop();
  });
}

Status Run(std::string_view bytes) {
  Random random = RandomFor(bytes);
  ASSIGN_OR_RETURN(std::unique_ptr<Model> model, ParseModelBytes(bytes));
  const SessionOptions options{
      .overrides = {.freeze_initializers = random() % 4 == 0},
      .pipeline = {.level = random() % 2 == 0 ? Level::kDisabled : Level::kAll},
      .threads = 1,
      .evaluate_shapes = random() % 2 == 0,
      .check_shapes = random() % 2 == 0};
  const bool has_loop = CountModel(*model).ops.contains("Loop");
  ASSIGN_OR_RETURN(const auto session, Session::Create(std::move(model), options));
  const TensorLimit limit(kMaxRunTensorBytes);
  const Requirements requirements(session->inference());
  const DataHints none;
  InputSearch search(session->inference(), requirements, none, {});
  for (const int64_t least : {0, 1}) {
    const auto seed = static_cast<uint32_t>(random());
    const auto kind = static_cast<DataKind>(random() % kNumDataKinds);
    ASSIGN_OR_RETURN(const auto inputs, search.Draw({{kind, DataKind::kTies, seed},
                                                     {least, 2 + 4 * least, least, seed}}));
    std::stop_source stop;
    int nodes = 0;
    const auto count = [&](const Node&, RunOptions::Time, RunOptions::Time) {
      if (++nodes > kMaxRunNodes) stop.request_stop();
    };
    const std::jthread timer = has_loop ? StopLater(stop) : std::jthread();
    RETURN_IF_ERROR(
        OnlyInternal(session->Run(inputs, {.stop = stop.get_token(), .on_node = count}).status()));
    if (inputs.empty()) break;
  }
  return OkStatus();
}

// Reads every element.
Status Touch(const Tensor& tensor) {
  ASSIGN_OR_RETURN(const Tensor copy, tensor.Clone());
  if (tensor.dtype() == DType::kBool &&
      std::ranges::any_of(copy.values<uint8_t>(), [](uint8_t byte) { return byte > 1; }))
    return absl::InternalError("a boolean is neither 0 nor 1");
  return OkStatus();
}

Status ApplyArguments(std::string_view lines) try {
  InputOverrides overrides;
  Assumptions assumptions;
  for (std::string_view line : absl::StrSplit(lines, '\n')) {
    if (absl::ConsumePrefix(&line, "shape ")) {
      const auto [input, extents] = cli::ParseInputShape(line);
      overrides.shapes.emplace_back(input, std::vector<TypeDim>());
      for (const Extent& extent : extents)
        overrides.shapes.back().second.push_back({extent.size, extent.name});
    } else if (absl::ConsumePrefix(&line, "dim ")) {
      overrides.dims.push_back(cli::ParseDim(line));
    } else if (absl::ConsumePrefix(&line, "assume ")) {
      assumptions.given.emplace_back(line);
    } else if (absl::ConsumePrefix(&line, "signature ")) {
      assumptions.signatures.emplace_back(line);
    } else {
      cli::ParseInputFile(line);
    }
  }
  return Optimize(*ParseModelText(kModelForArguments).value(), overrides, assumptions);
} catch (const cli::Failure& failure) {
  return Invalid(failure.message);
}

}  // namespace

Status FuzzOptimize(std::string_view bytes) {
  Random random = RandomFor(bytes);
  const StatusOr<std::unique_ptr<Model>> model =
      ParseModelBytes(bytes, {.require_weights = random() % 2 == 0});
  if (!model.ok()) return OkStatus();
  if (random() % 16 == 0) ModelToText(**model).IgnoreError();
  return OnlyInternal(Optimize(**model, {.freeze_initializers = random() % 2 == 0}, {}));
}

Status FuzzRun(std::string_view bytes) { return OnlyInternal(Run(bytes)); }

Status FuzzData(std::string_view bytes) {
  if (const StatusOr<Tensor> tensor = ParseNpy(bytes); tensor.ok()) return Touch(*tensor);
  for (const Type& type : {Type{Kind::kTensor}, Type{Kind::kSequence}, Type{Kind::kTensor, true}}) {
    const Datum datum = ParseDatum(bytes, type).value_or(NamedDatum()).datum;
    if (const auto* tensor = std::get_if<Tensor>(&datum)) RETURN_IF_ERROR(Touch(*tensor));
    if (const auto* sequence = std::get_if<Sequence>(&datum)) {
      for (const Tensor& item : sequence->items) RETURN_IF_ERROR(Touch(item));
    }
  }
  return OkStatus();
}

Status FuzzArguments(std::string_view bytes) { return OnlyInternal(ApplyArguments(bytes)); }

}  // namespace tenon::core::test
