#include "runtime/execution/control_flow.h"

#include "absl/algorithm/container.h"
#include "graph/operators/axes.h"
#include "graph/operators/control_flow.h"
#include "kernels/loops/concat_split.h"

namespace tenon::core {
namespace {

class ControlFlow {
 public:
  ControlFlow(const Step& step, Executor& executor)
      : step_(step), op_(step.node->op()), executor_(executor) {}

  StatusOr<DatumList> Call() {
    DatumList inputs;
    for (size_t i = 0; i < step_.inputs.size(); ++i) {
      if (IsGiven(i)) inputs.push_back(input(i));
    }
    return executor_.RunBlock(step_.blocks.back(), std::move(inputs));
  }

  StatusOr<DatumList> If() {
    ASSIGN_OR_RETURN(const int64_t condition, Scalar(input(0), "its condition"));
    const bool then_is_first = step_.blocks[0].graph->notes().attribute == "then_branch";
    return executor_.RunBlock(step_.blocks[(condition != 0) == then_is_first ? 0 : 1], {});
  }

  StatusOr<DatumList> Loop() {
    const Block& body = step_.blocks[0];
    ASSIGN_OR_RETURN(const int64_t limit,
                     IsGiven(0) ? Scalar(input(0), "its trip count") : INT64_MAX);
    ASSIGN_OR_RETURN(int64_t going, IsGiven(1) ? Scalar(input(1), "its condition") : 1);
    for (size_t i = 2; i < step_.inputs.size(); ++i) carried_.push_back(input(i));
    const Tensor yes = Tensor::Scalar(true).Reshaped(ControlShape(*body.graph->inputs()[1]));
    for (int64_t trip = 0; trip < limit && going != 0; ++trip) {
      if (const auto& on_trip = executor_.options().on_trip) RETURN_IF_ERROR(Blame(on_trip(limit)));
      DatumList inputs = {Tensor::Scalar(trip).Reshaped(ControlShape(*body.graph->inputs()[0])),
                          yes};
      absl::c_move(carried_, std::back_inserter(inputs));
      ASSIGN_OR_RETURN(DatumList results, executor_.RunBlock(body, std::move(inputs)));
      ASSIGN_OR_RETURN(going, Scalar(results[0], "its body's condition"));
      RETURN_IF_ERROR(Keep(absl::MakeSpan(results).subspan(1)));
    }
    return Finish();
  }

  StatusOr<DatumList> Scan() {
    DatumList operands;
    for (size_t i = 0; i < step_.inputs.size(); ++i) operands.push_back(input(i));
    RETURN_IF_ERROR(ScanOver(operands, -1));
    return Finish();
  }

  // Opset 8: the first input has a length for each entry of the batch that all the others hold.
  StatusOr<DatumList> BatchedScan() {
    const auto* last = std::get_if<Tensor>(&input(step_.inputs.size() - 1));
    if (!last || last->rank() < 2 || last->dim(0) == 0)
      return Blame(Invalid("it has no batch to scan"));
    const Ints lengths =
        IsGiven(0) ? std::get<Tensor>(input(0)).ToInts() : Ints(last->dim(0), last->dim(1));
    std::vector<std::vector<Tensor>> entries(step_.output_facts.size());
    for (int64_t entry = 0; entry < last->dim(0); ++entry) {
      DatumList operands;
      for (size_t i = 1; i < step_.inputs.size(); ++i) {
        const auto& batch = std::get<Tensor>(input(i));
        if (batch.rank() == 0 || batch.dim(0) != lengths.size())
          return Blame(Invalid("its batch sizes differ"));
        ASSIGN_OR_RETURN(operands.emplace_back(), Own(TakeItem(batch, 0, entry, executor_.pool())));
      }
      if (lengths[entry] < 1 || lengths[entry] > last->dim(1))
        return Blame(Invalid("a sequence length is ", lengths[entry]));
      RETURN_IF_ERROR(ScanOver(operands, lengths[entry]));
      for (std::vector<Tensor>& items : items_) {
        ASSIGN_OR_RETURN(Tensor zeros, Tensor::Allocate(items[0].dtype(), items[0].shape()));
        std::fill_n(zeros.mutable_data(), zeros.byte_size(), std::byte());
        items.resize(last->dim(1), zeros);
      }
      ASSIGN_OR_RETURN(DatumList results, Finish());
      RETURN_IF_ERROR(Append(absl::MakeSpan(results), entries));
    }
    items_ = std::move(entries);
    return Finish();
  }

  StatusOr<DatumList> SequenceMap() {
    const size_t length = std::get<Sequence>(input(0)).items.size();
    items_.resize(step_.output_facts.size());
    for (size_t trip = 0; trip < length; ++trip) {
      DatumList inputs;
      for (size_t i = 0; i < step_.inputs.size(); ++i) {
        const auto* sequence = std::get_if<Sequence>(&input(i));
        if (sequence && sequence->items.size() < length)
          return Blame(Invalid("its sequences differ in length"));
        inputs.push_back(sequence ? sequence->items[trip] : input(i));
      }
      ASSIGN_OR_RETURN(DatumList results, executor_.RunBlock(step_.blocks[0], std::move(inputs)));
      RETURN_IF_ERROR(Append(absl::MakeSpan(results), items_));
    }
    DatumList outputs;
    for (std::vector<Tensor>& items : items_) {
      const DType dtype =
          items.empty() ? step_.output_facts[outputs.size()].dtype : items[0].dtype();
      outputs.emplace_back(Sequence{dtype, std::move(items)});
    }
    return outputs;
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

  // Runs the trips of a Scan: all of them, or `trips` if that is not negative.
  Status ScanOver(const DatumList& operands, int64_t trips) {
    const size_t num_carried = operands.size() - op_.Int("num_scan_inputs", 0);
    carried_.assign(operands.begin(), operands.begin() + num_carried);
    std::vector<std::pair<const Tensor*, int>> scanned;
    int64_t length = -1;
    for (size_t i = num_carried; i < operands.size(); ++i) {
      const auto* tensor = std::get_if<Tensor>(&operands[i]);
      const int64_t given = ScanSetting(op_, "scan_input_axes", scanned.size());
      ASSIGN_OR_RETURN(const int axis, Own(ResolveAxis(given, tensor ? tensor->rank() : 0)));
      if (length >= 0 && length != tensor->dim(axis))
        return Blame(Invalid("the scanned lengths differ"));
      length = tensor->dim(axis);
      scanned.emplace_back(tensor, axis);
    }
    if (trips < 0) trips = length;
    const std::string_view directions = op_.opset() < 9 ? "directions" : "scan_input_directions";
    for (int64_t trip = 0; trip < trips; ++trip) {
      DatumList inputs(std::make_move_iterator(carried_.begin()),
                       std::make_move_iterator(carried_.end()));
      for (size_t i = 0; i < scanned.size(); ++i) {
        const int64_t index = ScanSetting(op_, directions, i) == 0 ? trip : trips - 1 - trip;
        ASSIGN_OR_RETURN(inputs.emplace_back(), Own(TakeItem(*scanned[i].first, scanned[i].second,
                                                             index, executor_.pool())));
      }
      ASSIGN_OR_RETURN(DatumList results, executor_.RunBlock(step_.blocks[0], std::move(inputs)));
      RETURN_IF_ERROR(Keep(absl::MakeSpan(results)));
    }
    return OkStatus();
  }

  // Takes the carried values of one trip, and then an item for each stacked output.
  Status Keep(absl::Span<Datum> results) {
    std::move(results.begin(), results.begin() + carried_.size(), carried_.begin());
    items_.resize(results.size() - carried_.size());
    return Append(results.subspan(carried_.size()), items_);
  }

  Status Append(absl::Span<Datum> results, std::vector<std::vector<Tensor>>& lists) const {
    for (size_t i = 0; i < results.size(); ++i) {
      auto* item = std::get_if<Tensor>(&results[i]);
      if (!item)
        return Blame(Invalid("its body gives ", ToString(results[i]), " where a tensor must be"));
      lists[i].push_back(std::move(*item));
    }
    return OkStatus();
  }

  // With no trip, only inference knows the shape of an item.
  StatusOr<Tensor> EmptyStack(const Fact& fact, int64_t axis) const {
    if (fact.dtype == DType::kUnknown)
      return Invalid("it ran no iteration, and the type of a scan output is not known");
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

  StatusOr<DatumList> Finish() {
    DatumList outputs = std::exchange(carried_, {});
    items_.resize(step_.output_facts.size() - outputs.size());
    for (size_t i = 0; i < items_.size(); ++i) {
      if (ScanSetting(op_, "scan_output_directions", i) != 0) absl::c_reverse(items_[i]);
      const int64_t axis = ScanSetting(op_, "scan_output_axes", i);
      const Fact& fact = step_.output_facts[outputs.size()];
      ASSIGN_OR_RETURN(outputs.emplace_back(),
                       Own(items_[i].empty() ? EmptyStack(fact, axis)
                                             : Stack(items_[i], axis, executor_.pool())));
    }
    items_.clear();
    return outputs;
  }

  const Step& step_;
  const Op& op_;
  Executor& executor_;
  DatumList carried_;
  std::vector<std::vector<Tensor>> items_;
};

}  // namespace

StatusOr<DatumList> RunControlFlow(const Step& step, Executor& executor) {
  ControlFlow flow(step, executor);
  if (step.node->callee()) return flow.Call();
  if (step.node->Is("If")) return flow.If();
  if (step.node->Is("Loop")) return flow.Loop();
  if (step.node->Is("SequenceMap")) return flow.SequenceMap();
  return step.node->op().opset() < 9 ? flow.BatchedScan() : flow.Scan();
}

}  // namespace tenon::core
