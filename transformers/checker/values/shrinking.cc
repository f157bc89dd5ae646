#include "transformers/checker/values/shrinking.h"

#include "absl/algorithm/container.h"
#include "graph/operators/traits.h"

namespace tenon::core {
namespace {

constexpr int kMaxWindows = 4;

// The input that gives the shape of the output, or -1.
int ShapeInputOf(const Node& node) {
  if (node.Is("Reshape") || node.Is("Expand")) return 1;
  return node.Is("ConstantOfShape") ? 0 : node.Is("Resize") ? 3 : -1;
}

bool IsConvolution(const Op& op) { return op.type().find("Conv") != std::string_view::npos; }

}  // namespace

std::optional<Shape> ShapeAt(const std::optional<Dims>& dims, const Sample& sample, int64_t any) {
  if (!dims) return std::nullopt;
  Shape shape;
  for (const Dim& dim : *dims)
    shape.push_back(std::max<int64_t>(Evaluate(dim, sample).value_or(any), 0));
  return shape;
}

Shrinking::Shrinking(const Region& region, const Sample& sample, int64_t least) : least_(least) {
  for (const Region::Operand& operand : region.operands()) {
    const Fact& fact = *operand.fact;
    if ((fact.constant || !fact.contents.empty()) && !operand.is_data()) {
      for (const int64_t size : ShapeAt(fact.shape, sample, 1).value_or(Shape()))
        kept_.insert(size);
    }
  }
  for (const ModelSlice* side : {&region.before(), &region.after()}) {
    for (const Node* node : side->nodes()) Add(*node, side->view(), sample);
  }
  for (int round = 0; round < kMaxWindows; ++round) {
    for (const auto& [input, window] : windows_) {
      if (kept_.contains(input)) kept_.insert(window.output);
    }
  }
}

void Shrinking::Add(const Node& node, const ModelView& view, const Sample& sample) {
  if (!node.subgraphs().empty()) least_ = 0;
  const ModelView::Inputs inputs = view.inputs(node);
  const auto shape_of = [&](const Value* value) {
    return value ? ShapeAt(view.fact(value).shape, sample, 1) : std::nullopt;
  };
  const int list = ShapeInputOf(node);
  if (list >= 0 && list < inputs.size()) size_lists_.insert(inputs[list]);
  std::optional<Shape> x = inputs.empty() ? std::nullopt : shape_of(inputs[0]);
  const std::optional<Shape> y = shape_of(node.output(0));
  if (!x || !y) return;
  if (IsConvolution(node.op()) || node.op().Has("kernel_shape")) {
    const size_t w = node.Is("QLinearConv") ? 3 : 1;
    AddWindow(node.op(), *x, w < inputs.size() ? shape_of(inputs[w]) : std::nullopt, *y);
  } else if (node.Is("Gather") || node.Is("Flatten") ||
             (HasTrait(node.op(), Trait::kTakesSizes) && !node.Is("Expand") && !node.Is("Pad"))) {
    for (const int64_t size : *y) {
      if (const auto* same = absl::c_find(*x, size); same != x->end()) {
        x->erase(same);
      } else {
        kept_.insert(size);
      }
    }
    kept_.insert(x->begin(), x->end());
  }
}

void Shrinking::AddWindow(const Op& op, const Shape& x, const std::optional<Shape>& w,
                          const Shape& y) {
  if (x.size() < 3 || x.size() != y.size()) return;
  if (w && w->size() == x.size()) {
    kept_.insert(w->begin() + 2, w->end());
    const int64_t groups = op.Int("group", 1);
    if (groups > 1 && ((*w)[0] != groups || (*w)[1] != 1))
      kept_.insert({groups, (*w)[0], (*w)[1], groups * (*w)[1]});
  }
  if (op.type() == "ConvTranspose") return;
  const size_t first = op.domain() == kOwnDomain ? 1 : 2;
  const Ints strides = op.IntList("strides");
  for (size_t i = 0; i + 2 < x.size(); ++i) {
    if (x[first + i] > y[first + i])
      windows_[x[first + i]] = {i < strides.size() ? strides[i] : 1, y[first + i]};
  }
}

int64_t Shrinking::Map(int64_t size, int depth) const {
  if (least_ == 0 || size <= least_ + 1 || kept_.contains(size)) return size;
  const auto found = windows_.find(size);
  if (found == windows_.end() || depth == kMaxWindows) return least_ + (size - least_) % 2;
  const auto [stride, output] = found->second;
  return std::max<int64_t>(size - stride * (output - Map(output, depth + 1)), 1);
}

Shape Shrinking::operator()(Shape shape) const {
  for (int64_t& size : shape) size = Map(size, 0);
  return shape;
}

std::optional<Op> Shrinking::Adapt(const Op& op) const {
  const int64_t groups = op.Int("group", 1);
  if (Map(groups, 0) == groups || op.definition()) return std::nullopt;
  Attributes attributes = op.attributes();
  std::ranges::find(attributes, "group", &Attribute::name)->value = Map(groups, 0);
  return Op(op.domain(), op.type(), op.opset(), std::move(attributes));
}

}  // namespace tenon::core
