#include "runtime/conversion/resizing.h"

#include "absl/algorithm/container.h"
#include "graph/ir/input_dims.h"
#include "inference/engine/override_inputs.h"
#include "runtime/conversion/model_copy.h"
#include "runtime/conversion/results_check.h"
#include "runtime/conversion/stacked_rows.h"
#include "runtime/execution/kernel_evaluator.h"
#include "transformers/conversion/opset_conversion.h"
#include "transformers/conversion/size_repair.h"

namespace tenon::core {
namespace {

// A dim that was a number, with all the axes at which it stands.
struct Change {
  struct Place {
    const Value* input;
    int axis;
    TypeDim wanted;
  };

  bool is_free() const { return places[0].wanted.size < 0; }
  bool leads() const { return std::ranges::count(places, 0, &Place::axis) > 0; }

  std::string name;
  int64_t old_size;
  std::vector<Place> places;
};

using Shapes = absl::flat_hash_map<const Value*, std::vector<TypeDim>>;

Shapes DeclaredShapes(const Model& model) {
  Shapes shapes;
  for (const Value* input : model.graph().inputs())
    shapes[input] = input->declaration()->type.shape.value_or(std::vector<TypeDim>());
  return shapes;
}

// The likeliest batch comes first.
std::vector<Change> FindChanges(const Shapes& before, const Model& model) {
  const Shapes after = DeclaredShapes(model);
  const std::vector<std::vector<std::string>> names = NameInputDims(model.graph());
  std::vector<Change> changes;
  // A name may also stand where there was no number.
  for (const bool was_number : {true, false}) {
    for (const Value* input : model.graph().inputs()) {
      for (int axis = 0; axis < before.at(input).size(); ++axis) {
        const int64_t old = before.at(input)[axis].size;
        const TypeDim& wanted = after.at(input)[axis];
        if ((old > 0) != was_number || (was_number && old == wanted.size)) continue;
        std::string name = wanted.size < 0 ? names[input->index()][axis]
                                           : absl::StrCat("size_", wanted.size, "_for_", old);
        if (wanted == TypeDim() && axis == 0 && was_number) name = absl::StrCat("batch_for_", old);
        auto change = std::ranges::find(changes, name, &Change::name);
        if (change == changes.end() && was_number) change = changes.insert(change, {name, old});
        if (change != changes.end()) change->places.push_back({input, axis, wanted});
      }
    }
  }
  absl::c_stable_sort(changes, [](const Change& a, const Change& b) {
    return std::pair(a.old_size != 1, !a.leads()) < std::pair(b.old_size != 1, !b.leads());
  });
  return changes;
}

// Where inference finds no shape, a saved model would go on claiming the old one.
void ForgetDeclaredSizes(Model& model) {
  Editor editor(model, Editor::Journal::kOff);
  const auto without_sizes = [](Declaration declaration) {
    for (size_t axis = 0; declaration.type.shape && axis < declaration.type.shape->size(); ++axis)
      (*declaration.type.shape)[axis].size = -1;
    return declaration;
  };
  ForEachNode(model.graph(), [&](const Node& node) {
    for (const Value* output : node.outputs()) {
      if (output->declaration()) editor.Declare(*output, without_sizes(*output->declaration()));
    }
  });
  std::vector<Declaration> outputs = model.graph().notes().outputs;
  absl::c_transform(outputs, outputs.begin(), without_sizes);
  editor.DeclareResults(model.graph(), std::move(outputs));
}

// Its results for one row depend a little on the others.
const Node* FindDynamicQuantization(const Model& model) {
  const Node* found = nullptr;
  ForEachNode(model.graph(), [&](const Node& node) {
    if (!found && node.op().type().starts_with("DynamicQuantize")) found = &node;
  });
  return found;
}

class Resizer {
 public:
  Resizer(Model& model, const SessionOptions& options, Warn warn)
      : model_(model),
        checks_values_(ChecksValues(options.pipeline.check)),
        assumptions_{.signatures = options.assumptions.signatures},
        warn_(warn) {}

  Status Run(std::vector<Change> changes) {
    for (const Change& change : changes) Declare(change, kOld);
    Status status = FreeBatchAmong(changes);
    if (status.ok() && !changes.empty()) status = FreeOthers(changes);
    for (const Change& change : changes) Declare(change, kWanted);
    return status;
  }

 private:
  enum State : uint8_t { kOld, kSymbolic, kWanted };

  void Declare(const Change& change, State state) {
    for (const auto& [input, axis, wanted] : change.places) {
      Declaration declaration = *input->declaration();
      const TypeDim dims[] = {{change.old_size}, {-1, change.name}, wanted};
      declaration.type.shape->at(axis) = dims[state];
      Editor(model_, Editor::Journal::kOff).Declare(*input, std::move(declaration));
    }
  }

  // Takes out the change that is the batch, if one is.
  Status FreeBatchAmong(std::vector<Change>& changes) {
    for (auto change = changes.begin(); change != changes.end(); ++change) {
      if (change->old_size != 1 && !change->leads()) continue;
      const Status freed = Free({*change}, /*is_batch=*/true);
      if (freed.ok()) {
        Declare(*change, kWanted);
        changes.erase(change);
        break;
      }
      // Any other dim may well be one along which the model mixes elements.
      if (change->is_free() && change->leads() && change->old_size == 1 && checks_values_ &&
          !absl::IsOutOfRange(freed)) {
        return Invalid("the model cannot be given a batch of any size: ", freed.message());
      }
    }
    return OkStatus();
  }

  // Other numbers need no repair unless the model fails with them.
  Status FreeOthers(const std::vector<Change>& changes) {
    const bool has_names = absl::c_any_of(changes, std::mem_fn(&Change::is_free));
    for (const Change& change : changes) Declare(change, kWanted);
    if (!has_names && InferShapes(model_, KernelEvaluator(), assumptions_).ok()) return OkStatus();
    for (const Change& change : changes) Declare(change, kOld);
    const Status freed = Free(changes, /*is_batch=*/false);
    return has_names ? Within("a size that is baked into the model cannot be repaired", freed)
                     : OkStatus();
  }

  // After a failure the model is as it was.
  Status Free(const std::vector<Change>& changes, bool is_batch) {
    const auto before = InferShapes(model_, KernelEvaluator(), assumptions_);
    // With the other overrides, the old sizes may be impossible.
    if (!before.ok()) return OkStatus();
    const StatusOr<ModelCopy> original =
        checks_values_ ? ModelCopy::Of(**before) : Unsupported("values are not checked");
    if (IsBeforeFirstOpset(model_)) StartOpsetConversion(kFirstOpset, model_, **before);
    FreedDims::OldSizes old_sizes;
    for (const Change& change : changes) {
      Declare(change, kSymbolic);
      old_sizes[change.name] = change.old_size;
    }
    const auto constraints = std::make_shared<Constraints>(model_);
    for (const Change& change : changes) {
      const Dim size = constraints->Plain(constraints->Find(change.name).value_or(0));
      constraints->Learn({{1, Condition::kAtMost, size}, Constraint::kUser});
    }
    Inference now(model_, constraints, KernelEvaluator(), (*before)->signatures());
    Transaction transaction(model_, now);
    const FreedDims freed(old_sizes, **before, now);
    const Status status = is_batch ? FreeBatch(changes[0], freed, transaction, original)
                                   : FreeSizes(freed, transaction, original);
    if (status.ok()) return status;
    transaction.RollbackAll();
    for (const Change& change : changes) Declare(change, kOld);
    return status;
  }

  Status FreeBatch(const Change& change, const FreedDims& freed, Transaction& transaction,
                   const StatusOr<ModelCopy>& original) {
    const Inference& now = transaction.inference();
    const Dim size = now.constraints().Simplified(now.constraints().Find(change.name).value_or(0));
    ASSIGN_OR_RETURN(const BatchPlaces places,
                     RepairBatch({freed, size, change.old_size}, transaction));
    const Node* quantization = FindDynamicQuantization(model_);
    const StatusOr<std::string> mismatch =
        original.ok()
            ? CompareWithStackedRows(original->runner, now, places, quantization != nullptr)
            : original.status();
    if (mismatch.ok() && !mismatch->empty()) return Invalid(*mismatch);
    if (!mismatch.ok() && checks_values_)
      warn_(absl::StrCat("a batch could not be checked by running: ", mismatch.status().message()));
    if (quantization) {
      warn_(absl::StrCat(Path(*quantization),
                         " finds one scale for the whole batch, so the results "
                         "of a row depend a little on the other rows"));
    }
    return OkStatus();
  }

  Status FreeSizes(const FreedDims& freed, Transaction& transaction,
                   const StatusOr<ModelCopy>& original) {
    const int num_nodes = model_.num_nodes();
    RETURN_IF_ERROR(RepairSizes(freed, transaction));
    if (!checks_values_ || model_.num_nodes() == num_nodes) return OkStatus();
    return RequireSameResults(original, transaction.inference(), {}, warn_);
  }

  Model& model_;
  const bool checks_values_;
  const Assumptions assumptions_;
  const Warn warn_;
};

}  // namespace

bool ChangesFixedDims(const InputOverrides& overrides, const Model& model) {
  return absl::c_any_of(overrides.shapes, [&](const auto& entry) {
    const auto inputs = model.graph().inputs();
    const auto input = std::ranges::find(inputs, entry.first, &Value::name);
    return input != inputs.end() && (*input)->declaration()->type.shape &&
           !absl::c_equal(*(*input)->declaration()->type.shape, entry.second,
                          [](const TypeDim& a, const TypeDim& b) { return a.size <= 0 || a == b; });
  });
}

Status ResizeInputs(Model& model, const SessionOptions& options, Warn warn) {
  const Shapes before = DeclaredShapes(model);
  RETURN_IF_ERROR(OverrideInputs(options.overrides, model));
  ForgetDeclaredSizes(model);
  return Resizer(model, options, warn).Run(FindChanges(before, model));
}

}  // namespace tenon::core
