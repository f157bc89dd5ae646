// tenon.DepthwiseBlock, as graph/operators/own_operators.h defines it. A few lines of the image at
// a time pass through all its convolutions, so that the wide images between them stay in the cache.
#include "graph/operators/channels.h"
#include "graph/operators/own_operators.h"
#include "kernels/base/input_checks.h"
#include "kernels/product/depthwise.h"

namespace tenon::core {
namespace {

using In = DepthwiseBlockInput;
constexpr DType kFloat = DType::kFloat;

constexpr int64_t kBandBytes = int64_t{128} << 10;
// Two threads both expand the lines where their parts meet, so a part must be much higher.
constexpr int64_t kMinLinesPerThread = 10;

// The expansion and the projection may be absent.
Status CheckFilters(const Tensor& w, const Tensor& expand, const Tensor& project) {
  const auto is_image_filter = [](const Tensor& t) {
    return t.dtype() == kFloat && t.rank() == 4 && t.size() > 0;
  };
  const auto is_pointwise = [&](const Tensor& t, int axis) {
    return !t || (is_image_filter(t) && t.dim(2) * t.dim(3) == 1 && t.dim(axis) == w.dim(0));
  };
  if (is_image_filter(w) && w.dim(1) == 1 && is_pointwise(expand, 0) && is_pointwise(project, 1))
    return OkStatus();
  return Invalid("its filters are not depthwise and pointwise ones of floats that fit each other");
}

std::optional<PackedRight> PackPointwise(const Tensor& w) {
  if (!w) return std::nullopt;
  return Pack({w}, WeightLayout::OfMatrix(w.dim(1), w.dim(0), true), PackedRight::kKept);
}

struct Filters {
  Filters(const Tensor& w, const Tensor& expand_w, const Tensor& project_w)
      : expand(PackPointwise(expand_w)), depthwise({w}), project(PackPointwise(project_w)) {}

  std::optional<PackedRight> expand;
  DepthwiseFilters depthwise;
  std::optional<PackedRight> project;
};

std::optional<Preparation> Prepare(const Op& /*op*/, const ConstantInputs& inputs) {
  const Ints sources = {In::kW, In::kExpandW, In::kProjectW};
  for (const int64_t source : sources) {
    const int i = static_cast<int>(source);
    if (inputs.IsVariable(i) || (inputs[i] && !inputs[i].has_data())) return std::nullopt;
  }
  const Tensor w = inputs[In::kW];
  const Tensor expand = inputs[In::kExpandW];
  const Tensor project = inputs[In::kProjectW];
  if (!CheckFilters(w, expand, project).ok()) return std::nullopt;
  return Preparation{[=] { return Filters(w, expand, project); }, sources, sources, "block"};
}

// The bias and the activation of the convolution whose filters are input `w`.
StatusOr<simd::Epilogue> EpilogueOf(const KernelContext& c, int w, const std::string& prefix) {
  const int64_t filters = c.input(w) ? c.input(w).dim(0) : 0;
  RETURN_IF_ERROR(CheckOptionalInput(c, w + 1, "each bias", kFloat, {filters}));
  ASSIGN_OR_RETURN(const Activation activation, Activation::OfAttributes(c.op(), prefix));
  return simd::Epilogue{
      .stride = filters, .bias = c.input(w + 1).data<float>(), .activation = activation};
}

simd::Epilogue Into(float* y, simd::Epilogue epilogue) {
  epilogue.y = y;
  return epilogue;
}

struct Block {
  // Makes the lines [begin, end) of one image of the output, `band` at a time.
  void Run(int64_t image, int64_t begin, int64_t end, int64_t band) const {
    const WindowAxis& down = plan.window[0];
    const int64_t width = plan.input[1];
    const int64_t channels = depthwise.stride;
    const float* input = x.data<float>() + image * plan.input[0] * width * x.dim(3);
    // Expanded line i lies at i % capacity.
    const int64_t capacity = Min((band - 1) * down.stride + down.span(), plan.input[0]);
    const Scratch<float> ring(w.expand ? capacity * width * channels : 0);
    const Scratch<float> filtered(w.project ? band * plan.output[1] * channels : 0);
    const auto line_at = [&](int64_t line) {
      return reinterpret_cast<const std::byte*>(w.expand ? ring.data() +
                                                               line % capacity * width * channels
                                                         : input + line * width * channels);
    };
    int64_t expanded = 0;
    for (int64_t first = begin; first < end; first += band) {
      const int64_t lines = Min(band, end - first);
      const int64_t top = first * down.stride - down.pad_begin;
      const int64_t bottom = Min(top + (lines - 1) * down.stride + down.span(), plan.input[0]);
      for (expanded = Max(expanded, top); w.expand && expanded < bottom;) {
        const int64_t count = Min(bottom - expanded, capacity - expanded % capacity);
        Multiply(Matrix::Of(input + expanded * width * x.dim(3), count * width, x.dim(3)),
                 *w.expand, Into(ring.data() + expanded % capacity * width * channels, expand),
                 pool);
        expanded += count;
      }
      const int64_t row = (image * plan.output[0] + first) * plan.output[1];
      w.depthwise.ConvolveLines(
          plan, {line_at}, first, lines,
          w.project ? Into(filtered.data(), depthwise) : depthwise.From(row, 0), pool);
      if (w.project) {
        Multiply(Matrix::Of(filtered.data(), lines * plan.output[1], channels), *w.project,
                 project.From(row, 0), pool);
      }
    }
  }

  void Run() const {
    const int64_t lines = plan.output[0];
    const int64_t threads = pool.threads();
    const int64_t parts = x.dim(0) % threads == 0 ? 1 : threads;
    if (parts > 1 && lines < parts * kMinLinesPerThread) {
      // The threads share out each convolution instead.
      for (int64_t image = 0; image < x.dim(0); ++image) Run(image, 0, lines, lines);
      return;
    }
    const int64_t line_bytes = (plan.input[1] * plan.window[0].stride + plan.output[1]) *
                               depthwise.stride * int64_t{sizeof(float)};
    const int64_t height = CeilDiv(lines, parts);
    const int64_t band = CeilDiv(height, CeilDiv(height, Max(kBandBytes / line_bytes, 1)));
    pool.ParallelFor(x.dim(0) * parts, height * line_bytes / 4, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i)
        Run(i / parts, lines * (i % parts) / parts, lines * (i % parts + 1) / parts, band);
    });
  }

  const WindowPlan& plan;  // of the depthwise convolution
  const Tensor& x;
  const Filters& w;
  simd::Epilogue expand;
  simd::Epilogue depthwise;
  simd::Epilogue project;
  ThreadPool& pool;
};

Status DepthwiseBlock(KernelContext& c) {
  const Tensor& x = c.input(In::kX);
  const Tensor& w = c.input(In::kW);
  const Tensor& expand_w = c.input(In::kExpandW);
  const Tensor& project_w = c.input(In::kProjectW);
  RETURN_IF_ERROR(CheckFilters(w, expand_w, project_w));
  RETURN_IF_ERROR(
      CheckInput(c, In::kX, "X", kFloat,
                 {kAnySize, kAnySize, kAnySize, expand_w ? expand_w.dim(1) : w.dim(0)}));
  ASSIGN_OR_RETURN(
      const WindowPlan plan,
      WindowPlan::OfConvolution(c.op(), {x.dim(0), w.dim(0), x.dim(1), x.dim(2)}, w.shape()));
  const Shape shape = ChannelsLast(plan.OutputShape(x.dim(0), (project_w ? project_w : w).dim(0)));
  RETURN_IF_ERROR(CheckOptionalInput(c, In::kResidual, "Residual", kFloat, shape));
  ASSIGN_OR_RETURN(const simd::Epilogue expand, EpilogueOf(c, In::kExpandW, In::kExpand));
  ASSIGN_OR_RETURN(simd::Epilogue depthwise, EpilogueOf(c, In::kW, ""));
  ASSIGN_OR_RETURN(simd::Epilogue project, EpilogueOf(c, In::kProjectW, In::kProject));
  ASSIGN_OR_RETURN(Tensor y, c.Output(0, kFloat, shape));
  if (y.size() == 0) return OkStatus();
  simd::Epilogue& last = project_w ? project : depthwise;
  last.y = y.mutable_data();
  last.residual = c.input(In::kResidual).data<float>();
  std::optional<Filters> unprepared;
  const Filters& filters =
      c.is_prepared() ? *c.state<Filters>() : unprepared.emplace(w, expand_w, project_w);
  Block{plan, x, filters, expand, depthwise, project, c.pool()}.Run();
  return OkStatus();
}

constexpr Kernel kKernels[] = {
    {"tenon.DepthwiseBlock", 1, DepthwiseBlock, Kernel::kRaw, Prepare},
};

}  // namespace

absl::Span<const Kernel> FusedDepthwiseBlockKernels() { return kKernels; }

}  // namespace tenon::core
