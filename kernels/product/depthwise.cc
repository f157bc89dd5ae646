#include "kernels/product/depthwise.h"

#include "graph/operators/axes.h"
#include "kernels/loops/strided.h"
#include "kernels/simd/depthwise.h"

namespace tenon::core {

bool DepthwiseFilters::Fit(const MatMulOperand& w, int64_t groups) {
  // Floats hold a sum of this many products of 8-bit integers exactly.
  constexpr int64_t kMaxExactTaps = (1 << 24) / (255 * 255);
  return groups > 1 && w.values.dim(0) == groups && w.values.dim(1) == 1 &&
         (w.is_float() || Product(w.values.shape(), 2) <= kMaxExactTaps);
}

DepthwiseFilters::DepthwiseFilters(const MatMulOperand& w)
    : channels_(w.values.dim(0)),
      stride_(CeilDiv(channels_, simd::PanelWidth()) * simd::PanelWidth()) {
  const int64_t taps = Product(w.values.shape(), 2);
  const Scratch<float> centred(w.is_float() ? 0 : w.values.size());
  for (int64_t i = 0; i < channels_ && !w.is_float(); ++i) {
    simd::Dequantize(w.values.data() + i * taps, &centred[i * taps], taps,
                     {w.is_signed(), w.ZeroAt(i)});
  }
  weights_ = AllocateWeights(taps * stride_, sizeof(float));
  std::fill_n(reinterpret_cast<float*>(weights_.get()), taps * stride_, 0);
  simd::Transpose(w.is_float() ? w.values.data<float>() : centred.data(), taps, channels_, taps,
                  weights_.get(), stride_);
}

void DepthwiseFilters::Convolve(const WindowPlan& plan, const MatMulOperand& x,
                                const simd::Epilogue& y, ThreadPool& pool) const {
  const int64_t line_bytes = plan.input.back() * channels_ * BitWidth(x.values.dtype()) / 8;
  const auto line_at = [&](int64_t line) { return x.values.data() + line * line_bytes; };
  const simd::ByteQuantization quantization{x.is_signed(), x.ZeroAt(0)};
  ConvolveLines(plan, {line_at, x.is_float() ? nullptr : &quantization}, 0,
                x.values.dim(0) * Product(plan.output, 0, plan.output.size() - 1), y, pool);
}

void DepthwiseFilters::ConvolveLines(const WindowPlan& plan, const Lines& x, int64_t first,
                                     int64_t count, const simd::Epilogue& y,
                                     ThreadPool& pool) const {
  const size_t last = plan.window.size() - 1;
  const WindowAxis& along = plan.window[last];
  const Shape window_lines(plan.kernel.begin(), plan.kernel.end() - 1);
  const int64_t cost = plan.output[last] * channels_ * (Product(plan.kernel) + 8) / 24;
  pool.ParallelFor(count, cost, [&](int64_t begin, int64_t end) {
    const Scratch<simd::DepthwiseLine::Source> sources(Product(window_lines));
    Ints output(last);
    Ints tap(last);
    for (int64_t line = begin; line < end; ++line) {
      int64_t image = first + line;
      for (size_t axis = last; axis-- > 0; image /= plan.output[axis])
        output[axis] = image % plan.output[axis];
      size_t found = 0;
      const auto* weights = reinterpret_cast<const float*>(weights_.get());
      do {
        int64_t source = image;
        for (size_t axis = 0; axis < last && source >= 0; ++axis) {
          const WindowAxis& window = plan.window[axis];
          const int64_t at =
              output[axis] * window.stride + tap[axis] * window.dilation - window.pad_begin;
          source = at >= 0 && at < plan.input[axis] ? source * plan.input[axis] + at : -1;
        }
        if (source >= 0) sources.span()[found++] = {x.at(source), weights};
        weights += along.kernel * stride_;
      } while (NextIndex(tap, window_lines));
      simd::ConvolveDepthwise(
          {sources.span().first(found), x.quantization, channels_, stride_, plan.input[last],
           plan.output[last], along.kernel, along.stride, along.dilation, along.pad_begin},
          line * plan.output[last], y);
    }
  });
}

}  // namespace tenon::core
