#include "runtime/control_flow.h"

#include "absl/algorithm/container.h"
#include "graph/formulas/axes.h"
#include "graph/formulas/control_flow.h"
#include "kernels/parts.h"

namespace tenon {
namespace {

using Data = std::vector<Datum>;

class ControlFlow {
 public:
  ControlFlow(const Step& step, Executor& executor)
      : step_(step), op_(step.node->op()), executor_(executor) {}

  StatusOr<Data> Call() {
    Data inputs;
    for (size_t i = 0; i < step_.inputs.size(); ++i) {
      if (IsGiven(i)) inputs.push_back(input(i));
    }
    return executor_.RunBlock(step_.blocks.back(), std::move(inputs));
  }

  StatusOr<Data> If() {
    ASSIGN_OR_RETURN(const int64_t condition, Scalar(input(0), "its condition"));
    const bool then_is_first = step_.blocks[0].graph->notes().attribute == "then_branch";
    return executor_.RunBlock(step_.blocks[(condition != 0) == then_is_first ? 0 : 1], {});
  }

  StatusOr<Data> Loop() {
    const Block& body = step_.blocks[0];
    ASSIGN_OR_RETURN(const int64_t limit,
                     IsGiven(0) ? Scalar(input(0), "its trip count") : INT64_MAX);
    ASSIGN_OR_RETURN(int64_t going, IsGiven(1) ? Scalar(input(1), "its condition") : 1);
    for (size_t i = 2; i < step_.inputs.size(); ++i) carried_.push_back(input(i));
    const Tensor yes = Tensor::Scalar(true).Reshaped(ControlShape(*body.graph->inputs()[1]));
    for (int64_t trip = 0; trip < limit && going != 0; ++trip) {
      Data inputs = {Tensor::Scalar(trip).Reshaped(ControlShape(*body.graph->inputs()[0])), yes};
      absl::c_move(carried_, std::back_inserter(inputs));
      ASSIGN_OR_RETURN(Data results, executor_.RunBlock(body, std::move(inputs)));
      ASSIGN_OR_RETURN(going, Scalar(results[0], "its body's condition"));
      RETURN_IF_ERROR(Keep(absl::MakeSpan(results).subspan(1)));
    }
    return Finish();
  }

  StatusOr<Data> Scan() {
    const size_t num_carried = step_.inputs.size() - op_.Int("num_scan_inputs", 0);
    for (size_t i = 0; i < num_carried; ++i) carried_.push_back(input(i));
    std::vector<std::pair<const Tensor*, int>> scanned;
    int64_t trips = -1;
    for (size_t i = num_carried; i < step_.inputs.size(); ++i) {
      const auto* tensor = std::get_if<Tensor>(&input(i));
      ASSIGN_OR_RETURN(const int axis,
                       Own(ResolveAxis(ScanSetting(op_, "scan_input_axes", scanned.size()),
                                       tensor ? tensor->rank() : 0)));
      if (trips >= 0 && trips != tensor->dim(axis))
        return Blame(Invalid("the scanned lengths differ"));
      trips = tensor->dim(axis);
      scanned.emplace_back(tensor, axis);
    }
    for (int64_t trip = 0; trip < trips; ++trip) {
      Data inputs(std::make_move_iterator(carried_.begin()),
                  std::make_move_iterator(carried_.end()));
      for (size_t i = 0; i < scanned.size(); ++i) {
        const int64_t index =
            ScanSetting(op_, "scan_input_directions", i) == 0 ? trip : trips - 1 - trip;
        ASSIGN_OR_RETURN(inputs.emplace_back(), Own(TakeItem(*scanned[i].first, scanned[i].second,
                                                             index, executor_.pool())));
      }
      ASSIGN_OR_RETURN(Data results, executor_.RunBlock(step_.blocks[0], std::move(inputs)));
      RETURN_IF_ERROR(Keep(absl::MakeSpan(results)));
    }
    return Finish();
  }

 private:
  bool IsGiven(size_t i) const { return i < step_.inputs.size() && step_.inputs[i] >= 0; }
  const Datum& input(size_t i) const { return executor_.input(step_, i); }
  Status Blame(const Status& status) const { return executor_.Blame(step_, status); }

  // For a result whose failure is this node's own. One from a block already names its node.
  template <class T>
  StatusOr<T> Own(StatusOr<T> result) const {
    RETURN_IF_ERROR(Blame(result.status()));
    return result;
  }

  StatusOr<int64_t> Scalar(const Datum& datum, std::string_view what) const {
    const auto* tensor = std::get_if<Tensor>(&datum);
    const Ints values = tensor && tensor->size() == 1 ? tensor->ToInts() : Ints();
    if (values.empty()) return Blame(Invalid(what, " is not a single value"));
    return values[0];
  }

  // Takes the carried values of one trip, and then an item for each stacked output.
  Status Keep(absl::Span<Datum> results) {
    std::move(results.begin(), results.begin() + carried_.size(), carried_.begin());
    items_.resize(results.size() - carried_.size());
    for (size_t i = 0; i < items_.size(); ++i) {
      auto* item = std::get_if<Tensor>(&results[carried_.size() + i]);
      if (!item) return Blame(Invalid("its scan output ", i, " is not a tensor"));
      items_[i].push_back(std::move(*item));
    }
    return OkStatus();
  }

  // With no trip, only inference knows the shape of an item.
  StatusOr<Tensor> EmptyStack(const Fact& fact, int64_t axis) const {
    if (fact.dtype == DType::kUnknown)
      return Invalid("it made no trip, and the type of a scan output is not known");
    if (!fact.shape) return Tensor::Allocate(fact.dtype, {0});
    Shape shape;
    for (const Dim& dim : *fact.shape) {
      shape.push_back(
          dim.is_exact() ? std::max<int64_t>(Evaluate(dim, executor_.sizes()).value_or(0), 0) : 0);
    }
    ASSIGN_OR_RETURN(const int at, ResolveAxis(axis, fact.rank()));
    shape[at] = 0;
    return Tensor::Allocate(fact.dtype, shape);
  }

  StatusOr<Data> Finish() {
    Data outputs = std::move(carried_);
    items_.resize(step_.output_facts.size() - outputs.size());
    for (size_t i = 0; i < items_.size(); ++i) {
      if (ScanSetting(op_, "scan_output_directions", i) != 0) absl::c_reverse(items_[i]);
      const int64_t axis = ScanSetting(op_, "scan_output_axes", i);
      const Fact& fact = step_.output_facts[outputs.size()];
      ASSIGN_OR_RETURN(outputs.emplace_back(),
                       Own(items_[i].empty() ? EmptyStack(fact, axis)
                                             : Stack(items_[i], axis, executor_.pool())));
    }
    return outputs;
  }

  const Step& step_;
  const Op& op_;
  Executor& executor_;
  Data carried_;
  std::vector<std::vector<Tensor>> items_;
};

}  // namespace

StatusOr<Data> RunControlFlow(const Step& step, Executor& executor) {
  ControlFlow flow(step, executor);
  if (step.node->callee()) return flow.Call();
  if (step.node->Is("If")) return flow.If();
  return step.node->Is("Loop") ? flow.Loop() : flow.Scan();
}

}  // namespace tenon
