// Puts a run's results into the caller's memory.
#pragma once

#include "runtime/execution/program.h"
#include "runtime/execution/run_options.h"

namespace tenon::core {

// Memory of the caller's for one of the main block's results.
struct ResultBuffer {
  int result;
  absl::Span<std::byte> memory;
  std::string_view name;
};

// Fails if two of them overlap.
Status CheckBuffers(absl::Span<const ResultBuffer> buffers);

// Lets steps write straight into those buffers that the run does not read as inputs, or that are
// the memory of an input which the step can extend in place.
void ReserveBuffers(const Program& program, const DatumList& inputs,
                    absl::Span<const ResultBuffer> buffers, std::vector<Reservation>& reservations);

// Fails unless `result` is a tensor that fits the buffer.
Status CheckFits(const Datum& result, const ResultBuffer& buffer);

// Makes `result` lie in the buffer, unless it does.
void MoveInto(const ResultBuffer& buffer, Datum& result);

}  // namespace tenon::core
