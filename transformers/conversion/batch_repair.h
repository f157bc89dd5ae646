// Makes a model that was exported at one batch size take any.
//
//   Reshape(x: [N, 197, 768], [197, 768])  ->  Reshape(x, [-1, 768])
//   Concat(token: [1, 1, 768], x)          ->  Concat(Expand(token, [N, 1, 1]), x)
//
// It follows the batch through the graph. A view often has several axes that could take it, and a
// wrong choice shows only at a later node, so then another is tried.
#pragma once

#include "absl/container/flat_hash_map.h"
#include "transformers/conversion/batch_layout.h"

namespace tenon::core {

using BatchPlaces = absl::flat_hash_map<const Value*, BatchPlace>;

// Gives the place in each value that has the batch. Fails at a node that cannot keep the rows
// apart, with kOutOfRange if the dim turns out to be a recurrent network's time.
StatusOr<BatchPlaces> RepairBatch(const Batch& batch, Transaction& transaction);

}  // namespace tenon::core
